"""Small models written with ordinary operators: one step of forward and backward."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from . import limits
from .harness import Process, Row, Settings, Side, shown_peers
from .results import check, load
from .steps import peer_module, race_steps, results_file, start, start_peer

Sizes = tuple[int, ...]


@dataclass(frozen=True)
class Model:
    """The first sizes are the headline; the others keep weft from being tuned to one shape."""

    sizes: list[Sizes]
    multiply_adds: Callable[..., int] | None = None
    nodes: Callable[..., int] | None = None
    torch_modes: tuple[str, ...] = ("eager", "compiled")
    jax_modes: tuple[str, ...] = ("jit",)
    # The peers that get a row even where another is faster.
    always_shown: tuple[str, ...] = ()


LOOPS = ("scan", "unrolled")
MODELS = {
    # steps, width
    "chain": Model(
        [(333, 8), (40, 100)],
        nodes=lambda steps, _width: 3 * steps,
        # Compiling it takes PyTorch minutes, and leaves it ten times as slow as JAX.
        torch_modes=("eager",),
        jax_modes=LOOPS,
        always_shown=("JAX", "PyTorch"),
    ),
    # batch, inputs, width, classes
    "mlp": Model(
        [(256, 784, 1024, 10), (1000, 300, 500, 100)],
        lambda batch, inputs, width, classes: batch * width * (2 * inputs + 3 * (width + classes)),
        always_shown=("JAX",),
    ),
    # steps, batch, width
    "lstm": Model(
        [(32, 32, 256), (10, 50, 400)],
        lambda steps, batch, width: (5 * steps - 1) * batch * width * 4 * width,
        jax_modes=LOOPS,
        always_shown=("JAX",),
    ),
    # rows, columns
    "pointwise": Model([(2048, 1024), (5003, 200)]),
    # batch, heads, length, head width
    "attention": Model(
        [(8, 8, 256, 64), (25, 6, 77, 40)],
        lambda batch, heads, length, width: 6 * batch * heads * length * length * width,
    ),
    # batch, channels, side, width, groups of its norms
    "vae": Model(
        [(128, 1, 28, 32, 0), (64, 3, 32, 32, 8)],
        torch_modes=("eager", "eager channels last", "compiled", "compiled channels last"),
        always_shown=("PyTorch",),
    ),
}


def _start_weft(settings: Settings, mode: str, *model: object) -> Process:
    return start(settings, [settings.program("bench_graphs")], mode, *model)


def title(name: str, sizes: Sizes) -> str:
    return f"{name} {'x'.join(str(size) for size in sizes)}"


def _compare(name: str, sizes: Sizes, settings: Settings) -> list[Row]:
    model = MODELS[name]
    servers = {"rebuilt": _start_weft(settings, "plain", name, *sizes)}
    rebuilt_results = load(results_file(settings))
    servers["captured"] = _start_weft(settings, "captured", name, *sizes)
    for key, values in load(results_file(settings)).items():
        check(f"{key} of the captured step", values, rebuilt_results[key])
    for peer, modes in {"torch": model.torch_modes, "jax": model.jax_modes}.items():
        servers |= start_peer(settings, peer, peer_module(f"{peer}_graphs"), modes, name, *sizes)
    sides = race_steps(settings, servers, model.multiply_adds and limits.turn("peak", settings))
    rebuilt, captured, *peers = sides[: len(servers)]

    def remark(weft: Side) -> str:
        if model.multiply_adds:
            return limits.share(2e-6 * model.multiply_adds(*sizes) / weft.figure, sides[-1])
        return f"{1e6 * weft.figure / model.nodes(*sizes):.0f} ns a node" if model.nodes else ""

    return [
        Row(f"{title(name, sizes)} {weft.name}", "ms", weft, peer, remark(weft))
        for weft in (captured, rebuilt)
        for peer in shown_peers(peers, model.always_shown)
    ]


def measure(name: str, settings: Settings) -> list[Row]:
    return [row for sizes in MODELS[name].sizes for row in _compare(name, sizes, settings)]


def measure_checkpointing(settings: Settings) -> list[Row]:
    """A 12-layer Transformer. The memory is the workspace's peak."""
    sizes = (12, 16, 64, 256)  # layers, batch, length, width
    modes = {"weft": "checkpointing", "weft without": "plain"}
    servers = {
        name: _start_weft(settings, mode, "transformer", *sizes) for name, mode in modes.items()
    }
    workspaces = {name: server.ask(0)["workspace"] / 2**20 for name, server in servers.items()}
    on, off = (
        replace(side, megabytes=workspaces[side.name]) for side in race_steps(settings, servers)
    )
    return [Row("checkpointing", "ms", on, off)]


def measure_growth(settings: Settings) -> list[Row]:
    """Ten times the tape, or the batch, against ten runs of the original."""
    rows = []
    for name, (first, *rest) in {"chain": (3330, 8), "mlp": (256, 784, 1024, 10)}.items():
        servers = {
            side: _start_weft(settings, "plain", name, size, *rest)
            for side, size in {"weft": 10 * first, f"10 runs at size {first}": first}.items()
        }
        large, small = race_steps(settings, servers)
        tenfold = replace(small, rounds=[10 * figure for figure in small.rounds])
        rows.append(Row(f"{name}, 10 times the size", "ms", large, tenfold))
    return rows
