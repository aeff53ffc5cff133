"""Causal attention with its gradient on a long sequence: its time, and the memory that it adds."""

from dataclasses import replace

from . import limits
from .graphs import Sizes, title
from .harness import Row, Settings, peer_name
from .steps import module, peer_module, race_steps, start, start_peer

NAME = "long-attention"
POSITIONS, HEADS, WIDTH = 4096, 8, 64
SIZES = (POSITIONS, HEADS, WIDTH)
# So short that a process takes only what its libraries need.
SHORT = (16, HEADS, WIDTH)
# Of the six products, only the half that is not masked counts.
MULTIPLY_ADDS = 3 * HEADS * POSITIONS * (POSITIONS + 1) * WIDTH
LAYOUTS = ("eager, positions first", "eager, heads first")
# Has malloc give freed blocks back, so that those of saving and checking do not count. It costs
# time, and so the memory is measured in processes of its own.
THRIFTY = ("env", "MALLOC_MMAP_THRESHOLD_=131072")


def _step_peaks(settings: Settings, layout: str, sizes: Sizes) -> list[float]:
    """The resident megabytes at the height of a step, of weft and of PyTorch."""
    peaks = []
    for program, mode in (
        ([settings.program("bench_graphs")], "plain"),
        (module("torch_graphs"), layout),
    ):
        server = start(settings, [*THRIFTY, *program], mode, NAME, *sizes)
        peaks.append(server.peak_megabytes_of(0))
        server.finish()
    return peaks


def measure(settings: Settings) -> list[Row]:
    servers = {"weft": start(settings, [settings.program("bench_graphs")], "plain", NAME, *SIZES)}
    servers |= start_peer(settings, "torch", peer_module("torch_graphs"), LAYOUTS, NAME, *SIZES)
    *sides, peak = race_steps(settings, servers, limits.turn("peak", settings))
    layout = next(mode for mode in LAYOUTS if peer_name("torch", mode) in servers)
    peaks = (_step_peaks(settings, layout, sizes) for sizes in (SIZES, SHORT))
    weft, peer = (
        replace(side, megabytes=long - short)
        for side, long, short in zip(sides, *peaks, strict=True)
    )
    share = limits.share(2e-6 * MULTIPLY_ADDS / weft.figure, peak)
    return [Row(title(NAME, SIZES), "ms", weft, peer, f"{share}; MB that the length adds")]
