import huggingface_hub
import pytest
import weft


@pytest.fixture
def asked(monkeypatch, tmp_path):
    """What the hub is asked for, from a folder that holds clients/acme."""
    requests = []

    def download(name, revision, **_):
        requests.append((name, revision))
        raise OSError("not there")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    (tmp_path / "clients" / "acme").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    return requests


@pytest.mark.parametrize(
    "path",
    ["clients/acne", "client/acme", "Clients/acme", "acme", "old/m.tar.gz", "./a/b", "a/b/c"],
)
def test_a_mistyped_path_stays_on_this_machine(asked, path):
    with pytest.raises(weft.Error, match="cannot read"):
        weft.Translator(path)
    assert asked == []


def test_a_name_may_have_a_revision(asked):
    for name in ["t5-small", "facebook/m2m100_418M@refs/pr/3", "clients/other@main"]:
        with pytest.raises(weft.Error, match="not there"):
            weft.Translator(name)
    assert asked == [
        ("t5-small", None),
        ("facebook/m2m100_418M", "refs/pr/3"),
        ("clients/other", "main"),
    ]


def test_the_servers_models_are_fetched_after_their_pairs(asked, monkeypatch):
    from weft.__main__ import main

    monkeypatch.setattr("sys.argv", ["weft", "serve", "-m", "en-de=clients", "-m", "pt-BR-en=a/b"])
    with pytest.raises(SystemExit, match="not there"):
        main()
    assert asked == [("a/b", None)]
