"""Calls the graph API at random, rightly and wrongly. Usage: misuse.py SEED CALLS"""

import contextlib
import random
import re
import resource
import sys
from pathlib import Path

import numpy as np
import weft
from weft import inits, nn, optim

# The system ends a process that fills its memory, as it would with NumPy.
mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 2**30,) * 2)
random.seed(int(sys.argv[1]))
NUMBERS = [0, 1, 1, 2, 2, 3, 4, -1, -1, -2, -9, 2**31 - 1, -(2**31), 2**63]
SMALL = [0, 1, 2, 3, 4, -1]
SHAPES = [
    (),
    (0,),
    (4,),
    (2, 4),
    (4, 4),
    (2, 0),
    (2, 4, 4),
    (2, 2, 4, 4),
    (1,) * 9,
    (-1, 4),
    (2**30,) * 2,
]
TYPES = ["float32", "float16", "bfloat16", "float64", "uint32", "int8", "intgemm8", "packed16"]
pools = {"Graph": [weft.Graph(threads=1)]}


def array():
    shape = random.choice(SHAPES[:8])
    return np.full(
        shape, random.choice([0, 1, 3, 99, -1]), random.choice(["f4", "f4", "i8", "i1", "?"])
    )


def value_for(name, kind):
    if kind.endswith("| None") and random.random() < 0.4:
        return None
    sizes = "repeats before after outputs width count layers padding taps window parts"
    makers = {
        r"Sequence\[\S*Expr\]": lambda: random.choices(pools["Expr"], k=random.randrange(3)),
        r"Callable": lambda: lambda: act() or random.choice(pools["Expr"]),
        r"Sequence\[\S*Group\]": lambda: random.choices(
            pools["ParameterGroup"], k=random.randrange(2)
        ),
        r"ArrayLike": lambda: random.choice([array(), 0.5, random.choice(pools["Expr"])]),
        r"DTypeLike": lambda: random.choice(TYPES),
        r"^int \| ": lambda: random.choice(
            SHAPES[:-1] + SMALL if name in sizes else SHAPES + SMALL
        ),
        r"Sequence\[int\]": lambda: random.sample(range(4), random.randrange(4)),
        r"^int": lambda: random.choice(SMALL if name in sizes else NUMBERS),
        r"^float": lambda: random.choice([0, 0.5, 1, -1, float("nan"), float("inf")]),
        r"^bool": lambda: random.random() < 0.5,
        r"PathLike": lambda: "file.npz",
        r"^str": lambda: random.choice("abc*"),
        r"^object": lambda: random.choice(
            [0, -9, None, ..., slice(None, None, -2), (0, None, [1]), array()]
        ),
    }
    for pattern, make in makers.items():
        if re.search(pattern, kind):
            return make()
    return random.choice(pools[re.search(r"\w+(?= \||$)", kind)[0]])


def call(function, signature, is_bound):
    parameters = signature[signature.index("(") + 1 : signature.rindex(") ->")]
    positional, named = [], {}
    for name, kind, default in re.findall(
        r"(\w+): ([^,=]+?(?:\[\[\], \S+\])?)( = [^,]+)?(?:,|$)", parameters
    ):
        if not default:
            positional.append(value_for(name, kind))
        elif random.random() < 0.3:
            named[name] = value_for(name, kind)
    return function(*positional[is_bound and "(self" not in signature :], **named)


def members(owner):
    special = ("__call__", "__getitem__", "__matmul__", "__rpow__", "__mod__", "__and__")
    return [name for name in dir(owner) if not name.startswith("_") or name in special]


def step():
    choice = random.random()
    if choice < 0.01:
        dtype = random.choice(["float32"] * 4 + TYPES)
        gemm_type = random.choice(["float32", "packed8", "bfloat16"])
        return weft.Graph(
            inference=random.random() < 0.4, threads=2, dtype=dtype, gemm_type=gemm_type
        )
    graph = random.choice(pools["Graph"])
    if choice < 0.04:
        return graph.clear()
    if choice < 0.25:
        shape = random.choice(SHAPES[2:8])
        return random.choice(
            [graph.param(str(shape), shape), graph.constant(array()), graph.indices([0, 1])]
        )
    modules = [weft._native.operators] * 4 + [weft, nn, optim, inits]
    owner = random.choice(modules if choice < 0.6 else random.choice(list(pools.values())))
    composed = weft._shapes.__all__ + weft._mathematics.__all__
    name = random.choice(composed if owner is weft else members(owner))
    if isinstance(owner, np.ndarray):
        return owner.copy()
    member = getattr(owner, name)
    if isinstance(member, bool):
        setattr(owner, name, not member)
    if isinstance(member, np.ndarray) and member.flags.writeable:
        setattr(owner, name, array())
    if not callable(member):
        return member
    function = member.__init__ if isinstance(member, type) else member
    if hasattr(function, "__wrapped__") or ") ->" not in (function.__doc__ or ""):
        kinds = ["ArrayLike", "int", "int | "]  # it is written in Python
        values = [value_for("parts", kind) for kind in random.choices(kinds, k=random.randrange(3))]
        return member(*[random.choice(pools["Expr"])] * (owner is weft), *values)
    return call(member, function.__doc__.splitlines()[0], is_bound=type(owner) is weft.Expr)


def act():
    with contextlib.suppress(Exception):
        result = step()
        for part in result if isinstance(result, tuple | list) else [result]:
            kind = type(part)
            if kind.__module__.startswith("weft") or kind is np.ndarray:
                pool = pools.setdefault(kind.__name__, [])
                pool[:] = [*pool[-(1 if kind is weft.Graph else 7) :], part]
                made.append(kind)


made = []
for _ in range(int(sys.argv[2])):
    act()
print(len(made))
