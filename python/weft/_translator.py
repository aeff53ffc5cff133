import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ._hub import located
from ._native.toolkit import Translator as Native
from ._options import FilePath, Settings, Value, listed, settings_of

REMEMBERED_OPTIONS = 8
PATH_OPTIONS = ("models", "vocabs", "config", "shortlist", "log")
T = TypeVar("T")


@dataclass(slots=True)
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


@dataclass(slots=True)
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


def _with_absolute_paths(settings: Settings) -> Settings:
    """For a pickle, which may be opened in another working directory."""
    return {
        name: [
            os.path.abspath(v) if name in PATH_OPTIONS and os.path.exists(v) else v for v in values
        ]
        for name, values in settings.items()
    }


class Translator:
    """A loaded model. Any number of threads may use it at once, and their lines share batches.

    `model` is a file, a folder, an archive or a name on Hugging Face; several form an ensemble. The
    options are those of `weft translate --help`, with underscores. Those of search, such as
    `beam_size`, `target_lang` and `alignment=True`, may also be given to each call.

    A pickle holds the paths and the options, and loads the model again.
    """

    def __init__(
        self, model: FilePath | Sequence[FilePath] | None = None, **options: Value
    ) -> None:
        defaults: dict[str, Value] = {"log_level": "warn"}
        if model is not None:
            defaults["models"] = [located(member) for member in listed(model)]
        self._load(settings_of(defaults | _with_soft_alignment(options)))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_with"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._load(self._settings)

    def _load(self, settings: Settings) -> None:
        first = Native(settings)
        self._settings = _with_absolute_paths(settings)
        self._with = functools.lru_cache(REMEMBERED_OPTIONS)(
            lambda changes: first.with_options(dict(changes))
        )

    def _run(
        self, work: Callable[..., T], options: Mapping[str, Value], *texts: Iterable[str]
    ) -> T:
        changes = settings_of(_with_soft_alignment(options)) if options else {}
        native = self._with(tuple((name, tuple(values)) for name, values in changes.items()))
        return work(native, *map(_encoded, texts))

    def translate(
        self, lines: Iterable[str], *, prefixes: Iterable[str] = (), **options: Value
    ) -> list[Translation]:
        """The best translation of each line, which starts with its prefix if there are any."""
        return [Translation(*t) for t in self._run(Native.translate, options, lines, prefixes)]

    def translate_n_best(self, lines: Iterable[str], **options: Value) -> list[list[Translation]]:
        """Each line's whole beam, the best first. Lines are not split into sentences."""
        beams = self._run(Native.translate_n_best, options, lines)
        return [[Translation(*t) for t in beam] for beam in beams]

    def score(
        self, sources: Iterable[str], targets: Iterable[str], **options: Value
    ) -> list[Score]:
        """How probable each target is as the translation of its source."""
        return [Score(*s) for s in self._run(Native.score, options, sources, targets)]
