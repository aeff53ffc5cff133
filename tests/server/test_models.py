"""Which models a server loads, which languages they offer, and pivoting."""

import json
import shutil

import pytest


def targets(server):
    return {own["code"]: own["targets"] for own in server.get("/languages").json}


def test_it_pivots_as_two_programs_would(server, program, lines):
    def twice(text, *flags):
        middle = program(text, *flags, pair=("fr", "de"))
        return program(middle, *flags, model="back/model.npz", pair=("de", "en"))

    text = "\n".join(lines) + "\n"
    assert server.translate(text, "fr", "en") == twice(text)
    page = f"<p>{lines[0]}</p><p><i>{lines[1]}</i></p>"
    assert server.translate(page, "fr", "en", format="html") == twice(page, "--format", "html")


def test_a_pivot_has_terms_spans_and_alternatives(server):
    text = "nine hundred Acme"
    fields = {"glossary": {"Acme": "Apex"}, "spans": True, "alternatives": 2}
    answer = server.ask(text, "fr", "en", **fields).json
    result = answer["translatedText"]
    words = {result[slice(*s["target"])]: text[slice(*s["source"])] for s in answer["spans"]}
    assert words["Apex"] == "Acme" and answer["alternatives"]


def test_a_catalogue_of_messages_is_filled_once_through_a_pivot(server):
    catalogue = b'msgid ""\nmsgstr "Language: \\n"\n\nmsgid "nine hundred"\nmsgstr ""\n'
    filled = server.download(server.upload("a.po", catalogue, "fr", "en")).body.decode()
    assert f'msgstr "{server.translate("nine hundred", "fr", "en")}"' in filled
    assert "Language: en" in filled


def test_codes_are_matched_as_people_write_them(server, serve):
    assert server.translate("one", "EN-us", "deu_Latn") == server.translate("one")
    assert server.translate("one", "en", "en") == "one"
    other = serve("-m", "pt-BR-zh-Hant=model.npz", "-m", "pt_PT-zh=model.npz")
    assert set(targets(other)) == {"pt-BR", "pt-PT", "zh", "zh-Hant"}
    assert other.translate("one", "pb", "zt")


@pytest.mark.parametrize(
    ("model", "source", "target"),
    [
        ("nllb", "en", "de"),
        ("m2m-100", "de", "fr"),
        ("mbart-50", "en", "de"),
        ("t5-tasks", "en", "de"),
    ],
)
def test_a_model_offers_the_languages_that_it_knows(serve, root, program, model, source, target):
    folder = root / "tests/pytorch/families" / model
    server = serve("-m", folder)
    assert target in targets(server)[source]
    expected = program("one two", model=folder, pair=(source, target))
    assert server.translate("one two\n", source, target) == expected
    assert set(targets(serve("-m", folder, "--languages", f"{source},{target}"))) == {
        source,
        target,
    }


def test_a_model_with_tags_takes_its_sources_from_the_options(serve, root, program):
    folder = root / "tests/pytorch/families/madlad"
    assert "--source-lang or --languages" in serve("-m", folder).log
    server = serve("-m", folder, "--languages", "en", "de")
    assert server.translate("one\n") == program("one", model=folder)


def test_an_opus_model_has_the_pair_that_its_tokenizer_declares(serve, root, tmp_path):
    shutil.copytree(root / "tests/pytorch/folders/marian-zipped", tmp_path / "opus")
    config = {"source_lang": "nl", "target_lang": "sv"}
    (tmp_path / "opus/tokenizer_config.json").write_text(json.dumps(config))
    assert targets(serve("-m", tmp_path / "opus")) == {"nl": ["sv"], "sv": []}


def test_a_language_model_takes_the_languages_that_it_is_given(serve, root, program):
    folder = root / "tests/pytorch/language/llama"
    server = serve("-m", folder, "--languages", "en", "de")
    assert targets(server) == {"de": ["en"], "en": ["de"]}
    assert server.translate("one\n", "de", "en") == program("one", model=folder, pair=("de", "en"))


def test_a_model_without_languages_is_not_taken_for_any_pair(serve, program):
    server = serve("-c", "model.npz.decoder.yml")
    assert "does not name its languages" in server.log
    assert server.ask("one").status == 400
    assert server.translate("one\n", "auto", "und") == program("one", pair=None)


def test_one_flags_models_form_an_ensemble(serve, program, lines):
    server = serve("-m", "en-de=model.npz", "back/model.npz", "-m", "back/model.npz")
    assert set(targets(server)) == {"en", "de", "und"}
    assert server.translate(lines[0] + "\n") == program(lines[0], "back/model.npz")


def test_a_configs_list_is_an_ensemble_only_if_it_has_nothing_but_paths(serve, pairs, tmp_path):
    for first, languages in {"model.npz": {"und"}, "en-de=model.npz": {"de", "en", "und"}}.items():
        (tmp_path / "c.yml").write_text(f"models: [{first}, back/model.npz]")
        assert set(targets(serve("-c", tmp_path / "c.yml"))) == languages


def test_a_config_gives_each_model_its_options(serve, program, sh, build, toy, pairs, tmp_path):
    for name in ["model.npz", "vocab.spm"]:
        shutil.copy(toy / name, tmp_path)
    (tmp_path / "terms.csv").write_text("nine,NEUN\n")
    (tmp_path / "serve.yml").write_text(
        f"""
        relative-paths: true
        max-output-length: 3
        models:
          - en-de=model.npz
          - model: fr-de=model.npz
            glossary: terms.csv
            max-output-length: 0
          - {{model: {toy}/back/model.npz, source-lang: de, target-lang: en}}
        """
    )
    dumped = sh(f"'{build}/bin/weft' serve -c '{tmp_path}/serve.yml' --dump-config minimal")
    (tmp_path / "dumped.yml").write_text(dumped)
    text = "nine hundred seventy-two thousand one\n"
    short = program(text, "--max-output-length", "3")
    for config in ["serve.yml", "dumped.yml"]:
        server = serve("-c", tmp_path / config)
        assert targets(server) == {"de": ["en"], "en": ["de"], "fr": ["de", "en"]}
        assert server.translate(text) == short
        assert server.translate(text, "fr") == program(text, "--glossary", tmp_path / "terms.csv")
    outranked = serve("-c", tmp_path / "serve.yml", "--max-output-length", 3)
    assert outranked.translate("seventy-two thousand one\n", "fr") == program(
        "seventy-two thousand one", "--max-output-length", "3"
    )


@pytest.mark.parametrize(
    ("flags", "config", "cause"),
    [
        ("", "", "needs a model"),
        ("-m english-german=model.npz", "", "no pair of languages"),
        ("-m en-de=", "", "names no model"),
        ("-m en-de=missing.npz", "", "missing.npz"),
        ("-m en-de=model.npz -m en-de=back/model.npz", "", "both translate en into de"),
        ("-m ROOT/tests/pytorch/language/llama", "", "/language/llama, or name the languages"),
        ("-m en-xx=ROOT/tests/pytorch/families/nllb", "", "no language 'xx'"),
        ("-m en-de=model.npz --log model.npz", "", "this command reads that file"),
        ("-m en-de=model.npz --log vocab.spm", "", "this command reads that file"),
        ("-m en-de=model.npz --host no.such.address.invalid..", "", "option 'host'"),
        ("", "models:\n  en-de: model.npz", "c.yml:2: 'models' takes a list"),
        ("", "models:\n  - beam-size: 2", "c.yml:2: this entry of 'models' lacks its 'model'"),
        (
            "",
            "models:\n  - model: model.npz\n    port: 1",
            "c.yml:3: option 'port' is for the whole",
        ),
        ("", "models:\n  - model: model.npz\n    beam: 1", "c.yml:3: weft serve has no option"),
    ],
)
def test_a_wrong_start_is_explained(sh, build, toy, root, pairs, tmp_path, flags, config, cause):
    (tmp_path / "c.yml").write_text(config)
    flags = flags.replace("ROOT", str(root))
    command = f"timeout 60 '{build}/bin/weft' serve -p 0 -c '{tmp_path}/c.yml' {flags}"
    assert cause in sh(command, toy, status=1)


def test_a_taken_port_is_named(server, sh, build, toy):
    errors = sh(f"'{build}/bin/weft' serve -m model.npz -p {server.port}", toy, status=1)
    assert f"cannot listen on port {server.port}" in errors
