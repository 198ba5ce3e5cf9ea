"""No line of a valid or test set is trained on, however it got into the training text."""

import gzip
import subprocess
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preproc.errors import PreprocError
from preproc.text.cleaning.duplicates import KnownLines
from tests.engines import both_engines
from tests.recipes import lines_of

SPLITS = {"train": "a.{lang}", "test": "t.{lang}"}
OTHERS = [("We bake bread.", "Мы печём хлеб."), ("Owls hunt.", "Совы охотятся.")]
HELD = ("The mill is old.", "Мельница старая, ой.")
PIECES = {"do": "sentencepiece", "algorithm": "bpe"}
FOR_TRAIN = {"do": "replace", "pattern": "^", "replacement": "> ", "splits": ["train"]}


def overlapping(project):
    return [
        (row["corpus"], int(row["line"]))
        for row in project.rejected()
        if row["reason"] == "overlap"
    ]


@both_engines
@pytest.mark.parametrize(
    ("leaked", "steps"),
    [
        (HELD, []),
        ((HELD[0], "Другое."), ["bpe"]),
        (("Other.", HELD[1]), [PIECES]),
        (HELD[::-1], []),
        ((" The  mill\tis old. ", "Другое."), [PIECES]),
        (("Other.", unicodedata.normalize("NFD", HELD[1])), []),
        (("The mill is old .", "Другое."), ["tokenize", "bpe"]),
        (("THE MILL IS OLD.", "Другое."), ["lowercase", "bpe"]),
        (("The mill is ｏld.", "Другое."), [PIECES | {"normalization": "nfkc"}]),
        (("The mill is old!", "Другое."), ["bpe", {"do": "replace", "pattern": "(@@ )?[.!]$"}]),
        (HELD, [FOR_TRAIN, "bpe"]),
        (HELD, [FOR_TRAIN | {"splits": ["test"]}]),
    ],
)
def test_a_pair_goes_if_a_side_is_held_out_before_or_after_the_steps(project, leaked, steps):
    project.pairs("a", [OTHERS[0], leaked, OTHERS[1]])
    project.pairs("t", [HELD])
    project.recipe(*steps, splits=SPLITS).run()
    assert overlapping(project) == [("a.{lang}", 2)]
    figures = project.report["splits"]
    assert (figures["train"]["kept"], figures["train"]["rejected"]) == (2, 1)
    assert figures["test"]["kept"] == 1


@pytest.mark.parametrize("limited", ["a", "b"])
@pytest.mark.parametrize("keys", [{}, {"directions": [["en", "de"], ["de", "en"]]}])
def test_a_copy_goes_that_got_other_steps_before_the_hold_out(project, limited, keys):
    project.pairs("a", [OTHERS[0], HELD])
    project.pairs("b", [OTHERS[1], HELD])
    project.recipe(
        {"do": "tokenize", "corpora": [limited]},
        {"do": "hold-out", "every": 2, "corpora": ["a"]},
        "bpe",
        splits={"train": ["a.{lang}", "b.{lang}"]},
        output={"intermediate": "drop"},
        **keys,
    ).run()
    assert overlapping(project) == [("b.{lang}", 2)]


def test_a_copy_in_another_pair_goes_that_got_other_steps_before_the_hold_out(project):
    project.pairs("a", [OTHERS[0], HELD, OTHERS[1]])
    project.write("a.fr", ["Un.", "Deux.", "Trois."])
    project.recipe(
        {"do": "tokenize", "splits": ["train.en-fr"]},
        {"do": "hold-out", "every": 2, "splits": ["train.en-de"]},
        splits={"train": "a.{lang}"},
        languages=["en", "de", "fr"],
        directions=[["en", "*"]],
    ).run()
    assert overlapping(project) == [("a.{lang}", 2)]


def test_a_further_reference_goes(project):
    texts = {
        'src lang="en"': "Hi.",
        **{f'ref lang="de" translator="{it}"': f"{it}, да." for it in "ABC"},
    }
    parts = "".join(f"<{tag}><seg>{text}</seg></{tag[:3]}>" for tag, text in texts.items())
    project.write("t.xml", f"<dataset><doc>{parts}</doc></dataset>")
    project.pairs("a", [*OTHERS, ("Other.", "C, да.")])
    project.recipe("tokenize", "bpe", splits=SPLITS | {"test": "t.xml"}).run()
    assert overlapping(project) == [("a.{lang}", 3)]


def test_keep_overlap_keeps_and_counts_it(project):
    project.pairs("a", [*OTHERS, HELD])
    project.pairs("t", [HELD])
    project.recipe(splits=SPLITS, keep_overlap=True).run()
    assert not project.rejected() and "keep_overlap" in project.report["signature"]
    assert [each["lines"] for each in project.report["overlap"]] == [1, 1]


def test_an_empty_side_is_no_overlap(project):
    project.pairs("a", [("", "Да."), (" ", "Нет.")])
    project.pairs("t", [("", "Так."), ("  ", "Вот.")])
    assert project.recipe(splits=SPLITS).run().report["splits"]["train"]["kept"] == 2


def test_subwords_are_not_learned_from_held_out_lines(project):
    project.pairs("a", [*OTHERS, *[("zzzz", "щщщщ")] * 9])
    project.pairs("t", [("zzzz", "щщщщ")])
    project.recipe("bpe", splits=SPLITS).run()
    assert "zz" not in (project.work / "preprocessing/bpe.codes").read_text()


@pytest.mark.parametrize("steps", [[], [{"do": "clean", "exclude": ["test"]}]])
def test_nothing_left_to_train_on_is_an_error_whose_advice_works(project, steps):
    project.pairs("a", OTHERS)
    project.recipe(*steps, splits={"train": "a.{lang}", "test": "a.{lang}"})
    for _ in range(2):
        with pytest.raises(PreprocError, match="keep_overlap = true") as raised:
            project.run()
    assert ("`exclude`" in str(raised.value)) == bool(steps)
    assert project.run("keep_overlap=true", "steps=[]").report["splits"]["train"]["kept"] == 2


def test_every_corpus_and_monolingual_text_lose_it(project):
    project.pairs("a", [*OTHERS, HELD])
    project.pairs("b", [("Other.", HELD[1]), ("New.", "Новое.")])
    project.pairs("t", [HELD])
    train = [{"files": "a.{lang}", "weight": 2}, {"files": "b.{lang}", "tag": "bt"}]
    splits = {"train": train, "valid1": "t.{lang}", "mono": {"files": {"de": "b.de"}}}
    project.recipe(splits=splits, directions=[["en", "de"], ["de", "en"]]).run()
    assert overlapping(project) == [("a.{lang}", 3), ("b.{lang}", 1), ("b.de", 1)]


@pytest.mark.parametrize("subwords_first", [False, True])
def test_no_held_out_tatoeba_line_is_left_in_training(project, data, subwords_first):
    with gzip.open(data / "tatoeba.en-de.tsv.gz", "rt") as file:
        project.pairs("a", [line[:-1].split("\t") for line in file.readlines()[1:30_000]])
    steps = [{"do": "hold-out", "size": 2000, "into": "test"}, {"do": "bpe", "merges": 100}]
    steps = steps[::-1] if subwords_first else steps
    project.recipe({"do": "clean", "dedup": True}, *steps, splits={"train": "a.{lang}"})
    prepared = project.run()
    for language in "en", "de":
        held = lines_of(prepared.text("test", language))
        assert len(held) == 2000 and {*held}.isdisjoint(lines_of(prepared.text("train", language)))
    assert len(overlapping(project)) > 100


@pytest.mark.parametrize(("flags", "final"), [([], "pieces"), (["--moses"], "bpe")])
def test_the_makefile_of_init_removes_it_too(cli, project, flags, final):
    cli("init", ".", *flags)
    for language in "en", "de":
        held = [lines_of(project.folder / f"data/{it}.{language}")[0] for it in ("valid", "test")]
        spaced = [line.replace(" ", "  ") for line in held]
        project.write(name := f"data/train.{language}", [*spaced, *lines_of(project.folder / name)])
    subprocess.run(["make", "-s", "steps"], cwd=project.folder, check=True, capture_output=True)
    train, valid, test = (
        {*lines_of(project.folder / f"steps/{final}/{it}.en")} for it in ("train", "valid", "test")
    )
    assert len(train) > 100 and train.isdisjoint(valid | test)


LINES = st.lists(st.text("ab \t\x01\xa0", max_size=5), max_size=8)


@both_engines
@given(known=LINES, lines=LINES)
def test_lines_match_if_they_differ_in_spacing_alone(known, lines):
    def block(texts):
        return "".join(f"{text}\n" for text in texts).encode()

    verdicts = bytearray(len(lines))
    if found := KnownLines.of([block(known)]):
        found.mark(block(lines), verdicts, 1)
    wanted = [text.split() for text in known if text.split()]
    assert [*verdicts] == [line.split() in wanted for line in lines]
