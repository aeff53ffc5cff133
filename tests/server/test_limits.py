"""The server under load and faults."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import websocket
from served import MULTIPART, PATIENCE, Answer, eventually, multipart, raw_post

MODEL = "-m", "en-de=model.npz"


def request_for(text, **fields):
    return raw_post({"q": text, "source": "en", "target": "de", **fields})


def test_sizes_and_counts_past_their_limits_get_413(serve, docx):
    limits = "--max-text-size 0.01 --max-file-size 0.1 --max-document-size 0.05"
    server = serve(*MODEL, *limits.split(), "--max-texts", 3, "--max-lines", 5)
    assert server.translate(["1\n2\n3", "4", "5"]) == ["1\n2\n3", "4", "5"]
    chunks = (b" " * 1000 for _ in range(100))
    for answer in [
        server.ask("1" * 3_000_000),
        server.request("POST", "/detect", chunks),
        server.ask(["1"] * 4),
        server.request("POST", "/translate", "q=1&" * 100),
        server.ask("1", glossary=dict.fromkeys("abcd")),
        server.ask("1\n" * 6),
        server.ask("<p>one</p>" * 6, format="html"),
        server.upload("a.txt", b"1" * 200_000),
        server.upload("a.txt", b"1" * 70_000),
        server.upload("a.md", b"one\n\n" * 6),
        server.upload("bomb.docx", docx(" " * 200_000)),
    ]:
        assert answer.status == 413, answer.body
    assert server.metric("queue_bytes") == 0


def test_an_announced_size_is_refused_before_the_body_comes(server):
    head = "POST /translate HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n"
    with server.connect(head.format(10**12).encode()) as link:
        assert link.recv(12) == b"HTTP/1.1 413"
    body = b"q=42&source=en&target=de"
    with server.connect(head.format(len(body)).encode()) as link:
        assert link.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        link.sendall(body)
        assert Answer.read_from(link).json == {"translatedText": "42"}


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        (b"\x16\x03\x01\x02\x00 hello\r\n\r\n", 400),
        (b"GET /health HTTP/1.1\r\nHost: localhost\r\nHost: evil.example\r\n\r\n", 400),
        (b"GET /health HTTP/1.1\r\nX: " + b"x" * 100_000 + b"\r\n\r\n", 431),
        (b"POST /translate HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 400),
        (b"POST /translate HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\nGET / HTTP/1.1\r\n\r\n", 400),
        (b"POST /translate HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nxyz\r\n", 400),
        (b"POST /translate HTTP/1.1\r\nContent-Encoding: gzip\r\nContent-Length: 1\r\n\r\n1", 415),
    ],
    ids=range(7),
)
def test_malformed_http_gets_an_error_and_ends_its_connection(server, request_, status):
    with server.connect(request_) as link:
        answer = Answer.read_from(link)
        assert answer.status == status and answer.json["error"] and link.recv(1) == b""


def test_a_connection_takes_requests_in_a_row(server):
    requests = request_for("1") + b"HEAD /health HTTP/1.1\r\n\r\n" + request_for("")
    last = request_for("2").replace(b"Host", b"Connection: close\r\nHost")
    with server.connect(requests + request_for("3", stream=True) + last) as link:
        answers = link.makefile("rb").read().split(b"HTTP/1.1 ")[1:]
    assert [answer[:3] for answer in answers] == [b"200", b"200", b"400", b"200", b"200"]
    assert answers[1].endswith(b"\r\n\r\n") and answers[4].endswith(b'"2"}\n')


@pytest.mark.parametrize("fields", [{}, {"stream": True}, {"source": "fr", "target": "en"}])
def test_short_requests_pass_a_long_one_whose_work_ends_with_its_client(
    serve, pairs, long_text, program, fields
):
    server = serve(*pairs)
    with server.connect(request_for(long_text, **fields)):
        eventually(lambda: server.metric("queue_requests") == 1)
        assert server.translate("nine hundred\n", "fr") == program("nine hundred")
        assert server.metric("queue_requests") == 1
    eventually(lambda: server.metric("requests_total", status="499") == 1)
    assert server.metric("queue_bytes") == 0
    assert server.metric("translated_bytes_total") == len("nine hundred\n")


def test_large_requests_take_turns_and_a_waiting_one_can_leave(serve, long_text):
    server = serve(*MODEL)
    running = [server.connect(request_for(long_text)) for _ in range(2)]
    eventually(lambda: server.metric("queue_requests") == 2)
    assert server.translate("42") == "42"
    blank = " " * len(long_text)
    leaving, waiting = (server.connect(request_for(blank)) for _ in range(2))
    eventually(lambda: server.metric("queue_requests") == 4)
    leaving.close()
    eventually(lambda: server.metric("queue_requests") == 3)
    running[0].close()
    assert Answer.read_from(waiting).json["translatedText"] == blank
    running[1].close()


@pytest.mark.parametrize("limit", ["--max-requests 1", "--max-queue-size 2 --max-file-size 2"])
def test_a_full_queue_gets_429(serve, long_text, limit):
    server = serve(*MODEL, *limit.split())
    with server.connect(request_for(long_text)):
        eventually(lambda: server.metric("queue_requests") == 1)
        answer = server.ask(long_text)
        assert (answer.status, answer.headers["Retry-After"]) == (429, "1")
        assert server.get("/health").status == 200
    eventually(lambda: server.ask("42").status == 200)


def test_connections_past_the_limit_get_503(serve):
    server = serve(*MODEL, "--max-connections", 2)
    with server.connect(), server.connect():
        assert server.ask("42").status == 503
    eventually(lambda: server.ask("42").status == 200)


def test_silent_and_slow_clients_are_dropped(serve):
    server = serve(*MODEL, "--idle-timeout", 1)
    whole = request_for("1" * 100_000)
    for start in [b"", whole[:20], whole[:1000]]:
        with server.connect(start) as link:
            assert link.recv(1) == b""
    with server.connect(whole[:200]) as link, pytest.raises(ConnectionError):
        eventually(lambda: link.sendall(b"1"))
    assert server.metric("queue_bytes") == 0


def test_a_client_that_does_not_read_is_dropped(serve):
    server = serve(*MODEL, "--idle-timeout", 1, "--max-document-size", 32)
    page = b"<!--" + b" " * 30_000_000 + b"-->"
    answer = server.upload("large.html", page)
    path = answer.json["translatedFileUrl"].removeprefix(server.url)
    with server.connect(f"GET {path} HTTP/1.1\r\n\r\n".encode()):
        eventually(lambda: server.metric("requests_total", status="499") == 1)
    assert server.download(answer).body == page


def test_sigterm_finishes_what_was_accepted(serve, program, lines):
    server = serve(*MODEL)
    text = "\n".join(lines * 5) + "\n"
    file = multipart("a.txt", text.encode(), source="en", target="de")
    upload = raw_post(file, "/translate_file", f"Content-Type: {MULTIPART['Content-Type']}\r\n")
    # These keep the server from ending, until the test sends their last bytes.
    requests = {server.connect(own[:-1]): own[-1:] for own in [request_for(text), upload]}
    channel = websocket.create_connection(
        f"ws://127.0.0.1:{server.port}/translate", PATIENCE, http_no_proxy=["*"]
    )
    channel.send_frame(websocket.ABNF.create_frame(text, websocket.ABNF.OPCODE_TEXT, 0))
    size = len(file) - 1 + len(request_for(text).partition(b"\r\n\r\n")[2]) - 1
    eventually(lambda: server.metric("queue_bytes") > size)
    idle = server.connect()

    server.process.send_signal(signal.SIGTERM)
    eventually(lambda: server.get("/health").status == 503)
    assert server.ask("42").status == 503
    channel.send_frame(websocket.ABNF.create_frame("", websocket.ABNF.OPCODE_CONT, 1))
    for link, rest in requests.items():
        link.sendall(rest)
    translated, uploaded = map(Answer.read_from, requests)
    assert translated.json["translatedText"] == channel.recv() == program(text)
    assert server.download(uploaded).body.decode() == program(text)
    assert server.process.wait(PATIENCE) == 0 and idle.recv(1) == b""


def test_no_request_is_half_answered_when_the_server_stops(serve, lines):
    server = serve(*MODEL)
    expected = server.translate(lines[0])

    def ask_until_refused(_):
        answered = 0
        try:
            while (answer := server.ask(lines[0])).status == 200:
                assert answer.json["translatedText"] == expected
                answered += 1
            assert answer.status == 503
        except ConnectionError:
            pass
        return answered

    with ThreadPoolExecutor(8) as pool:
        counts = pool.map(ask_until_refused, range(8))
        eventually(lambda: server.metric("requests_total", endpoint="/translate") > 50)
        server.process.terminate()
    assert sum(counts) >= 50
