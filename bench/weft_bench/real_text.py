"""What the text layer keeps and what it costs, with `t5-small` in int8 against `--format raw`."""

import html
import json
import re
import subprocess
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from sacrebleu import corpus_bleu, corpus_chrf

from .harness import Process, Row, Settings, Side
from .published import download
from .rounds import alternate, milliseconds

RAW = "weft, --format raw"
ADDRESS = re.compile(r"https?://\S*[\w/]|[\w.]+@[\w.]*\w|(?<!\w)[@#][^\W\d]\w*")
YEAR = re.compile(r"(?<![\d.,])(?:19|20)\d\d(?!\d)")
TAG = re.compile(r"<[^>]*>")
# The reference's usual words, and words that the models would not choose by themselves.
USUAL_TERMS = {
    "man": "Mann",
    "woman": "Frau",
    "dog": "Hund",
    "boy": "Junge",
    "girl": "Mädchen",
    "street": "Straße",
    "shirt": "Hemd",
    "water": "Wasser",
}
RARE_TERMS = {
    "man": "Kerl",
    "woman": "Dame",
    "dog": "Vierbeiner",
    "boy": "Knabe",
    "girl": "Mädel",
    "street": "Gasse",
    "shirt": "Leibchen",
    "water": "Nass",
}


def _lines(file: Path) -> list[str]:
    return file.read_text().removesuffix("\n").split("\n")


@dataclass(frozen=True)
class Translator:
    settings: Settings
    model: list[object]

    def flags(self) -> list[object]:
        return [*self.model, "-g", "int8", "--quiet", "--cpu-threads", self.settings.threads]

    def __call__(self, lines: list[str], *flags: object) -> list[str]:
        command = [self.settings.program("weft"), "translate", *self.flags(), *flags]
        text = "".join(line + "\n" for line in lines)
        words = [str(word) for word in command]
        done = subprocess.run(words, input=text, stdout=subprocess.PIPE, text=True, check=True)
        return done.stdout.removesuffix("\n").split("\n")


def _row(workload: str, unit: str, own: float, other: float, peer: str = RAW) -> Row:
    return Row(workload, unit, Side("weft", [own]), Side(peer, [other]))


def _emoji(text: str) -> list[str]:
    return [c for c in text if ord(c) >= 0x2600 and unicodedata.category(c) == "So"]


def _kept_share(wanted: list[list[str]], outputs: list[str]) -> float:
    pairs = list(zip(wanted, outputs, strict=True))
    kept = sum(min(n, text.count(x)) for own, text in pairs for x, n in Counter(own).items())
    return 100 * kept / sum(map(len, wanted))


def _paragraphs(translate: Translator, folder: Path) -> list[Row]:
    sources, references = _lines(folder / "test.en"), _lines(folder / "test.de")
    results = [json.loads(line) for line in translate(sources, "--output-format", "jsonl")]
    sides = [result["text"] for result in results], translate(sources, "--format", "raw")
    flagged = [" ".join([result["text"], *result["warnings"]]) for result in results], sides[1]

    def kept(name: str, wanted: list[list[str]], texts: tuple[list[str], list[str]]) -> Row:
        workload = f"wmt24, {sum(map(len, wanted))} {name}"
        return _row(workload, "%", _kept_share(wanted, texts[0]), _kept_share(wanted, texts[1]))

    own, raw = (corpus_chrf(side, [references]).score for side in sides)
    return [
        _row("wmt24", "chrF", own, raw),
        kept("addresses and handles kept", [ADDRESS.findall(s) for s in sources], sides),
        kept("emoji kept", [_emoji(s) for s in sources], sides),
        kept("years kept or flagged", [YEAR.findall(s) for s in sources], flagged),
    ]


def _elements(segment: str) -> list[tuple[str, str]] | None:
    """Each one's path and text, or None if the tags are not well nested."""

    def below(parent: ElementTree.Element, path: str) -> list[tuple[str, str]]:
        found = []
        for child in parent:
            own = f"{path}/{child.tag}"
            found += [(own, "".join(child.itertext())), *below(child, own)]
        return found

    try:
        root = ElementTree.fromstring(f"<segment>{segment}</segment>")
    except ElementTree.ParseError:
        return None
    return sorted(below(root, ""), key=lambda element: element[0])


def _paths(segment: str) -> list[str] | None:
    elements = _elements(segment)
    return None if elements is None else [path for path, _ in elements]


def _chrf_inside_tags(outputs: list[str], references: list[str]) -> float:
    """The elements of one name and nesting in a segment are joined, as their order may differ."""
    own, wanted = [], []
    for output, reference in zip(outputs, references, strict=True):
        sides = _elements(output) or [], _elements(reference) or []
        for path in sorted({path for path, _ in sides[1]}):
            own.append(" ".join(text for name, text in sides[0] if name == path))
            wanted.append(" ".join(text for name, text in sides[1] if name == path))
    return float(corpus_chrf(own, [wanted]).score)


def _markup(translate: Translator, folder: Path) -> list[Row]:
    sources, references = _lines(folder / "dev.en"), _lines(folder / "dev.de")
    sides = translate(sources, "--format", "xml"), translate(sources, "--format", "raw")

    def plain(lines: list[str]) -> list[str]:
        return [html.unescape(TAG.sub("", line)) for line in lines]

    def whole(outputs: list[str]) -> float:
        pairs = zip(sources, outputs, strict=True)
        return 100 * sum(_paths(source) == _paths(own) for source, own in pairs) / len(sources)

    tagged, untagged = (
        corpus_bleu(side, [plain(references)]).score
        for side in (plain(sides[0]), translate(plain(sources)))
    )
    inside = [_chrf_inside_tags(side, references) for side in sides]
    return [
        _row(
            f"markup, {len(sources)} segments with their tags",
            "%",
            whole(sides[0]),
            whole(sides[1]),
        ),
        _row("markup, tags stripped", "BLEU", tagged, untagged, "weft on the text without tags"),
        _row("markup, inside tags", "chrF", inside[0], inside[1]),
    ]


def _glossary(name: str, translate: Translator, folder: Path) -> list[Row]:
    sources, references = _lines(folder / "test2016.en"), _lines(folder / "test2016.de")

    def terms_in(line: str) -> list[str]:
        return [word for word in re.findall(r"\w+", line.lower()) if word in USUAL_TERMS]

    # Only the lines that have terms, and whose reference has the usual word for each.
    pairs = [
        (source, reference)
        for source, reference in zip(sources, references, strict=True)
        if terms_in(source) and all(USUAL_TERMS[word] in reference for word in terms_in(source))
    ]
    sources, references = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    free = translate(sources)
    rows = []
    for kind, terms in ("usual", USUAL_TERMS), ("rare", RARE_TERMS):
        file = translate.settings.folder("text") / "glossary.tsv"
        file.write_text("".join(f"{term}\t{target}\n" for term, target in terms.items()))
        outputs = translate(sources, "--glossary", file)
        wanted = [[terms[word] for word in terms_in(source)] for source in sources]
        shares = _kept_share(wanted, outputs), _kept_share(wanted, free)
        # The reference has the usual words, so the rare ones are turned back before scoring.
        for term, target in terms.items():
            outputs = [line.replace(target, USUAL_TERMS[term]) for line in outputs]
        bleu = [corpus_bleu(side, [references]).score for side in (outputs, free)]
        peer = "weft without a glossary"
        rows += [
            _row(f"{name}, {sum(map(len, wanted))} {kind} terms used", "%", *shares, peer),
            _row(f"{name}, {kind} terms", "BLEU", bleu[0], bleu[1], peer),
        ]
    return rows


def _cost(name: str, translate: Translator, text: Path, lines: int) -> list[Row]:
    settings = translate.settings
    rows = []
    for mode, beam, count in ("file", 4, lines), ("line", 1, lines // 2):
        start = [settings.program("bench_translate"), mode, *translate.flags(), "-b", beam]
        output = settings.folder("text") / "cost.txt"
        # The difference is less than that between two processes, or between two seconds of one. So
        # one process does both sides, in many short pairs of rounds.
        process = Process([*start, "-i", text, "-o", output])
        outputs = []
        for form in "text", "raw":
            process.ask(f"{count} {form}")
            outputs.append(_lines(output))
        if sum(own == raw for own, raw in zip(*outputs, strict=True)) < 0.9 * count:
            raise SystemExit(f"{name}: the text layer changes many plain sentences")
        turns = {
            side: partial(milliseconds, process, f"{count} {form}")
            for side, form in (("weft", "text"), (RAW, "raw"))
        }
        own, raw = alternate(turns, 20 * settings.rounds, pause=0)
        process.finish()
        rows.append(Row(f"{name} {mode}, plain sentences", "ms", own, raw))
    return rows


def _translators(settings: Settings) -> dict[str, Translator]:
    t5 = download("google-t5/t5-small", "spiece.model", "tokenizer*.json")
    models: dict[str, list[object]] = {"t5": ["-m", t5, "--target-lang", "de"]} if t5 else {}
    if settings.marian_model:
        models["ende"] = ["-m", settings.marian_model]
    return {name: Translator(settings, model) for name, model in models.items()}


def _has(folder: Path | None, file: str) -> Path | None:
    if folder and (folder / file).exists():
        return folder
    print(f"text: skipped a part, as there is no {folder or 'corpus'}/{file}")
    return None


def measure_quality(settings: Settings) -> list[Row]:
    """The folders `wmt24` and `markup` lie beside the corpus."""
    translators, corpus = _translators(settings), _has(settings.corpus, "test2016.en")
    rows: list[Row] = []
    if corpus and "t5" in translators:
        if folder := _has(corpus.parent / "wmt24", "test.en"):
            rows += _paragraphs(translators["t5"], folder)
        if folder := _has(corpus.parent / "markup", "dev.en"):
            rows += _markup(translators["t5"], folder)
    for name, translate in translators.items():
        rows += _glossary(name, translate, corpus) if corpus else []
    return rows


def measure_cost(settings: Settings) -> list[Row]:
    if not (corpus := _has(settings.corpus, "test2016.en")):
        return []
    lines = {"t5": 24, "ende": 200}
    translators = _translators(settings).items()
    return [
        row
        for name, own in translators
        for row in _cost(name, own, corpus / "test2016.en", lines[name])
    ]
