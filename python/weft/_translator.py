import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ._hub import located
from ._native.toolkit import Worker
from ._options import FilePath, Value, listed, settings_of

REMEMBERED_OPTIONS = 8


@dataclass(frozen=True, slots=True)
class Translation:
    """A line's translation.

    `score` is what the search ranks by, and `log_probability` the sum of `token_scores`.
    `alignment[t][s]` is the attention of `tokens[t]` to `source_tokens[s]`, if it was asked for.
    """

    text: str
    score: float
    log_probability: float
    tokens: list[str]
    token_scores: list[float]
    source_tokens: list[str]
    alignment: list[list[float]]


@dataclass(frozen=True, slots=True)
class Score:
    """How probable a given translation is. The fields are those of a Translation."""

    log_probability: float
    tokens: list[str]
    token_scores: list[float]
    source_tokens: list[str]
    alignment: list[list[float]]


def _encoded(lines: Iterable[str]) -> list[bytes]:
    if isinstance(lines, str):
        raise TypeError("expected a list of strings, not one string")
    # The library then names a lone surrogate as it does any text that is not UTF-8.
    return [str.encode(line, errors="surrogatepass") for line in lines]


def _with_soft_alignment(options: Mapping[str, Value]) -> dict[str, Value]:
    wanted = options.get("alignment")
    return {**options, "alignment": None if wanted is None else "soft" if wanted else ""}


class Translator:
    """A loaded model. Any number of threads may use it at once, over one copy of its weights.

    `model` is a file, a folder, a zip or a name on Hugging Face; several form an ensemble. The
    options are those of `weft translate --help`, with underscores. Those of search, such as
    `beam_size`, `source_prefix` and `alignment=True`, may also be given to each call.
    """

    def __init__(
        self, model: FilePath | Sequence[FilePath] | None = None, **options: Value
    ) -> None:
        defaults: dict[str, Value] = {"log_level": "warn"}
        if model is not None:
            defaults["models"] = [located(member) for member in listed(model)]
        self._first = Worker(settings_of(defaults | _with_soft_alignment(options)))
        self._idle = functools.lru_cache(REMEMBERED_OPTIONS)(lambda changes: list[Worker]())
        self._idle(repr({})).append(self._first)

    @contextmanager
    def _worker(self, options: Mapping[str, Value]) -> Iterator[Worker]:
        changes = settings_of(_with_soft_alignment(options))
        idle = self._idle(repr(changes))
        try:
            worker = idle.pop()
        except IndexError:
            worker = self._first.sibling(changes)
        yield worker
        idle.append(worker)

    def translate(
        self, lines: Iterable[str], *, prefixes: Iterable[str] = (), **options: Value
    ) -> list[Translation]:
        """The best translation of each line, which starts with its prefix if there are any."""
        with self._worker(options) as worker:
            return [Translation(*t) for t in worker.translate(_encoded(lines), _encoded(prefixes))]

    def translate_n_best(self, lines: Iterable[str], **options: Value) -> list[list[Translation]]:
        """Each line's whole beam, the best first. Lines are not split into sentences."""
        with self._worker(options) as worker:
            return [
                [Translation(*t) for t in beam] for beam in worker.translate_n_best(_encoded(lines))
            ]

    def score(
        self, sources: Iterable[str], targets: Iterable[str], **options: Value
    ) -> list[Score]:
        """How probable each target is as the translation of its source."""
        with self._worker(options) as worker:
            return [Score(*s) for s in worker.score(_encoded(sources), _encoded(targets))]
