"""Layers as values.

A layer's parameters live in its input's graph, under its name and with PyTorch's suffixes, shapes
and starting values. The size of its input is inferred.
"""

from collections.abc import Callable

from ._errors import ArgumentTypeError
from ._native.graph import Expr
from ._native.layers import *  # noqa: F403


class Sequential:
    """Applies layers, or any functions of an Expr, one after the other."""

    def __init__(self, *layers: Callable[[Expr], Expr]) -> None:
        for layer in layers:
            if not callable(layer):
                raise ArgumentTypeError(
                    f"Sequential takes a layer as each argument, not {type(layer).__name__}"
                )
        self.layers = list(layers)

    def __call__(self, x: Expr) -> Expr:
        for layer in self.layers:
            x = layer(x)
        return x
