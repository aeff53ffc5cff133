"""Compares weft's summaries and scores with those of Transformers, on facebook/bart-large-cnn.
No test runs it, as the model takes 1.6 GB. Needs torch and transformers. The answers of
Transformers are kept in the folder for temporary files, so that later runs are quick.

Usage: check_bart.py BIN_DIR
"""

import hashlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import snapshot_download

FILES = ["config.json", "generation_config.json", "model.safetensors", "tokenizer.json"]
TOLERANCE = 1e-3
PARAGRAPHS = [
    "The town council of Eastmere voted on Tuesday to reopen the old stone bridge, which has been "
    "closed since a flood damaged two of its arches last spring. Repairs cost 1.4 million pounds "
    "and took eleven months. Shopkeepers on the north bank said that they had lost a third of "
    "their trade while drivers made a detour of nine miles. Lorries will still be banned, and "
    "engineers will inspect the arches twice a year.",
    "A café in Zürich has begun to pay its customers for their coffee grounds. The owner, Renée "
    "Müller, grows oyster mushrooms on them in her cellar. \"We didn't expect more than a few "
    'buckets," she said, but neighbours now bring about 80 kilograms a week. The mushrooms go '
    "into the café's soup, and what is left of the grounds is sold to gardeners as compost.",
    "Volunteers counted 312 seals on the island this winter, the most since records began. "
    "Biologists think that a ban on nets near the shore is the reason. Visitors are asked to keep "
    "their dogs on a lead.",
]


class Answer(NamedTuple):
    source: str
    summary: str
    # The summary is tokenized anew, and its <s> and </s> count.
    score: float


def answers(folder: str) -> Iterator[Answer]:
    # Imported late, as that takes seconds.
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    for source in PARAGRAPHS:
        ids = tokenizer(source, return_tensors="pt").input_ids
        output = model.generate(ids, num_beams=1)[0]
        summary = tokenizer.decode(
            output, skip_special_tokens=True, clean_up_tokenization_spaces=False
        ).strip()
        labels = tokenizer(text_target=summary, return_tensors="pt").input_ids
        with torch.no_grad():
            steps = model(ids, labels=labels).logits.double().log_softmax(-1)
        yield Answer(source, summary, steps.gather(-1, labels[..., None]).sum().item())


def kept_answers(folder: str) -> list[Answer]:
    key = hashlib.sha256(f"{folder} {version('transformers')}".encode())
    key.update(Path(__file__).read_bytes())
    file = Path(tempfile.gettempdir(), f"weft-check-bart-{key.hexdigest()[:16]}.json")
    if not file.exists():
        file.write_text(json.dumps(list(answers(folder))))
    return [Answer(*fields) for fields in json.loads(file.read_text())]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    model = snapshot_download("facebook/bart-large-cnn", allow_patterns=FILES)
    expected = kept_answers(model)

    def weft(*arguments: str | Path) -> list[str]:
        command = [Path(sys.argv[1], "weft"), *arguments, "-m", model, "--quiet"]
        return subprocess.check_output(command, encoding="utf-8").splitlines()

    with tempfile.TemporaryDirectory() as folder:
        sources, targets = Path(folder, "sources.txt"), Path(folder, "targets.txt")
        sources.write_text("".join(answer.source + "\n" for answer in expected), "utf-8")
        targets.write_text("".join(answer.summary + "\n" for answer in expected), "utf-8")
        summaries = weft("translate", "-b", "1", "-i", sources)
        scores = [float(line) for line in weft("score", "-t", sources, targets)]

    agree = True
    for answer, summary, score in zip(expected, summaries, scores, strict=True):
        gap = abs(score - answer.score)
        print(f"gap in the score: {gap:.1e}, against a limit of {TOLERANCE:.0e}")
        if summary == answer.summary:
            print("the same summary")
        else:
            print(f"weft:         {summary}\nTransformers: {answer.summary}")
        agree &= summary == answer.summary and gap <= TOLERANCE
    sys.exit(0 if agree else 1)


if __name__ == "__main__":
    main()
