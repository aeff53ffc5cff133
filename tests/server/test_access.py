"""Who may use a server, and what it gives away."""

import pytest
from libretranslatepy import LibreTranslateAPI

MODEL = "-m", "en-de=model.npz"
FIELDS = {"q": "42", "source": "en", "target": "de"}


def test_it_listens_on_the_loopback_address_by_default(server):
    assert f"Open http://127.0.0.1:{server.port}/" in server.log


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--host 0.0.0.0", "--allow-anonymous"),
        ("--public-url https://example.org", "--allow-anonymous"),
        ("--host ''", "option 'host'"),
        ("--api-key ''", "is empty"),
        ("--api-key-file ''", "is empty"),
        ("--api-key-file /dev/null", "holds no API key"),
        ("--allow-origin example.org", "takes a URL"),
    ],
)
def test_it_does_not_start_open_to_others_unasked(sh, build, toy, flags, cause):
    assert cause in sh(
        f"timeout 60 '{build}/bin/weft' serve -p 0 -m model.npz {flags}", toy, status=1
    )


def test_foreign_hosts_and_origins_are_refused(server):
    for host in ["localhost", "LOCALHOST:8000", "127.0.0.2:1", "[::1]:5000"]:
        assert server.get("/languages", Host=host).status == 200
    for host in ["evil.example", "127.0.0.1.evil.example", "localhost@evil.example", "0.0.0.0"]:
        assert server.get("/", Host=host).status == 403
    assert server.post("/translate", FIELDS, Origin=server.url).status == 200
    for origin in [
        "https://evil.example",
        "null",
        "http://127.0.0.1:1",
        server.url + ".evil.example",
    ]:
        answer = server.post("/translate", FIELDS, Origin=origin)
        assert answer.status == 403 and "Access-Control-Allow-Origin" not in answer.headers
        assert server.request("OPTIONS", "/translate", headers={"Origin": origin}).status == 403


def test_a_site_can_be_let_in(serve):
    server = serve(*MODEL, "--allow-origin", "https://App.example:443/")
    site = "https://app.example"
    preflight = server.request("OPTIONS", "/translate", headers={"Origin": site})
    assert (
        preflight.status == 204
        and "Content-Type" in preflight.headers["Access-Control-Allow-Headers"]
    )
    for answer in [preflight, server.post("/translate", FIELDS, Origin=site)]:
        assert answer.headers["Access-Control-Allow-Origin"] == site
    assert server.post("/translate", FIELDS, Origin="http://app.example").status == 403


def test_a_proxys_address_is_the_servers_own(serve):
    server = serve(*MODEL, "--public-url", "https://example.org/mt/", "--allow-anonymous")
    headers = {"Host": "example.org", "Origin": "https://example.org"}
    assert server.post("/translate", FIELDS, **headers).status == 200
    answer = server.upload("a.txt", b"42")
    assert answer.json["translatedFileUrl"].startswith("https://example.org/mt/download_file/")
    assert server.download(answer).status == 200


def test_work_and_metrics_need_a_key(serve, tmp_path):
    (tmp_path / "keys").write_bytes(b"\xef\xbb\xbffirst \r\n\r\n# old\r\nsecond")
    server = serve(*MODEL, "--api-key-file", tmp_path / "keys", "--api-key", "[a,b]")
    for key, status in {"": 400, "firs": 403, "firstfirst": 403, "# old": 403, "a": 403}.items():
        assert server.ask("42", api_key=key).status == status
        assert server.post("/detect", {"q": "42", "api_key": key}).status == status
        assert server.upload("a.txt", b"42", api_key=key).status == status
        assert server.get("/metrics", Authorization=f"Bearer {key}").status == status
    for key in ["first", "second", "[a,b]"]:
        assert LibreTranslateAPI(server.url, key).translate("42", "en", "de") == "42"
        assert server.get("/metrics", Authorization=f"bearer {key}").status == 200
    assert all(server.get(path).status == 200 for path in ["/", "/health", "/languages"])


def test_no_text_or_key_is_logged(serve, tmp_path):
    (tmp_path / "talkative.yml").write_text("quiet-translation: false\nlog-level: trace\n")
    flags = "-c", tmp_path / "talkative.yml", "--log", tmp_path / "log", "--max-output-length", 2
    server = serve(*MODEL, *flags, "--api-key", "sesame")
    before = server.log
    assert server.ask("<2secret> nine hundred 7654", api_key="sesame").json["warnings"]
    assert server.upload("secret.xml", b"<secret", api_key="sesame").status == 400
    assert server.get("/secret?api_key=sesame").status == 404
    assert server.log == (tmp_path / "log").read_text() == before and "sesame" not in before
