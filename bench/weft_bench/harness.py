"""What every workload shares: its settings, its result, and running one side of it."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

Record = dict[str, Any]
METER = [sys.executable, "-IS", str(Path(__file__).with_name("peak_memory.py"))]


@dataclass(frozen=True)
class Settings:
    build: Path
    corpus: Path | None
    threads: int
    rounds: int
    marian_model: Path | None = None
    torch_device: str = "cpu"

    def program(self, name: str) -> Path:
        return self.build / "bin" / name

    def folder(self, workload: str) -> Path:
        path = self.build / "bench" / workload
        path.mkdir(parents=True, exist_ok=True)
        return path


@dataclass(frozen=True)
class Side:
    """One contestant's best round."""

    name: str
    figure: float
    megabytes: float | None = None


@dataclass(frozen=True)
class Row:
    """One line of the report."""

    workload: str
    unit: str
    weft: Side
    peer: Side
    # The arithmetic that weft got through, where the workload is bound by that.
    gigaflops: float | None = None
    # Where something else bounds it: how much of that it used, and what it is.
    share: tuple[float, str] | None = None

    @property
    def is_speed(self) -> bool:
        return self.unit not in ("BLEU", "chrF", "%")

    @property
    def speedup(self) -> float:
        ratio = self.weft.figure / self.peer.figure
        return 1 / ratio if self.unit == "ms" else ratio


def torch_name(mode: str) -> str:
    return f"PyTorch {version('torch').partition('+')[0]} {mode}"


class Process:
    """A program that prints a JSON object a line."""

    def __init__(self, command: Sequence[object]) -> None:
        self.words = [str(word) for word in command]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(METER + self.words, stdin=pipe, stdout=pipe, text=True)

    def ask(self, line: object) -> Record:
        assert self.process.stdin is not None and self.process.stdout is not None
        print(line, file=self.process.stdin, flush=True)
        answer: Record = json.loads(self.process.stdout.readline() or self.fail())
        return answer

    def finish(self) -> "Run":
        assert self.process.stdin is not None and self.process.stdout is not None
        self.process.stdin.close()
        output = self.process.stdout.read()
        if self.process.wait() != 0:
            self.fail()
        *records, megabytes = map(json.loads, output.splitlines())
        return Run(records, megabytes)

    def fail(self) -> str:
        raise SystemExit(f"{' '.join(self.words)} failed with status {self.process.wait()}")


@dataclass(frozen=True)
class Run:
    records: list[Record]
    peak_megabytes: float


def run(command: Sequence[object]) -> Run:
    return Process(command).finish()
