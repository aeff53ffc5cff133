"""Large products against the machine's peak, and short ones against its memory bandwidth."""

from .harness import Record, Row, Settings, Side, run

SIZES = (1024, 2048, 4096)
# A round is short, so several make up for a noisy machine.
REPEATS = 3


def _product(settings: Settings, size: int) -> Record:
    rounds = REPEATS * settings.rounds
    return run([settings.program("bench_gemm"), size, settings.threads, rounds]).records[0]


def peak(settings: Settings) -> float:
    """The GFLOP/s of a loop of independent multiply-adds on all threads."""
    return float(_product(settings, 64)["peak"])


def int8_peak(settings: Settings) -> float:
    """The same for products of bytes."""
    return float(_product(settings, 64)["int8"])


def measure(settings: Settings) -> list[Row]:
    results = {size: _product(settings, size) for size in SIZES}
    loop = Side("a loop of multiply-adds", max(result["peak"] for result in results.values()))
    return [
        Row(f"gemm {size}", "GFLOP/s", Side("weft", result["weft"]), loop, result["weft"])
        for size, result in results.items()
    ]


def _streamed(settings: Settings, kind: str, *rows: int) -> list[Record]:
    rounds = REPEATS * settings.rounds
    return run([settings.program("bench_weights"), kind, settings.threads, rounds, *rows]).records


def bandwidth(settings: Settings) -> float:
    """The GB/s at which all threads read main memory."""
    return float(_streamed(settings, "float32", 1)[0]["bandwidth"])


def measure_weights(settings: Settings) -> list[Row]:
    counts = (1, 4, 16)
    return [
        Row(
            f"weights {kind} {rows}",
            "GB/s",
            Side("weft", result["weft"]),
            Side("a loop of reads", result["bandwidth"]),
        )
        for kind in ("float32", "packed16", "packed8")
        for rows, result in zip(counts, _streamed(settings, kind, *counts), strict=True)
    ]
