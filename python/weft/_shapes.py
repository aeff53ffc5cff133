"""NumPy's and PyTorch's functions that rearrange elements, on top of src/shapes.cpp."""

import math
from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import ArrayLike, DTypeLike

from ._arrays import Array, as_array
from ._errors import checked
from ._native import internal
from ._native import operators as ops
from ._native.graph import Expr

Integers = int | Sequence[int]
Operand = Expr | ArrayLike

__all__ = [
    "array_split",
    "chunk",
    "diag",
    "expand_dims",
    "flatten",
    "flip",
    "full_like",
    "hstack",
    "moveaxis",
    "nonzero",
    "ones_like",
    "pad",
    "ravel",
    "repeat",
    "roll",
    "split",
    "split_with_sizes",
    "squeeze",
    "take",
    "take_along_axis",
    "tile",
    "unflatten",
    "unstack",
    "vstack",
    "zeros_like",
]


def _along(x: Expr, axis: int | None) -> tuple[Expr, int]:
    """Without an axis, NumPy works along all elements."""
    return (ravel(x), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))


def _on_axis(axis: int, subscript: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, subscript)


def _listed(numbers: Integers) -> list[int]:
    given = np.atleast_1d(numbers).tolist()
    if not all(isinstance(each, int) and abs(each) < 2**31 for each in given):
        raise TypeError(f"needs whole numbers of up to 32 bits, not {numbers!r}")
    return list(given)


@checked
def ravel(x: Expr) -> Expr:
    """All elements on one axis."""
    return ops.reshape(x, math.prod(x.shape))


@checked
def flatten(x: Expr, start_dim: int = 0, end_dim: int = -1) -> Expr:
    """Merges the axes from start_dim to end_dim, which by default are all."""
    shape = x.shape or (1,)
    first, last = (normalize_axis_index(axis, len(shape)) for axis in (start_dim, end_dim))
    if first > last:
        raise ValueError(f"axis {start_dim} comes after axis {end_dim}")
    return ops.reshape(x, (*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]))


@checked
def unflatten(x: Expr, axis: int, sizes: Sequence[int]) -> Expr:
    """Makes several axes of one."""
    axis = normalize_axis_index(axis, x.ndim)
    return ops.reshape(x, (*x.shape[:axis], *sizes, *x.shape[axis + 1 :]))


@checked
def squeeze(x: Expr, axis: Integers | None = None) -> Expr:
    """Without those axes, or else without all that have extent 1."""
    ones = [i for i, extent in enumerate(x.shape) if extent == 1]
    axes = ones if axis is None else normalize_axis_tuple(_listed(axis), x.ndim)
    if not set(axes) <= set(ones):
        raise ValueError(f"axis {axis} of {x.shape} does not have extent 1")
    return ops.reshape(x, [extent for i, extent in enumerate(x.shape) if i not in axes])


@checked
def expand_dims(x: Expr, axis: Integers) -> Expr:
    """With an axis of extent 1 at each of those places of the result."""
    axes = _listed(axis)
    shape = list(x.shape)
    for place in sorted(normalize_axis_tuple(axes, x.ndim + len(axes))):
        shape.insert(place, 1)
    return ops.reshape(x, shape)


@checked
def moveaxis(x: Expr, source: Integers, destination: Integers) -> Expr:
    """With those axes in new places, and the others in their order."""
    moved, places = (normalize_axis_tuple(_listed(axes), x.ndim) for axes in (source, destination))
    if len(moved) != len(places):
        raise ValueError(f"the axes {source} cannot go to {destination}")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return ops.permute(x, order)


@checked
def flip(x: Expr, axis: Integers | None = None) -> Expr:
    """In reverse order along those axes, or else along all."""
    for each in range(x.ndim) if axis is None else normalize_axis_tuple(_listed(axis), x.ndim):
        x = internal.flip(x, each)
    return x


@checked
def roll(x: Expr, shift: Integers, axis: Integers | None = None) -> Expr:
    """Moves the elements on, and those that pass one end enter at the other."""
    if axis is None:
        return ops.reshape(roll(ravel(x), shift, 0), x.shape)
    for offset, given in zip(*np.broadcast_arrays(_listed(shift), _listed(axis)), strict=True):
        each = normalize_axis_index(given, x.ndim)
        x = internal.roll(x, int(offset) % max(x.shape[each], 1), each)
    return x


@checked
def repeat(x: Expr, repeats: Integers, axis: int | None = None) -> Expr:
    """Each position that many times in a row. `tile` repeats the whole."""
    x, axis = _along(x, axis)
    counts = _listed(repeats)
    if min(counts, default=0) < 0 or len(counts) not in (1, x.shape[axis]):
        raise ValueError(f"cannot repeat {x.shape[axis]} positions {repeats} times")
    if len(counts) == 1 and counts[0] > 0:
        return internal.repeat(x, counts[0], axis)
    return ops.index_select(x, axis, np.repeat(np.arange(x.shape[axis]), counts))


@checked
def tile(x: Expr, reps: Integers) -> Expr:
    """That many whole copies along each of the last axes."""
    counts = _listed(reps)
    if min(counts, default=0) < 0:
        raise ValueError(f"cannot make {reps} copies")
    x = ops.reshape(x, (1,) * (len(counts) - x.ndim) + x.shape)
    for axis, count in enumerate(counts, x.ndim - len(counts)):
        x = internal.tile(x, count, axis) if count > 0 else x[_on_axis(axis, slice(0))]
    return x


@checked
def array_split(x: Expr, parts: Integers, axis: int = 0) -> list[Expr]:
    """As `split`, but the first parts may be one longer than the last."""
    axis = normalize_axis_index(axis, x.ndim)
    pieces = np.array_split(np.arange(x.shape[axis]), parts)
    extents = [len(piece) for piece in pieces]
    if sum(extents) == x.shape[axis]:
        return internal.split(x, axis, extents)
    return [ops.index_select(x, axis, piece) for piece in pieces]  # which overlap


@checked
def split(x: Expr, parts: Integers, axis: int = 0) -> list[Expr]:
    """That many equal slices, or the slices between those positions."""
    extent = x.shape[normalize_axis_index(axis, x.ndim)]
    if np.ndim(parts) == 0 and ((count := _listed(parts)[0]) < 1 or extent % count != 0):
        raise ValueError(f"{extent} positions do not make {parts} equal parts")
    return array_split(x, parts, axis)


@checked
def split_with_sizes(x: Expr, sizes: Integers, axis: int = 0) -> list[Expr]:
    """Slices of those extents, or all of that extent but for the last, as in PyTorch's split."""
    extent = x.shape[normalize_axis_index(axis, x.ndim)]
    extents = _listed(sizes)
    if np.ndim(sizes) == 0:
        if extents[0] < 1:
            raise ValueError(f"a slice cannot have {sizes} positions")
        extents = [min(extents[0], extent - start) for start in range(0, extent, extents[0])] or [0]
    return internal.split(x, axis, extents)


@checked
def chunk(x: Expr, chunks: int, axis: int = 0) -> list[Expr]:
    """At most that many slices, of which only the last may be shorter."""
    if chunks < 1:
        raise ValueError(f"cannot make {chunks} parts")
    extent = x.shape[normalize_axis_index(axis, x.ndim)]
    return split_with_sizes(x, max(-(-extent // chunks), 1), axis)


@checked
def unstack(x: Expr, axis: int = 0) -> list[Expr]:
    """Each position of an axis, without that axis."""
    extent = x.shape[normalize_axis_index(axis, x.ndim)]
    return [squeeze(part, axis) for part in internal.split(x, axis, [1] * extent)] if extent else []


def _with_axes(parts: Sequence[Operand], rank: int) -> list[Any]:
    arrays = [part if isinstance(part, Expr) else as_array(part) for part in parts]
    return [each.reshape((1,) * (rank - each.ndim) + each.shape) for each in arrays]


@checked
def vstack(parts: Sequence[Operand]) -> Expr:
    """Joins rows."""
    return ops.concatenate(_with_axes(parts, 2))


@checked
def hstack(parts: Sequence[Operand]) -> Expr:
    """Joins vectors, or else columns."""
    arrays = _with_axes(parts, 1)
    return ops.concatenate(arrays, int(any(each.ndim > 1 for each in arrays)))


@overload
def pad(
    x: Expr, pad_width: ArrayLike, mode: str = "constant", *, constant_values: float = 0
) -> Expr: ...
@overload
def pad(x: Expr, axis: int, before: int, after: int, value: float = 0) -> Expr: ...
@checked
def pad(x: Expr, *args: Any, **options: Any) -> Expr:
    """As in NumPy, in the mode constant, edge, reflect, symmetric or wrap.

    `pad(x, axis, before, after, value=0)` pads one axis.
    """
    if "after" in options or len(args) > 2:
        return _pad_one_axis(x, *args, **options)
    return _pad_all_axes(x, *args, **options)


def _pad_one_axis(x: Expr, axis: int, before: int, after: int, value: float = 0) -> Expr:
    return internal.pad(x, axis, before, after, value)


def _pad_all_axes(
    x: Expr, pad_width: ArrayLike, mode: Any = "constant", *, constant_values: float = 0
) -> Expr:
    modes = ("constant", "edge", "reflect", "symmetric", "wrap")
    if mode not in modes:
        raise ValueError(f"the mode is one of {', '.join(modes)}, not {mode!r}")
    widths = as_array(pad_width)
    if widths.dtype.kind not in "iu" or (widths < 0).any():
        raise ValueError(f"cannot add {pad_width!r} positions")
    for axis, (before, after) in enumerate(np.broadcast_to(widths, (x.ndim, 2)).tolist()):
        if mode == "constant":
            x = internal.pad(x, axis, before, after, constant_values)
        elif before or after:
            x = ops.index_select(x, axis, np.pad(np.arange(x.shape[axis]), (before, after), mode))
    return x


def _as_positions(indices: Operand) -> Expr | Array:
    array = indices if isinstance(indices, Expr) else as_array(indices)
    if array.dtype == bool:
        raise TypeError("indices must be whole numbers, not bool")
    return array


@checked
def take(x: Expr, indices: Operand, axis: int | None = None) -> Expr:
    """Picks slices along the axis, or else from all elements. Negative indices count back."""
    x, axis = _along(x, axis)
    return x[_on_axis(axis, _as_positions(indices))]


@checked
def take_along_axis(x: Expr, indices: Operand, axis: int | None = -1) -> Expr:
    """Picks elements along an axis, as `argsort` names them. Negative indices count back."""
    x, axis = _along(x, axis)
    positions = _as_positions(indices)
    if positions.ndim != x.ndim:
        raise ValueError(f"indices of shape {positions.shape} do not have the axes of {x.shape}")
    key: list[Any] = list(np.ix_(*map(range, x.shape)))
    key[axis] = positions
    return x[tuple(key)]


@checked
def nonzero(x: Expr) -> tuple[Expr, ...]:
    """For each axis, the positions of the elements that are not 0. It computes x now."""
    return tuple(map(x.graph.indices, x.value.nonzero()))


@checked
def diag(x: Expr, k: int = 0) -> Expr:
    """A matrix's diagonal k, or the matrix that has a vector there."""
    if x.ndim == 2:
        return ops.diagonal(x, k)
    if x.ndim != 1:
        raise ValueError(f"needs a vector or a matrix, not shape {x.shape}")
    return internal.pad(x, 0, 1, 0, 0)[np.diag(np.arange(1, len(x) + 1), k)]


@checked
def full_like(x: Expr, fill_value: float, dtype: DTypeLike | None = None) -> Expr:
    """A constant with x's shape, and by default its type."""
    element = x.graph.constant(fill_value, x.dtype if dtype is None else dtype)
    return ops.broadcast_to(element, x.shape)


@checked
def zeros_like(x: Expr, dtype: DTypeLike | None = None) -> Expr:
    """Zeros with x's shape, and by default its type."""
    return x.graph.zeros(x.shape, x.dtype if dtype is None else dtype)


@checked
def ones_like(x: Expr, dtype: DTypeLike | None = None) -> Expr:
    """Ones with x's shape, and by default its type."""
    return x.graph.ones(x.shape, x.dtype if dtype is None else dtype)
