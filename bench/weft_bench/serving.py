"""`weft serve` against CTranslate2 behind a threaded Python server, and against weft's library."""

import itertools
import statistics
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version

from sacrebleu import corpus_bleu

from .clients import Load, Server
from .harness import Process, Row, Settings
from .rounds import alternate, milliseconds
from .translation import ALLOCATORS, ENVIRONMENTS, LEAST_AGREEMENT, LIBRARIES, Job, jobs_of

# For each number of clients, the sentences of a round.
SENTENCES = {1: 100, 8: 200, 32: 500, 256: 1000}
CLIENTS_AGAINST_FILE = 32
# For the peer's workers, when they take whatever waits.
BATCH = 32


def _start_weft(job: Job) -> Server:
    flags = [flag for flag in job.weft_flags() if flag != "--quiet"]
    return Server([job.settings.program("weft"), "serve", *flags, "--port", 0])


def _start_peer(job: Job, workers: int, threads: int, batch: int, environment: str) -> Server:
    program = sys.executable, "-m", "weft_bench.ct2_server", job.peer_job(workers, threads, batch)
    return Server(["env", *ENVIRONMENTS[environment], *program])


def _best_peer(job: Job, lines: list[str], clients: int, batch: int) -> tuple[str, Server]:
    """Tries its settings on a part of the text."""

    def try_out(choice: tuple[tuple[int, int], str]) -> float:
        server = _start_peer(job, *choice[0], batch, choice[1])
        server.load(lines[:4], 2)
        at_once = min(clients, 2 * batch + 2)  # enough to keep two workers busy
        rate = server.load(lines[: max(at_once, 16)], at_once).rate
        server.finish()
        return rate

    ways = {(job.settings.threads, 1), (1, job.settings.threads)}
    way, library = max(itertools.product(ways, LIBRARIES), key=try_out)
    (workers, threads), environment = max(((way, library + own) for own in ALLOCATORS), key=try_out)
    name = f"CTranslate2 {version('ctranslate2')}, {workers} x {threads} threads{environment}"
    name += f", gathering batches of {batch}" if batch > 1 else ", a call for each request"
    return name, _start_peer(job, workers, threads, batch, environment)


def _latencies(loads: list[Load]) -> str:
    median, tail = (statistics.median(own.percentile(p) for own in loads) for p in (50, 99))
    return f"{median:,.0f} and {tail:,.0f} ms"


def _race(job: Job, lines: list[str], clients: int, library: Process) -> list[Row]:
    servers = {"weft": _start_weft(job)}
    batches = (1, BATCH) if clients > 1 else (1,)
    servers |= dict(_best_peer(job, lines, clients, batch) for batch in batches)
    loads: dict[str, list[Load]] = {name: [] for name in servers}

    def serve(name: str) -> float:
        loads[name].append(servers[name].load(lines, clients))
        return loads[name][-1].rate

    def translate_file() -> float:
        return 1000 * len(lines) / milliseconds(library, len(lines))

    turns: dict[str, Callable[[], float]] = {name: partial(serve, name) for name in servers}
    if clients == CLIENTS_AGAINST_FILE:
        turns["weft on a file"] = translate_file
    for server in servers.values():
        server.load(lines[: min(2 * clients, 64)], clients)
    sides = alternate(turns, job.settings.rounds)
    megabytes = {name: server.finish() for name, server in servers.items()}
    weft, *others = (replace(side, megabytes=megabytes.get(side.name)) for side in sides)

    translate_file()
    expected = job.output("weft").read_text().splitlines()
    if any(load.texts != expected for load in loads["weft"]):
        raise SystemExit("the server translates otherwise than the library")
    rows = []
    for other in others:
        remark = f"median and 99th percentile {_latencies(loads['weft'])}"
        if other.name in loads:
            if corpus_bleu(expected, [loads[other.name][-1].texts]).score < LEAST_AGREEMENT:
                raise SystemExit(f"weft disagrees with {other.name}")
            remark += f", peer's {_latencies(loads[other.name])}"
        rows.append(Row(f"serve, {clients} at once", "sentences/s", weft, other, remark))
    return rows


def _lone_request(job: Job, lines: list[str]) -> Row:
    """The difference is small, and so needs many short rounds."""
    server = _start_weft(job)
    _, _, *flags = job.weft_command()
    library = Process([job.settings.program("bench_translate"), "line", *flags])
    turns = {
        "weft": lambda: 1000 / server.load(lines, 1).rate,
        "weft's library call": lambda: milliseconds(library, len(lines)) / len(lines),
    }
    alternate(turns, 1)
    served, called = alternate(turns, 20 * job.settings.rounds, pause=0.02)
    server.finish()
    library.finish()
    more = statistics.median(a - b for a, b in zip(served.rounds, called.rounds, strict=True))
    return Row("serve, a lone request", "ms", served, called, f"{more:+.2f} ms")


def measure(settings: Settings) -> list[Row]:
    rows = []
    for job in jobs_of("t5", settings, ["file"]):
        if job.precision != "int8":
            continue
        lines = job.text.read_text().splitlines()
        library = Process(job.weft_command())
        library.ask(64)
        for clients, sentences in SENTENCES.items():
            rows += _race(job, lines[:sentences], clients, library)
        library.finish()
        rows.append(_lone_request(job, lines[:4]))
    return rows
