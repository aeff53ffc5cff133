"""What the sides in Python share: checking a result against weft's, and serving timings."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

# Importing it would count against the memory of weft's side.
if TYPE_CHECKING:
    from torch import Tensor

# Of an array's norm. The two sides round differently.
TOLERANCE = 1e-3


def check(name: str, ours: "Tensor | None", theirs: "Tensor") -> None:
    assert ours is not None
    error = float((ours.detach().flatten() - theirs.flatten()).norm() / theirs.norm())
    if not error <= TOLERANCE:
        raise SystemExit(f"{name} differs between weft and PyTorch by {error:.1e} of its norm")


def serve(step: Callable[[], object]) -> None:
    """For each number of seconds on the input, repeats the step that long and prints the median."""
    for line in sys.stdin:
        seconds: list[float] = []
        while sum(seconds) <= float(line):
            start = time.perf_counter()
            step()
            seconds.append(time.perf_counter() - start)
        print(json.dumps({"seconds": statistics.median_high(seconds)}), flush=True)
