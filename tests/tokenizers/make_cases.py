"""Builds small tokenizers with the package `tokenizers` and records what it makes of some lines.

Each has the shape of a published family's file. A variant is one of them with some components
replaced. Needs tokenizers and sentencepiece. Usage: make_cases.py
"""

import base64
import io
import json
import random
import tempfile
from pathlib import Path
from typing import Any

import sentencepiece
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

Json = dict[str, Any]

PROSE = [
    "The weaver's daughter didn't know we'd sold the other 1234 threads.",
    "Zwölf Weber färben größere Tücher; l'été, où êtes-vous ?",
    "Ткачиха ткёт ткани. Ο ΥΦΑΝΤΗΣ υφαίνει. İyi ışık",
    "النساج ينسج ٣ أثواب، האורג אורג",
    "बुनकर कपड़ा बुनता है। ช่างทอกำลังทอผ้า",
    "织工在织布。織り手がガーゼを織る。직공이 천을 짠다",
]
AWKWARD = [
    "",
    " ",
    "  the   other\tweaver \r\n\n we \u00a0\u3000",
    "▁the▁▁other ----- ... a--b,,c 12½ x_y $5",
    "e\u0301 a\u0308\u0323 ﬁ\u0301 Ａ\u0301\u0302 ｶﾞ \u1112\u1161\u11ab ™ \u212b \u32ff",
    "\x01we\x00\x7f\u200b\ufeff\ufffd 👩\u200d🔧🇩🇪 ᚠᚢ <0x41>",
    "<s>the</s> we <unk>ᚠ  <mask>  the<mask>",
    "loom looms  [L]  [R]  we ＷＥＦＴ WEFT deu_Latn the",
]
RULES = {"\t": " ", "\n": " ", "\r": " ", "\u00a0": " ", "\u3000": " ", "\x01": "", "ﬁ": "fi"}
RULES |= {"e\u0301": "é", "ｶ": "カ", "ｶﾞ": "ガ", "™": "TM", "Ａ": "A"}
RULES |= dict(zip("ＷＥＦＴ", "WEFT", strict=True))
SPECIAL = ["<s>", "</s>", "<unk>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
QWEN_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def corpus() -> list[str]:
    generator = random.Random(1)
    words = " ".join([*PROSE, "- -- --- ... a b c"]).split()
    return [" ".join(generator.choices(words, k=8)) for _ in range(300)]


def part(kind: str, **settings: Any) -> Json:
    return {"type": kind, **settings}


def protobuf_field(message: bytes, number: int) -> bytes:
    """Only strings and messages may come before it."""
    stream = io.BytesIO(message)
    while True:
        tag, length = stream.read(1)[0], 0
        for shift in range(0, 35, 7):
            byte = stream.read(1)[0]
            length |= (byte & 127) << shift
            if byte < 128:
                break
        value = stream.read(length)
        if tag >> 3 == number:
            return value


def train_unigram() -> tuple[Json, Json]:
    """The model, and the normalizer that has RULES."""
    written = io.BytesIO()
    with tempfile.NamedTemporaryFile("w") as rules:
        for rule in RULES.items():
            print(*(" ".join(f"{ord(c):X}" for c in side) for side in rule), sep="\t", file=rules)
        rules.flush()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(corpus()),
            model_writer=written,
            normalization_rule_tsv=rules.name,
            vocab_size=220,
            hard_vocab_limit=False,
            character_coverage=1,
            bos_id=0,
            eos_id=1,
            unk_id=2,
            minloglevel=2,
        )
    model = sentencepiece.SentencePieceProcessor(model_proto=written.getvalue())
    vocabulary = [[model.id_to_piece(i), model.get_score(i)] for i in range(len(model))]
    normalizer_spec = protobuf_field(written.getvalue(), 3)
    rules_text = base64.b64encode(protobuf_field(normalizer_spec, 2)).decode()
    return (
        part("Unigram", unk_id=2, vocab=vocabulary),
        part("Precompiled", precompiled_charsmap=rules_text),
    )


def train_bpe(splitter: Any, size: int, first: list[str], alphabet: list[str]) -> Json:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = splitter
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=first, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(corpus(), trainer)
    return dict(json.loads(tokenizer.to_str())["model"])


def added(*texts: str, **flags: bool) -> list[Json]:
    off = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    return [{"id": 0, "content": text, **off, **flags} for text in texts]


def normalizers(*steps: Json) -> Json:
    return part("Sequence", normalizers=steps)


def splitters(*steps: Json) -> Json:
    return part("Sequence", pretokenizers=steps)


def metaspace(scheme: str = "always", split: bool = True) -> Json:
    return part("Metaspace", replacement="▁", prepend_scheme=scheme, split=split)


def byte_level(space: bool = False, regex: bool = True) -> Json:
    return part("ByteLevel", add_prefix_space=space, trim_offsets=True, use_regex=regex)


def replace(content: str, **pattern: str) -> Json:
    return part("Replace", pattern=pattern, content=content)


def split(behavior: str, invert: bool = False, **pattern: str) -> Json:
    return part("Split", pattern=pattern, behavior=behavior, invert=invert)


def template(*names: str) -> Json:
    items = [{"Sequence" if n == "A" else "SpecialToken": {"id": n, "type_id": 0}} for n in names]
    tokens = {n: {"id": n, "ids": [i], "tokens": [n]} for i, n in enumerate(SPECIAL)}
    return part("TemplateProcessing", single=items, pair=items, special_tokens=tokens)


def families() -> dict[str, Json]:
    unigram, precompiled = train_unigram()
    pieces = train_bpe(pre_tokenizers.Metaspace(), 300, SPECIAL, [])
    with_bytes = train_bpe(pre_tokenizers.Metaspace(), 500, SPECIAL + BYTES, [])
    spelled = train_bpe(
        pre_tokenizers.ByteLevel(False), 520, SPECIAL, pre_tokenizers.ByteLevel.alphabet()
    )
    tokens = added(*SPECIAL, special=True) + added("<mask>", special=True, lstrip=True)
    tokens += added("deu_Latn", special=True) + added("loom", single_word=True)
    tokens += added("[L]", lstrip=True) + added("[R]", rstrip=True)
    tokens += added("ＷＥＦＴ", normalized=True)
    old_metaspace = part("Metaspace", replacement="▁", add_prefix_space=True)
    unknown = {"unk_token": "<unk>", "fuse_unk": True}
    strip = part("Strip", content=" ", start=1, stop=0)
    decoders = [replace(" ", String="▁"), part("ByteFallback"), part("Fuse"), strip]
    files = {
        "t5": {
            "normalizer": precompiled,
            "pre_tokenizer": splitters(part("WhitespaceSplit"), old_metaspace),
            "post_processor": template("A", "</s>"),
            "decoder": old_metaspace,
            "model": {key: value for key, value in unigram.items() if key != "type"},
        },
        "nllb": {
            "normalizer": normalizers(precompiled, replace(" ", Regex=" {2,}")),
            "pre_tokenizer": metaspace(),
            "post_processor": template("<unk>", "A", "</s>"),
            "decoder": metaspace(),
            "model": pieces | unknown,
        },
        "bart": {
            "pre_tokenizer": byte_level(),
            "post_processor": part("RobertaProcessing", sep=["</s>", 1], cls=["<s>", 0]),
            "decoder": byte_level(),
            "model": spelled | {"merges": [" ".join(pair) for pair in spelled["merges"]]},
        },
        "llama": {
            "normalizer": normalizers(part("Prepend", prepend="▁"), replace("▁", String=" ")),
            "post_processor": template("<s>", "A"),
            "decoder": part("Sequence", decoders=decoders),
            "model": with_bytes | unknown | {"byte_fallback": True},
        },
        "madlad": {
            "normalizer": normalizers(replace(" ", Regex=" {2,}")),
            "pre_tokenizer": old_metaspace,
            "decoder": part("Sequence", decoders=[part("ByteFallback"), old_metaspace]),
            "model": unigram
            | {"vocab": unigram["vocab"] + [[b, 0.0] for b in BYTES], "byte_fallback": True},
        },
    }
    return {name: {"added_tokens": tokens, **file} for name, file in files.items()}


def variants(files: dict[str, Json]) -> dict[str, tuple[str, Json]]:
    """By name, a family and a JSON merge patch for its file."""
    right = part("Strip", strip_left=False, strip_right=True)
    both = part("Strip", strip_left=True, strip_right=True)
    mbart = normalizers(files["t5"]["normalizer"], right, replace("▁", Regex=" {2,}"))
    qwen = splitters(split("Isolated", Regex=QWEN_WORDS), byte_level(regex=False))
    around = part("Sequence", processors=[byte_level(), template("<s>", "A")], sep=None, cls=None)
    gemma = split("MergedWithPrevious", String=" ")
    found: dict[str, tuple[str, Json]] = {name: (name, {}) for name in files}
    found |= {
        "mbart": ("t5", {"normalizer": mbart, "pre_tokenizer": metaspace("first")}),
        "qwen": ("bart", {"normalizer": part("NFC"), "pre_tokenizer": qwen}),
        "gemma": ("llama", {"normalizer": replace("▁", String=" "), "pre_tokenizer": gemma}),
        "first": ("llama", {"normalizer": both, "pre_tokenizer": metaspace("first", False)}),
        "never": ("nllb", {"pre_tokenizer": metaspace("never"), "decoder": metaspace("never")}),
        "spaced": ("bart", {"pre_tokenizer": byte_level(True), "post_processor": around}),
        "whole": ("bart", {"model": {"ignore_merges": True, "merges": []}}),
        "unfused": ("nllb", {"model": {"fuse_unk": False}, "decoder": None}),
        "no unknown": ("nllb", {"model": {"unk_token": None}}),
    }
    for kind in ["NFD", "NFKC", "NFKD", "Lowercase", "Nmt"]:
        found[kind] = ("bart", {"normalizer": part(kind)})
    steps = {
        "Whitespace": part("Whitespace"),
        "Digits": part("Digits", individual_digits=True),
        "numbers": part("Digits", individual_digits=False),
        "Punctuation": part("Punctuation", behavior="Isolated"),
        "inverted": split("Removed", True, Regex=r"\w+"),
        "empty matches": split("MergedWithNext", Regex=r"-*(?=\p{P})"),
    }
    for behavior in ["Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"]:
        steps[behavior] = split(behavior, Regex="[-,e]")
    for name, step in steps.items():
        # The space that ByteLevel adds shows where each chunk starts.
        found[name] = ("bart", {"pre_tokenizer": splitters(step, byte_level(True, False))})
    return found


def patched(value: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    old = value if isinstance(value, dict) else {}
    merged = old | {key: patched(old.get(key), new) for key, new in patch.items()}
    return {key: new for key, new in merged.items() if key not in patch or new is not None}


def record(file: Json) -> Json:
    tokenizer = Tokenizer.from_str(json.dumps(file))
    ids = [tokenizer.encode(line, add_special_tokens=False).ids for line in PROSE + AWKWARD]
    # Backwards, the ids spell bytes that are not UTF-8.
    backwards = ids[-3][::-1]
    return {
        "size": tokenizer.get_vocab_size(),
        "framed": tokenizer.encode("deu_Latn").ids,
        "ids": ids,
        "decoded": [tokenizer.decode(line, skip_special_tokens=False) for line in ids],
        "backwards": [backwards, tokenizer.decode(backwards, skip_special_tokens=False)],
    }


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def main() -> None:
    folder = Path(__file__).parent
    files = families()
    for name, file in files.items():
        (folder / f"{name}.json").write_text(compact(file) + "\n", encoding="utf-8")
    rows = [compact(PROSE + AWKWARD)]
    for name, (family, patch) in variants(files).items():
        case = {"name": name, "family": family, "patch": patch}
        rows.append(compact(case | record(patched(files[family], patch))))
    (folder / "cases.jsonl").write_text("\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
