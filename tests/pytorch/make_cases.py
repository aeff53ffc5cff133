"""Writes cases.safetensors: PyTorch's values and gradients, in float64, for pytorch_test.cpp.

A case NAME has `NAME/in/...` for its operands and parameters, `NAME/out`, `NAME/upstream` for the
gradient that arrives at the result, and `NAME/grad/...`. `edges/NAME` has a function's float32
results for the special values `edges/a` and `edges/b`. It needs torch, numpy and safetensors.
"""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as f
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils import rnn

torch.manual_seed(1)
torch.set_default_dtype(torch.float64)
stored = {}


def store(name, tensor):
    stored[name] = tensor.detach().float().contiguous().clone()


def case(name, function, *shapes, layer=None):
    """`function` gets the layer, if there is one, and then operands of those shapes."""
    leaves = {"abcde"[i]: torch.randn(s, requires_grad=True) for i, s in enumerate(shapes)}
    operands = list(leaves.values())
    if layer is not None:
        leaves |= layer.state_dict(prefix="layer.", keep_vars=True)
        operands.insert(0, layer)
    leaves = {key: leaf for key, leaf in leaves.items() if leaf.is_floating_point()}
    for key, leaf in leaves.items():
        leaf.data = (leaf.data + 0.1 * torch.rand_like(leaf)).float().double()
        store(f"{name}/in/{key}", leaf)
    result = function(*operands)
    upstream = torch.randn_like(result)
    result.backward(upstream)
    store(f"{name}/out", result)
    store(f"{name}/upstream", upstream)
    for key, leaf in leaves.items():
        if leaf.requires_grad:
            store(f"{name}/grad/{key}", leaf.grad)
        else:
            store(f"{name}/after/{key}", leaf)


def applied(layer, x):
    return layer(x)


def heads(x, count):
    return x.unflatten(-1, (count, -1)).transpose(1, 2)


def attention(q, k, v, count, key_count, **options):
    q, k, v = heads(q, count), heads(k, key_count), heads(v, key_count)
    y = f.scaled_dot_product_attention(q, k, v, enable_gqa=True, **options)
    return y.transpose(1, 2).flatten(2)


def rotary(x, count, first, base, interleaved):
    """As a product of complex numbers."""
    x = x.unflatten(-1, (count, -1))
    pairs = x.shape[-1] // 2
    rates = base ** (-torch.arange(pairs) / pairs)
    turns = torch.exp(1j * (first + torch.arange(x.shape[1]))[:, None, None] * rates)
    halves = (x[..., ::2], x[..., 1::2]) if interleaved else x.chunk(2, -1)
    z = torch.complex(*halves) * turns
    return torch.stack([z.real, z.imag], -1 if interleaved else -2).flatten(2)


def attention_layer(layer, x):
    q, k, v = (layer[f"{part}_proj"](x) for part in "qkv")
    q, k = rotary(q, 4, 0, 100, False), rotary(k, 2, 0, 100, False)
    return layer["out_proj"](attention(q, k, v, 4, 2, is_causal=True))


def recurrent(layer, x, *state):
    packed = rnn.pack_padded_sequence(x, [4, 2, 3], batch_first=True, enforce_sorted=False)
    outputs, last = layer(packed, state if len(state) == 2 else state[0])
    parts = [rnn.pad_packed_sequence(outputs, batch_first=True)[0], *last]
    return torch.cat([part.flatten() for part in parts])


def optimizer(name, kind, **options):
    """Five steps on the sum of the cubes."""
    x = torch.tensor([1.5, -2, 0.25, 3, -0.75], requires_grad=True)
    stepper = kind([x], lr=0.005, **options)
    for _ in range(5):
        stepper.zero_grad()
        (x**3).sum().backward()
        stepper.step()
    store(name, x)


M = (3, 9)
case("softplus", lambda a: f.softplus(a * 8), M)
case("log1p", lambda a: torch.log1p(a.square()), M)
case("expm1", torch.expm1, M)
case("erf", torch.erf, M)
case("geluTanh", lambda a: f.gelu(a * 2, approximate="tanh"), M)
case("where", lambda a, b: torch.where(a > b, a * 2, b), M, (9,))
case("sumOverAxes", lambda a: a.sum((0, -1), keepdim=True), (2, 3, 4))
case("meanOverAxes", lambda a: a.mean((1, 2), keepdim=True), (2, 3, 4, 2))
case("meanAll", lambda a: a.mean().reshape(1), M)
case("logsoftmax", lambda a: a.log_softmax(1), (2, 3, 4))
case("stack", lambda a, b: torch.stack([a, b, a], -2), M, M)
case("split", lambda a: a.split([2, 4, 3], 1)[1], M)
case("pad", lambda a: f.pad(a, (0, 0, 1, 2), value=0.5), M)
case("squaredError", lambda a, b: f.mse_loss(a, b, reduction="none"), M, M)
case(
    "binaryCrossEntropy",
    lambda a, b: f.binary_cross_entropy_with_logits(a * 5, b.sigmoid(), reduction="none"),
    M,
    M,
)
case(
    "ignoredLabel",
    lambda a: f.cross_entropy(a, torch.tensor([4, -100, 0]), reduction="none", label_smoothing=0.1)[
        :, None
    ],
    M,
)
case("conv1d", lambda a, b, c: f.conv1d(a, b, c, 2, 3, 2, 2), (2, 4, 11), (6, 2, 3), (6,))
case(
    "conv2d", lambda a, b: f.conv2d(a, b, None, (3, 2), (1, 2), (2, 1)), (2, 3, 9, 7), (4, 3, 2, 3)
)
case("depthwise", lambda a, b: f.conv2d(a, b, None, 2, 1, 1, 5), (2, 5, 6, 5), (5, 1, 3, 3))
case(
    "channelsLast",
    lambda a, b: f.conv2d(a.permute(0, 3, 1, 2), b, padding=1).permute(0, 2, 3, 1),
    (1, 5, 4, 16),
    (17, 16, 3, 3),
)
case("maxPool2d", lambda a: f.max_pool2d(a.relu(), 3, 2, 1), (2, 3, 7, 6))
case("avgPool2d", lambda a: f.avg_pool2d(a, (2, 3), padding=1), (2, 3, 7, 6))
case("batchNorm", lambda a, b, c: f.batch_norm(a, None, None, b, c, True), (4, 3, 5), (3,), (3,))
Q, K = (2, 5, 12), (2, 7, 6)
case("attention", lambda a, b, c, d: attention(a, b, c, 4, 2, attn_mask=d), Q, K, K, (4, 1, 7))
HIDDEN = torch.tensor([0, -torch.inf]).reshape(2, 1, 1, 1).expand(2, 1, 5, 7)
case("hiddenRow", lambda a, b, c: attention(a, b, c, 2, 1, attn_mask=HIDDEN, scale=0.5), Q, K, K)
case("rotary", lambda a: rotary(a, 2, 3, 10000, False), Q)
case("rotaryInterleaved", lambda a: rotary(a, 3, 0, 50, True), Q)

case("Linear", applied, (2, 3, 5), layer=nn.Linear(5, 4))
case("Embedding", lambda layer: layer(torch.tensor([[3, 0], [3, 1]])), layer=nn.Embedding(5, 4))
case("Conv1d", applied, (2, 3, 8), layer=nn.Conv1d(3, 4, 3, padding=1))
case("Conv2d", applied, (2, 4, 5, 5), layer=nn.Conv2d(4, 6, (1, 2), groups=2, bias=False))
case("LayerNorm", applied, M, layer=nn.LayerNorm(9))
case("RmsNorm", applied, M, layer=nn.RMSNorm(9, 1e-6))
case("BatchNormTraining", applied, (3, 4, 2, 3), layer=nn.BatchNorm2d(4))
case("BatchNormEvaluating", applied, (3, 4), layer=nn.BatchNorm1d(4).eval())
WIDTHS = {"q": 16, "k": 8, "v": 8, "out": 16}
projections = nn.ModuleDict({f"{part}_proj": nn.Linear(16, n) for part, n in WIDTHS.items()})
case("Attention", attention_layer, (2, 5, 16), layer=projections)
S = (4, 3, 5)
case(
    "Lstm", recurrent, (3, 4, 6), S, S, layer=nn.LSTM(6, 5, 2, batch_first=True, bidirectional=True)
)
case("Gru", recurrent, (3, 4, 6), S, layer=nn.GRU(6, 5, 2, batch_first=True, bidirectional=True))

case(
    "convTranspose1d",
    lambda a, b, c: f.conv_transpose1d(a, b, c, 3, 2, 1, 2, 2),
    (2, 4, 5),
    (4, 3, 3),
    (6,),
)
case(
    "convTranspose2d",
    lambda a, b: f.conv_transpose2d(a, b, None, (2, 1), (0, 2), (1, 2), 1, (1, 3)),
    (2, 3, 3, 4),
    (3, 5, 3, 2),
)
IMAGES = (1, 2, 5, 7)
case("nearest", lambda a: f.interpolate(a, scale_factor=(2, 1.7)), IMAGES)
case("nearestExact", lambda a: f.interpolate(a, (3, 11), mode="nearest-exact"), IMAGES)
case("bilinear", lambda a: f.interpolate(a, None, (2.3, 0.6), "bilinear"), IMAGES)
case("alignedCorners", lambda a: f.interpolate(a, (9, 1), None, "bilinear", True), IMAGES)
case("bicubic", lambda a: f.interpolate(a, (8, 4), mode="bicubic"), IMAGES)
case("groupNorm", lambda a, b, c: f.group_norm(a.mT, 2, b, c).mT, (2, 5, 6), (6,), (6,))
case("ConvTranspose1d", applied, (2, 4, 5), layer=nn.ConvTranspose1d(4, 6, 3, groups=2))
case("ConvTranspose2d", applied, (2, 8, 3, 2), layer=nn.ConvTranspose2d(8, 3, 4, 2, 1))
case("Upsample", applied, (1, 2, 2, 3, 2), layer=nn.Upsample(scale_factor=2, mode="trilinear"))
case("GroupNorm", applied, (2, 6, 3, 2), layer=nn.GroupNorm(3, 6))

case("arcs", lambda a, b: torch.atan2(a, b) + a.tanh().asin() * b.tanh().acos() + a.atan(), M, (9,))
case("hyperbolic", lambda a, b: a.sinh() + torch.hypot(a, b).rsqrt() * b.cosh(), M, (3, 1))
case("logarithms", lambda a: a.abs().log2() + a.abs().log10() * f.logsigmoid(a), M)
case("bounded", lambda a: f.elu(a, 0.7) + a.relu().clamp(0, 1), M)
case("remainders", lambda a, b: a * 3 % b + torch.fmod(a, b) * a.round(), M, M)
case("cumprod", lambda a: (a + 0.5).relu().cumprod(1) + (a * (a < 1)).cumprod(0), M)
case("triangles", lambda a: a.tril(-1) * 2 + a.triu(1), (2, 3, 4))
case("diagonal", lambda a: a.diagonal(-1, 2, 0), (3, 2, 5))
case("moved", lambda a: a.flip(0).roll(-11, 1).repeat_interleave(2, 0).broadcast_to(2, 6, 9), M)
PLACES = torch.tensor([[2, 0, 2], [1, 1, 1]])
case("scatter_add", lambda a, b: a.scatter_add(1, PLACES, b), (2, 4), (2, 3))
case("one_hot", lambda a: f.one_hot(PLACES, 4) * a, (4,))
case(
    "einsum",
    lambda a, b, c: torch.einsum("...ij,kj...,ll", a, b, c),
    (2, 1, 3, 4),
    (5, 4, 3),
    (2, 2),
)


def penalty(y, *inputs):
    """The squared gradients, end to end."""
    slopes = torch.autograd.grad(y.sin().sum(), inputs, create_graph=True)
    return torch.cat([slope.square().flatten() for slope in slopes])


with sdpa_kernel(SDPBackend.MATH):
    case(
        "attentionPenalty",
        lambda a, b, c, d: penalty(attention(a, b, c, 4, 2, attn_mask=d + HIDDEN), a, b, c, d),
        *(Q, K, K, (4, 1, 7)),
    )
case("poolingPenalty", lambda a: penalty(f.max_pool2d(a, 3, 2, 1), a), (1, 2, 5, 4))
case("jvp", lambda a, b: torch.func.jvp(lambda x: x.logcumsumexp(1), (a,), (b,))[1], M, M)
case("jacobian", lambda a: torch.func.jacrev(lambda x: x.softmax(1) @ x.T)(a), (2, 3))

MAGNITUDES = [0, 1e-30, 0.1, 0.49999997, 0.5, 1, 1.5, 2.5, 8, 89, 8388609, 1e20, 3e38, np.inf]
EDGES = torch.tensor([*MAGNITUDES, np.nan]).float()
EDGES = torch.cat([EDGES, -EDGES])
store("edges/a", EDGES[:, None])
store("edges/b", EDGES)
for name in (
    *("floor", "ceil", "trunc", "round", "sign", "isnan", "isinf", "isfinite", "nan_to_num"),
    *("log2", "log10", "asin", "acos", "atan", "rsqrt"),
):
    store(f"edges/{name}", getattr(torch, name)(EDGES))
store("edges/clamp", EDGES.clamp(-1, 2))
store("edges/elu", f.elu(EDGES))
store("edges/atan2", torch.atan2(EDGES[:, None], EDGES))
store("edges/hypot", torch.hypot(EDGES[:, None], EDGES))
# NumPy follows Python and C here. PyTorch's vector code does not, for zeros and huge quotients.
with np.errstate(all="ignore"):
    for name in ("remainder", "floor_divide", "fmod"):
        quotients = getattr(np, name)(EDGES[:, None].numpy(), EDGES.numpy())
        store(f"edges/{name}", torch.from_numpy(quotients))

optimizer("momentum", torch.optim.SGD, momentum=0.9, weight_decay=0.1)
optimizer("nesterov", torch.optim.SGD, momentum=0.9, nesterov=True)
optimizer("adamW", torch.optim.AdamW, weight_decay=2)
stored["float16"] = torch.tensor([1.5, -0.25]).half()
stored["bfloat16"] = torch.tensor([3e38, -0.25]).bfloat16()
save_file(stored, Path(__file__).with_name("cases.safetensors"), {"format": "pt"})
