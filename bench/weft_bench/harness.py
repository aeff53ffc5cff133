"""What every workload shares: its settings, its result, and running one side of it."""

import json
import statistics
import subprocess
import sys
from collections.abc import Sequence
from ctypes.util import find_library
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

Record = dict[str, Any]
METER = [sys.executable, "-IS", str(Path(__file__).with_name("peak_memory.py"))]
# glibc's malloc hands large blocks back to the system. A peer that allocates its tensors in every
# step then takes up to three times as long, and differently in each process.
TCMALLOC = find_library("tcmalloc_minimal")
WITH_TCMALLOC = [f"LD_PRELOAD={TCMALLOC}"] if TCMALLOC else []
PEERS = {"torch": "PyTorch", "jax": "JAX", "onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}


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
    """One contestant, with its figure in each round."""

    name: str
    rounds: Sequence[float]
    megabytes: float | None = None

    @property
    def figure(self) -> float:
        return statistics.median(self.rounds)


@dataclass(frozen=True)
class Row:
    """One line of the report."""

    workload: str
    unit: str
    weft: Side
    peer: Side
    # On weft's figure: mostly, how near it comes to the limit that bounds the workload.
    remark: str = ""

    @property
    def is_speed(self) -> bool:
        return self.unit not in ("BLEU", "chrF", "%", "cost")

    @property
    def speedups(self) -> list[float]:
        """Of each round."""
        pairs = zip(self.weft.rounds, self.peer.rounds, strict=True)
        return [peer / weft if self.unit == "ms" else weft / peer for weft, peer in pairs]

    @property
    def speedup(self) -> float:
        return statistics.median(self.speedups)


def shown_peers(peers: list[Side], always: tuple[str, ...] = ()) -> list[Side]:
    """The one that takes the least time, and then those whose names start with one of `always`."""
    fastest, *others = sorted(peers, key=lambda side: side.figure)
    return [fastest, *(side for side in others if side.name.startswith(always))]


def peer_name(package: str, mode: str) -> str:
    return f"{PEERS[package]} {version(package).partition('+')[0]} {mode}"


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

    def peak_megabytes_of(self, line: object) -> float:
        """The most that is resident while it answers. Linux then forgets any earlier peak."""
        meter = self.process.pid
        program = Path("/proc", Path(f"/proc/{meter}/task/{meter}/children").read_text().strip())
        (program / "clear_refs").write_text("5")
        self.ask(line)
        return int((program / "status").read_text().partition("VmHWM:")[2].split()[0]) / 1024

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
