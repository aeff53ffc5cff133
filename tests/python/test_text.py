"""The text layer from Python, with a real model."""

import os
import pickle

import pytest
import weft


@pytest.fixture(scope="module")
def t5(t5_name):
    return weft.Translator(t5_name, target_lang="de", gemm_type="int8", quiet=True)


def text(translator, line, **options):
    return translator.translate([line], **options)[0].text


def test_every_sentence_is_translated_with_the_lines_task(t5):
    sentences = ["The shop opens at 9.", "Bring cash.", "The garden is big."]
    french = [text(t5, sentence, target_lang="fr") for sentence in sentences]
    line = "translate English to French: {} {}\n\n\t{}"
    assert text(t5, line.format(*sentences)) == "{} {}\n\n\t{}".format(*french)


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("The fee is ¥800 per night.", "beträgt ¥800 pro"),
        ("Keep the temperature < 5 °C.", "< 5 °C"),
        ("Mr Dvořák lives in Łódź.", "Herr Dvořák lebt in Łódź."),
        ("Page {0} of {1}", "Seite {0} von {1}"),
        ("Thank you for the flowers 🌷 and the cake 🎂!", "Blumen 🌷 und den Kuchen 🎂!"),
        ("Open https://example.org/find?Name=Oak now.", " https://example.org/find?Name=Oak"),
        ("Click <b>Save</b> to keep your changes.", "auf <b>Speichern</b>,"),
        ("THE HOUSE IS SMALL.", "DAS HAUS IST KLEIN."),
    ],
)
def test_what_needs_no_translation_is_kept(t5, line, kept):
    assert kept in text(t5, line)


def test_tags_go_around_the_words_that_translate_theirs(t5):
    page = '<p lang="en">I have <a href="/x">seen</a> the <b>old house</b>.</p>'
    assert text(t5, page, format="html") == (
        '<p lang="de">Ich habe das <b>alte Haus</b> <a href="/x">gesehen</a>.</p>'
    )


def test_spans_count_characters(t5):
    line = "🎉 The door is green."
    [best] = t5.translate([line], alignment=True)
    pairs = {line[slice(*source)]: best.text[slice(*target)] for source, target in best.spans}
    assert pairs["door"] == "Tür" and pairs["green"] == "grün"


def test_a_glossary_is_a_mapping_or_a_file_for_any_call(t5, t5_name, tmp_path):
    line = "The dog plays in the garden."
    terms = {"DOG": "Vierbeiner", "garden": None}
    assert text(t5, line, glossary=terms) == "Der Vierbeiner spielt im garden."
    file = tmp_path / "terms.csv"
    for time, term in enumerate(["Köter", "Dackel"]):
        file.write_text(f"dog;{term}\n")
        os.utime(file, (time, time))
        assert text(t5, line, glossary=file) == f"Der {term} spielt im Garten."
    own = pickle.loads(pickle.dumps(weft.Translator(t5_name, target_lang="de", glossary=terms)))
    assert all("Vierbeiner" in best.text for best in own.translate_n_best([line], beam_size=3)[0])
    assert text(own, line, glossary={}) == "Der Hund spielt im Garten."


def test_a_file_is_translated_by_its_suffix_and_never_onto_itself(toy, tmp_path):
    translator = weft.Translator(toy / "model.npz", quiet=True)
    source, target = tmp_path / "in.md", tmp_path / "out.md"
    source.write_text("`code`\n\n# forty-two\n")
    assert translator.translate_file(source, target) == []
    assert target.read_text() == f"`code`\n\n# {text(translator, 'forty-two')}\n"
    warnings = translator.translate_file(source, target, max_length_factor=0.1)
    assert warnings == ["line 3: the translation is cut short by --max-length-factor"]
    with pytest.raises(weft.Error, match="reads that file"):
        translator.translate_file(source, source)
    with pytest.raises(weft.Error, match="document 2:1: "):
        translator.translate(["<a/>", "<a>"], format="xml")


def test_what_is_no_path_or_no_list_is_an_error(t5):
    with pytest.raises(weft.Error, match="a path, not int"):
        t5.translate_file(3, "out.txt")
    with pytest.raises(weft.Error, match="a list of strings, not int"):
        t5.stream(3)
