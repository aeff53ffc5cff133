"""The other names that NumPy, PyTorch and Marian have for weft's functions."""

from . import _mathematics, _shapes
from ._native import operators as _ops

absolute = _ops.abs
arccos = _ops.acos
arcsin = _ops.asin
arctan = _ops.atan
arctan2 = _ops.atan2
astype = _ops.cast
bmm = _ops.matmul
cat = concat = _ops.concatenate
clamp = _mathematics.clip
equal = _ops.eq
greater = _ops.gt
greater_equal = _ops.ge
less = _ops.lt
less_equal = _ops.le
log_softmax = _ops.logsoftmax
mod = _ops.remainder
not_equal = _ops.ne
power = _ops.pow
repeat_interleave = _shapes.repeat
silu = _ops.swish
swap_axes = _ops.swapaxes
unbind = _shapes.unstack
unsqueeze = _shapes.expand_dims
