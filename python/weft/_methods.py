"""An Expr's methods, and the protocols of Python and NumPy that it speaks."""

import builtins
import importlib
import math
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from . import _mathematics, _shapes
from ._arrays import Array, has_gradient
from ._errors import ArgumentTypeError, checked
from ._native import operators as ops
from ._native.graph import Error, Expr
from ._shapes import Operand


class Size(int):
    """What `Expr.size` gives."""

    x: Expr

    def __call__(self, dim: int | None = None) -> Any:
        return self.x.shape if dim is None else _size(self.x, dim)

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


@checked
def _size(x: Expr, axis: int) -> int:
    return x.shape[np.lib.array_utils.normalize_axis_index(axis, x.ndim)]


def _same(x: Expr) -> Expr:
    """The Expr itself, since nothing changes one in place."""
    return x


@checked
def _copy(x: Expr) -> Expr:
    """A node of its own, which keeps its value when x, a parameter or a constant, is written to."""
    # Equal nodes are merged, but constants never are.
    return ops.reshape(ops.concatenate([_shapes.ravel(x), x.graph.zeros(0, x.dtype)]), x.shape)


@checked
def _astype(x: Expr, dtype: DTypeLike | Expr, *, copy: bool = True) -> Expr:
    """x in another element type, or in that of another Expr."""
    return ops.cast(x, dtype.dtype if isinstance(dtype, Expr) else dtype)


def _converter(dtype: str) -> Callable[[Expr], Expr]:
    def convert(x: Expr) -> Expr:
        return ops.cast(x, dtype)

    convert.__doc__ = f"x in {dtype}."
    return convert


@checked
def _expand(x: Expr, *shape: Any) -> Expr:
    """As broadcast_to, where -1 keeps an extent."""
    extents = list(shape[0] if len(shape) == 1 and np.ndim(shape[0]) == 1 else shape)
    for axis in range(-min(x.ndim, len(extents)), 0):
        extents[axis] = x.shape[axis] if extents[axis] == -1 else extents[axis]
    return ops.broadcast_to(x, extents)


def _numpy(x: Expr) -> Array:
    """The same as `value`."""
    return x.value


def _tolist(x: Expr) -> Any:
    """The value as nested lists."""
    return x.value.tolist()


@checked
def _backward(x: Expr, *, reset: bool = True) -> None:
    """As Graph.backward: without `reset` it adds to the parameters' gradients."""
    x.graph.backward(x, reset=reset)


def _set_trainable(x: Expr, trainable: bool = True) -> Expr:
    """Sets `trainable`, and returns the Expr."""
    x.trainable = trainable
    return x


def _refusal(message: str) -> Callable[..., NoReturn]:
    def refuse(*_args: Any, **_options: Any) -> NoReturn:
        raise ArgumentTypeError(message)

    refuse.__doc__ = f"An Error: {message}."
    return refuse


def _length(x: Expr) -> int:
    if x.ndim == 0:
        raise ArgumentTypeError("a scalar has no length and no rows")
    return x.shape[0]


def _rows(x: Expr) -> Iterator[Expr]:
    return map(x.__getitem__, range(_length(x)))


def _contains(x: Expr, value: Operand) -> bool:
    return bool(_mathematics.any(ops.eq(x, value)))


def _index(x: Expr) -> int:
    if x.ndim > 0 or "int" not in str(x.dtype):
        raise ArgumentTypeError(f"only an integer scalar is an index, not {x!r}")
    return int(x.item())


def _text(x: Expr) -> str:
    try:
        return str(x.value)
    except Error as error:  # printing is how one finds out what is wrong
        return f"{repr(x)[:-1]}, without a value: {error}>"


@checked
def _format(x: Expr, specification: str) -> str:
    return format(x.item(), specification) if specification else str(x)


def _round(x: Expr, decimals: int | None = None) -> Any:
    return round(x.item(), decimals)


def _divmod(x: Expr, other: Operand) -> tuple[Expr, Expr]:
    return x // other, x % other


def _array(x: Expr, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
    return np.array(x.value, dtype=dtype, copy=copy)


def _dlpack(x: Expr, **options: Any) -> Any:
    return x.value.__dlpack__(**options)


def _apply_ufunc(_x: Expr, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
    """`np.exp(x)` and `array + x` are weft's, so that they keep their gradients."""
    own = getattr(importlib.import_module("weft"), ufunc.__name__, None)
    if own is None or method != "__call__" or options:
        how = "" if method == "__call__" else f".{method}"
        how += f" with {', '.join(options)}" if options else ""
        raise ArgumentTypeError(
            f"numpy.{ufunc.__name__}{how} cannot take an Expr; pass its value, without a gradient"
        )
    return own(*operands)


def _values(argument: Any) -> Any:
    if isinstance(argument, list | tuple):
        return type(argument)(map(_values, argument))
    return argument.value if isinstance(argument, Expr) else argument


def _holds_floats(result: Any) -> bool:
    if isinstance(result, list | tuple):
        return any(map(_holds_floats, result))
    return isinstance(result, np.ndarray | np.generic) and result.dtype.kind in "fc"


def _apply_function(
    x: Expr, function: Any, _types: Any, args: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """`np.concatenate([x, y])` is weft's too. A function that weft lacks reads the values."""
    name = function.__name__
    # The other functions of numpy.linalg mean something else than their namesakes in numpy.
    is_same = function in (getattr(np, name, None), np.linalg.norm)
    takes_only_shape = name.endswith("_like")
    own = getattr(importlib.import_module("weft"), name, None)
    if own and is_same and not takes_only_shape:
        return own(*args, **options)
    if function in (np.shape, np.ndim, np.size):  # these need no value, which a capture lacks
        return function(np.broadcast_to(0, x.shape), *args[1:], **options)
    result = function(*_values(args), **{key: _values(value) for key, value in options.items()})
    if not takes_only_shape and _holds_floats(result) and has_gradient([*args, *options.values()]):
        raise ArgumentTypeError(
            f"{function.__module__}.{name} would lose the gradient of an Expr; pass its value if"
            " you need none, or use weft.numpy_operator"
        )
    return result


class Methods:
    """The members that Expr gets. A function's first parameter is the Expr."""

    requires_grad = property(lambda x: x.trainable, _set_trainable, doc="The same as trainable.")  # type: ignore[arg-type]

    @property
    def size(self: Any) -> Size:
        """The number of elements, as in NumPy. Calling it gives the extents, as in PyTorch."""
        size = Size(math.prod(self.shape))
        size.x = self
        return size

    @property
    def itemsize(self: Any) -> builtins.int:
        """The bytes of an element."""
        return 2 if self.dtype == "bfloat16" else int(self.dtype.itemsize)

    @property
    def nbytes(self: Any) -> builtins.int:
        """The bytes of all elements."""
        return int(self.size * self.itemsize)

    @property
    def T(self: Any) -> Expr:
        """With all axes reversed."""
        return ops.transpose(self)

    @property
    def mT(self: Any) -> Expr:
        """With the last two axes swapped."""
        return ops.swapaxes(self, -2, -1)

    def dim(self: Any) -> builtins.int:
        """The number of axes."""
        return len(self.shape)

    def numel(self: Any) -> builtins.int:
        """The number of elements."""
        return math.prod(self.shape)

    def expand_as(self: Any, other: Expr) -> Expr:
        """Broadcast to the other's shape."""
        return ops.broadcast_to(self, np.shape(other))

    def reshape_as(self: Any, other: Expr) -> Expr:
        """In the other's shape."""
        return ops.reshape(self, np.shape(other))

    view_as = reshape_as

    numpy = _numpy
    tolist = _tolist
    backward = _backward
    requires_grad_ = _set_trainable
    detach = ops.stop_gradient
    copy = clone = _copy
    contiguous = cpu = _same
    astype = to = type_as = _astype

    reshape = view = ops.reshape
    transpose = t = ops.transpose
    permute = ops.permute
    swapaxes = ops.swapaxes
    movedim = _shapes.moveaxis
    flatten = _shapes.flatten
    unflatten = _shapes.unflatten
    ravel = _shapes.ravel
    squeeze = _shapes.squeeze
    unsqueeze = _shapes.expand_dims
    broadcast_to = ops.broadcast_to
    expand = _expand
    repeat = repeat_interleave = _shapes.repeat
    tile = _shapes.tile
    flip = _shapes.flip
    roll = _shapes.roll
    split = _shapes.split_with_sizes  # NumPy's arrays have no such method, and this is PyTorch's
    chunk = _shapes.chunk
    unbind = _shapes.unstack
    diagonal = ops.diagonal
    tril = ops.tril
    triu = ops.triu

    take = _shapes.take
    gather = ops.gather
    index_select = ops.index_select
    scatter = ops.scatter
    scatter_add = ops.scatter_add
    masked_fill = _mathematics.masked_fill
    nonzero = _shapes.nonzero
    argmax = ops.argmax
    argmin = ops.argmin
    argsort = ops.argsort
    topk = ops.topk

    sum = ops.sum
    prod = ops.prod
    mean = ops.mean
    var = ops.var
    std = ops.std
    max = ops.max
    min = ops.min
    amax = _mathematics.amax
    amin = _mathematics.amin
    any = _mathematics.any
    all = _mathematics.all
    norm = _mathematics.norm
    trace = _mathematics.trace
    logsumexp = ops.logsumexp
    cumsum = ops.cumsum
    cumprod = ops.cumprod
    softmax = ops.softmax
    log_softmax = ops.logsoftmax
    dot = _mathematics.dot
    matmul = mm = bmm = ops.matmul

    abs = ops.abs
    sign = ops.sign
    exp = ops.exp
    log = ops.log
    log1p = ops.log1p
    sqrt = ops.sqrt
    rsqrt = ops.rsqrt
    square = ops.square
    pow = ops.pow
    sin = ops.sin
    cos = ops.cos
    tanh = ops.tanh
    sigmoid = ops.sigmoid
    relu = ops.relu
    floor = ops.floor
    ceil = ops.ceil
    round = _mathematics.round
    clip = clamp = _mathematics.clip
    isnan = ops.isnan
    isinf = ops.isinf
    isfinite = ops.isfinite
    eq = ops.eq
    ne = ops.ne

    sort = _refusal("an Expr cannot be sorted in place; weft.sort and weft.argsort give new ones")
    __setitem__ = fill = fill_ = zero_ = copy_ = add_ = sub_ = mul_ = masked_fill_ = _refusal(
        "an Expr cannot be changed in place; weft.where and weft.scatter give new ones, and a"
        " parameter or a constant takes an assignment to its value"
    )
    __reduce_ex__ = _refusal("an Expr cannot be pickled or copied out of its graph; its value can")
    __len__ = _length
    __iter__ = _rows
    __contains__ = _contains
    __index__ = _index
    __str__ = _text
    __format__ = _format
    __round__ = _round
    __divmod__ = _divmod
    __pos__ = _same
    __array__ = _array
    __array_ufunc__ = _apply_ufunc
    __array_function__ = _apply_function
    __dlpack__ = _dlpack

    def __dlpack_device__(self) -> tuple[builtins.int, builtins.int]:
        return 1, 0  # the host

    def __float__(self: Any) -> builtins.float:
        return float(self.item())

    def __int__(self: Any) -> builtins.int:
        return int(self.item())

    def __bool__(self: Any) -> builtins.bool:
        return bool(self.item())

    half = _converter("float16")
    float = _converter("float32")
    double = _converter("float64")
    int = _converter("int32")
    long = _converter("int64")
    bool = _converter("bool")


for _name, _member in vars(Methods).items():
    if callable(_member) or isinstance(_member, property):
        setattr(Expr, _name, _member)
