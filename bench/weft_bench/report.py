"""The results as a Markdown table, and as a chart."""

import re
from pathlib import Path

from .harness import Row

HEADINGS = (
    *("workload", "unit", "weft", "peer", "speed", "spread"),
    *("MB", "peer's MB", "peer is", "remark"),
)


def _number(value: float | None, digits: int = 3) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.{digits}g}"


def _spread(row: Row) -> str:
    return f"{min(row.speedups):.2f} to {max(row.speedups):.2f}"


def table(rows: list[Row]) -> str:
    lines = [HEADINGS] + [
        (
            row.workload,
            row.unit,
            _number(row.weft.figure, 3 if row.is_speed else 4),
            _number(row.peer.figure, 3 if row.is_speed else 4),
            f"{row.speedup:.2f}x" if row.is_speed else "",
            _spread(row) if row.is_speed else "",
            _number(row.weft.megabytes),
            _number(row.peer.megabytes),
            row.peer.name,
            row.remark,
        )
        for row in rows
    ]
    widths = [max(len(cell) for cell in column) for column in zip(*lines, strict=True)]
    cells = [[cell.ljust(w) for cell, w in zip(line, widths, strict=True)] for line in lines]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _name(row: Row) -> str:
    return re.sub(r" [0-9x]+\b", "", row.workload)


def _peer(row: Row) -> str:
    """Without its version and settings."""
    return re.split(r" [0-9]", row.peer.name)[0]


def draw_chart(rows: list[Row], caption: str, file: Path) -> None:
    """One bar per row: how many times as fast as the peer weft is."""
    # Imported late, as the GPU check runs without it.
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "weft"})
    figure, axes = pyplot.subplots(figsize=(7, 0.9 + 0.32 * len(rows)), layout="constrained")
    names = [f"{_name(row)}, against {_peer(row)}" for row in rows]
    bars = axes.barh(names, [row.speedup for row in rows], color="#2a6f97")
    axes.bar_label(bars, fmt="%.1fx", padding=3)
    axes.axvline(1, color="#999999", linewidth=1)
    axes.margins(x=0.08)
    axes.invert_yaxis()
    axes.set_xlabel(f"times the peer's speed ({caption})")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file, metadata={"Date": None, "Creator": None})
