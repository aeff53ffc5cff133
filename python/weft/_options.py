"""From Python's arguments to the options and the texts that the library takes."""

import os
from collections.abc import Iterable, Mapping, Sequence

from ._errors import ArgumentTypeError

FilePath = str | os.PathLike[str]
Scalar = FilePath | float | bool
Value = Scalar | Sequence[Scalar] | None
Settings = dict[str, list[bytes]]
PATH_OPTIONS = (
    "models",
    "adapter",
    "vocabs",
    "chat-template",
    "config",
    "shortlist",
    "glossary",
    "log",
)


def listed(value: Scalar | Sequence[Scalar]) -> list[Scalar]:
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def _word(value: Scalar) -> bytes:
    if isinstance(value, bool):
        return b"true" if value else b"false"
    return os.fsencode(value if isinstance(value, os.PathLike) else str(value))


def settings_of(options: Mapping[str, Value]) -> Settings:
    """An option that is None counts as not given."""
    return {
        name.replace("_", "-"): [_word(entry) for entry in listed(value)]
        for name, value in options.items()
        if value is not None
    }


def with_absolute_paths(settings: Settings) -> Settings:
    """For a pickle, which may be opened in another working directory."""
    return {
        name: [
            os.path.abspath(v) if name in PATH_OPTIONS and os.path.exists(v) else v for v in values
        ]
        for name, values in settings.items()
    }


def _utf8(line: str) -> bytes:
    if not isinstance(line, str):
        raise ArgumentTypeError(f"a text must be a string, not {type(line).__name__}")
    # The library then names a lone surrogate as it does any text that is not UTF-8.
    return line.encode(errors="surrogatepass")


def encoded(lines: Iterable[str]) -> list[bytes]:
    if isinstance(lines, str):
        raise ArgumentTypeError("expected a list of strings, not one string")
    if not isinstance(lines, Iterable):
        raise ArgumentTypeError(f"expected a list of strings, not {type(lines).__name__}")
    return [_utf8(line) for line in lines]
