"""LibreTranslate's endpoints for text, and weft's own fields."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from libretranslatepy import LibreTranslateAPI
from openapi_spec_validator import validate
from served import DESCRIPTION, MULTIPART, Answer, multipart, raw_post

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
ENGLISH = "The children are playing in the garden, and their mother is reading a book."
GERMAN = "Die Kinder spielen im Garten, und ihre Mutter liest ein spannendes Buch."
SPANISH = "Los niños están jugando en el jardín mientras su madre lee un libro muy interesante."


def test_libretranslates_client_works_unchanged(server, program):
    client = LibreTranslateAPI(server.url)
    text = "forty-two & 1+1 = two"
    assert client.translate(text, "en", "de") + "\n" == program(text)
    assert client.detect(GERMAN)[0]["language"] == "de"
    assert client.languages() == [
        {"code": "de", "name": "German", "targets": ["en"]},
        {"code": "en", "name": "English", "targets": ["de"]},
        {"code": "fr", "name": "French", "targets": ["de", "en"]},
    ]


@pytest.mark.parametrize(
    "text",
    [
        "one\n\n  two thousand.  Three hundred\n",
        "\ufeffone\r\ntwo\t\r\n\r\nthree\rfour",
        "cafe\u0301 <b>nine</b> https://example.org 🎉 \0 \u2028 ten",
        " ",
        "\n",
    ],
)
def test_a_text_gets_the_programs_bytes(server, program, text):
    expected = program(text + "\n").removesuffix("\n")
    assert server.translate(text) == expected
    fields = {"q": text, "source": "en", "target": "de"}
    for answer in [
        server.request("POST", "/translate", urlencode(fields), FORM),
        server.request("POST", "/translate/?" + urlencode(fields)),
        server.request("POST", "/translate", multipart("unused", b"", **fields), MULTIPART),
    ]:
        assert answer.json["translatedText"] == expected


def test_answers_do_not_depend_on_their_neighbours(server, program, toy):
    lines = (toy / "train.en").read_text().splitlines()[:300]
    with ThreadPoolExecutor(24) as pool:
        assert list(pool.map(server.translate, lines)) == program("\n".join(lines)).splitlines()


def test_a_list_gets_lists(server, lines):
    texts = [lines[0], "", f"{lines[1]}\n{lines[2]}"]
    expected = [server.translate(text) if text else "" for text in texts]
    assert server.translate(texts) == expected
    form = urlencode({"q": texts, "source": "en", "target": "de"}, doseq=True)
    assert server.request("POST", "/translate", form, FORM).json["translatedText"] == expected


def test_html_keeps_its_markup_whatever_encoding_it_declares(server, program):
    page = '<p title="one">two <b>hundred</b> é</p><script>three</script>'
    expected = program(page, "--format", "html")
    assert server.translate(page, format="html") == expected != page
    meta = '<meta charset="shift_jis">'
    assert server.translate([meta + page, ""], format="html") == [meta + expected, ""]


@pytest.mark.parametrize("count", [1, 2, 10])
def test_alternatives_leave_the_best_as_it_is(serve, program, lines, count):
    server = serve("-m", "en-de=model.npz", "-b", 3)
    answer = server.ask(lines[:3], alternatives=count).json
    assert answer["translatedText"] == program("\n".join(lines[:3]), "-b", "3").splitlines()
    for line, best, others in zip(
        lines[:3], answer["translatedText"], answer["alternatives"], strict=True
    ):
        listed = program(line, "--n-best", "-b", str(max(3, count + 1)), "--output-format", "jsonl")
        entries = map(json.loads, listed.splitlines())
        texts = dict.fromkeys(entry["text"] for entry in entries if not entry["warnings"])
        assert others and others == [text for text in texts if text != best][:count]


def test_a_requests_glossary_adds_to_the_models(serve, tmp_path):
    (tmp_path / "terms.tsv").write_text("seven\tSIEBEN\nnine\tNEUN\n")
    server = serve("-m", "en-de=model.npz", "--glossary", tmp_path / "terms.tsv")
    text = "seven hundred nine"
    own = server.translate(text, glossary={"nine": "Neuner", "hundred": None})
    assert all(term in own for term in ["SIEBEN", "Neuner", "hundred"]) and "NEUN" not in own
    assert "NEUN" in server.translate(text)
    fields = {"q": text, "source": "en", "target": "de", "glossary": json.dumps({"nine": "Q"})}
    assert "Q" in server.request("POST", "/translate", urlencode(fields)).json["translatedText"]


def test_long_terms_do_not_swell_what_the_model_reads(server):
    term = "nine " * 200
    translated = server.translate("one " * 100, glossary={"one": term})
    assert translated.count(term.strip()) >= 100


def test_spans_are_the_programs(server, program):
    text = "🎉 two hundred\nnine é"
    printed = map(json.loads, program(text, "--output-format", "jsonl").splitlines())
    expected = [span | {"line": own["line"]} for own in printed for span in own["spans"]]
    assert server.ask(text, spans=True).json["spans"] == expected != []


def test_a_warning_has_the_place_of_its_sentence(serve):
    server = serve("-m", "en-de=model.npz", "--max-output-length", 4)
    long = "Nine hundred ninety-nine thousand nine hundred ninety-nine."
    answer = server.ask(["42", f"\n🎉 42.   {long}"]).json
    [], [warning] = answer["warnings"]
    assert "cut short" in warning["message"] and warning["line"] == 2
    assert f"🎉 42.   {long}"[slice(*warning["source"])] == long
    assert warning["target"] == [8, len(answer["translatedText"][1]) - 1]
    assert "warnings" not in server.ask("42").json
    [in_page] = server.ask(f"<p>42</p>\n<p>{long}</p>", format="html").json["warnings"]
    assert in_page["message"].startswith("line 2: ")


def test_a_stream_adds_up_to_the_answer(server, lines):
    texts = ["\n".join(lines), lines[0] + "\n"]
    *events, last = server.ask(texts, stream=True).events
    assert last == {"done": True} and len(events) == len(lines) + 2
    joined = ["".join(e["translatedText"] for e in events if e["index"] == i) for i in (0, 1)]
    assert joined == server.translate(texts)

    request = raw_post({"q": lines[0], "source": "en", "target": "de", "stream": True})
    with server.connect(request.replace(b"HTTP/1.1", b"HTTP/1.0")) as link:
        assert Answer.read_from(link).events[-1] == last


def test_a_stream_starts_before_its_text_is_done(server, long_text):
    with server.connect(
        raw_post({"q": long_text, "source": "en", "target": "de", "stream": True})
    ) as link:
        assert any(b'"index":0' in line for line in link.makefile("rb"))
        assert server.metric("queue_requests") == 1


def test_languages_are_detected_for_each_text(server):
    answer = server.ask([ENGLISH, GERMAN, "42"], source="auto").json
    assert [own["language"] for own in answer["detectedLanguage"]][:2] == ["en", "de"]
    assert answer["translatedText"] == [server.translate(ENGLISH), GERMAN, "42"]
    page = f'<p class="the first of all these things">{GERMAN}</p>'
    assert (
        server.ask(page, "auto", "en", format="html").json["detectedLanguage"]["language"] == "de"
    )

    [spanish] = server.post("/detect", {"q": SPANISH}).json
    assert spanish["language"] == "es" and spanish["confidence"] > 90
    assert server.post("/detect", {"q": "\x01\uffff"}).json == [{"confidence": 0, "language": "en"}]
    assert "seems to be Spanish" in server.ask(SPANISH, source="auto").json["error"]


def test_no_line_of_a_mixed_text_is_left_untranslated(server):
    german = server.translate(ENGLISH)
    for lines in [[GERMAN] * 20 + [ENGLISH], [ENGLISH, GERMAN, ENGLISH]]:
        expected = "\n".join(lines).replace(ENGLISH, german)
        assert server.translate("\n".join(lines), "auto") == expected
    answer = server.upload("a.txt", GERMAN.encode(), "auto")
    assert "seems to be in German already" in answer.json["error"]


def test_a_word_in_a_foreign_script_is_not_passed_off_as_translated(server):
    assert "seems to be Korean" in server.ask("안녕하세요", source="auto").json["error"]
    [_, short] = server.ask([ENGLISH, "42"], source="auto").json["detectedLanguage"]
    assert short == {"confidence": 50, "language": "en"}


def test_no_alternative_lacks_a_sentence(serve):
    server = serve("-m", "en-de=model.npz", "-b", 100, "--word-penalty", 3)
    for text in ["one", "one\t42"]:
        others = server.ask(text, alternatives=10).json["alternatives"]
        assert others and all(other.removesuffix("42").strip() for other in others)


def test_a_glossary_is_refused_where_it_cannot_apply(serve):
    server = serve("-m", "en-de=model.npz", "--format", "raw")
    assert "no glossary applies" in server.ask("one", glossary={"one": "x"}).json["error"]


def test_a_short_text_is_never_taken_for_the_target_language(server):
    words = ["Hand", "Kind", "Gift", "Winter", "Die", "ok"]
    detected = server.ask(words, source="auto").json["detectedLanguage"]
    assert "de" not in [own["language"] for own in detected]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"q": None}, "missing q"),
        ({"q": ""}, "missing q"),
        ({"q": []}, "missing q"),
        ({"q": 7}, "q parameter is not a string"),
        ({"q": ["a", ["b"]]}, "not a list of strings"),
        ({"source": ""}, "missing source"),
        ({"target": None}, "missing target"),
        ({"source": "../model.npz"}, "is not supported"),
        ({"target": "auto"}, "auto is not supported"),
        ({"target": "fr"}, "French (fr) is not available as a target language from English"),
        ({"format": "pdf"}, "pdf format is not supported"),
        ({"alternatives": "many"}, "alternatives parameter is not a whole number"),
        ({"alternatives": 11}, "<= 10"),
        ({"alternatives": 1, "stream": True}, "no alternatives"),
        ({"stream": "perhaps"}, "true or false"),
        ({"glossary": "/etc/passwd"}, "glossary is not valid JSON"),
        ({"glossary": {"a": 1}}, "glossary parameter"),
        ({"glossary": {" ": "x"}}, "no term"),
        ({"q": "<b>" * 9999, "format": "html"}, "q:1: "),
    ],
)
def test_a_bad_field_is_named(server, changes, cause):
    answer = server.post("/translate", {"q": "one", "source": "en", "target": "de"} | changes)
    assert answer.status == 400 and cause in answer.json["error"]


@pytest.mark.parametrize(
    ("body", "kind", "cause"),
    [
        (b'{"q": "one"', "application/json", "at byte 12"),
        (b'{"q": "\xff"}', "application/json", "UTF-8"),
        (b'{"q": "\\ud800"}', "application/json", "UTF-8"),
        (b'{"q": 1e999}', "application/json", "too large"),
        (b"[" * 500000 + b"]" * 500000, "application/json", "not a JSON object"),
        (b'{"q":' + b"[" * 500000 + b"]" * 500000 + b"}", "application/json", "list of strings"),
        (b"q=%E4&source=en&target=de", FORM["Content-Type"], "q parameter is not UTF-8"),
        (b'{"q": "one"}', FORM["Content-Type"], "JSON needs the header"),
        (b"one", "text/plain", "Content-Type"),
    ],
    ids=range(9),
)
def test_a_bad_body_is_named(server, body, kind, cause):
    answer = server.request("POST", "/translate", body, {"Content-Type": kind})
    assert answer.status == 400 and cause in answer.json["error"]


def test_damaged_bodies_never_fail_the_server(server):
    fields = {"q": "one <b>two</b>", "source": "auto", "target": "de", "glossary": '{"one": "x"}'}
    samples = [
        ("/translate", json.dumps(fields).encode(), {"Content-Type": "application/json"}),
        ("/translate", urlencode(fields).encode(), FORM),
        ("/translate_file", multipart("a.md", b"*one*", **fields), MULTIPART),
    ]
    draw, statuses = random.Random(1), set()
    for path, body, headers in samples * 300:
        start = draw.randrange(len(body))
        noise = draw.choice([b"", draw.randbytes(1), body[draw.randrange(len(body)) :][:40]])
        damaged = body[:start] + noise + body[start + draw.randrange(4) :]
        answer = server.request("POST", path, damaged, headers)
        statuses.add(answer.status)
        if b"translatedFileUrl" in answer.body:
            server.download(answer)
    assert statuses == {200, 400}


def test_the_description_is_valid_and_whole(server, root):
    served = server.get("/openapi.json").json
    validate(served)
    assert served["paths"] == DESCRIPTION["paths"] and served["info"]["version"]
    for path, operations in served["paths"].items():
        [method] = operations
        answer = server.request(method.upper(), path.replace("{name}", "none"))
        assert answer.status == (404 if "{" in path else 200 if method == "get" else 400)
        other = server.request("PUT", path)
        assert (other.status, other.headers["Allow"]) == (405, method.upper())
    assert server.get("/suggest").status == 404


def test_metrics_count_requests(serve):
    server = serve("-m", "en-de=model.npz")
    server.translate("seven")
    server.ask("")
    server.get("/secret-path")
    for status in ["200", "400"]:
        assert server.metric("requests_total", endpoint="/translate", status=status) == 1
    assert server.metric("request_duration_seconds_bucket", endpoint="/translate", le="+Inf") == 2
    assert server.metric("translated_bytes_total") == 5
    assert b"secret" not in server.get("/metrics").body


def test_a_published_model_needs_no_pair(t5_server):
    assert t5_server.translate("The house is wonderful.") == "Das Haus ist wunderbar."
    assert t5_server.translate("The house.", "auto", "fr") == "La maison."
