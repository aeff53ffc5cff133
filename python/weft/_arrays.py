"""The NumPy side of the conversions in src/arrays.cpp."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._errors import ArgumentTypeError, ArgumentValueError, SubscriptError
from ._native.graph import Error, Expr

Array = NDArray[Any]


def type_name(dtype: DTypeLike) -> str:
    if isinstance(dtype, str) and re.match("bfloat16|intgemm|packed", dtype):
        return dtype
    try:
        known = np.dtype(dtype)
    except (TypeError, ValueError):
        raise ArgumentTypeError(f"{dtype!r} is no element type") from None
    if known.kind not in "biuf" or known.itemsize > 8:
        raise ArgumentTypeError(f"elements must be real numbers of up to 64 bits, not {known}")
    return known.name


@functools.cache
def dtype_of(name: str) -> np.dtype[Any] | str:
    return np.dtype(name) if re.fullmatch(r"bool|(float|u?int)\d+", name) else name


def has_gradient(values: Any) -> bool:
    """Whether the values are an Expr that passes on a gradient, or nested lists with one."""
    if isinstance(values, Expr):
        return values.trainable and not values.graph.inference
    if not isinstance(values, list | tuple):
        return False
    # The set spares a long list of numbers a call for each element.
    return not {*map(type, values)} <= {bool, int, float} and any(map(has_gradient, values))


def as_array(values: Any) -> Array:
    speaks_only_dlpack = hasattr(values, "__dlpack__") and not hasattr(values, "__array__")
    try:
        array: Array = np.from_dlpack(values) if speaks_only_dlpack else np.asarray(values)
    except Error:
        raise
    except (ValueError, TypeError, BufferError, RuntimeError) as error:
        raise ArgumentValueError(f"the values are no array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ArgumentTypeError(f"an array must hold real numbers, not {array.dtype}")
    if isinstance(values, list | tuple) and has_gradient(values):
        raise ArgumentTypeError(
            "an Expr in a list would lose its gradient; weft.stack joins the list into one Expr,"
            " and detach() drops the gradient on purpose"
        )
    return array


def _is_frozen(array: object) -> bool:
    """Whether it is read-only, and so is each array that it is a view of."""
    while isinstance(array, np.ndarray) and not array.flags.writeable:
        array = array.base
    return not isinstance(array, np.ndarray)


def _holds(dtype: str, array: Array) -> bool:
    """Whether every element keeps its value in that type."""
    with np.errstate(all="ignore"):
        if dtype == "bfloat16":
            lost_bits = array.astype(np.float32).view(np.uint32) & 0xFFFF
            return _holds("float32", array) and not lost_bits.any()
        converted = array.astype(dtype)
        return bool((converted == array).all() and (converted.astype(array.dtype) == array).all())


def own_type(array: Array) -> str:
    return "float64" if array.dtype.kind == "f" else array.dtype.name


def constant_type(values: Any, floats: str) -> str:
    """Python's own integers have no type, so they become floats unless that rounds them."""
    array = as_array(values)
    if array.dtype.kind == "f":
        return floats
    is_untyped = array.dtype.kind != "b" and isinstance(values, int | list | tuple | range)
    return floats if is_untyped and _holds(floats, array) else array.dtype.name


def compared_type(values: Any, own: str) -> str:
    array = as_array(values)
    are_floats = array.dtype.kind == "f" and "float" in own
    return own if are_floats or _holds(own, array) else own_type(array)


def as_whole_numbers(values: Any) -> Array:
    array = as_array(values)
    if array.dtype.kind == "f" and (fractions := array[array != np.trunc(array)]).size > 0:
        raise ArgumentValueError(f"{fractions[0]} cannot be written to an Expr of integers")
    return array


def as_booleans(values: Any) -> Array:
    array = as_array(values)
    if (others := array[(array != 0) & (array != 1)]).size > 0:
        raise ArgumentValueError(f"{others[0]} cannot be written to an Expr of booleans")
    return array


def as_mask(values: Any) -> Array:
    """Tokenizers give the integers 0 and 1 for what to keep."""
    array = as_array(values)
    are_truths = (
        array.dtype.kind in "iu" and array.size > 0 and array.min() >= 0 and array.max() <= 1
    )
    return array != 0 if are_truths else array


def as_elements(values: Any, dtype: str, copy: bool | None) -> Array:
    array = as_array(values)
    fits = array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned
    if copy is False and not fits:
        raise ArgumentValueError(f"copy=False needs a contiguous array of {dtype}")
    if fits and (copy is False or (copy is None and _is_frozen(array))):
        return array.view()  # which keeps its owner from being resized
    if "int" in dtype and array.size > 0:
        limits = np.iinfo(dtype)
        for extreme in (array.min().item(), array.max().item()):
            if not limits.min - 1 < extreme < limits.max + 1:
                raise ArgumentValueError(f"{extreme} does not fit {dtype}")
    return np.array(array, dtype=dtype, order="C")


def as_indices(values: Any) -> Array:
    """Negative ones wrap around, as an ignored label does."""
    array = as_array(values)
    if array.size > 0 and array.dtype.kind not in "iu":
        raise ArgumentTypeError(f"indices must be whole numbers, not {array.dtype}")
    for index in (int(array.min()), int(array.max())) if array.size > 0 else ():
        if not -(2**31) <= index < 2**31:
            raise SubscriptError(f"index {index} does not fit 32 bits")
    return array.astype(np.uint32, order="C")


def spread(values: Any, shape: Sequence[int]) -> Array:
    array = as_array(values)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        message = f"values of shape {array.shape} cannot fill {tuple(shape)}"
        raise ArgumentValueError(message) from None
