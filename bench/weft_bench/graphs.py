"""Small models written with ordinary operators: one step of forward and backward."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from .harness import Process, Row, Settings, Side, torch_name

SECONDS = 0.5
# A round is short, so several make up for a noisy machine.
REPEATS = 3
# Lets the threads of the side that has just run stop spinning.
PAUSE = 0.25


@dataclass(frozen=True)
class Model:
    """The first sizes are the headline; the others keep weft from being tuned to one shape."""

    sizes: list[tuple[int, ...]]
    multiply_adds: Callable[..., int] | None = None


MODELS = {
    # steps, width
    "chain": Model([(333, 8), (40, 100)]),
    # batch, inputs, width, classes
    "mlp": Model(
        [(256, 784, 1024, 10), (1000, 300, 500, 100)],
        lambda batch, inputs, width, classes: batch * width * (2 * inputs + 3 * (width + classes)),
    ),
    # steps, batch, width
    "lstm": Model(
        [(32, 32, 256), (10, 50, 400)],
        lambda steps, batch, width: (5 * steps - 1) * batch * width * 4 * width,
    ),
    # rows, columns
    "pointwise": Model([(2048, 1024), (5003, 200)]),
    # batch, heads, length, head width
    "attention": Model(
        [(8, 8, 256, 64), (25, 6, 77, 40)],
        lambda batch, heads, length, width: 6 * batch * heads * length * length * width,
    ),
}


def start(settings: Settings, program: list[object], *arguments: object) -> Process:
    results = settings.folder("graphs") / "results.npz"
    process = Process([*program, results, settings.threads, *arguments])
    process.ask(0)  # waits until it has saved, or checked, its first step
    return process


def _start_weft(settings: Settings, mode: str, *model: object) -> Process:
    return start(settings, [settings.program("bench_graphs")], mode, *model)


def alternate(settings: Settings, sides: dict[str, Process]) -> list[Side]:
    best = dict.fromkeys(sides, float("inf"))
    for _ in range(REPEATS * settings.rounds):
        for name, process in sides.items():
            time.sleep(PAUSE)
            best[name] = min(best[name], 1000 * process.ask(SECONDS)["seconds"])
    return [Side(name, best[name], sides[name].finish().peak_megabytes) for name in sides]


def _title(name: str, sizes: tuple[int, ...]) -> str:
    return f"{name} {'x'.join(str(size) for size in sizes)}"


def measure(name: str, settings: Settings) -> list[Row]:
    rows = []
    for sizes in MODELS[name].sizes:
        sides = {"weft": _start_weft(settings, "plain", name, *sizes)}
        peer: list[object] = [sys.executable, "-m", "weft_bench.torch_graphs"]
        for mode in ("eager", "compiled"):
            sides[torch_name(mode)] = start(settings, peer, mode, name, *sizes)
        weft, *peers = alternate(settings, sides)
        work = MODELS[name].multiply_adds
        gigaflops = 2e-6 * work(*sizes) / weft.figure if work else None
        fastest = min(peers, key=lambda side: side.figure)
        rows.append(Row(_title(name, sizes), "ms", weft, fastest, gigaflops))
    return rows


def measure_checkpointing(settings: Settings) -> list[Row]:
    """A 12-layer Transformer. The memory is the workspace's peak."""
    sizes = (12, 16, 64, 256)  # layers, batch, length, width
    modes = ("checkpointing", "plain")
    sides = {mode: _start_weft(settings, mode, "transformer", *sizes) for mode in modes}
    workspaces = [process.ask(0)["workspace"] / 2**20 for process in sides.values()]
    on, off = (side.figure for side in alternate(settings, sides))
    weft, peer = Side("weft", on, workspaces[0]), Side("weft without", off, workspaces[1])
    return [Row("checkpointing", "ms", weft, peer)]


def measure_growth(settings: Settings) -> list[Row]:
    """Ten times the tape, or the batch, against ten runs of the original."""
    rows = []
    for name, (first, *rest) in {"chain": (3330, 8), "mlp": (256, 784, 1024, 10)}.items():
        sides = {
            str(factor): _start_weft(settings, "plain", name, first * factor, *rest)
            for factor in (10, 1)
        }
        large, small = alternate(settings, sides)
        tenfold = Side(f"10 runs at size {first}", 10 * small.figure, small.megabytes)
        rows.append(Row(f"{name}, 10 times the size", "ms", large, tenfold))
    return rows
