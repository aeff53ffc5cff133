"""Large float32 products against the machine's peak."""

from .harness import Row, Settings, run

SIZES = (1024, 2048, 4096)
# A round is short, so several make up for a noisy machine.
REPEATS = 3


def measure(settings: Settings) -> list[Row]:
    program = settings.program("bench_gemm")
    results = {
        size: run([program, size, settings.threads, REPEATS * settings.rounds]).records[0]
        for size in SIZES
    }
    peak = max(result["peak"] for result in results.values())
    return [
        Row(f"gemm {size}", "GFLOP/s", result["weft"], "a loop of multiply-adds", peak)
        for size, result in results.items()
    ]
