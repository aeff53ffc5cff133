"""The arrays that weft's side saves of a step, and the check of another side against them."""

from pathlib import Path
from typing import Any

import numpy as np

# Of NumPy, or what it can read as one.
Array = Any
Arrays = dict[str, Array]

# Of an array's norm. The two sides round differently.
TOLERANCE = 1e-3


def load(file: str | Path) -> Arrays:
    with np.load(file) as stored:
        return dict(stored)


def load_graph(file: str) -> tuple[Arrays, Array, Arrays]:
    """The leaves, the last value, and the gradients of the leaves that have one."""
    leaves = load(file)
    result = leaves.pop("result")
    gradients = {key: leaves.pop(f"d{key}") for key in list(leaves) if f"d{key}" in leaves}
    return leaves, result, gradients


def check(name: str, own: Array, wefts: Array) -> None:
    own, wefts = np.asarray(own).ravel(), np.asarray(wefts).ravel()
    error = np.linalg.norm(own - wefts) / np.linalg.norm(wefts)
    if not error <= TOLERANCE:
        raise SystemExit(f"{name} differs from weft's by {error:.1e} of its norm")
