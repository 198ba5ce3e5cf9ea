"""What the languages' names change: slips are refused, and varieties may be copies."""

import pytest

from preproc.corpus.naming import check_names
from preproc.errors import PreprocError
from preproc.text.languages import are_varieties
from preproc.text.lines import join_lines
from tests.recipes import SAMPLE, lines_of


@pytest.mark.parametrize(
    ("names", "languages"),
    [
        ("a.de a.en", "en de"),
        ("a.deu_Latn.gz a.eng_Latn.gz", "en de"),
        ("de/train.txt en/train.txt", "en de"),
        ("a.en-GB a.en-US", "en-US en-GB"),
        ("a.tgt a.src", "src tgt"),
        ("a.en a.fr", "en de"),
        ("a.uk a.txt", "en uk"),
        ("a.de", "en"),
    ],
)
def test_names_that_contradict_the_languages(names, languages):
    with pytest.raises(PreprocError, match=r"would be read as .* rename"):
        check_names(names.split(), languages.split())


@pytest.mark.parametrize(
    ("names", "languages"),
    [
        ("a.en a.de", "src tgt"),
        ("a.de-en.src a.de-en.tgt", "en de"),
        ("de/train.0 de/train.1", "en de"),
        ("a.en b.en", "en en_simple"),
        ("a.en a.hr", "en sr"),
        ("a.fr a.ca", "fr fr-CA"),
        ("mono.de mono.de", "en de"),
    ],
)
def test_names_that_are_only_unusual(names, languages, capsys):
    check_names(names.split(), languages.split())
    assert not capsys.readouterr().err


def test_a_suffix_that_may_be_a_country_is_only_warned_of(capsys):
    check_names(["a.en", "a.se"], ["en", "sv"])
    assert "a.se is read as sv, though its name says se" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command",
    [
        "clean a.de a.en -s en -t de -o out",
        "score a.de a.en -s en -t de -o out",
        "score a.en a.de --learn-from a.de a.en -o out",
        "convert a.en a.de -s en -t fr -o out",
    ],
)
def test_commands_refuse_a_slip(project, cli, command):
    project.pairs("a", [("one", "eins")])
    assert b"a.de would be read as" in cli(*command.split(), status=1).stderr
    assert not [*project.folder.glob("*out*")]


def test_a_recipe_refuses_a_slip(project):
    project.pairs("a", [("one", "eins")])
    project.recipe(splits={"train": {"files": {"en": "a.de", "de": "a.en"}}})
    with pytest.raises(PreprocError, match="their names say the reverse"):
        project.run()


def test_varieties():
    alike = "en-US en_GB", "pt-BR por_PT", "en en_simple", "zh-Hans zho_Hant", "sr-Latn hr", "nb nn"
    assert all(are_varieties(*pair.split()) for pair in alike)
    assert not any(are_varieties(*pair.split()) for pair in ("cs sk", "zh ja", "src tgt", "a a"))


def test_copies_stay_between_varieties(project, cli):
    american = SAMPLE["train.en"].decode().splitlines()[:1000]
    british = [
        line.replace("gray", "grey").replace("the ", "ye ", at % 3 == 0)
        for at, line in enumerate(american)
    ]
    british[500] = "Nothing whatever of that kind has happened here since 1066 or thereabouts!"
    for name, lines in ("a.en-US", american), ("a.en-GB", british):
        (project.folder / name).write_bytes(join_lines(lines))
    good = british[:500] + british[501:]
    command = "clean", "a.en-US", "a.en-GB", "-o", "out"
    cli(*command, "--max-copied", 0.9, "--min-score", 0.5)
    assert lines_of(project.folder / "out.en-GB") == good
    cli(*command, "--drop-identical")
    assert lines_of(project.folder / "out.en-GB") == [
        *filter(lambda it: it not in american, british)
    ]

    step = {"do": "clean", "max_copied": 0.9, "min_score": 0.5, "min_script": 0.5}
    project.recipe(step, languages=["en-US", "en-GB"], splits={"train": "a.{lang}"})
    project.run()
    assert [(row["line"], row["reason"]) for row in project.rejected()] == [("501", "score")]
    assert not project.report["problems"]
    project.run("steps.clean.keep_identical=false")
    assert {row["reason"] for row in project.rejected()} >= {"identical"}
