"""The manual's config, systemd unit and nginx site, with this machine's paths and ports."""

import http.client
import re
import shlex
import shutil
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import websocket
from served import PATIENCE, Client, eventually

NGINX = """
daemon off;
pid nginx.pid;
events {}
http {
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp; access_log off;
    include site.conf;
}
"""


@pytest.fixture(scope="module")
def manual(root):
    return dict(
        re.findall(
            r"^```(\w+)\n(.*?)^```", (root / "docs/guides/serve.md").read_text(), re.M | re.S
        )
    )


@pytest.fixture
def folder(manual, toy, root, tmp_path):
    """It stands for both /srv/weft and /etc/weft."""
    for name in ["model.npz", "vocab.spm"]:
        shutil.copy(toy / name, tmp_path)
    shutil.copytree(root / "tests/pytorch/families/nllb", tmp_path / "nllb-200")
    (tmp_path / "terms.tsv").write_text("nine\tNEUN\n")
    (tmp_path / "serve.yml").write_text(manual["yaml"])
    (tmp_path / "keys").write_text("sesame\n")
    return tmp_path


class ProxyClient(Client):
    def __init__(self, port, certificate):
        super().__init__(port)
        self.tls = ssl.create_default_context(cafile=certificate)

    def connection(self):
        return http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=PATIENCE, context=self.tls
        )

    def request(self, method, path, body=None, headers=None):
        site = {"Host": "mt.example.org", "Origin": "https://mt.example.org"}
        return super().request(
            method, path, body, site | {"Authorization": "Bearer sesame"} | headers
        )

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def replicas(serve, manual, folder):
    command = re.search(r"^ExecStart=/usr/bin/weft serve (.*)", manual["ini"], re.M)[1]
    command = command.replace("/srv/weft", str(folder)).replace("%d", str(folder))
    return [serve(*shlex.split(command.replace("%i", "0"))) for _ in range(2)]


@pytest.fixture
def proxy(manual, replicas, folder, build, sh):
    if not (nginx := shutil.which("nginx", path=f"{build}/nginx/usr/sbin:/usr/sbin")):
        pytest.skip("there is no nginx")
    sh(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem"
        " -subj /CN=mt.example.org -addext subjectAltName=IP:127.0.0.1",
        folder,
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site = manual["nginx"].replace("listen 443", f"listen 127.0.0.1:{port}")
    site = re.sub(r":500([12]) ", lambda own: f":{replicas[int(own[1]) - 1].port} ", site)
    (folder / "site.conf").write_text(site.replace("/etc/weft", str(folder)))
    (folder / "nginx.conf").write_text(NGINX)
    command = [nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        client = ProxyClient(port, folder / "certificate.pem")
        try:
            eventually(lambda: client.is_up() or process.poll() is not None)
            yield client
        finally:
            process.terminate()


def test_systemd_accepts_the_unit(manual, build, sh, tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("there is no systemd")
    (tmp_path / "weft@.service").write_text(manual["ini"].replace("/usr/bin", f"{build}/bin"))
    assert "weft" not in sh("systemd-analyze verify ./weft@5001.service 2>&1", tmp_path)


def test_every_protocol_passes_nginx(proxy, replicas):
    assert b"<title>weft" in proxy.get("/").body
    assert "NEUN" in (german := proxy.translate("nine hundred\n"))
    assert proxy.ask("nine", stream=True).events[-1] == {"done": True}
    uploads = [proxy.upload("a.txt", b"nine hundred") for _ in range(4)]
    assert all(own.metric("download_bytes", "sesame") > 0 for own in replicas)
    for answer in uploads * 3:
        assert answer.json["translatedFileUrl"].startswith("https://mt.example.org/download_file/")
        assert proxy.download(answer).body.decode() == german
    url = f"wss://127.0.0.1:{proxy.port}/translate?api_key=sesame"
    options = {"host": "mt.example.org", "origin": "https://mt.example.org", "http_no_proxy": ["*"]}
    link = websocket.create_connection(url, PATIENCE, sslopt={"context": proxy.tls}, **options)
    with closing(link):
        link.send("nine hundred")
        assert link.recv() == german


def test_a_replica_stops_under_load_and_no_request_is_lost(proxy, replicas, lines):
    expected = {line: proxy.translate(line) for line in lines}
    has_stopped = threading.Event()

    def ask_until_after_the_stop(_):
        for is_last in iter(has_stopped.is_set, None):
            assert {line: proxy.translate(line) for line in lines} == expected
            if is_last:
                return

    with ThreadPoolExecutor(6) as pool:
        clients = pool.map(ask_until_after_the_stop, range(6))
        try:
            eventually(
                lambda: replicas[0].metric("requests_total", "sesame", endpoint="/translate") > 50
            )
            replicas[0].process.terminate()
            replicas[0].process.wait(PATIENCE)
        finally:
            has_stopped.set()
        assert len(list(clients)) == 6
