"""A corpus transform that changes the number of rows is one file, and every line stays traced."""

import sys

import pytest

from preproc.corpus.formats.interface import RejectedUnit
from preproc.corpus.settings import CorpusSettings
from preproc.recipe.corpus_transforms.interface import CorpusTransform, WayBack
from tests.recipes import lines_of

DROP = {"do": "drop", "patterns": ["bad"]}


class SplitAt(CorpusTransform):
    """Splits each row at a mark, and rejects one whose sides give unequal numbers of parts."""

    title = label = "split"

    def __init__(self, mark):
        self.cache_key = self.mark = mark

    @classmethod
    def for_pairs(cls, value, recipe, split, languages, pairs):
        return dict.fromkeys(pairs, cls(value))

    def run(self, job):
        rows, origins, rejected = [], [], []
        for line, cells in enumerate(zip(*map(lines_of, job.inputs.values()), strict=True)):
            parts = [cell.split(self.mark) for cell in cells]
            if len({*map(len, parts)}) > 1:
                rejected.append(RejectedUnit(line, "unequal-parts", cells))
            else:
                rows += zip(*parts, strict=True)
                origins += [line] * len(parts[0])
        for path, column in zip(job.outputs.values(), zip(*rows, strict=True), strict=True):
            path.write_text("".join(f"{cell}\n" for cell in column))
        return WayBack(origins, rejected)


KIND = SplitAt


@pytest.fixture(autouse=True)
def split_at(monkeypatch):
    """As if this file were split_at.py, and the corpus named `long` had `split_at = "|"`."""
    monkeypatch.setitem(
        sys.modules, "preproc.recipe.corpus_transforms.split_at", sys.modules[__name__]
    )
    keys = property(lambda corpus: ["split_at"] if corpus.name == "long" else [])
    monkeypatch.setattr(CorpusSettings, "transform_keys", keys)
    monkeypatch.setattr(CorpusSettings, "split_at", "|", raising=False)


def places(project):
    return [(row["corpus"], row["line"], row["reason"], row["en"]) for row in project.rejected()]


def test_the_account_and_the_rejected_lines_point_at_the_rows_of_the_source(project):
    project.write("a1.tsv", ["en\tde", "a|b|c\tA|B|C", "no tab", "d|e\tD", "f|bad\tF|G"])
    project.write("a2.tsv", ["en\tde", "h\tH", "i|j\tI", "bad|k\tJ|K"])
    corpus = {"name": "long", "files": "a*.tsv", "bad_rows": "reject"}
    prepared = project.recipe(DROP, splits={"train": corpus}).run()
    assert lines_of(prepared.text("train", "de")) == [*"ABCFHK"]
    (unread, *others) = places(project)
    assert unread[:2] == ("a1.tsv", "3")
    assert others == [
        ("a1.tsv", "4", "unequal-parts", "d|e"),
        ("a2.tsv", "3", "unequal-parts", "i|j"),
        ("a1.tsv", "5", "pattern", "bad"),
        ("a2.tsv", "4", "pattern", "bad"),
    ]
    (account,) = project.report["corpora"]
    assert (account["read"], account["lines"]["kept"], account["rejected"]) == (11, 6, 5)

    project.run('steps.drop.patterns=["k"]')
    assert places(project)[3:] == [("a2.tsv", "4", "pattern", "k")]
    assert not any("split" in task for task in project.redone())


def test_each_pair_gets_its_own_rows_of_a_text_that_they_share(project):
    project.write("a.en", ["a|b", "c|d", "e"])
    project.write("a.de", ["A|B", "C", "E"])
    project.write("a.ru", ["а", "в|г", "д"])
    keys = {"languages": ["en", "de", "ru"], "directions": [["en", "*"]]}
    corpus = {"name": "long", "files": "a.{lang}"}
    prepared = project.recipe("lowercase", splits={"train": corpus}, **keys).run()
    assert lines_of(prepared.text("train.en-de", "en")) == [*"abe"]
    assert lines_of(prepared.text("train.en-ru", "en")) == [*"cde"]
    rejected = [(row["split"], row["line"]) for row in project.rejected()]
    assert rejected == [("train.en-de", "2"), ("train.en-ru", "1")]


def test_monolingual_text_is_split_too(project):
    project.pairs("a", [("a", "A")])
    project.write("crawl.de", ["B|C", "D|bad"])
    mono = {"name": "long", "files": {"de": "crawl.de"}}
    prepared = project.recipe(DROP, splits={"train": "a.{lang}", "mono": mono}).run()
    assert lines_of(prepared.text("mono", "de")) == [*"BCD"]
    assert [(row["line"], row["de"]) for row in project.rejected()] == [("2", "bad")]
