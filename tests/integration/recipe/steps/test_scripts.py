"""A recipe's defaults on text in other scripts."""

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


def test_the_first_recipe_keeps_japanese(project, data, capsys):
    project.write("recipe.toml", fill_template("recipe.toml"))
    for language in "en", "ja":
        lines = news(data, language)
        for split, part in ("train", lines[20:]), ("valid", lines[:10]), ("test", lines[10:20]):
            project.write(f"data/{split}.{language}", part)
    project.run('languages=["en", "ja"]')
    assert project.report["splits"]["train"]["kept"] > 0.98 * 1977
    assert "warning" not in capsys.readouterr().err
