"""Operators of one's own."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, overload

import numpy as np
from numpy.typing import DTypeLike

from ._arrays import Array, as_array
from ._errors import ArgumentTypeError, ArgumentValueError
from ._native import internal
from ._native import operators as ops
from ._native.graph import Error, Expr

Parameters = ParamSpec("Parameters")
Backward = Callable[[Any], Any]
ShapeOf = Sequence[int] | Callable[..., Sequence[int]] | None


def _name_of(function: Callable[..., Any]) -> str:
    if not callable(function):
        raise ArgumentTypeError(f"an operator needs a function, not {type(function).__name__}")
    return getattr(function, "__name__", repr(function))


def _inputs_among(args: Sequence[Any], kwargs: dict[str, Any], name: str) -> list[Expr]:
    if named := [key for key, value in kwargs.items() if isinstance(value, Expr)]:
        raise ArgumentTypeError(f"{name}: pass the Expr '{named[0]}' by position")
    return [arg for arg in args if isinstance(arg, Expr)]


def _gradients(name: str, results: Any, inputs: Sequence[Expr]) -> list[Any]:
    """What a backward function gave, as one gradient or None for each input."""
    gradients = list(results) if isinstance(results, tuple | list) else [results]
    if len(gradients) != len(inputs):
        raise ArgumentValueError(
            f"{name}: backward gave {len(gradients)} gradients for {len(inputs)} Expr arguments"
        )
    for i, (gradient, x) in enumerate(zip(gradients, inputs, strict=True)):
        if gradient is not None and (shape := np.shape(gradient)) != x.shape:
            raise ArgumentValueError(f"{name}: gradient {i} has shape {shape}, not {x.shape}")
    return gradients


def custom_gradient(
    function: Callable[Parameters, tuple[Expr, Backward]],
) -> Callable[Parameters, Expr]:
    """Makes an operator of a function that returns its result and its backward function.

    Both work with expressions. The backward function takes the gradient of the result, and returns
    a gradient or None for each Expr among the arguments.
    """
    name = _name_of(function)

    @functools.wraps(function)
    def operator(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Expr:
        inputs = _inputs_among(args, kwargs, name)
        match function(*args, **kwargs):
            case (Expr() as y, backward) if callable(backward):
                pass
            case _:
                raise ArgumentTypeError(f"{name} must return one Expr and its backward function")

        def rule(dy: Expr) -> list[Expr | None]:
            return [
                each if each is None or isinstance(each, Expr) else dy.graph.constant(each)
                for each in _gradients(name, backward(dy), inputs)
            ]

        return internal.with_gradient(y, inputs, rule)

    return operator


class _NumpyCall:
    """One use of a NumPy operator. Each forward pass leaves the function for its backward pass."""

    def __init__(self, name: str, function: Callable[..., Any], inputs: list[Expr]) -> None:
        self.name, self.function, self.inputs = name, function, inputs
        self.backward: Backward | None = None

    def result(self, shape: tuple[int, ...], *arrays: Array) -> Array:
        y = self.function(*arrays)
        if isinstance(y, tuple):
            if len(y) != 2 or not callable(y[1]):
                raise ArgumentTypeError(f"{self.name} must return one array, and maybe backward")
            y, self.backward = y
        if (array := as_array(y)).shape != shape:
            raise ArgumentValueError(
                f"{self.name} gave shape {array.shape}, not {shape}; numpy_operator(shape=...)"
                " says what it gives"
            )
        return array

    def all_gradients(self, dy: Array, _y: Array) -> Array:
        """A node has one value, so they lie back to back."""
        if not self.backward:
            raise Error(f"{self.name} returns no backward function; detach() its arguments")
        gradients = _gradients(self.name, self.backward(dy), self.inputs)
        return np.concatenate(
            [
                np.zeros(x.size) if each is None else as_array(each).ravel()
                for each, x in zip(gradients, self.inputs, strict=True)
            ]
        )

    def rule(self, y: Expr, dy: Expr) -> list[Expr]:
        sizes = [math.prod(x.shape) for x in self.inputs]
        dtype = "float64" if y.graph.dtype == "float64" else "float32"
        joined = internal.computed(self.all_gradients, [dy, y], sum(sizes), dtype)
        joined = internal.with_gradient(joined, [dy, *self.inputs], self.refuse)
        parts = internal.split(joined, 0, sizes)
        return [ops.reshape(part, x.shape) for part, x in zip(parts, self.inputs, strict=True)]

    def refuse(self, _dy: Expr) -> None:
        raise Error(f"{self.name} works on NumPy arrays, so it has no second derivative")


@overload
def numpy_operator(
    function: Callable[..., Any], /, *, shape: ShapeOf = None, dtype: DTypeLike | None = None
) -> Callable[..., Expr]: ...
@overload
def numpy_operator(
    *, shape: ShapeOf = None, dtype: DTypeLike | None = None
) -> Callable[[Callable[..., Any]], Callable[..., Expr]]: ...
def numpy_operator(
    function: Callable[..., Any] | None = None,
    /,
    *,
    shape: ShapeOf = None,
    dtype: DTypeLike | None = None,
) -> Callable[..., Any]:
    """As `custom_gradient`, for a function that gets an array in place of each Expr argument.

    The pass calls it, and it need not return a backward function. The result has the shape and the
    type of the first Expr, unless they are given. `shape` may be a function of the Exprs' shapes.
    """
    if function is None:
        return functools.partial(numpy_operator, shape=shape, dtype=dtype)
    name = _name_of(function)

    @functools.wraps(function)
    def operator(*args: Any, **kwargs: Any) -> Expr:
        if not (inputs := _inputs_among(args, kwargs, name)):
            raise ArgumentTypeError(f"{name}: no argument is an Expr; graph.constant makes one")

        def on_arrays(*arrays: Array) -> Any:
            each = iter(arrays)
            return function(*(next(each) if isinstance(a, Expr) else a for a in args), **kwargs)

        given = shape(*(x.shape for x in inputs)) if callable(shape) else shape
        extents = inputs[0].shape if given is None else tuple(np.atleast_1d(given).tolist())
        call = _NumpyCall(name, on_arrays, inputs)
        forward = functools.partial(call.result, extents)
        y = internal.computed(forward, inputs, extents, inputs[0].dtype if dtype is None else dtype)
        return internal.with_gradient(y, inputs, functools.partial(call.rule, y))

    return operator
