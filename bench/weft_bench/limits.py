"""What the machine can do at best. A limit takes its turn in the rounds of a workload."""

from .harness import Settings, Side, run
from .rounds import Turns


def turn(limit: str, settings: Settings) -> Turns:
    """`peak` and `int8 peak` are in GFLOP/s, and `bandwidth` is in GB/s."""
    command = [settings.program("bench_limit"), limit.replace(" ", "-"), settings.threads]
    return {limit: lambda: float(run(command).records[0]["rate"])}


def share(rate: float, limit: Side) -> str:
    unit = "GB/s" if limit.name == "bandwidth" else "GFLOP/s"
    return f"{rate / limit.figure:.0%} of {limit.name} ({limit.figure:,.0f} {unit})"
