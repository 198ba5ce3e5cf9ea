"""The `bpe` step leaves no subword without an id, and no word that does not come back."""

import pytest

import preproc
from preproc.dataset.indexed import IndexedDataset
from preproc.dataset.layout import read_dictionary
from preproc.engine.options import RunOptions
from preproc.text.vocabulary.dictionary import FAIRSEQ_IDS
from preproc.workdir import DropoutEncoder
from tests.recipes import lines_of

# `да` occurs only inside `дать`, `нет` only in the other language, and `т` never ends a word.
TRAIN = [("дать тень", "нет нет"), ("ель <s> день тень", "тень")] * 5
NEW = [("да нет дан ьт", "ень тен"), ("е <s>", "нень")]
SPLITS = {"train": "train.{lang}", "valid": "valid.{lang}"}


@pytest.fixture
def prepare(project):
    project.pairs("train", TRAIN)
    project.pairs("valid", NEW)

    def run(*overrides, **tables):
        return project.recipe("bpe", splits=SPLITS, **tables).run(*overrides)

    return run


def without_id(work, lines, language="en"):
    return {*" ".join(lines).split()} - {*read_dictionary(work.dictionary(language)).ids}


@pytest.mark.parametrize(
    "overrides",
    [[], ["binarize.joined_dictionary=true"], ["steps.1.vocabulary_threshold=6"]],
)
def test_new_words_of_known_letters_have_ids(project, prepare, overrides):
    work = prepare(*overrides)
    for language in "en", "de":
        assert not without_id(work, lines_of(work.text("valid", language)), language)
    applied = preproc.Preprocessor(project.work, "en").lines([pair[0] for pair in NEW])
    assert applied == lines_of(work.text("valid", "en"))


@pytest.mark.parametrize("rate", [0.3, 1])
def test_dropout_gives_no_unknown_subword(project, prepare, rate):
    encoder = DropoutEncoder(prepare(), {"bpe_dropout": rate}, seed=1)
    for prefix in encoder.encode(1, project.folder / "drawn", RunOptions(jobs=1))["train"].values():
        assert FAIRSEQ_IDS.unk not in IndexedDataset(prefix).tokens


def test_the_tools_dialects_give_ids_to_the_counted_tokens_alone(project, prepare, cli):
    work = prepare("steps.1.dialect=subword-nmt", "binarize.dialect=fairseq")
    by_tool = preproc.BPE(project.work / "preprocessing/bpe.codes")
    assert lines_of(work.text("valid", "en")) == by_tool.lines([pair[0] for pair in NEW])
    counted = cli("vocab", work.text("train", "en"), "--format", "fairseq").stdout
    assert work.dictionary("en").read_bytes() == counted


def test_a_subword_that_only_a_dropped_pair_had_keeps_its_id(project, prepare):
    project.pairs("train", [*TRAIN, ("да да да да да да да да да", "нет")])
    work = project.recipe("bpe", {"do": "clean", "max": 8}, splits=SPLITS).run()
    assert len(lines_of(work.text("train", "en"))) == len(TRAIN)
    assert not without_id(work, lines_of(work.text("valid", "en")))


def test_a_word_before_protected_text_has_ids(project, prepare):
    project.pairs("valid", [("дать%1 тень%1", "нет")])
    work = prepare(protect={"patterns": ["%1"]})
    assert without_id(work, lines_of(work.text("valid", "en"))) == {"%1"}


@pytest.mark.parametrize("protect", [{}, {"patterns": [r"@@\w+@@", r"\[.*?\]"]}])
def test_words_that_end_in_the_separator_come_back(project, prepare, protect):
    lines = ["@@ да @@", "@@имя@@ да x@@@ @@имя@@", "[да@@ нет@@] а@@имя@@! @@имя@@@@имя@@ да"]
    project.pairs("train", [(line, line) for line in lines] * 3)
    segmented = lines_of(prepare(protect=protect).text("train", "en"))
    assert preproc.Preprocessor(project.work, "en", undo=True).lines(segmented) == lines * 3


def test_a_no_break_space_is_a_letter(project, prepare):
    project.pairs("train", [("10\xa0000 т", "нет")] * 3)
    dictionary = read_dictionary(prepare().dictionary("en"))
    ids = dictionary.encode_line(preproc.Preprocessor(project.work, "en")("0\xa0т"))
    assert [dictionary.tokens[number] for number in ids[:-1]] == ["0@@", "\xa0@@", "т"]


def test_a_threshold_that_no_subword_reaches_leaves_letters(prepare):
    work = prepare("steps.1.vocabulary_threshold=1000")
    assert lines_of(work.text("train", "de"))[0] == "н@@ е@@ т н@@ е@@ т"
