"""Workloads that repeat one step. weft saves a step's results, and each peer checks its own."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from .harness import WITH_TCMALLOC, Process, Settings, Side, peer_name
from .rounds import Servers, Turns, keep_fastest, race

# A round repeats the step for this long, and gives the median step.
SECONDS = 0.3


def results_file(settings: Settings) -> Path:
    return settings.folder("graphs") / "results.npz"


def module(name: str) -> list[object]:
    return [sys.executable, "-m", f"weft_bench.{name}"]


def peer_module(name: str) -> list[object]:
    return ["env", *WITH_TCMALLOC, *module(name)]


def weft_module(settings: Settings, name: str) -> list[object]:
    """One that imports the build's Python package."""
    path = f"PYTHONPATH={settings.build / 'site'}:{Path(__file__).parents[1]}"
    return ["env", path, *module(name)]


def start(settings: Settings, program: Sequence[object], *arguments: object) -> Process:
    process = Process([*program, results_file(settings), settings.threads, *arguments])
    process.ask(0)  # waits until it has saved, or checked, its first step
    return process


def start_peer(
    settings: Settings,
    package: str,
    program: Sequence[object],
    modes: Iterable[str],
    *arguments: object,
) -> Servers:
    """The peer in the fastest of its modes."""
    servers = {
        peer_name(package, mode): start(settings, program, mode, *arguments) for mode in modes
    }
    return keep_fastest(servers, SECONDS / 2)


def race_steps(settings: Settings, servers: Servers, beside: Turns | None = None) -> list[Side]:
    return race(servers, SECONDS, settings.rounds, beside)
