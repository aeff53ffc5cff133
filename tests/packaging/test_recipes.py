"""Quick checks of the manylinux wheel and the image, which take too long to build."""

import json
import re
import shlex


def words_of(variable, text):
    return re.search(rf'^{variable}="([^"]*)"', text, re.M)[1].split()


def test_the_wheel_gets_every_library_that_cmake_looks_for(root):
    recipe = (root / "scripts/wheel/fetch-libraries").read_text()
    needed = re.findall(r"[\w-]+-dev", (root / "cmake/dependencies.cmake").read_text())

    def stem(package):
        return re.sub(r"^lib|lib$|[\d.]*-dev$", "", package)

    fetched = {
        stem(package) for package in words_of("binaries", recipe) + words_of("sources", recipe)
    }
    assert len(needed) > 15 and {stem(package) for package in needed} <= fetched


def test_the_health_check_follows_the_server(sh, root, serve):
    dockerfile = (root / "Dockerfile").read_text().replace("\\\n", "")
    check = shlex.join(json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)", dockerfile, re.M)[1]))
    server = serve("-m", "en-de=model.npz")
    check = check.replace("5000", str(server.port))
    sh(check)
    server.process.terminate()
    server.process.wait()
    sh(check, status=1)
