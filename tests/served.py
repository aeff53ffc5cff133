"""A running `weft serve`, and a client that holds each answer to the OpenAPI description."""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jsonschema
from prometheus_client.parser import text_string_to_metric_families

DESCRIPTION = json.loads((Path(__file__).parents[1] / "src/server/api/openapi.json").read_text())
# Only a fault takes so long. No test is about time.
PATIENCE = 120
BOUNDARY = "f0rm-b0undary"
MULTIPART = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def multipart(name, content, **fields):
    parts = [(f'name="{key}"', value.encode()) for key, value in fields.items()]
    parts.append((f'name="file"; filename="{name}"', content))
    heads = (f"--{BOUNDARY}\r\nContent-Disposition: form-data; {own}\r\n\r\n" for own, _ in parts)
    body = b"".join(h.encode() + p + b"\r\n" for h, (_, p) in zip(heads, parts, strict=True))
    return body + f"--{BOUNDARY}--\r\n".encode()


def raw_post(body, path="/translate", headers="Content-Type: application/json\r\n"):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{headers}Content-Length: {len(body)}"
    return f"{head}\r\n\r\n".encode() + body


@cache
def _validator(path, method, status, media):
    answer = DESCRIPTION["paths"][path][method]["responses"][str(status)]
    if "$ref" in answer:
        answer = DESCRIPTION["components"]["responses"][answer["$ref"].split("/")[-1]]
    schema = answer["content"][media].get("schema", {})
    return jsonschema.Draft202012Validator(schema | {"components": DESCRIPTION["components"]})


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def of(cls, response):
        return cls(response.status, response.headers, response.read())

    @classmethod
    def read_from(cls, link):
        response = http.client.HTTPResponse(link)
        response.begin()
        return cls.of(response)

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def events(self):
        return [json.loads(line) for line in self.body.splitlines()]

    def assert_described(self, method, path):
        path = re.sub(r"(?<=/download_file/).*", "{name}", path.partition("?")[0])
        operation = DESCRIPTION["paths"].get(path, {}).get(method.lower())
        if not operation or (self.status == 403 and "403" not in operation["responses"]):
            return
        media = self.headers.get_content_type()
        validator = _validator(path, method.lower(), self.status, media)
        for value in self.events if media.endswith("json") else []:
            validator.validate(value)


class Client:
    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def connection(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE)

    def request(self, method, path, body=None, headers=None):
        link = self.connection()
        link.request(method, path, body, headers or {})
        answer = Answer.of(link.getresponse())
        link.close()
        answer.assert_described(method, path)
        return answer

    def get(self, path, **headers):
        return self.request("GET", path, headers=headers)

    def post(self, path, fields, **headers):
        headers["Content-Type"] = "application/json"
        return self.request("POST", path, json.dumps(fields), headers)

    def ask(self, q, source="en", target="de", **fields):
        return self.post("/translate", {"q": q, "source": source, "target": target, **fields})

    def translate(self, *arguments, **fields):
        answer = self.ask(*arguments, **fields)
        assert answer.status == 200, answer.body
        return answer.json["translatedText"]

    def upload(self, name, content, source="en", target="de", **fields):
        body = multipart(name, content, source=source, target=target, **fields)
        return self.request("POST", "/translate_file", body, MULTIPART)

    def download(self, answer):
        assert answer.status == 200, answer.body
        return self.get("/download_file/" + answer.json["translatedFileUrl"].split("/")[-1])

    def connect(self, first=b""):
        link = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        link.sendall(first)
        return link

    def metric(self, name, key="", **labels):
        families = text_string_to_metric_families(self.get(f"/metrics?api_key={key}").body.decode())
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == f"weft_{name}" and labels.items() <= sample.labels.items()
        )


class Server(Client):
    """WEFT_SERVER names another program than the build's, such as one with a sanitizer."""

    def __init__(self, build, flags, cwd):
        program = os.environ.get("WEFT_SERVER", build / "bin/weft")
        self._log = Path(tempfile.mkdtemp(), "log")
        with self._log.open("w") as log:
            command = [program, "serve", "--port", "0", *map(str, flags)]
            self.process = subprocess.Popen(command, cwd=cwd, stdout=log, stderr=log)
        eventually(lambda: "in a browser" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        super().__init__(int(re.search(r"Server is listening on port (\d+)", self.log)[1]))

    @property
    def log(self):
        return self._log.read_text()

    def megabytes(self, field="VmRSS"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1024

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE) == 0, self.log
        finally:
            self.process.kill()
            self._log.unlink()
            self._log.parent.rmdir()
