"""Raw text in, raw text out, against CTranslate2. Loading is not timed; tokenising is."""

import itertools
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from sacrebleu import corpus_bleu

from . import limits
from .harness import WITH_TCMALLOC, Process, Row, Settings, Side
from .lines import race_lines
from .published import download
from .rounds import alternate, milliseconds
from .steps import weft_module

PRECISIONS = ("float32", "int8")
# The BLEU of one side's output against the other's. They round differently, and CTranslate2 has
# other constants than Marian.
LEAST_AGREEMENT = 80
# In a summary, one other word changes the sentences after it. CTranslate2's own int8 summaries have
# a BLEU of about 60 against its float32 ones.
LEAST_AGREEMENT_OF_INT8_SUMMARIES = 40
# Of weft's int8 against the peer's float32.
LEAST_AGREEMENT_ACROSS_PRECISIONS = 60
LIBRARIES = {
    "": [],
    ", MKL": ["CT2_USE_MKL=1"],
    ", MKL packed": ["CT2_USE_MKL=1", "CT2_PACKED_GEMM=1"],
}
# Another malloc speeds CTranslate2 up in some workloads and slows it down in others.
ALLOCATORS = {"": [], ", TCMalloc": WITH_TCMALLOC}
ENVIRONMENTS = {
    library + allocator: LIBRARIES[library] + ALLOCATORS[allocator]
    for library, allocator in itertools.product(LIBRARIES, ALLOCATORS)
}
# A library that takes this many times as long does not catch up with other threads or batches.
FAR_BEHIND = 1.4
# A shorter trial is repeated, because one hiccup would decide it.
TRIAL_MILLISECONDS = 600
PEER = [sys.executable, "-m", "weft_bench.ct2_translate"]
ARTICLES = Path(__file__).with_name("articles.txt")


@dataclass(frozen=True)
class Model:
    prefix: str
    normalize: float
    # For each mode.
    lines: dict[str, int]
    outgrows_caches: bool
    # The tokens of every summary, with <s> and </s>. The two sides end a beam search by different
    # rules, and so only a fixed length gives them the same work.
    summary_length: int | None = None
    no_repeat_ngram_size: int = 0
    warm_up_lines: int = 2
    # Its name at Hugging Face, and the files that it needs besides the weights.
    published: tuple[str, ...] = ()
    # weft keeps float32 weights in 16 bits where that loses nothing, and so reads half as much.
    fits_16_bits: bool = False
    # CTranslate2's int8 may be so far from its own float32 that it cannot vouch for weft's.
    int8_peer_strays: bool = False


T5 = Model("translate English to German: ", 1, {"file": 200, "line": 50}, True)
T5_FILES = ("spiece.model", "tokenizer*.json")
MODELS = {
    "ende": Model("", 0.6, {"file": 1000, "line": 1000}, False),
    "t5": replace(T5, published=("google-t5/t5-small", *T5_FILES), fits_16_bits=True),
    "flan-t5": replace(T5, published=("google/flan-t5-small", *T5_FILES), int8_peer_strays=True),
    "bart": Model(
        "",
        2,
        {"file": 8, "line": 2},
        True,
        summary_length=56,
        no_repeat_ngram_size=3,
        warm_up_lines=1,
        published=("facebook/bart-large-cnn", "generation_config.json", "tokenizer.json"),
    ),
}


@dataclass(frozen=True)
class Job:
    settings: Settings
    name: str
    folder: Path
    text: Path
    mode: str
    precision: str

    @property
    def beam(self) -> int:
        return 4 if self.mode == "file" else 1

    @property
    def title(self) -> str:
        return f"{self.name} {self.mode} {self.precision}"

    def output(self, side: str) -> Path:
        return self.settings.folder(self.name) / f"{side}-{self.mode}-{self.precision}.txt"

    def weft_flags(self) -> list[object]:
        model = MODELS[self.name]
        flags: list[object] = [
            *("-m", self.folder, "-b", self.beam, "-n", model.normalize, "-g", self.precision),
            *("--source-prefix", model.prefix, "--format", "raw", "--quiet"),
            *("--no-repeat-ngram-size", model.no_repeat_ngram_size),
            *("--cpu-threads", self.settings.threads),
        ]
        if length := model.summary_length:
            flags += ["--min-output-length", length, "--max-output-length", length]
        return flags

    def weft_command(self) -> list[object]:
        files = "-i", self.text, "-o", self.output("weft")
        return [self.settings.program("bench_translate"), self.mode, *self.weft_flags(), *files]

    def peer_job(self, workers: int, threads: int, batch: int) -> str:
        model = MODELS[self.name]
        job = {
            "model": str(self.settings.folder(self.name) / "converted"),
            "input": str(self.text),
            "output": str(self.output("peer")),
            "precision": self.precision,
            "prefix": model.prefix,
            "normalize": model.normalize,
            "summary_length": model.summary_length,
            "no_repeat_ngram_size": model.no_repeat_ngram_size,
            "beam": self.beam,
            "workers": workers,
            "threads": threads,
            "batch": batch,
            "by_line": self.mode == "line",
        }
        return json.dumps(job)

    def start_peer(self, workers: int, threads: int, batch: int, environment: str) -> Process:
        job = self.peer_job(workers, threads, batch)
        return Process(["env", *ENVIRONMENTS[environment], *PEER, "serve", job])

    def best_peer(self, lines: int) -> tuple[int, int, int, str]:
        """Tries its settings on a part of the text."""
        threads = self.settings.threads
        if self.mode == "file":
            # A batch that is larger than a worker's share would leave another worker idle.
            ways = {
                (workers, used, min(batch, math.ceil(lines / workers)))
                for workers, used in ((threads, 1), (1, threads))
                for batch in (16, 64)
            }
        else:
            ways = {(1, used, 1) for used in (1, threads)}

        def try_out(choice: tuple[int, int, int, str]) -> float:
            process = self.start_peer(*choice)
            process.ask(MODELS[self.name].warm_up_lines)
            taken: list[float] = []
            while sum(taken) < TRIAL_MILLISECONDS:
                taken.append(milliseconds(process, lines))
            process.finish()
            return min(taken)

        times: dict[tuple[int, int, int, str], float] = {}
        libraries = list(LIBRARIES)
        for way in sorted(ways, reverse=True):
            times |= {(*way, library): try_out((*way, library)) for library in libraries}
            fastest = min(times[(*way, library)] for library in libraries)
            libraries = [
                library for library in libraries if times[(*way, library)] < FAR_BEHIND * fastest
            ]
        workers, used, batch, library = min(times, key=times.__getitem__)
        return min(((workers, used, batch, library + own) for own in ALLOCATORS), key=try_out)


def _bleu(output: Path, references: Path) -> float:
    lines = output.read_text().splitlines()
    return float(corpus_bleu(lines, [references.read_text().splitlines()[: len(lines)]]).score)


def jobs_of(name: str, settings: Settings, modes: list[str]) -> list[Job]:
    text = settings.corpus / "test2016.en" if settings.corpus else None
    if name == "bart":
        text = ARTICLES
    if not text or not text.exists():
        print(f"{name}: skipped, as there is no corpus folder with test2016.en")
        return []
    folder = settings.marian_model
    if MODELS[name].published:
        folder = download(*MODELS[name].published)
    elif not folder:
        print(f"{name}: skipped, as there is no --marian-model")
    if not folder:
        return []
    subprocess.run([*PEER, "convert", folder, settings.folder(name) / "converted"], check=True)
    return [
        Job(settings, name, folder, text, *case) for case in itertools.product(modes, PRECISIONS)
    ]


def _work(job: Job, lines: int) -> tuple[float, float]:
    """The operations and the bytes of weft's products, from its own profile of the job."""
    command = [str(word) for word in job.weft_command()]
    environment = os.environ | {"WEFT_PROFILE": "1"}
    done = subprocess.run(
        command, input=f"{lines}\n", env=environment, capture_output=True, text=True, check=True
    )
    kernels = [
        [float(field) for field in line.split()[:5]]
        for line in done.stderr.splitlines()
        if "product" in line
    ]
    return sum(k[1] * k[3] for k in kernels) * 1e6, sum(k[1] * k[4] for k in kernels) * 1e6


def _check_outputs(job: Job) -> list[str]:
    """Stops if the sides disagree, and otherwise gives what a reader of the row should know."""
    model, own, peer = MODELS[job.name], job.output("weft"), job.output("peer")
    reference, least, remarks = peer, LEAST_AGREEMENT, []
    if job.precision == "int8" and model.summary_length:
        least = LEAST_AGREEMENT_OF_INT8_SUMMARIES
    elif job.precision == "int8" and model.int8_peer_strays:
        reference = replace(job, precision="float32").output("peer")
        least = LEAST_AGREEMENT_ACROSS_PRECISIONS
        length = len(peer.read_text()) / len(own.read_text())
        remarks = [
            f"BLEU {_bleu(own, reference):.0f} against float32, peer {_bleu(peer, reference):.0f}",
            f"peer's text is {length:.0%} as long",
        ]
    if (agreement := _bleu(own, reference)) < least:
        raise SystemExit(f"{job.title}: weft has a BLEU of {agreement:.1f} against the peer")
    return remarks


def _race(job: Job) -> Row:
    model = MODELS[job.name]
    lines = model.lines[job.mode]
    # Enough lines to give each worker a batch of 64, if there are so many.
    trial = max(lines // 4, 64 * job.settings.threads) if job.mode == "file" else lines // 5
    workers, threads, batch, environment = choice = job.best_peer(max(1, min(trial, lines)))
    peer = f"CTranslate2 {version('ctranslate2')}, {workers} x {threads} threads{environment}"
    peer += f", batches of {batch}" if batch > 1 else ""
    sides = {"weft": Process(job.weft_command()), peer: job.start_peer(*choice)}
    bound = "int8 peak" if job.precision == "int8" else "peak"
    if job.mode == "line" and model.outgrows_caches:
        bound = "bandwidth"
    weft, other, limit = race_lines(
        sides, model.warm_up_lines, lines, job.settings.rounds, limits.turn(bound, job.settings)
    )
    remarks = _check_outputs(job)
    operations, read = (amount / weft.figure / 1e6 for amount in _work(job, lines))
    if model.fits_16_bits and job.precision == "float32":
        remarks.append("the weights fit 16 bits")
    share = limits.share(read if bound == "bandwidth" else operations, limit)
    return Row(job.title, "ms", weft, other, "; ".join([share, *remarks]))


def measure(name: str, settings: Settings) -> list[Row]:
    return [_race(job) for job in jobs_of(name, settings, ["file", "line"])]


def measure_binding(settings: Settings) -> list[Row]:
    """The Python package against the C++ library, on the model where a line costs least."""
    rows = []
    for job in jobs_of("ende", settings, ["file", "line"]):
        options = {
            "model": str(job.folder),
            "beam_size": job.beam,
            "normalize": MODELS[job.name].normalize,
            "gemm_type": job.precision,
            "format": "raw",
            "cpu_threads": settings.threads,
        }
        program = weft_module(settings, "weft_translate")
        sides = {
            "Python": Process(
                [*program, job.mode, json.dumps(options), job.text, job.output("py")]
            ),
            "weft from C++": Process(job.weft_command()),
        }
        # The difference is small, and so needs many short rounds.
        bound, plain = race_lines(sides, 2, 100, 10 * settings.rounds)
        if job.output("py").read_bytes() != job.output("weft").read_bytes():
            raise SystemExit("the Python package translates otherwise than the library")
        rows.append(Row(f"Python, {job.title}", "ms", bound, plain))
    return rows


def measure_quality(settings: Settings) -> list[Row]:
    """BLEU on the whole test set, in each precision."""
    rows = []
    for job in (job for name in ("ende", "t5") for job in jobs_of(name, settings, ["file"])):
        peer = job.start_peer(settings.threads, 1, 16, "")
        sides = []
        for name, process in {"weft": Process(job.weft_command()), "peer": peer}.items():
            process.ask(len(job.text.read_text().splitlines()))
            bleu = _bleu(job.output(name), job.text.with_suffix(".de"))
            sides.append(
                Side(
                    "CTranslate2" if process is peer else name,
                    [bleu],
                    process.finish().peak_megabytes,
                )
            )
        rows.append(Row(f"{job.name} quality {job.precision}", "BLEU", sides[0], sides[1]))
    return rows


def measure_start(settings: Settings) -> list[Row]:
    """From the start of the process to the first translated line, with the files in memory."""
    megabytes: dict[str, float] = {}

    def first_line(name: str, start: Callable[[], Process]) -> float:
        began = time.perf_counter()
        process = start()
        process.ask(1)
        taken = 1000 * (time.perf_counter() - began)
        megabytes[name] = process.finish().peak_megabytes
        return taken

    rows = []
    for job in jobs_of("t5", settings, ["line"]):
        starts = {
            "weft": partial(Process, job.weft_command()),
            "CTranslate2, with Python's start": partial(job.start_peer, 1, settings.threads, 1, ""),
        }
        turns = {name: partial(first_line, name, start) for name, start in starts.items()}
        alternate(turns, 1)  # brings the files into memory
        weft, peer = (
            replace(side, megabytes=megabytes[side.name])
            for side in alternate(turns, settings.rounds)
        )
        rows.append(Row(f"t5 start {job.precision}", "ms", weft, peer))
    return rows
