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


def _array(values: Any) -> Array:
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


def as_elements(values: Any, dtype: str, copy: bool | None) -> Array:
    array = _array(values)
    fits = array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned
    if copy is False and not fits:
        raise Error(f"copy=False needs a contiguous array of {dtype}")
    if fits and (copy is False or (copy is None and _is_frozen(array))):
        return array.view()  # which keeps its owner from being resized
    return np.array(array, dtype=dtype, order="C")


def as_indices(values: Any) -> Array:
    """Negative ones wrap around, as an ignored label does."""
    array = _array(values)
    if array.size > 0 and array.dtype.kind not in "iu":
        raise Error(f"indices must be whole numbers, not {array.dtype}")
    if array.size > 0 and not -(2**31) <= int(array.min()) <= int(array.max()) < 2**32:
        raise Error("indices must fit 32 bits")
    return array.astype(np.uint32, order="C")


def spread(values: Any, shape: Sequence[int]) -> Array:
    array = _array(values)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise Error(f"values of shape {array.shape} cannot fill {tuple(shape)}") from None


def exported(array: Array, dtype: DTypeLike | None, copy: bool | None) -> Array:
    return np.array(array, dtype=dtype, copy=copy)
