"""Subscripts that hold arrays, by NumPy's rules for advanced indexing."""

import math
from typing import Any

import numpy as np

from ._arrays import Array, as_array
from ._native.graph import Error, Expr
from ._native.operators import flatten, index_select, transpose


def _is_basic(subscript: Any) -> bool:
    return subscript is None or subscript is Ellipsis or isinstance(subscript, slice)


def _host_array(subscript: Any) -> Array:
    array = as_array(subscript)
    if isinstance(subscript, Expr) and subscript.is_boolean:
        return array.astype(bool)
    if array.dtype.kind == "f" and array.size > 0:
        raise Error(f"indices must be whole numbers, not {array.dtype}")
    return array.astype(np.intp) if array.dtype.kind == "f" else array


def _positions(array: Array, axis: int, extent: int) -> Array:
    for index in (int(array.min()), int(array.max())) if array.size > 0 else ():
        if not -extent <= index < extent:
            raise IndexError(f"index {index} is outside axis {axis}, of extent {extent}")
    return array.astype(np.intp) % max(extent, 1)


def _axes_taken(subscript: Any) -> int:
    if subscript is None or subscript is Ellipsis:
        return 0
    is_mask = isinstance(subscript, np.ndarray) and subscript.dtype.kind == "b"
    return int(subscript.ndim) if is_mask else 1


def _split(shape: tuple[int, ...], key: list[Any]) -> tuple[list[Any], dict[int, Any]]:
    """A basic subscript that leaves the arrays' axes whole, and the positions on each of those."""
    unnamed = len(shape) - sum(map(_axes_taken, key))
    if unnamed < 0:
        raise IndexError("there are more subscripts than axes")
    if sum(subscript is Ellipsis for subscript in key) > 1:
        raise IndexError("a subscript can have only one ellipsis")
    basic: list[Any] = []
    chosen: dict[int, Any] = {}
    axis = 0
    for subscript in key:
        taken = unnamed if subscript is Ellipsis else _axes_taken(subscript)
        if isinstance(subscript, Expr):
            chosen[len(basic)] = subscript
        elif isinstance(subscript, np.ndarray) and subscript.dtype.kind == "b":
            if subscript.shape != shape[axis : axis + taken]:
                raise IndexError(f"a mask of {subscript.shape} does not fit axis {axis} of {shape}")
            chosen.update(enumerate(np.atleast_1d(subscript).nonzero(), len(basic)))
        elif isinstance(subscript, np.ndarray):
            chosen[len(basic)] = _positions(subscript, axis, shape[axis])
        if isinstance(subscript, slice):
            basic.append(subscript)
        elif taken == 0 and subscript is not Ellipsis:
            basic.append(None)  # a lone True or False makes an axis as well
        else:
            basic += [slice(None)] * taken
        axis += taken
    return basic, chosen


def with_arrays(x: Expr, subscripts: tuple[Any, ...]) -> Expr:
    places = [i for i, subscript in enumerate(subscripts) if not _is_basic(subscript)]
    # A lone Expr of positions need not be computed yet.
    first = subscripts[places[0]]
    stays_lazy = (
        len(places) == 1
        and isinstance(first, Expr)
        and first.dtype == np.uint32
        and not first.is_boolean
    )
    key = [each if stays_lazy or _is_basic(each) else _host_array(each) for each in subscripts]
    basic, chosen = _split(x.shape, key)
    x = x[tuple(basic)]

    others = [axis for axis in range(x.ndim) if axis not in chosen]
    # The arrays' axes take the place of their subscripts, unless those lie apart.
    place = min(chosen) if places[-1] - places[0] < len(places) else 0
    before = tuple(x.shape[axis] for axis in others[:place])
    after = tuple(x.shape[axis] for axis in others[place:])
    extents = tuple(x.shape[axis] for axis in chosen)
    if (order := [*others[:place], *chosen, *others[place:]]) != sorted(order):
        x = transpose(x, order)

    positions: Any = first
    if not stays_lazy:
        try:
            arrays = np.broadcast_arrays(*chosen.values())
        except ValueError:
            raise IndexError("the arrays of a subscript do not broadcast") from None
        strides = [math.prod(extents[i + 1 :]) for i in range(len(extents))]
        positions = np.asarray(sum(a * stride for a, stride in zip(arrays, strides, strict=True)))
    flat = flatten(positions) if stays_lazy else positions.ravel()
    picked = index_select(x.reshape((*before, math.prod(extents), *after)), place, flat)
    return picked.reshape((*before, *positions.shape, *after))
