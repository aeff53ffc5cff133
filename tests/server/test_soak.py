"""Many clients at once, of which some misbehave. WEFT_SOAK_REQUESTS says how many requests."""

import os
import random
import socket
import struct
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import websocket
from served import MULTIPART, PATIENCE, Answer, eventually, multipart, raw_post

REQUESTS = int(os.environ.get("WEFT_SOAK_REQUESTS", 100_000))
CLIENTS = 16
ROUNDS = 10
# How often each kind of request comes, out of 100.
KINDS = {
    "line": 55, "pivot": 5, "list": 5, "stream": 4, "fields": 4, "page": 3, "file": 2, "message": 6,
    "invalid": 5, "garbage": 3, "oversized": 2, "slow": 1, "unfinished": 2, "abandoned": 3,
}  # fmt: skip


class Visitor:
    """Each method makes one kind of request, and checks its answer."""

    def __init__(self, server, expected, seed):
        self.server, self.expected, self.draw = server, expected, random.Random(seed)
        self.link = server.connect()
        url = f"ws://127.0.0.1:{server.port}/translate"
        self.channel = websocket.create_connection(url, PATIENCE, http_no_proxy=["*"])

    def run(self, count):
        kinds = self.draw.choices(list(KINDS), list(KINDS.values()), k=count)
        for kind in kinds:
            self.text = self.draw.choice(list(self.expected))
            self.german, self.english = self.expected[self.text]
            getattr(self, kind)()
        self.link.close()
        self.channel.close()
        return Counter(kinds)

    def bytes_for(self, **fields):
        return raw_post({"q": self.text, "source": "en", "target": "de"} | fields)

    def send(self, request):
        self.link.sendall(request)
        return Answer.read_from(self.link)

    def translate(self, **fields):
        return self.send(self.bytes_for(**fields)).json["translatedText"]

    def line(self):
        assert self.translate() == self.german

    def pivot(self):
        assert self.translate(source="fr", target="en") == self.english

    def list(self):
        assert self.translate(q=[self.text, "", self.text]) == [self.german, "", self.german]

    def stream(self):
        events = self.send(self.bytes_for(q=f"{self.text}\n", stream=True)).events
        assert [own.get("translatedText") for own in events] == [self.german + "\n", "", None]

    def fields(self):
        glossary = {f"term{self.draw.random()}": "x"}
        assert self.translate(spans=True, alternatives=2, glossary=glossary) == self.german

    def page(self):
        assert self.translate(q=f"<p>{self.text}</p>", format="html") == f"<p>{self.german}</p>"

    def file(self):
        body = multipart("a.txt", self.text.encode(), source="en", target="de")
        kind = f"Content-Type: {MULTIPART['Content-Type']}\r\n"
        name = self.send(raw_post(body, "/translate_file", kind)).json["translatedFileUrl"]
        file = self.send(f"GET /download_file/{name.split('/')[-1]} HTTP/1.1\r\n\r\n".encode())
        assert file.body.decode() == self.german + "\n"

    def message(self):
        self.channel.send(self.text)
        assert self.channel.recv() == self.german + "\n"

    def invalid(self):
        assert self.send(raw_post(self.draw.randbytes(50))).status == 400

    def garbage(self):
        with self.server.connect(b"\0" + self.draw.randbytes(200) + b"\r\n\r\n") as link:
            assert Answer.read_from(link).status == 400

    def oversized(self):
        with self.server.connect(raw_post(b" " * 3_000_000)) as link:
            assert Answer.read_from(link).status == 413

    def slow(self):
        request = self.bytes_for()
        for start in range(0, len(request), 40):
            self.link.sendall(request[start : start + 40])
            time.sleep(0.005)
        assert Answer.read_from(self.link).json["translatedText"] == self.german

    def unfinished(self):
        request = self.bytes_for(q=self.text * 1000)
        self.server.connect(request[: self.draw.randrange(len(request))]).close()

    def abandoned(self):
        request = self.bytes_for(q=[self.text] * 10, stream=self.draw.random() < 0.5)
        with self.server.connect(request) as link:
            resets = self.draw.random() < 0.5
            link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))


def test_no_request_is_lost_and_memory_stays_flat(serve, pairs, toy, program):
    lines = (toy / "train.en").read_text().splitlines()[:200]
    german = program("\n".join(lines))
    english = program(german, model="back/model.npz", pair=("de", "en")).splitlines()
    expected = dict(zip(lines, zip(german.splitlines(), english, strict=True), strict=True))
    server = serve(*pairs, "--max-downloads-size", 0.25)

    kinds, megabytes = Counter(), []
    for round_ in range(ROUNDS):
        visitors = [Visitor(server, expected, f"{round_} {i}") for i in range(CLIENTS)]
        with ThreadPoolExecutor(CLIENTS) as pool:
            counts = [-(-REQUESTS // (ROUNDS * CLIENTS))] * CLIENTS
            kinds += sum(pool.map(Visitor.run, visitors, counts), Counter())
        eventually(lambda: server.metric("connections") == 1)
        megabytes.append(server.megabytes())
    print(dict(kinds), "MB after each round:", [round(own) for own in megabytes])

    assert set(kinds) == set(KINDS) and server.metric("requests_total", status="500") == 0
    assert server.metric("queue_requests") == server.metric("queue_bytes") == 0
    # A sanitizer keeps memory of its own.
    if "WEFT_SERVER" not in os.environ:
        assert min(megabytes[-3:]) <= 1.1 * max(megabytes[: ROUNDS // 2])
