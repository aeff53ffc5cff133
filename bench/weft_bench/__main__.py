"""Runs the workloads and prints one table."""

import argparse
import os
import platform
from collections.abc import Callable
from pathlib import Path

from . import gemm, train
from .harness import Row, Settings

WORKLOADS: dict[str, Callable[[Settings], list[Row]]] = {
    "gemm": gemm.measure,
    "train": train.measure,
}


def processor() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def report(rows: list[Row]) -> None:
    print(f"| {'workload':12} | {'unit':8} | {'weft':>8} | {'peer':>8} | ratio | {'peer is':32} |")
    print(f"|{'-' * 14}|{'-' * 10}|{'-' * 9}:|{'-' * 9}:|{'-' * 6}:|{'-' * 34}|")
    for row in rows:
        print(
            f"| {row.workload:12} | {row.unit:8} | {row.weft:8,.0f} | {row.peer:8,.0f} "
            f"| {row.weft / row.peer:5.2f} | {row.peer_name:32} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run.sh", description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("corpus", type=Path, nargs="?", help="a folder with train.en and train.de")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3, help="the best one counts (default 3)")
    parser.add_argument("--threads", type=int, default=min(2, len(os.sched_getaffinity(0))))
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.threads < 1:
        parser.error("--rounds and --threads must be at least 1")

    settings = Settings(arguments.build, arguments.corpus, arguments.threads, arguments.rounds)
    rows = [row for name in arguments.only for row in WORKLOADS[name](settings)]
    print(f"\n{processor()}, {settings.threads} threads, best of {settings.rounds} rounds\n")
    report(rows)


if __name__ == "__main__":
    main()
