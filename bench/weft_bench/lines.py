"""How a translator is timed: what a peer serves, and the race between such servers."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from .graphs import PAUSE
from .harness import Process, Side


def serve_lines(translate: Callable[[list[str]], list[str]], source: str, target: str) -> None:
    """For each number on the input, translates that many lines and prints the time."""
    for count in sys.stdin:
        lines = Path(source).read_text().splitlines()[: int(count)]
        start = time.perf_counter()
        texts = translate(lines)
        seconds = time.perf_counter() - start
        Path(target).write_text("".join(text + "\n" for text in texts))
        print(json.dumps({"seconds": seconds}), flush=True)


def race_lines(sides: dict[str, Process], warm_up: int, lines: int, rounds: int) -> list[Side]:
    """Each side's best milliseconds."""
    best = dict.fromkeys(sides, float("inf"))
    for process in sides.values():
        process.ask(warm_up)
    for _ in range(rounds):
        for name, process in sides.items():
            time.sleep(PAUSE)
            best[name] = min(best[name], 1000 * process.ask(lines)["seconds"])
    return [Side(name, best[name], sides[name].finish().peak_megabytes) for name in sides]
