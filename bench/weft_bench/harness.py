"""What every workload shares: its settings, its result, and running one side of it."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Settings:
    build: Path
    corpus: Path | None
    threads: int
    rounds: int

    def program(self, name: str) -> Path:
        return self.build / "bin" / name

    def folder(self, workload: str) -> Path:
        path = self.build / "bench" / workload
        path.mkdir(parents=True, exist_ok=True)
        return path


@dataclass(frozen=True)
class Row:
    """One line of the report."""

    workload: str
    unit: str
    weft: float
    peer_name: str
    peer: float


@dataclass(frozen=True)
class Run:
    records: list[dict[str, Any]]
    peak_megabytes: float


def run(command: Sequence[object]) -> Run:
    """Runs a program that prints a JSON object a line, in a process of its own."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(words[:3])} failed with status {process.returncode}")
    return Run([json.loads(line) for line in output.splitlines()], usage.ru_maxrss / 1024)
