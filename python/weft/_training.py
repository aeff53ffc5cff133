import os
from pathlib import Path

from ._hub import located
from ._native import toolkit
from ._options import FilePath, Value, settings_of


def train(*, pretrained_model: FilePath | None = None, **options: Value) -> Path:
    """Trains a translation model, or resumes its training, and returns its path.

    The options are those of `weft train --help`, with underscores. `pretrained_model` may be a name
    on Hugging Face. Ctrl-C saves a checkpoint, and then raises KeyboardInterrupt.
    """
    options["pretrained_model"] = located(pretrained_model) if pretrained_model else None
    return Path(os.fsdecode(toolkit.train(settings_of(options))))
