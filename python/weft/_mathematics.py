"""NumPy's and PyTorch's arithmetic that is composed from the extension's operators."""

import builtins
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ._arrays import as_array
from ._errors import checked
from ._native import internal
from ._native import operators as ops
from ._native.graph import Expr
from ._shapes import Integers, Operand, expand_dims, moveaxis, ravel

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "clip",
    "count_nonzero",
    "diff",
    "dot",
    "einsum",
    "isclose",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "masked_fill",
    "median",
    "norm",
    "outer",
    "reciprocal",
    "round",
    "tensordot",
    "trace",
]


def _has_floats(x: Expr) -> bool:
    return "float" in str(x.dtype)


def _floats(x: Expr) -> Expr:
    return x if _has_floats(x) else ops.cast(x, x.graph.dtype)


def _expressions(*operands: Operand) -> list[Expr]:
    graphs = [operand.graph for operand in operands if isinstance(operand, Expr)]
    if not graphs:
        raise TypeError("no operand is an Expr; graph.constant makes one")
    return [x if isinstance(x, Expr) else graphs[0].constant(as_array(x)) for x in operands]


@checked
def clip(
    x: Expr,
    a_min: Operand | None = None,
    a_max: Operand | None = None,
    *,
    min: Operand | None = None,
    max: Operand | None = None,
) -> Expr:
    """x within the bounds. None leaves a side open."""
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise TypeError("a bound is given twice")
    low, high = a_min if min is None else min, a_max if max is None else max
    lowest, highest = -math.inf if low is None else low, math.inf if high is None else high
    if isinstance(lowest, int | float) and isinstance(highest, int | float):  # noqa: SIM102
        if _has_floats(x) and lowest <= highest:
            return internal.clamp(x, lowest, highest)
    # At a tie the second operand gets the gradient.
    x = x if low is None else ops.maximum(low, x)
    return x if high is None else ops.minimum(high, x)


@checked
def round(x: Expr, decimals: int = 0) -> Expr:
    """To that many decimal places, and at a tie to the even digit."""
    if decimals == 0 or (decimals > 0 and not _has_floats(x)):
        return ops.rint(x)
    unit: int = 10 ** abs(decimals)
    if _has_floats(x):
        return ops.rint(x * unit) / unit if decimals > 0 else ops.rint(x / unit) * unit
    units, rest = x // unit, x % unit
    return (units + ((rest > unit // 2) | (rest == unit // 2) & (units % 2 == 1))) * unit


@checked
def reciprocal(x: Expr) -> Expr:
    """1 / x, for floats."""
    if not _has_floats(x):
        raise TypeError(f"needs floats, not {x.dtype}; 1 / x converts them")
    return 1 / x


@checked
def masked_fill(x: Expr, mask: Operand, value: Operand) -> Expr:
    """x with the value where the mask is true."""
    return ops.where(mask, value, x)


def _truths(*operands: Operand) -> list[Expr]:
    return [ops.cast(x, bool) for x in _expressions(*operands)]


@checked
def logical_and(a: Operand, b: Operand) -> Expr:
    """Where both are not 0."""
    return ops.bitwise_and(*_truths(a, b))


@checked
def logical_or(a: Operand, b: Operand) -> Expr:
    """Where either is not 0."""
    return ops.bitwise_or(*_truths(a, b))


@checked
def logical_xor(a: Operand, b: Operand) -> Expr:
    """Where exactly one is not 0."""
    return ops.bitwise_xor(*_truths(a, b))


@checked
def logical_not(x: Expr) -> Expr:
    """Where x is 0."""
    return x == 0


@checked
def isclose(a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8) -> Expr:
    """Where |a - b| <= atol + rtol * |b|."""
    x, y = map(_floats, _expressions(a, b))
    return (abs(x - y) <= atol + rtol * abs(y)) & ops.isfinite(y) | (x == y)


@checked
def count_nonzero(x: Expr, axis: Integers | None = None, keepdims: bool = False) -> Expr:
    """How many elements are not 0."""
    return ops.sum(x != 0, axis, keepdims)


@checked
def any(x: Expr, axis: Integers | None = None, keepdims: bool = False) -> Expr:
    """Whether some element is not 0."""
    return count_nonzero(x, axis, keepdims) > 0


@checked
def all(x: Expr, axis: Integers | None = None, keepdims: bool = False) -> Expr:
    """Whether no element is 0."""
    return count_nonzero(x == 0, axis, keepdims) == 0


@checked
def amax(x: Expr, axis: Integers | None = None, keepdims: bool = False) -> Expr:
    """The maximum over the axes, or else of all elements."""
    return ops.max(x, axis, keepdims)


@checked
def amin(x: Expr, axis: Integers | None = None, keepdims: bool = False) -> Expr:
    """The minimum over the axes, or else of all elements."""
    return ops.min(x, axis, keepdims)


@checked
def median(x: Expr, axis: int | None = None, keepdims: bool = False) -> Expr:
    """The middle value along the axis, or else of all elements, or the mean of the two."""
    rows = ops.sort(ravel(x) if axis is None else moveaxis(x, axis, -1))
    count = rows.shape[-1]
    middle = ops.mean(rows[..., (count - 1) // 2 : count // 2 + 1], -1)
    middle = ops.where(any(ops.isnan(rows), -1), math.nan, middle)
    return expand_dims(middle, range(x.ndim) if axis is None else axis) if keepdims else middle


@checked
def norm(
    x: Expr, ord: float | None = None, axis: Integers | None = None, keepdims: bool = False
) -> Expr:
    """A vector norm along an axis, by default the Euclidean one, which also takes several."""
    count = x.ndim if axis is None else np.size(axis)
    if ord is not None and count != 1:
        raise ValueError(f"the order {ord} needs one axis, since matrix norms are not offered")
    x = abs(_floats(x))
    if ord in (math.inf, -math.inf):
        return (ops.max if ord == math.inf else ops.min)(x, axis, keepdims)
    if ord in (0, 1):
        return ops.sum(x if ord == 1 else ops.sign(x), axis, keepdims)
    total = ops.sum(ops.square(x) if ord in (None, 2) else x ** (ord or 2), axis, keepdims)
    # The root's slope at 0 is infinite, where the norm's gradient is taken to be 0.
    is_zero = total == 0
    return ops.where(is_zero, 0.0, ops.where(is_zero, 1.0, total) ** (1 / (ord or 2)))


@checked
def diff(x: Expr, n: int = 1, axis: int = -1) -> Expr:
    """Each element less the one before, n times over."""
    if n < 0:
        raise ValueError(f"there is no difference of order {n}")
    before = (slice(None),) * normalize_axis_index(axis, x.ndim)
    for _ in range(builtins.min(n, x.shape[axis])):
        later, earlier = x[(*before, slice(1, None))], x[(*before, slice(-1))]
        x = later != earlier if x.dtype == bool else later - earlier
    return x


@checked
def trace(x: Expr, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Expr:
    """The sum of a diagonal."""
    return ops.sum(ops.diagonal(x, offset, axis1, axis2), -1)


@checked
def outer(a: Operand, b: Operand) -> Expr:
    """The matrix of each element of a times each of b."""
    x, y = _expressions(a, b)
    return ravel(x)[:, None] * ravel(y)


@checked
def tensordot(a: Operand, b: Operand, axes: int | Sequence[Integers] = 2) -> Expr:
    """Sums products over the last `axes` of a and the first of b, or over two lists of axes."""
    x, y = _expressions(a, b)
    pair: Any = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    of_x, of_y = normalize_axis_tuple(pair[0], x.ndim), normalize_axis_tuple(pair[1], y.ndim)
    inner = [x.shape[axis] for axis in of_x]
    if inner != [y.shape[axis] for axis in of_y]:
        raise ValueError(f"the axes {of_x} of {x.shape} and {of_y} of {y.shape} do not match")
    x, y = moveaxis(x, of_x, range(-len(inner), 0)), moveaxis(y, of_y, range(len(inner)))
    rows, columns = x.shape[: x.ndim - len(inner)], y.shape[len(inner) :]
    left = ops.reshape(x, (math.prod(rows), math.prod(inner)))
    right = ops.reshape(y, (math.prod(inner), math.prod(columns)))
    return ops.reshape(left @ right, rows + columns)


@checked
def dot(
    a: Operand, b: Operand, transpose_a: bool = False, transpose_b: bool = False, scale: float = 1
) -> Expr:
    """As in NumPy. With a flag or a scale, b must be one matrix of floats."""
    x, y = _expressions(a, b)
    if transpose_a or transpose_b or scale != 1:
        return internal.dot(x, y, transpose_a, transpose_b, scale)
    if x.ndim == 0 or y.ndim == 0:
        return x * y
    return x @ y if y.ndim <= 2 else tensordot(x, y, (-1, -2))


@checked
def einsum(equation: str, *operands: Operand) -> Expr:
    """Sums of products of floats in Einstein's notation: `einsum("bij,bjk->bik", a, b)`."""
    if not isinstance(equation, str):
        raise TypeError(f"the equation must be a string, not {type(equation).__name__}")
    inputs = _expressions(*operands)
    terms, arrow, output = equation.replace(" ", "").partition("->")
    letters = [re.sub(r"\W", "", term) for term in terms.split(",")]
    unnamed = [x.ndim - len(own) for x, own in zip(inputs, letters, strict=False)]
    for x, term, count in zip(inputs, terms.split(","), unnamed, strict=False):
        if count < 0 or (count > 0 and "..." not in term):
            raise ValueError(f"the subscripts '{term}' do not suit shape {x.shape}")
    if not builtins.any(unnamed):
        # The engine's scalars have one axis, which an ellipsis would carry into the result.
        equation = equation.replace("...", "")
    result = internal.einsum(equation, inputs)
    if not arrow:
        output = "".join(name for name, uses in Counter("".join(letters)).items() if uses == 1)
    has_axes = output.strip(".") or (builtins.any(unnamed) and (output or not arrow))
    return result if has_axes else ops.reshape(result, ())
