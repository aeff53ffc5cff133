"""From keyword arguments to the options of the command line."""

import os
from collections.abc import Mapping, Sequence

FilePath = str | os.PathLike[str]
Scalar = FilePath | float | bool
Value = Scalar | Sequence[Scalar] | None
Settings = dict[str, list[bytes]]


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
