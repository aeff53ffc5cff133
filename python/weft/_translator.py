import functools
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._errors import ArgumentTypeError
from ._hub import located, with_adapter_fetched
from ._native.toolkit import Translator as Native
from ._options import (
    FilePath,
    Settings,
    Value,
    encoded,
    encoded_path,
    listed,
    require_list,
    settings_of,
    with_absolute_paths,
)

REMEMBERED_OPTIONS = 8
LINES_AHEAD = 128
Glossary = FilePath | Mapping[str, str | None]
Terms = tuple[tuple[str, str], ...]
Changes = tuple[tuple[str, tuple[bytes, ...]], ...]


@dataclass(slots=True)
class Translation:
    """A line's translation.

    `score` is what the search ranks by, and `log_probability` the sum of `token_scores`.
    `alignment[t][s]` is the attention of `tokens[t]` to `source_tokens[s]`, if it was asked for.
    `spans` then pairs each word of the line with its translation, as `((start, end), (start, end))`
    in the line and in `text`. `warnings` says what is doubtful.
    """

    text: str
    score: float
    log_probability: float
    tokens: list[str]
    token_scores: list[float]
    source_tokens: list[str]
    alignment: list[list[float]]
    warnings: list[str] = field(default_factory=list)
    spans: list[tuple[tuple[int, int], tuple[int, int]]] = field(default_factory=list)


@dataclass(slots=True)
class Score:
    """How probable a given translation or text is. The fields are those of a Translation."""

    log_probability: float
    tokens: list[str]
    token_scores: list[float]
    source_tokens: list[str]
    alignment: list[list[float]]


def _with_soft_alignment(options: Mapping[str, Value]) -> dict[str, Value]:
    wanted = options.get("alignment")
    return {**options, "alignment": None if wanted is None else "soft" if wanted else ""}


def _terms_of(glossary: Glossary | None) -> Terms | None:
    if not isinstance(glossary, Mapping):
        return None
    return tuple((term, translation or "") for term, translation in glossary.items())


def _settings_of(options: Mapping[str, Value], glossary: Glossary | None) -> Settings:
    file = None if isinstance(glossary, Mapping) else glossary
    return settings_of(_with_soft_alignment(options) | {"glossary": file})


def _with_terms(native: Native, terms: Terms | None) -> Native:
    if terms is None:
        return native
    return native.with_glossary(encoded(t for t, _ in terms), encoded(t for _, t in terms))


class Translator:
    """A loaded model. Any number of threads may use it at once, and their lines share batches.

    `model` is a file, a folder, an archive or a name on Hugging Face; several form an ensemble. The
    options are those of `weft translate --help`, with underscores. Those of search and text, such
    as `beam_size`, `target_lang`, `format` and `alignment=True`, may also be given to each call. So
    may `glossary`, a file or a mapping from terms to their translations, where None keeps a term.

    A pickle holds the paths and the options, and loads the model again.
    """

    def __init__(
        self,
        model: FilePath | Sequence[FilePath] | None = None,
        *,
        glossary: Glossary | None = None,
        **options: Value,
    ) -> None:
        defaults: dict[str, Value] = {"log_level": "warn"}
        if model is not None:
            defaults["models"] = [located(member) for member in listed(model)]
        self._terms = _terms_of(glossary)
        self._load(_settings_of(defaults | with_adapter_fetched(options), glossary))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_with"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_terms": None} | state)
        self._load(self._settings)

    def _load(self, settings: Settings) -> None:
        first = _with_terms(Native(settings), self._terms)
        self._settings = with_absolute_paths(settings)

        def changed(changes: Changes, terms: Terms | None, _file_time: int) -> Native:
            return _with_terms(first.with_options(dict(changes)), terms)

        self._with = functools.lru_cache(REMEMBERED_OPTIONS)(changed)

    def _native(self, options: Mapping[str, Value], glossary: Glossary | None = None) -> Native:
        changes = _settings_of(options, glossary) if options or glossary else {}
        # A glossary's file is read again once it has been edited.
        files = [file for file in changes.get("glossary", ()) if os.path.exists(file)]
        return self._with(
            tuple((name, tuple(values)) for name, values in changes.items()),
            _terms_of(glossary),
            os.stat(files[0]).st_mtime_ns if files else 0,
        )

    def translate(
        self,
        lines: Iterable[str],
        *,
        prefixes: Iterable[str] = (),
        glossary: Glossary | None = None,
        **options: Value,
    ) -> list[Translation]:
        """The best translation of each line, which starts with its prefix if there are any.

        A line may be a whole text with line breaks or, with a `format` such as "html", a document.
        """
        if options.get("format") == "docx":
            raise ArgumentTypeError("a docx document is not a string; use translate_file")
        results = self._native(options, glossary).translate(encoded(lines), encoded(prefixes))
        return [Translation(*t) for t in results]

    def stream(
        self, lines: Iterable[str], *, glossary: Glossary | None = None, **options: Value
    ) -> Iterator[Translation]:
        """The best translation of each line as soon as it is made, in the order of the lines.

        It reads up to 128 lines ahead, so that they share batches. Dropping it cancels the rest.
        """
        require_list(lines, "strings")
        native = self._native(options, glossary)
        under_way = native.stream()

        def translations() -> Iterator[Translation]:
            pending: deque[bytes] = deque()
            for line in lines:
                pending.extend(encoded([line]))
                under_way.add(pending[-1])
                while len(pending) == LINES_AHEAD or under_way.is_ready():
                    yield Translation(*under_way.next(pending.popleft(), native))
            while pending:
                yield Translation(*under_way.next(pending.popleft(), native))

        return translations()

    def translate_n_best(
        self, lines: Iterable[str], *, glossary: Glossary | None = None, **options: Value
    ) -> list[list[Translation]]:
        """For each line, the best combinations of its sentences' hypotheses, the best first."""
        beams = self._native(options, glossary).translate_n_best(encoded(lines))
        return [[Translation(*t) for t in beam] for beam in beams]

    def translate_file(
        self,
        source: FilePath,
        target: FilePath,
        *,
        glossary: Glossary | None = None,
        **options: Value,
    ) -> list[str]:
        """Writes the translation of a file, whose suffix picks its format. Returns the warnings."""
        paths = [encoded_path(source), encoded_path(target)]
        return self._native(options, glossary).translate_file(paths)

    def score(
        self, sources: Iterable[str], targets: Iterable[str], **options: Value
    ) -> list[Score]:
        """How probable each target is as the translation of its source."""
        results = self._native(options).score(encoded(sources), encoded(targets))
        return [Score(*s) for s in results]
