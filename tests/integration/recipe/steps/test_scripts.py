"""A recipe's defaults on text in other scripts."""

from pathlib import Path

import pytest

import preproc
from preproc.scaffold.project import fill_template
from tests.corpora import news
from tests.recipes import lines_of

THAI = "เขาพูดว่า “น้ำแข็งละลาย” แล้วไป"


def test_the_step_cuts_no_word_unless_sacremoses_is_named(project):
    project.write("train.en", ["He said “later”."])
    project.write("train.tha", [THAI])
    project.recipe("tokenize", languages=["en", "tha"], splits={"train": "train.{lang}"})
    (cut,) = lines_of(project.run("steps.1.dialect=sacremoses").text("train", "tha"))
    (whole,) = lines_of(project.run().text("train", "tha"))
    assert "น้ำแข็งละลาย" in whole.split() and "น้ำแข็งละลาย" not in cut.split()
    assert preproc.Preprocessor(project.work, "th", undo=True)(whole) == THAI


def test_the_commands_and_the_class_cut_no_word(cli):
    tokens = cli("tokenize", "-l", "th", stdin=THAI).stdout.decode()
    assert tokens == preproc.Tokenizer("th")(THAI) + "\n" == "เขาพูดว่า “ น้ำแข็งละลาย ” แล้วไป\n"
    assert cli("detokenize", "-l", "th", stdin=tokens).stdout.decode() == f"{THAI}\n"


@pytest.mark.parametrize(("language", "line"), [("tur_Latn", "İyi"), ("de", "Iyi")])
def test_truecasing_is_undone_by_the_language(project, language, line):
    project.write(f"train.{language}", ["çok iyi"])
    project.recipe("truecase", languages=[language], splits={"train": "train.{lang}"}).run()
    assert preproc.Preprocessor(project.work, undo=True)("iyi") == line


@pytest.mark.parametrize("step", ["lowercase", "truecase"])
def test_only_turkish_gets_the_dotless_i_unless_sacremoses_is_named(project, step):
    for language in "en", "tr":
        project.write(f"train.{language}", ["Ilık ılık ilık"])
    project.recipe(step, languages=["en", "tr"], splits={"train": "train.{lang}"})
    for overrides, turkish in ((), "ılık"), (["steps.1.dialect=sacremoses"], "ilık"):
        prepared = project.run(*overrides)
        first_words = [lines_of(prepared.text("train", it))[0][:4] for it in ("en", "tr")]
        assert first_words == ["ilık", turkish]


def test_truecasing_a_script_without_case_needs_no_warning(project, capsys):
    project.write("train.th", [THAI])
    project.recipe("truecase", languages=["th"], splits={"train": "train.{lang}"}).run()
    assert preproc.Preprocessor(project.work)(THAI) == THAI
    assert "warning" not in capsys.readouterr().err


def test_a_language_added_to_an_old_model_gets_todays_dialect(project):
    base = Path(__file__).parents[3] / "compatibility/0.2.0/bpe/work/model"
    for language in "en", "de", "fr":
        project.write(f"train.{language}", ["a b"])
    keys = {"directions": [["en", "*"]], "train": {"init_from": str(base)}}
    project.recipe(languages=["en", "de", "fr"], splits={"train": "train.{lang}"}, **keys)
    steps = project.run().pipeline().description.steps
    kinds = "normalize", "remove-non-printing", "tokenize", "truecase"
    for language, wanted in ("de", "sacremoses"), ("fr", "unicode"):
        dialects = {
            it.step.kind: it.step.dialect for it in steps[language] if it.step.kind in kinds
        }
        assert dialects.keys() == {*kinds}
        assert {dialects[kind] for kind in kinds if kind != "tokenize"} == {wanted}


def test_the_first_recipe_keeps_japanese(project, data, capsys):
    project.write("recipe.toml", fill_template("recipe.toml"))
    for language in "en", "ja":
        lines = news(data, language)
        for split, part in ("train", lines[20:]), ("valid", lines[:10]), ("test", lines[10:20]):
            project.write(f"data/{split}.{language}", part)
    project.run('languages=["en", "ja"]')
    assert project.report["splits"]["train"]["kept"] > 0.98 * 1977
    assert "warning" not in capsys.readouterr().err
