"""The weft command: fetches the models that are named, and becomes the C++ program."""

import os
import re
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from ._hub import fetched, located
from ._native.graph import Error
from ._options import Scalar

MODEL_FLAGS = {
    "translate": ("-m", "--models"),
    "distil": ("--teacher",),
    "distill": ("--teacher",),
    "decode": ("-m", "--models"),
    "generate": ("-m", "--models"),
    "serve": ("-m", "--models"),
    "inspect": ("-m", "--models"),
    "evaluate": ("-m", "--models"),
    "score": ("-m", "--model"),
    "convert": ("-f", "--from"),
    "train": ("--pretrained-model",),
}


def _served(model: Scalar) -> Scalar:
    """The server's models may follow their languages, as in en-de=NAME."""
    pair = re.fullmatch(r"([a-z]{2,3}[\w-]*=)(.+)", str(model))
    if not pair or os.path.lexists(pair[0]):
        return located(model)
    return f"{pair[1]}{located(pair[2])}"


def _with_paths(arguments: list[str]) -> Iterator[str]:
    flags = MODEL_FLAGS.get(arguments[0], ()) if arguments else ()
    find_model = _served if arguments[:1] == ["serve"] else located
    finders = dict.fromkeys(flags, find_model) | {"--adapter": fetched}
    find = None
    for word in arguments:
        if not word.startswith("-"):
            yield str(find(word)) if find else word
            continue
        flag, equals, value = word.partition("=")
        find = finders.get(flag)
        yield f"{flag}={find(value)}" if find and equals else word


def main() -> None:
    try:
        arguments = list(_with_paths(sys.argv[1:]))
    except Error as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited
    os.execv(Path(__file__).parent / "bin" / "weft", ["weft", *arguments])


if __name__ == "__main__":
    main()
