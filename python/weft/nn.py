"""Layers as values.

A layer's parameters live in its input's graph, under its name and with PyTorch's suffixes, shapes
and starting values. The size of its input is inferred.
"""

from collections.abc import Callable

from ._native.graph import Expr
from ._native.layers import *  # noqa: F403


class Sequential:
    """Applies layers, or any functions of an Expr, one after the other."""

    def __init__(self, *layers: Callable[[Expr], Expr]) -> None:
        self.layers = list(layers)

    def __call__(self, x: Expr) -> Expr:
        for layer in self.layers:
            x = layer(x)
        return x
