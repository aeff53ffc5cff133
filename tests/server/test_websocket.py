"""Marian's protocol, through the client that its own example uses."""

import struct
from contextlib import closing

import pytest
import websocket
from served import PATIENCE, eventually, raw_post


def connect(server, query="", **options):
    url = f"ws://127.0.0.1:{server.port}/translate{query}"
    return closing(websocket.create_connection(url, PATIENCE, http_no_proxy=["*"], **options))


def reason_for_closing(link):
    kind, data = link.recv_data()
    assert kind == websocket.ABNF.OPCODE_CLOSE
    return struct.unpack("!H", data[:2])[0], data[2:].decode()


def test_messages_are_answered_in_their_order(server, program, lines):
    messages = ["\n".join(lines), lines[0] + "\n", "", "\n\n", "one\r\n" * 300]
    with connect(server, "/") as link:
        for message in messages:
            link.send(message)
        assert [link.recv() for _ in messages] == [program(message) for message in messages]


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        (["--n-best", "-b", "2", "--alignment"], "one\ntwo hundred"),
        (["--format", "raw", "--word-scores"], "Two. Three."),
        (["--tsv", "--force-decode"], "two hundred\tdrei"),
    ],
)
def test_the_output_options_apply(serve, program, flags, text):
    with connect(serve("-c", "model.npz.decoder.yml", *flags)) as link:
        for _ in range(2):
            link.send(text)
            assert link.recv() == program(text, *flags, pair=None)


def test_the_query_picks_the_languages(server):
    with connect(server, "?source=fr&target=en") as link:
        link.send("nine\n")
        assert link.recv() == server.translate("nine\n", "fr", "en")
    with pytest.raises(websocket.WebSocketBadStatusException, match="400"):
        connect(server, "?source=en&target=xx")


def test_it_needs_the_key_and_a_known_site(serve):
    server = serve("-m", "model.npz", "--api-key", "sesame")
    for query, options, status in [
        ("", {}, "400"),
        ("?api_key=wrong", {}, "403"),
        ("?api_key=sesame", {"origin": "https://evil.example"}, "403"),
        ("?api_key=sesame", {"host": "evil.example", "suppress_origin": True}, "403"),
    ]:
        with pytest.raises(websocket.WebSocketBadStatusException, match=status):
            connect(server, query, **options)
    with connect(server, header=["Authorization: Bearer sesame"]) as link:
        link.send("42")
        assert link.recv() == "42\n"


def test_an_error_is_the_reason_for_closing(serve):
    server = serve("-m", "model.npz", "--max-text-size", 0.001, "--max-lines", 3)
    for message, code, cause in [
        (b"ok\n\xff", 1008, "message:2: this is not UTF-8"),
        (b"1\n2\n3\n4", 1009, "more than 3 lines"),
        (b"1" * 2000, 1009, ""),
    ]:
        with connect(server) as link:
            link.send("42")
            assert link.recv() == "42\n"
            link.send_binary(message)
            own, reason = reason_for_closing(link)
            assert own == code and cause in reason


def test_a_busy_socket_answers_pings_and_closing_it_stops_the_work(serve, long_text):
    server = serve("-m", "model.npz")
    with connect(server) as link:
        link.send(long_text)
        link.ping("there?")
        assert link.recv_data(control_frame=True) == (websocket.ABNF.OPCODE_PONG, b"there?")
    eventually(lambda: server.metric("requests_total", endpoint="websocket", status="499") == 1)
    assert server.metric("queue_requests") == server.metric("translated_bytes_total") == 0


def test_waiting_for_answers_is_no_silence(serve, long_text):
    server = serve("-m", "en-de=model.npz", "--idle-timeout", 0.5, "--cpu-threads", 1)
    request = raw_post({"q": long_text, "source": "en", "target": "de"})
    blank = " " * len(long_text) + "\n"
    with connect(server) as link:
        # These have the turns for requests of that size, until a silent socket has been dropped.
        with server.connect(request), server.connect(request):
            eventually(lambda: server.metric("queue_requests") == 2)
            link.send(blank)
            link.send("42")
            with connect(server) as silent, pytest.raises(websocket.WebSocketException):
                silent.recv()
        assert [link.recv(), link.recv()] == [blank, "42\n"]


def test_a_full_queue_asks_to_try_again_later(serve, long_text):
    server = serve("-m", "model.npz", "--max-requests", 1)
    with connect(server) as busy, connect(server) as link:
        busy.send(long_text)
        eventually(lambda: server.metric("queue_requests") == 1)
        link.send(long_text)
        assert reason_for_closing(link)[0] == 1013


def test_an_unfinished_message_is_dropped(serve):
    server = serve("-m", "model.npz", "--idle-timeout", 0.5)
    with connect(server) as unfinished:
        unfinished.send_frame(websocket.ABNF.create_frame("one", websocket.ABNF.OPCODE_TEXT, 0))
        eventually(lambda: server.metric("connections") == 1)
        assert server.metric("queue_bytes") == 0
