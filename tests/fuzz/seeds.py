"""Writes a few sound files of each kind for the fuzzer to start from. Usage: seeds.py FOLDER"""

import gzip
import io
import json
import struct
import sys
import zipfile
from pathlib import Path

FLOATS = struct.pack("<6f", *range(6))


def npy(descr="<f4", fortran=False):
    header = f"{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': (2, 3), }}\n".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + FLOATS


def zipped(members, method=zipfile.ZIP_STORED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return out.getvalue()


def marian_bin(kind, shape, data):
    name = b"l1_W\0"
    head = struct.pack("<6Q", 1, 1, len(name), kind, len(shape), len(data)) + name
    head += struct.pack(f"<{len(shape)}i", *shape)
    padding = -(len(head) + 8) % 256
    return head + struct.pack("<Q", padding) + bytes(padding) + data


def safetensors():
    entries = {"__metadata__": {"a": "b"}}
    entries["w"] = {"dtype": "F32", "shape": [2, 2], "data_offsets": [0, 16]}
    entries["h"] = {"dtype": "BF16", "shape": [4], "data_offsets": [16, 24]}
    header = json.dumps(entries).encode()
    return struct.pack("<Q", len(header)) + header + FLOATS


def text(word):
    return b"X" + struct.pack("<I", len(word)) + word


def tensor_pickle(after_count):
    storage = b"(" + text(b"storage") + b"ctorch\nFloatStorage\n" + text(b"0") + text(b"cpu")
    tensor = b"ctorch._utils\n_rebuild_tensor_v2\nq\x01(" + storage + b"K\x06" + after_count
    tensor += b"tQK\x00K\x02K\x03\x86K\x01K\x02\x86\x89h\x00)RtR"
    return b"\x80\x02ccollections\nOrderedDict\nq\x00)R(" + text(b"w") + tensor + b"u."


def legacy_torch():
    magic = b"\x80\x02\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19.\x80\x02M\xe9\x03.\x80\x02}."
    keys = b"\x80\x02]" + text(b"0") + b"a."
    return magic + tensor_pickle(b"N") + keys + struct.pack("<Q", 6) + FLOATS


def tokenizers():
    """The components of each variant in tests/tokenizers, around a model of a few tokens."""
    folder = Path(__file__).parent.parent / "tokenizers"
    tokens = ["<s>", "</s>", "<unk>", "a", "b", "ab", "▁", "Ġ", "<0x09>"]
    ids = {token: number for number, token in enumerate(tokens)}
    scores = [[token, -1.5] for token in tokens]
    added = [
        {"content": "<m>", "lstrip": True, "rstrip": True, "normalized": False},
        {"content": "b", "single_word": True},
    ]
    for row in (folder / "cases.jsonl").read_bytes().splitlines()[1:]:
        case = json.loads(row)
        file = json.loads((folder / f"{case['family']}.json").read_bytes())
        model = file["model"] | case["patch"].get("model", {})
        model |= {"vocab": ids, "merges": ["a b"]} if "merges" in model else {"vocab": scores}
        file |= case["patch"] | {"model": model, "added_tokens": added}
        yield json.dumps(file, ensure_ascii=False, separators=(",", ":")).encode()


def templates():
    rows = (Path(__file__).parent.parent / "tokenizers" / "template_cases.jsonl").read_bytes()
    return [json.loads(row)[0].encode() for row in rows.splitlines()[1:]]


def document(name):
    return (Path(__file__).parent / "documents" / name).read_bytes()


ANDROID = rb"""<resources><string name="a">"It\'s <b>\"hot\"</b>"</string></resources>"""
PROSE = (
    "1. Dr. Lee paid $3.50, e.g. at https://a.b/c?d. <b>“Why?”</b> 🙂 Ask a@b.org!\n"
    "- Run `make %s {name}` &amp; wait...\t我们走吧。Am 3. Mai (s. Abb. 2) ging er."
)
CORPUS = b"0-0 1-2 4-3\t0.5\r\n\t1 2 -3e-1\n"
SHORTLIST = struct.pack("<13Q", 0xF11A48D5013417F5, 0, 2, 2, 7, 3, 0, 0, 0, 1, 3, 3, 3)
SEEDS = {
    "model.npy": [npy(), npy("<i2", True), npy(">f4"), npy("|b1")],
    "model.npz": [zipped({"w.npy": npy()}), zipped({"w.npy": npy()}, zipfile.ZIP_DEFLATED)],
    "model.bin": [
        marian_bin(0x404, (2, 3), FLOATS),
        marian_bin(0x4101, (8, 8), bytes(64) + FLOATS[4:8]),
    ],
    "model.safetensors": [safetensors()],
    "torch.bin": [legacy_torch(), zipped({"a/data.pkl": tensor_pickle(b""), "a/data/0": FLOATS})],
    "vocabulary.yml": [b"</s>: 0\n<unk>: 1\n\"\\u00e4\\x41\": 2\n'it''s': 3 # c\n? long\n: 4\n"],
    "vocabulary.json": [b'{"</s>": 0, "<unk>": 1, "\\ud83d\\ude00": 2}'],
    "vocabulary.txt": [b"</s>\n<unk>\na\n"],
    "tokenizer.json": tokenizers(),
    "template.jinja": templates(),
    "shortlist.txt": [b"a b 0.5\nc b 1e-3\nNULL a 0.1\n"],
    "shortlist.bin": [SHORTLIST + struct.pack("<3I", 2, 3, 5)],
    "hypotheses.txt": [b"0 ||| a ||| b ||| 0-0 1-1 ||| WordScores= -1 -2 ||| F0= -3 ||| -1.5\n"],
    "corpus.tsv": [
        CORPUS,
        b'"0-0\n1-1"\t"1"\t\n"0-""0"\t1\n\t\n',
        gzip.compress(CORPUS),
        b"\x28\xb5\x2f\xfd\x20\x03\x19\x00\x00\t1\n",
    ],
    "html.html": [document("page.html")],
    "xml.xml": [document("tree.xml"), ANDROID],
    "xliff.xlf": [document("job.xlf")],
    "docx.xml": [document("word.xml")],
    "markdown.md": [document("notes.md")],
    "srt.srt": [document("film.srt")],
    "vtt.vtt": [document("talk.vtt")],
    "po.po": [document("messages.po")],
    "tsv.tsv": [document("table.tsv")],
    "glossary.csv": [document("glossary.csv")],
    "memory.tmx": [document("memory.tmx")],
    "memory.xlf": [document("job.xlf")],
    "memory.po": [document("messages.po")],
    "memory.csv": [document("glossary.csv"), b'sep=;\nid;EN-us;Deutsch\n1;"a\n""b""";c\n'],
    "form.txt": [
        b'application/json\n{"q": ["a", "\\u00e4"], "glossary": {"a": null}, "alternatives": 2}',
        b"application/x-www-form-urlencoded\nq=a+%C3%A4&q=b&glossary=%7B%7D&alternatives=1",
        b'multipart/form-data; boundary="b"\n--b\r\nContent-Disposition: form-data; name=q\r\n\r\n'
        b'a\r\n--b\r\nContent-Disposition: form-data; name="file"; filename="a.txt"; '
        b"filename*=UTF-8''%C3%A4.txt\r\nContent-Type: text/plain\r\n\r\nb\r\n--b--\r\n",
    ],
    "prose.txt": [PROSE.encode()],
}

for kind, files in SEEDS.items():
    folder = Path(sys.argv[1], kind)
    folder.mkdir(parents=True, exist_ok=True)
    for number, contents in enumerate(files):
        (folder / f"seed-{number}").write_bytes(contents)
