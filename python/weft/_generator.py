import operator
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, SupportsIndex

from ._errors import ArgumentTypeError
from ._hub import located, with_adapter_fetched
from ._native.graph import Error
from ._native.toolkit import Generator as Native
from ._options import (
    FilePath,
    Settings,
    Value,
    encoded,
    require_list,
    settings_of,
    with_absolute_paths,
)
from ._translator import Score

Prompt = str | Iterable[SupportsIndex] | Iterable[Mapping[str, str]]
NativePrompt = bytes | list[int] | tuple[list[bytes], list[bytes]]
ID_LIMIT = 1 << 32


@dataclass(slots=True)
class Generation:
    """What a language model wrote after a prompt.

    `ids` and `tokens` end with the stop token, unless the text `is_cut` by `max_new_tokens` or by
    the model's context. `prompt_ids` is what the model read.
    """

    text: str
    ids: list[int]
    tokens: list[str]
    prompt_ids: list[int]
    is_cut: bool


def _native_prompt(prompt: Prompt) -> NativePrompt:
    if isinstance(prompt, str):
        return encoded([prompt])[0]
    if isinstance(prompt, bytes | Mapping) or not isinstance(prompt, Iterable):
        kind = type(prompt).__name__
        raise ArgumentTypeError(
            f"a prompt is a string, a list of ids or a list of messages, not {kind}"
        )
    entries: list[Any] = list(prompt)
    if entries and all(isinstance(entry, Mapping) for entry in entries):
        if not all(isinstance(m.get(key), str) for m in entries for key in ("role", "content")):
            raise ArgumentTypeError("each message needs the strings 'role' and 'content'")
        return encoded(m["role"] for m in entries), encoded(m["content"] for m in entries)
    try:
        ids = [operator.index(entry) for entry in entries]
    except TypeError:
        raise ArgumentTypeError("a prompt that is a list holds only ids or only messages") from None
    for own in ids:
        if not 0 <= own < ID_LIMIT:
            raise Error(f"no token has the id {own}")
    return ids


def _native_prompts(prompts: Iterable[Prompt]) -> list[NativePrompt]:
    require_list(prompts, "prompts")
    return [_native_prompt(prompt) for prompt in prompts]


class Generator:
    """A loaded language model. Any number of threads may use it at once, and they share batches.

    `model` is a folder, a file that weft wrote, or a name on Hugging Face. The options are those of
    `weft generate --help`, with underscores. Those of the prompt and of generating, such as `chat`,
    `max_new_tokens`, `min_new_tokens`, `temperature` and `seed`, may also be given to each call.

    A prompt is a string, a list of ids, or a list of messages such as
    `{"role": "user", "content": "Hello"}`. With `chat=True` a string is a user's message.

    A pickle holds the paths and the options, and loads the model again.
    """

    def __init__(self, model: FilePath, **options: Value) -> None:
        defaults: dict[str, Value] = {"log_level": "warn", "models": located(model)}
        self.__setstate__(settings_of(defaults | with_adapter_fetched(options)))

    def __getstate__(self) -> Settings:
        return self._settings

    def __setstate__(self, settings: Settings) -> None:
        self._first = Native(settings)
        self._settings: Settings = with_absolute_paths(settings)

    def _native(self, options: Mapping[str, Value]) -> Native:
        return self._first.with_options(settings_of(options)) if options else self._first

    def generate(self, prompts: Iterable[Prompt], **options: Value) -> list[Generation]:
        """What the model writes after each prompt."""
        return [Generation(*g) for g in self._native(options).generate(_native_prompts(prompts))]

    def stream(self, prompt: Prompt, **options: Value) -> Iterator[str]:
        """The text after one prompt, in pieces as they come. Dropping it cancels the rest."""
        return iter(self._native(options).stream(_native_prompt(prompt)).next, None)

    def score(self, texts: Iterable[Prompt], **options: Value) -> list[Score]:
        """How probable each token of a text is, but for the first, which is in `source_tokens`."""
        return [Score(*s) for s in self._native(options).score(_native_prompts(texts))]
