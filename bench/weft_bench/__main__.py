"""Runs the workloads and prints one table."""

import argparse
import os
import platform
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import (
    gemm,
    graphs,
    language,
    long_attention,
    lora,
    published,
    real_text,
    report,
    serving,
    train,
    translation,
)
from .harness import TCMALLOC, Row, Settings

Workloads = dict[str, Callable[[Settings], list[Row]]]

AGAINST_PEERS: Workloads = {"train": train.measure} | {
    name: partial(graphs.measure, name) for name in graphs.MODELS
}
AGAINST_PEERS |= {long_attention.NAME: long_attention.measure}
AGAINST_PEERS |= {name: partial(published.measure, name) for name in published.WORKLOADS}
AGAINST_PEERS |= {name: partial(translation.measure, name) for name in translation.MODELS}
WORKLOADS: Workloads = AGAINST_PEERS | language.WORKLOADS | lora.WORKLOADS
WORKLOADS |= {
    "train-bfloat16": train.measure_bfloat16,
    "train-marian": train.measure_marian,
    "gemm": gemm.measure,
    "weights": gemm.measure_weights,
    "int8-quality": translation.measure_quality,
    "text": real_text.measure_quality,
    "text-cost": real_text.measure_cost,
    "python": translation.measure_binding,
    "serve": serving.measure,
    "start": translation.measure_start,
    "checkpointing": graphs.measure_checkpointing,
    "growth": graphs.measure_growth,
    "variants": train.measure_variants,
}
GROUPS = {"language": list(language.WORKLOADS), "lora": list(lora.WORKLOADS)}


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
    parser.add_argument("--only", nargs="+", choices=[*WORKLOADS, *GROUPS], default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=5, help="their median counts (default 5)")
    parser.add_argument("--threads", type=int, default=min(2, len(os.sched_getaffinity(0))))
    parser.add_argument("--chart", type=Path, help="draw the headline rows into this .svg file")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.threads < 1:
        parser.error("--rounds and --threads must be at least 1")
    if not TCMALLOC:
        parser.error("the peers need TCMalloc to run at their best; install libtcmalloc-minimal4")

    # They would hold a peer's own OpenBLAS to the kernels of an older CPU.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    settings = Settings(
        arguments.build,
        arguments.corpus,
        arguments.threads,
        arguments.rounds,
        arguments.marian_model,
    )
    rows: list[Row] = []
    headlines: list[Row] = []
    for name in (own for chosen in arguments.only for own in GROUPS.get(chosen, [chosen])):
        began = time.monotonic()
        measured = WORKLOADS[name](settings)
        if measured:
            seconds = time.monotonic() - began
            print(f"\n{name} took {seconds:.0f} s\n{report.table(measured)}\n", flush=True)
        rows += measured
        if name in translation.MODELS or name in ("smollm2-int8", "smollm2-int4"):
            headlines += measured
        elif name in AGAINST_PEERS:
            headlines += measured[:1]

    machine = f"{processor()}, {settings.threads} threads"
    print(f"\n{machine}, medians of {settings.rounds} rounds\n")
    print(report.table(rows))
    if arguments.chart and headlines:
        report.draw_chart(headlines, machine, arguments.chart)


if __name__ == "__main__":
    main()
