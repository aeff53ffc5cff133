"""CTranslate2 behind a threaded Python server, with as much of LibreTranslate's API as is needed.

With a batch of 1, each request's thread calls the translator. With a larger one, each worker
takes all the sentences that are waiting, up to that many.

Usage: ct2_server JSON
"""

import json
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .ct2_translate import Job, Translate, translator_of


def batching(translate: Translate, job: Job) -> Callable[[str], str]:
    waiting: queue.SimpleQueue[tuple[str, Future[str]]] = queue.SimpleQueue()
    taking = threading.Lock()

    def work() -> None:
        while True:
            with taking:
                batch = [waiting.get()]
                while len(batch) < job["batch"] and not waiting.empty():
                    batch.append(waiting.get())
            for (_, answer), text in zip(batch, translate([q for q, _ in batch]), strict=True):
                answer.set_result(text)

    def submit(line: str) -> str:
        answer: Future[str] = Future()
        waiting.put((line, answer))
        return answer.result()

    for _ in range(job["workers"]):
        threading.Thread(target=work, daemon=True).start()
    return submit


def main(job: Job) -> None:
    translate = translator_of(job)
    one = batching(translate, job) if job["batch"] > 1 else lambda line: translate([line])[0]

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = json.dumps({"translatedText": one(request["q"])}).encode()
            self.send_response_only(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    class Server(ThreadingHTTPServer):
        request_queue_size = 1024

    server = Server(("127.0.0.1", 0), Handler)
    print(f"Server is listening on port {server.server_port}", file=sys.stderr, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
