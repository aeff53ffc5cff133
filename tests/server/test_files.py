"""POST /translate_file, and its downloads."""

import io
import json
import re
import zipfile

import pytest
from served import BOUNDARY, MULTIPART, eventually, multipart


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.TXT", b"\xef\xbb\xbfone\t\r\n\r\ntwo hundred"),
        ("empty.txt", b""),
        ("page.html", b'<meta charset="iso-8859-1"><p>nine <b>hundred</b> \xe9</p>'),
        ("read.me.md", b"# one\n\n- two `x`\n"),
        ("film.srt", b"1\r\n00:00:01,000 --> 00:00:02,000\r\nten\r\n\r\n"),
        ("letter.docx", None),
    ],
)
def test_a_file_gets_the_programs_bytes(server, program, docx, tmp_path, name, content):
    (tmp_path / name).write_bytes(docx("one hundred") if content is None else content)
    answer = server.upload(name, (tmp_path / name).read_bytes())
    assert re.fullmatch(
        rf"{server.url}/download_file/[0-9a-f]{{32}}\.\w+", answer.json["translatedFileUrl"]
    )
    file = server.download(answer)
    assert file.body == program(b"", "-i", tmp_path / name)
    stem, _, suffix = name.rpartition(".")
    assert file.headers.get_filename() == f"{stem}.de.{suffix}"


def test_curl_uploads_with_a_glossary_and_detection(server, sh, docx, tmp_path):
    text = "The children are playing in the garden, and their mother is reading a book."
    (tmp_path / "größe.docx").write_bytes(docx(text))
    fields = """-F source=auto -F target=de -F 'glossary={"garden": "Park"}' -F file=@größe.docx"""
    answer = json.loads(
        sh(f"curl -sS --noproxy '*' {server.url}/translate_file {fields}", tmp_path)
    )
    assert answer["detectedLanguage"]["language"] == "en"
    file = server.get(answer["translatedFileUrl"].removeprefix(server.url))
    assert b"Park" in zipfile.ZipFile(io.BytesIO(file.body)).read("word/document.xml")
    assert "UTF-8''gr%C3%B6%C3%9Fe.de.docx" in file.headers["Content-Disposition"]


def test_a_name_is_never_a_path_or_a_header(server, toy):
    for name in [f"{toy}/train.en/../a.txt", "..\\\\..\\\\a.txt"]:
        file = server.download(server.upload(name, b"42"))
        assert (file.body, file.headers.get_filename()) == (b"42\n", "a.de.txt")
    body = multipart("x", b"<script>1</script>", source="en", target="de")
    body = body.replace(
        b'filename="x"', b"filename*=UTF-8''a%22%0D%0ASet-Cookie:%20b.html".replace(b":", b"%3A")
    )
    file = server.download(server.request("POST", "/translate_file", body, MULTIPART))
    assert "Set-Cookie" not in file.headers and file.headers["Content-Disposition"].count('"') == 2
    assert file.headers["Content-Type"] == "application/octet-stream"
    for path in ["model.npz", "../model.npz", "%2e%2e/model.npz", f"{toy}/model.npz"]:
        assert server.get(f"/download_file/{path}").status == 404


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", b"%PDF", "file format not supported"),
        ("a.txt.gz", b"", "file format not supported"),
        ("a.txt", "eins\nfünf".encode("latin-1"), "a.txt:2: this is not UTF-8"),
        ("a.docx", b"text", "a.docx:1: this is not a zip archive"),
        ("a.xlf", b"<xliff>\n<file>", "a.xlf:2: "),
    ],
)
def test_a_bad_file_is_named(server, name, content, cause):
    answer = server.upload(name, content)
    assert answer.status == 400 and cause in answer.json["error"]


def test_a_form_must_be_whole_and_have_one_file(server):
    body = multipart("a.txt", b"one", source="en", target="de")
    last = f"--{BOUNDARY}--\r\n".encode()
    for damaged, cause in {
        body.removesuffix(last): "ends before its last boundary",
        body.removesuffix(last) + body: "several files",
        body.replace(b'"file"', b'"other"'): "missing file",
    }.items():
        assert cause in server.request("POST", "/translate_file", damaged, MULTIPART).json["error"]


def test_downloads_expire(serve):
    server = serve("-m", "en-de=model.npz", "--download-timeout", 0.2)
    answer = server.upload("a.txt", b"one")
    eventually(lambda: server.metric("download_bytes") == 0)
    assert server.download(answer).status == 404


def test_a_full_store_keeps_what_is_yet_to_be_fetched(serve):
    server = serve("-m", "en-de=model.npz", "--max-downloads-size", 0.001)
    first = server.upload("a.txt", b"1")
    assert server.upload("b.txt", b"2").status == 503
    assert server.download(first).body == server.download(first).body == b"1\n"
    assert server.download(server.upload("b.txt", b"2")).body == b"2\n"
