"""How a translator is timed: what a peer serves, and the race between such servers."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from .harness import Side
from .rounds import Servers, Turns, race


def serve_lines(translate: Callable[[list[str]], list[str]], source: str, target: str) -> None:
    """For each number on the input, translates that many lines and prints the time."""
    for count in sys.stdin:
        lines = Path(source).read_text().splitlines()[: int(count)]
        start = time.perf_counter()
        texts = translate(lines)
        seconds = time.perf_counter() - start
        Path(target).write_text("".join(text + "\n" for text in texts))
        print(json.dumps({"seconds": seconds}), flush=True)


def race_lines(
    servers: Servers, warm_up: int, lines: int, rounds: int, beside: Turns | None = None
) -> list[Side]:
    for server in servers.values():
        server.ask(warm_up)
    return race(servers, lines, rounds, beside)
