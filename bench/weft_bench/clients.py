"""Clients of a translation server, which each send one sentence at a time."""

import asyncio
import json
import re
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Load:
    texts: list[str]
    # Both in seconds.
    latencies: list[float]
    seconds: float

    @property
    def rate(self) -> float:
        return len(self.texts) / self.seconds

    def percentile(self, percent: int) -> float:
        """In milliseconds."""
        return 1000 * statistics.quantiles(self.latencies, n=100, method="inclusive")[percent - 1]


class Server:
    """A program that logs its port as Marian's server does."""

    def __init__(self, command: Sequence[object]) -> None:
        words = [str(word) for word in command]
        self.process = subprocess.Popen(words, stderr=subprocess.PIPE, text=True)
        assert self.process.stderr is not None
        log = ""
        for line in self.process.stderr:
            if port := re.search(r"listening on port (\d+)", line):
                self.port = int(port[1])
                return
            log += line
        raise SystemExit(f"{' '.join(words)} failed:\n{log}")

    def finish(self) -> float:
        """Gives its peak memory in megabytes."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.process.terminate()
        self.process.communicate()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def load(self, lines: list[str], clients: int) -> Load:
        return asyncio.run(self._load(lines, clients))

    # The clients share the cores with the server, so they do no more than they must.
    async def _load(self, lines: list[str], clients: int) -> Load:
        texts, latencies = [""] * len(lines), []

        async def work(
            reader: asyncio.StreamReader, writer: asyncio.StreamWriter, numbers: Iterator[int]
        ) -> None:
            for number in numbers:
                began = time.perf_counter()
                body = json.dumps({"q": lines[number], "source": "en", "target": "de"}).encode()
                writer.write(
                    b"POST /translate HTTP/1.1\r\nHost: 127.0.0.1\r\n"
                    b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
                    % (len(body), body)
                )
                head = await reader.readuntil(b"\r\n\r\n")
                length = int(head.partition(b"Content-Length:")[2].split()[0])
                texts[number] = json.loads(await reader.readexactly(length))["translatedText"]
                latencies.append(time.perf_counter() - began)
            writer.close()

        links = [await asyncio.open_connection("127.0.0.1", self.port) for _ in range(clients)]
        numbers = iter(range(len(lines)))
        began = time.perf_counter()
        await asyncio.gather(*(work(*link, numbers) for link in links))
        return Load(texts, latencies, time.perf_counter() - began)
