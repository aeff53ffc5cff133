"""Runs the workloads and prints one table."""

import argparse
import os
import platform
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import gemm, graphs, lora, published, real_text, report, train, translation
from .harness import Row, Settings

Workloads = dict[str, Callable[[Settings], list[Row]]]

AGAINST_PEERS: Workloads = {"train": train.measure} | {
    name: partial(graphs.measure, name) for name in graphs.MODELS
}
AGAINST_PEERS |= {name: partial(published.measure, name) for name in published.WORKLOADS}
AGAINST_PEERS |= {name: partial(translation.measure, name) for name in translation.MODELS}
WORKLOADS: Workloads = AGAINST_PEERS | {
    "lora": lora.measure,
    "gemm": gemm.measure,
    "weights": gemm.measure_weights,
    "int8-quality": translation.measure_quality,
    "text": real_text.measure_quality,
    "text-cost": real_text.measure_cost,
    "python": translation.measure_binding,
    "start": translation.measure_start,
    "checkpointing": graphs.measure_checkpointing,
    "growth": graphs.measure_growth,
    "variants": train.measure_variants,
}


def processor() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run.sh", description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("corpus", type=Path, nargs="?", help="a folder with train.en and train.de")
    parser.add_argument("--marian-model", type=Path, help="a folder with model.npz and vocab.spm")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3, help="the best one counts (default 3)")
    parser.add_argument("--threads", type=int, default=min(2, len(os.sched_getaffinity(0))))
    parser.add_argument("--chart", type=Path, help="draw the headline rows into this .svg file")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.threads < 1:
        parser.error("--rounds and --threads must be at least 1")

    settings = Settings(
        arguments.build,
        arguments.corpus,
        arguments.threads,
        arguments.rounds,
        arguments.marian_model,
    )
    rows: list[Row] = []
    headlines: list[Row] = []
    peak = 0.0
    for name in arguments.only:
        measured = WORKLOADS[name](settings)
        peak = max(peak, gemm.peak(settings))
        print(
            "\n".join(f"{row.workload}: {row.speedup:.2f}x" for row in measured if row.is_speed),
            flush=True,
        )
        rows += measured
        if name in translation.MODELS:
            headlines += measured
        elif name in AGAINST_PEERS:
            headlines += [row for row in measured if row.workload == measured[0].workload]

    machine = f"{processor()}, {settings.threads} threads"
    print(f"\n{machine}, peak {peak:.0f} GFLOP/s, best of {settings.rounds} rounds\n")
    print(report.table(rows, peak))
    if arguments.chart and headlines:
        report.draw_chart(headlines, machine, arguments.chart)


if __name__ == "__main__":
    main()
