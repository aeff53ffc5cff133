"""The published models, and the generated inputs that PyTorch and weft both get."""

from pathlib import Path

import numpy as np

NAMES = {
    "resnet": "timm/resnet18.a1_in1k",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "gpt2": "distilbert/distilgpt2",
}
EXPECTED = Path(__file__).with_name("published.npz")
NEW_TOKENS = 50


def images():
    """Patches of colour with some noise, channels last, and their labels."""
    random = np.random.RandomState(1)
    patches = random.randn(4, 14, 14, 3).repeat(16, axis=1).repeat(16, axis=2)
    return (patches + 0.3 * random.randn(*patches.shape)).astype("f4"), random.randint(1000, size=4)


def sentences():
    random = np.random.RandomState(2)
    return [[101, *random.randint(1000, 30000, n).tolist(), 102] for n in (0, 3, 14, 9, 61, 200)]


def prompt():
    return np.random.RandomState(3).randint(256, 3000, 12).tolist()


def sketch(gradient):
    """Random projections, which keep distances between arrays too large to commit."""
    flat = gradient.astype("f8").ravel()
    random = np.random.RandomState(4)
    return np.bincount(random.randint(64, size=flat.size), flat * random.randn(flat.size), 64)
