"""The NumPy side of the conversions in src/arrays.cpp."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._native.graph import Error

Array = NDArray[Any]


def type_name(dtype: DTypeLike) -> str:
    return dtype if isinstance(dtype, str) else np.dtype(dtype).name


def dtype_of(name: str) -> np.dtype[Any] | str:
    return (
        np.dtype(name) if name.startswith(("float", "uint", "int")) and "gemm" not in name else name
    )


def as_array(values: Any) -> Array:
    speaks_only_dlpack = hasattr(values, "__dlpack__") and not hasattr(values, "__array__")
    try:
        array: Array = np.from_dlpack(values) if speaks_only_dlpack else np.asarray(values)
    except ValueError as error:
        raise Error(f"the values are no array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise Error(f"an array must hold real numbers, not {array.dtype}")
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


def exact_type(values: Any, preferred: str) -> str:
    array = as_array(values)
    keeps_own = array.dtype.kind in "iu" and not _holds(preferred, array)
    return array.dtype.name if keeps_own else preferred


def compared_type(values: Any, own: str) -> str:
    array = as_array(values)
    are_floats = array.dtype.kind == "f" and "float" in own
    return own if are_floats or _holds(own, array) else "float64"


def as_mask(values: Any) -> Array:
    """Tokenizers give the integers 0 and 1 for what to keep."""
    array = as_array(values)
    are_truths = (
        array.dtype.kind in "iu" and array.size > 0 and array.min() >= 0 and array.max() == 1
    )
    return array != 0 if are_truths else array


def as_elements(values: Any, dtype: str, copy: bool | None) -> Array:
    array = as_array(values)
    fits = array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned
    if copy is False and not fits:
        raise Error(f"copy=False needs a contiguous array of {dtype}")
    if fits and (copy is False or (copy is None and _is_frozen(array))):
        return array.view()  # which keeps its owner from being resized
    if "int" in dtype and array.size > 0:
        limits = np.iinfo(dtype)
        for extreme in (array.min().item(), array.max().item()):
            if not limits.min - 1 < extreme < limits.max + 1:
                raise Error(f"{extreme} does not fit {dtype}")
    return np.array(array, dtype=dtype, order="C")


def as_indices(values: Any) -> Array:
    """Negative ones wrap around, as an ignored label does."""
    array = as_array(values)
    if array.size > 0 and array.dtype.kind not in "iu":
        raise Error(f"indices must be whole numbers, not {array.dtype}")
    if array.size > 0 and not -(2**31) <= int(array.min()) <= int(array.max()) < 2**32:
        raise Error("indices must fit 32 bits")
    return array.astype(np.uint32, order="C")


def spread(values: Any, shape: Sequence[int]) -> Array:
    array = as_array(values)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise Error(f"values of shape {array.shape} cannot fill {tuple(shape)}") from None


def exported(array: Array, dtype: DTypeLike | None, copy: bool | None) -> Array:
    return np.array(array, dtype=dtype, copy=copy)
