"""One part of the benchmarks on a GPU, against PyTorch. It needs no download."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from . import corpus, report, train
from .harness import Process, Row, Settings, peer_name
from .lines import race_lines

BASE: train.Config = {
    "dim-vocabs": [32000, 32000],
    "dim-emb": 512,
    "transformer-dim-ffn": 2048,
    "transformer-heads": 8,
    "enc-depth": 6,
    "dec-depth": 6,
    "mini-batch-words": 16000,
    "mini-batch": 5000,
    "cpu-threads": 0,
}
TINY: train.Config = {
    "dim-vocabs": [500, 500],
    "dim-emb": 32,
    "transformer-dim-ffn": 64,
    "enc-depth": 2,
    "dec-depth": 2,
    "mini-batch-words": 500,
}
BFLOAT16: train.Config = {"precision": ["bfloat16"]}
# The sides round to 16 bits in different places.
HALF_TOLERANCE = 1e-2
UPDATES_A_ROUND = 40
BEAM = 4
BATCHES = (32, 256)
CHECKED_LINES = 64
# In float32. Near ties decide the rest.
LEAST_SAME_LINES = 0.9


def _model_flags(job: train.Job) -> list[object]:
    config = job.config
    return [
        "-m",
        config["model"],
        "-v",
        *config["vocabs"],
        "--devices",
        *config["devices"],
        "--quiet",
    ]


def _translate(job: train.Job, precision: str, batch: int, lines: int) -> tuple[Row, list[Path]]:
    """The model is untrained, so both sides go on to the limit, which is the source's length."""
    settings, source = job.settings, job.config["train-sets"][0]
    outputs = [settings.folder("gpu") / name for name in ("weft.txt", "peer.txt")]
    ours = [
        *(settings.program("bench_translate"), "file", *_model_flags(job)),
        *("-b", BEAM, "-n", 1, "--max-length-factor", 1, "--format", "raw"),
        *("--precision", precision, "--mini-batch", batch, "-i", source, "-o", outputs[0]),
    ]
    theirs = {
        "config": job.config | {"max-length": 1000},
        "device": settings.torch_device,
        "precision": precision,
        "beam": BEAM,
        "batch": batch,
        "input": source,
        "output": str(outputs[1]),
    }
    peer = [sys.executable, "-m", "weft_bench.torch_translate", json.dumps(theirs)]
    sides = {"weft": Process(ours), peer_name("torch", "eager, cached"): Process(peer)}
    weft, other = race_lines(sides, min(batch, lines), lines, settings.rounds)
    return Row(f"translate {precision}, batches of {batch}", "ms", weft, other), outputs


def _mean_score(job: train.Job, output: Path) -> float:
    """What the model makes of the lines in float32."""
    source = output.with_name("source.txt")
    lines = Path(job.config["train-sets"][0]).read_text().splitlines(keepends=True)
    source.write_text("".join(lines[: len(output.read_text().splitlines())]))
    command = [job.settings.program("weft"), "score", *_model_flags(job), "-t", source, output]
    return statistics.mean(map(float, subprocess.check_output(list(map(str, command))).split()))


def measure_translation(job: train.Job, lines: int) -> Iterator[Row]:
    _, outputs = _translate(job, "float32", BATCHES[0], CHECKED_LINES)
    ours, theirs = (output.read_text().splitlines() for output in outputs)
    same = sum(a == b for a, b in zip(ours, theirs, strict=True))
    print(f"translate: in float32, {same} of {len(ours)} lines are PyTorch's", flush=True)
    if same < LEAST_SAME_LINES * len(ours):
        raise SystemExit("translate: weft and PyTorch do not compute the same thing")

    for batch in BATCHES:
        row, outputs = _translate(job, "float16", batch, lines)
        error = abs(_mean_score(job, outputs[0]) / _mean_score(job, outputs[1]) - 1)
        print(f"{row.workload}: the scores differ by {error:.1e}", flush=True)
        if not error <= HALF_TOLERANCE:
            raise SystemExit("translate: weft and PyTorch find lines of different worth")
        yield row


def measure_training(job: train.Job, mode: str, updates: int) -> list[Row]:
    """Compiling takes too long to do it for the check of the costs as well."""
    checks = (({}, train.TOLERANCE), (BFLOAT16, HALF_TOLERANCE)) if mode == "eager" else ()
    for changes, tolerance in checks:
        exact = replace(job, config=job.config | train.AGREEMENT | changes)
        train.check_agreement(exact, [mode], tolerance)
    half = replace(job, config=job.config | BFLOAT16)
    return [train.compare("train bfloat16", half, [mode], updates)]


def _base_job(settings: Settings, gpu: int, is_tiny: bool) -> train.Job:
    """Transformer-base, on generated text."""
    folder = settings.folder("gpu")
    corpus.generate(folder, pairs=40_000, distinct=25_000, median_length=24)
    (folder / "vocab.txt").unlink(missing_ok=True)
    model = BASE | (TINY if is_tiny else {})
    model |= {"devices": [gpu], "vocabs": [str(folder / "vocab.txt")] * 2}
    return train.Job.prepare(replace(settings, corpus=folder), model)


def measure(part: str, settings: Settings, gpu: int, is_tiny: bool) -> Iterable[Row]:
    if part == "generate":
        # Imported late, so that the other parts run without Transformers.
        from . import gpu_language

        return gpu_language.measure(settings, gpu, is_tiny)
    job = _base_job(settings, gpu, is_tiny)
    if part == "translate":
        return measure_translation(job, CHECKED_LINES if is_tiny else 2048)
    mode = "compiled" if part == "train-compiled" else "eager"
    return measure_training(job, mode, 3 if is_tiny else UPDATES_A_ROUND)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that has bin/bench_train")
    parser.add_argument("part", choices=["train", "train-compiled", "translate", "generate"])
    parser.add_argument("--gpu", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3, help="their median counts (default 3)")
    parser.add_argument("--rehearse", action="store_true", help="a tiny model, PyTorch on the CPU")
    arguments = parser.parse_args()

    device = "cpu" if arguments.rehearse else f"cuda:{arguments.gpu}"
    threads = len(os.sched_getaffinity(0))
    settings = Settings(arguments.build, None, threads, arguments.rounds, torch_device=device)
    if arguments.rehearse:
        print("A rehearsal: these figures say nothing about a GPU.")
    for row in measure(arguments.part, settings, arguments.gpu, arguments.rehearse):
        print(f"Medians of {settings.rounds} rounds; the megabytes are the host's")
        print(report.table([row]), flush=True)


if __name__ == "__main__":
    main()
