"""The kinds of weft.Error, and what makes every misuse raise one in Python's own words."""

import functools
import inspect
import re
import reprlib
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from ._native import graph, initializers, internal, layers, operators, optimizers
from ._native.graph import Error, Expr, Graph

Function = TypeVar("Function", bound=Callable[..., Any])


class SubscriptError(Error, IndexError):
    """An index or a subscript does not fit."""


class AxisError(np.exceptions.AxisError, Error):
    """There is no such axis. As in NumPy, it is a ValueError and an IndexError."""


class ArgumentTypeError(Error, TypeError):
    """An argument, or the elements of one, have the wrong type."""


class ArgumentValueError(Error, ValueError):
    """An argument has the wrong shape or value."""


MISTAKES: dict[str, type[Error]] = {
    "index": SubscriptError,
    "axis": AxisError,
    "type": ArgumentTypeError,
    "value": ArgumentValueError,
}
# How the library words each mistake.
WORDINGS = {"index": "outside an axis of", "axis": "has no axis", "value": "(called on ["}
PYTHON_WORDS = {
    "swapAxes": "swapaxes",
    "channelMoments": "batch_norm",
    "customGradient": "custom_gradient",
    "setThrowNaN": "raises_on_nan",
    "setTraining(false)": "training = False",
    "hasKeyRows": "has_key_rows",
    "sinusoidalPositionEmbeddings": "sinusoidal_position_embeddings",
    "removeAsRoot": "stop_gradient",
    "Plan::run": "Plan.run",
    "topkIndices": "topk",
    "swapSmoothed": "swap_smoothed",
    "needs float32, float16 or bfloat16, not float64": "in float64 needs a Graph(dtype='float64')",
    "; use callback to look at a value": "",
    ", or change it with writeRows": "",
}
# What stands in quotes is the caller's own.
CPP_WORDS = re.compile(
    "|".join([r"""'[^']*'|"[^"]*\"""", *map(re.escape, PYTHON_WORDS), r"\b[a-z]+[A-Z]\w*"])
)


def _python_word(match: re.Match[str]) -> str:
    snake = re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), match[0])
    is_bound = hasattr(operators, snake) or hasattr(Graph, snake)
    return PYTHON_WORDS.get(match[0], snake if is_bound else match[0])


def from_library(message: str, mistake: str) -> Error:
    mistake = mistake or next((kind for kind, words in WORDINGS.items() if words in message), "")
    message = re.sub(r"(?<=option ')[\w-]+", lambda name: name[0].replace("-", "_"), message)
    return MISTAKES.get(mistake, Error)(CPP_WORDS.sub(_python_word, message))


RENAMED_KEYWORDS = {"dim": "axis", "dims": "axis", "keepdim": "keepdims", "largest": "descending"}
# Values that ask for what weft does anyway. NumPy's functions pass them on to an Expr's methods.
IDLE_KEYWORDS: dict[str, list[object]] = {
    "dtype": [None],
    "kind": [None, "stable"],
    "mode": ["raise"],
    "order": [None, "C"],
    "out": [None],
    "stable": [None, True],
}
FOREIGN_KEYWORDS = frozenset(RENAMED_KEYWORDS | IDLE_KEYWORDS)
# With `dim`, the caller expects PyTorch's result, which for these is not NumPy's.
UNLIKE_PYTORCH = {
    "max": "gives the values alone, and argmax the positions",
    "min": "gives the values alone, and argmin the positions",
    "median": "gives the values alone",
    "sort": "gives the values alone, and argsort the positions",
    "var": "divides by the count, unless ddof=1",
    "std": "divides by the count, unless ddof=1",
    "split": "takes a number of parts, or the positions to cut at",
}


def _own_keywords(name: str, keywords: dict[str, Any]) -> dict[str, Any]:
    if "dim" in keywords and name in UNLIKE_PYTORCH:
        raise ArgumentTypeError(f"{name} is NumPy's: it takes axis=, and {UNLIKE_PYTORCH[name]}")
    return {
        RENAMED_KEYWORDS.get(key, key): value
        for key, value in keywords.items()
        if not any(
            type(value) is type(idle) and value == idle for idle in IDLE_KEYWORDS.get(key, ())
        )
    }


def _shown(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"<array {value.shape} {value.dtype}>"
    return repr(value) if isinstance(value, Expr) else reprlib.repr(value)


def _mismatch(name: str, signature: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Error:
    given = [*map(_shown, args), *(f"{key}={_shown(value)}" for key, value in kwargs.items())]
    signature = re.sub(r"\b(?:\w+\.)+(?=[A-Z])", "", signature)
    return ArgumentTypeError(f"{name} cannot take ({', '.join(given)}). It takes {signature}")


def _guarded(function: Any, name: str, is_method: bool) -> Callable[..., Any]:
    """A function of the extension module, whose refusal of its arguments is a weft.Error."""
    signature = re.sub(r"^\w+|self,? ?(/, )?| ->.*", "", (function.__doc__ or "").split("\n")[0])

    def call(*args: Any, **kwargs: Any) -> Any:
        if kwargs and not FOREIGN_KEYWORDS.isdisjoint(kwargs):
            kwargs = _own_keywords(name, kwargs)
        try:
            return function(*args, **kwargs)
        except TypeError as error:
            is_from_callback = error.__traceback__ is not None and error.__traceback__.tb_next
            if isinstance(error, Error) or is_from_callback:
                raise
            raise _mismatch(name, signature, args[is_method:], kwargs) from None

    call.__name__ = call.__qualname__ = name
    call.__doc__, call.__module__ = function.__doc__, "weft"
    vars(call)["__reduce_ex__"] = lambda _protocol: name  # as any function, it pickles by name
    return cast(Callable[..., Any], internal.guard(function, call, FOREIGN_KEYWORDS))


def _guard(owner: ModuleType | type) -> None:
    """Guards all that a module or a class of the extension offers, but for Python's operators."""
    for name, member in list(vars(owner).items()):
        kind = type(member).__name__
        if name.startswith("_") and name not in ("__init__", "__call__"):
            continue
        if isinstance(member, type):
            _guard(member)
        elif isinstance(member, property) and member.fset:
            setattr(owner, name, member.setter(_guarded(member.fset, name, True)))
        elif name == "__init__" and kind == "nb_method" and isinstance(owner, type):
            internal.set_constructor(owner, _guarded(member, owner.__name__, True))
        elif kind == "nb_method":
            shown = owner.__name__ if name.startswith("_") else name
            setattr(owner, name, _guarded(member, shown, True))
        elif kind == "nb_func":
            function = _guarded(member, name, False)
            setattr(owner, name, staticmethod(function) if isinstance(owner, type) else function)


def checked(function: Function) -> Function:
    """For a function that is composed in Python: whatever fails inside, the Error names it."""
    name = function.__name__.lstrip("_")
    first = next(iter(inspect.signature(function).parameters))

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if kwargs and not FOREIGN_KEYWORDS.isdisjoint(kwargs):
            kwargs = _own_keywords(name, kwargs)
        if first == "x" and not isinstance(x := args[0] if args else kwargs.get("x"), Expr):
            raise ArgumentTypeError(f"{name}: {_shown(x)} is no Expr; graph.constant makes one")
        try:
            return function(*args, **kwargs)
        except Error as error:
            raise type(error)(re.sub(r"^\w+:", f"{name}:", str(error))) from None
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            cause = re.sub(r"^\w+\(\) ", "", str(error))  # which may name a private function
            raise _kind_of(error)(f"{name}: {cause}") from None

    return cast(Function, call)


def _kind_of(error: Exception) -> type[Error]:
    if isinstance(error, IndexError):
        return AxisError if isinstance(error, ValueError) else SubscriptError
    return ArgumentTypeError if isinstance(error, TypeError) else ArgumentValueError


# Every module of the package imports this one before it takes a function from the extension.
for _module in (graph, operators, internal, layers, optimizers, initializers):
    _guard(_module)
