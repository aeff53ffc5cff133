"""Subscripts that hold arrays, by NumPy's rules for advanced indexing."""

import math
import reprlib
from typing import Any

import numpy as np

from ._arrays import Array, as_array
from ._errors import ArgumentTypeError, SubscriptError
from ._native import internal
from ._native import operators as ops
from ._native.graph import Expr


def _is_basic(subscript: Any) -> bool:
    return subscript is None or subscript is Ellipsis or isinstance(subscript, slice)


def _as_index(subscript: Any) -> Array | Expr:
    """An Expr of positions need not be computed yet, but a mask decides the result's shape."""
    if isinstance(subscript, Expr) and subscript.dtype != bool:
        kind, array = np.dtype(subscript.dtype if subscript.dtype != "bfloat16" else float), None
    else:
        try:
            array = as_array(subscript)
        except ArgumentTypeError:
            raise SubscriptError(f"{reprlib.repr(subscript)} is no subscript") from None
        kind = np.dtype(np.intp) if array.size == 0 and array.dtype.kind == "f" else array.dtype
    if kind.kind == "f":
        raise SubscriptError(f"indices must be whole numbers, not {reprlib.repr(subscript)}")
    return subscript if array is None else array.astype(kind, copy=False)


def _positions(indices: Array | Expr, axis: int, extent: int) -> Array | Expr:
    if isinstance(indices, Expr):
        return internal.positions_on(indices, axis, extent)
    for index in (int(indices.min()), int(indices.max())) if indices.size > 0 else ():
        if not -extent <= index < extent:
            raise SubscriptError(f"index {index} is outside axis {axis}, of extent {extent}")
    return np.asarray(indices.astype(np.intp) % max(extent, 1))


def _axes_taken(subscript: Any) -> int:
    if subscript is None or subscript is Ellipsis:
        return 0
    is_mask = isinstance(subscript, np.ndarray) and subscript.dtype.kind == "b"
    return int(subscript.ndim) if is_mask else 1


def _split(shape: tuple[int, ...], key: list[Any]) -> tuple[list[Any], dict[int, Any]]:
    """A basic subscript that leaves the arrays' axes whole, and the positions on each of those."""
    unnamed = len(shape) - sum(map(_axes_taken, key))
    if unnamed < 0:
        raise SubscriptError(f"{len(shape) - unnamed} subscripts are too many for shape {shape}")
    if sum(subscript is Ellipsis for subscript in key) > 1:
        raise SubscriptError("a subscript can have only one ellipsis")
    basic: list[Any] = []
    chosen: dict[int, Any] = {}
    axis = 0
    for subscript in key:
        taken = unnamed if subscript is Ellipsis else _axes_taken(subscript)
        if isinstance(subscript, np.ndarray) and subscript.dtype.kind == "b":
            if subscript.shape != shape[axis : axis + taken]:
                raise SubscriptError(
                    f"a mask of {subscript.shape} does not fit axis {axis} of {shape}"
                )
            chosen.update(enumerate(np.atleast_1d(subscript).nonzero(), len(basic)))
        elif isinstance(subscript, np.ndarray | Expr):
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
    key = [each if _is_basic(each) else _as_index(each) for each in subscripts]
    basic, chosen = _split(x.shape, key)
    x = x[tuple(basic)]

    others = [axis for axis in range(x.ndim) if axis not in chosen]
    # The arrays' axes take the place of their subscripts, unless those lie apart.
    place = min(chosen) if places[-1] - places[0] < len(places) else 0
    before = tuple(x.shape[axis] for axis in others[:place])
    after = tuple(x.shape[axis] for axis in others[place:])
    extents = tuple(x.shape[axis] for axis in chosen)
    if (order := [*others[:place], *chosen, *others[place:]]) != sorted(order):
        x = ops.transpose(x, order)

    shapes = [each.shape for each in chosen.values()]
    try:
        joint = np.broadcast_shapes(*shapes)
    except ValueError:
        raise SubscriptError(f"subscripts of the shapes {shapes} do not broadcast") from None
    positions, *later = chosen.values()
    for extent, each in zip(extents[1:], later, strict=True):
        positions = positions * extent + each
    merged = ops.reshape(x, (*before, math.prod(extents), *after))
    picked = ops.index_select(merged, place, positions.reshape(math.prod(joint)))
    return ops.reshape(picked, (*before, *joint, *after))
