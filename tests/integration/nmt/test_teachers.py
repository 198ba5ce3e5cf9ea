"""A teacher must write the kind of text that the student's real corpora have."""

from pathlib import Path

import pytest

import preproc
from preproc.errors import PreprocError

LOWERCASE = {"do": "lowercase", "languages": ["de"]}
MODEL = {"encoder_layers": 1, "decoder_layers": 1, "width": 8, "feed_forward": 8, "heads": 1}


def teacher(*steps, language="de", text="Das Haus ist eins"):
    Path("a.en").write_text("The house is a tent\n")
    Path(f"a.{language}").write_text(f"{text}\n")
    table = {"languages": ["en", language], "splits": {"train": "a.{lang}"}, "steps": [*steps]}
    preproc.train(table | {"workdir": "teacher", "model": MODEL, "train": {"max_updates": 1}})


def student(*steps, language="de"):
    taught = {"files": {"en": "a.en"}, "translate_with": "teacher/model"}
    table = {"languages": ["en", language], "splits": {"train": ["a.{lang}", taught]}}
    work = preproc.run_recipe(table | {"steps": [*steps]}, trust_code=True)
    return work.report["splits"]["train"]["kept"]


@pytest.mark.parametrize(
    "step",
    [
        LOWERCASE,
        {"do": "sentencepiece", "normalization": "nfkc_cf"},
        {"do": "command", "command": "tr A-Z a-z"},
    ],
)
def test_a_lowercasing_teacher_needs_a_student_that_lowercases(run, step):
    teacher(step)
    for steps in [], [LOWERCASE | {"languages": ["en"]}]:
        with pytest.raises(PreprocError, match=r'writes de in lower case.*languages = \["de"\]'):
            student(*steps)
    assert not Path("work").exists()
    assert student(LOWERCASE) == student(step) == 2


def test_lowercasing_the_source_or_a_script_without_case_does_no_harm(run):
    teacher(LOWERCASE | {"languages": ["en"]}, {"do": "truecase", "languages": ["de"]})
    assert student() == 2
    Path("teacher").rename("german")
    teacher({"do": "lowercase"}, language="th", text="บ้าน หลัง นี้")
    assert student(language="th") == 2


def test_a_teacher_of_ready_made_subwords_needs_a_student_of_those(run):
    teacher(text="Da@@ s Ha@@ us ist ei@@ ns")
    with pytest.raises(PreprocError, match="writes subwords"):
        student({"do": "bpe"})
    assert student() == 2


def test_a_recipe_cannot_be_its_own_teacher(run):
    Path("a.en").write_text("one\n")
    taught = {"files": {"en": "a.en"}, "translate_with": "work/model"}
    with pytest.raises(PreprocError, match="the model that this recipe would write; use a copy"):
        preproc.run_recipe({"languages": ["en", "de"], "splits": {"train": taught}})
