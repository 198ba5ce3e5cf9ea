"""What people really send, through the commands and Python, with a trained model."""

import json
from pathlib import Path

import pytest

import preproc
from tests.recipes import lines_of


@pytest.fixture(scope="module")
def translator(trained):
    return preproc.Translator(trained)


@pytest.fixture(scope="module")
def sources(sample):
    return lines_of(sample / "data/test.en")[:12]


def test_a_paragraph_gives_the_translations_of_its_sentences(run, trained, translator, sources):
    paragraph, expected = " ".join(sources[:4]), " ".join(translator.translate(sources[:4]))
    Path("in").write_text(f"{paragraph}\n")
    Path("reference").write_text(f"{expected}\n")
    assert run("translate", trained, "in").out == f"{expected}\n"
    whole = preproc.Translator(trained, split=False).translate(paragraph)
    assert run("translate", trained, "in", "--no-split").out == f"{whole}\n" != f"{expected}\n"
    command = "evaluate", trained, "--source", "in", "--reference", "reference", "--json"
    assert json.loads(run(*command).out)["chrf"] == 100
    assert json.loads(run(*command, "--no-split").out)["chrf"] < 80


def test_capitals_are_translated_as_ordinary_text(trained, translator, sources):
    capitals, expected = sources[0].upper(), translator.translate(sources[0]).upper()
    assert translator.translate(capitals) == expected
    assert preproc.Translator(trained, recase=False).translate(capitals) != expected


def test_a_model_without_protected_patterns_keeps_what_must_survive(translator):
    kept = ["%1$s", "<b>", "</b>", "1987", "https://Example.org/Ü?a=1", "👍🏽", "{name}"]
    line = "%1$s needs <b>a book</b> of 1987 from https://Example.org/Ü?a=1 👍🏽. {name} sees it."
    for hypothesis in translator.nbest(line, 3)[0]:
        assert [hypothesis.text.count(text) for text in kept] == [1] * len(kept), hypothesis.text


def test_a_glossary_and_patterns_are_obeyed(run, trained):
    Path("terms.csv").write_text("de,en\nFibel,book\n")
    Path("patterns").write_text("#\\w+\n")
    Path("in").write_text("The girl needs a book. #ёж [[id]]\n")
    options = "--glossary", "terms.csv", "--protect", "patterns", "--protect", r"\[\[\w+]]"
    expected = "Das Mädchen braucht ein Fibel. #ёж [[id]]"
    assert run("translate", trained, "in", *options).out == f"{expected}\n"
    translator = preproc.Translator(trained, glossary={"book": "Fibel"}, protect=r"#\w+|\[\[\w+]]")
    assert translator.translate(Path("in").read_text()) == expected
    with pytest.raises(preproc.PreprocError, match="no regular expression"):
        preproc.Translator(trained, protect="(")
