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


def require_list(values: object, of: str) -> None:
    """Any iterable will do, but a string would be taken letter by letter."""
    if isinstance(values, str):
        raise ArgumentTypeError(f"expected a list of {of}, not one string")
    if not isinstance(values, Iterable):
        raise ArgumentTypeError(f"expected a list of {of}, not {type(values).__name__}")


def encoded_path(path: FilePath) -> bytes:
    try:
        return os.fsencode(path)
    except TypeError:
        raise ArgumentTypeError(f"expected a path, not {type(path).__name__}") from None


def encoded(lines: Iterable[str]) -> list[bytes]:
    require_list(lines, "strings")
    return [_utf8(line) for line in lines]
