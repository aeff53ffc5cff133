import io
import shutil
import subprocess
import zipfile

import pytest
from served import Server

# French stands for a language that has to pivot. Its model really reads English.
PAIRS = ["-m", "en-de=model.npz", "-m", "de-en=back/model.npz", "-m", "fr-de=model.npz"]


@pytest.fixture(scope="session")
def pairs(toy, build, sh):
    (toy / "back").mkdir()
    shutil.copy(toy / "vocab.spm", toy / "back")
    sh(f"'{build}/bin/weft' train -c ../train.yml -t ../train.de ../train.en", toy / "back")
    return PAIRS


@pytest.fixture(scope="session")
def server(build, toy, pairs):
    with Server(build, pairs, toy) as running:
        yield running


@pytest.fixture(scope="session")
def t5_server(build, toy, t5):
    with Server(build, ["-m", t5, "-g", "int8"], toy) as running:
        yield running


@pytest.fixture(scope="session")
def lines(toy):
    return (toy / "test.en").read_text().splitlines()


@pytest.fixture(scope="session")
def long_text(lines):
    """It takes minutes, so that a test always finds it running."""
    return "\n".join([". ".join(lines)] * 1500)


@pytest.fixture(scope="session")
def program(build, toy):
    """What `weft translate` prints: the oracle of all that the server answers."""

    def translate(text, *flags, model="model.npz", pair=("en", "de")):
        command = [build / "bin/weft", "translate", "-m", model, *flags]
        command += ["--source-lang", pair[0], "--target-lang", pair[1]] if pair else []
        data = text if isinstance(text, bytes) else text.encode()
        output = subprocess.run(command, cwd=toy, input=data, capture_output=True, check=True)
        return output.stdout if isinstance(text, bytes) else output.stdout.decode()

    return translate


@pytest.fixture(scope="session")
def docx():
    def with_text(text):
        namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        body = f"<w:body><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:body>"
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(
                "word/document.xml", f'<w:document xmlns:w="{namespace}">{body}</w:document>'
            )
        return file.getvalue()

    return with_text
