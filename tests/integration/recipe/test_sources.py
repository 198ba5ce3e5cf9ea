"""Every kind of corpus, and lines held out of one."""

import gzip
import lzma

import pytest

from preproc.dataset.indexed import IndexedDataset
from preproc.errors import PreprocError
from tests.recipes import lines_of

WMT_XML = """<?xml version='1.0' encoding='utf-8'?>
<dataset id="newstest"><doc id="a">
  <src lang="en"><p><seg id="1">R&amp;D</seg><seg id="2">two
     lines</seg></p></src>
  <ref lang="de" translator="A"><p><seg id="1">F&amp;E</seg><seg id="2"/></p></ref>
  <ref lang="de" translator="B"><p><seg id="1">anders</seg><seg id="2">auch</seg></p></ref>
  <hyp system="x"><p><seg id="1">Maschine</seg></p></hyp>
</doc></dataset>
"""


def sides(prepared, split="train"):
    return [lines_of(prepared.text(split, language)) for language in ("en", "de")]


def test_corpora_of_all_kinds_are_joined_in_order(project):
    project.write("a.en.gz", gzip.compress(b"one\r\ntwo"))
    project.write("a.de", "\ufeffeins\nzwei\n\n\n")
    project.write("b.tsv.xz", lzma.compress(b'0.9\tdrei\t"three\n'))
    project.write("c.tsv", "four\tvier\tignored\n")
    project.write("d.en.sgm", '<doc>\n<seg id="1"> R&D <b> </seg>\n<SEG id=2>x\ny</SEG></doc>')
    project.write("d.de.sgm", '<seg id="1">F&amp;E</seg><seg id="2"/>')
    project.write("e.xml", WMT_XML)
    project.write("english", "five\n")
    project.write("german", "fünf\n".encode("latin-1"))
    train = [
        "a.{lang}",
        {"files": "b.tsv", "columns": {"de": 2, "en": 3}},
        "c.tsv",
        "d.{lang}.sgm",
        "e.xml",
        {"files": {"de": "german", "en": "english"}, "encoding": "latin-1"},
    ]
    prepared = project.recipe(splits={"train": train, "test": train}).run()
    assert sides(prepared) == [
        ["one", "two", '"three', "four", "R&D <b>", "x y", "R&D", "two lines", "five"],
        ["eins", "zwei", "drei", "vier", "F&amp;E", "", "F&E", "", "fünf"],
    ]
    assert lines_of(prepared.raw("test", "de")) == sides(prepared)[1]
    corpora = project.report["splits"]["train"]["corpora"]
    assert [corpus["lines"] for corpus in corpora] == [2, 1, 1, 2, 2, 1]


@pytest.mark.parametrize(
    ("files", "corpus", "message"),
    [
        ({"a.en": "1\n2\n", "a.de": "1\n"}, "a.{lang}", r"a.en has 2 lines but .*a.de has 1"),
        ({"a.en": "1\n2\n", "a.de": b"1\n\xff\n"}, "a.{lang}", "a.de, line 2"),
        ({"a.tsv": "1\t1\n2\n"}, "a.tsv", "a.tsv, line 2"),
        ({"a.tsv": "1\t1\n\n2\tstray\t2\n"}, "a.tsv", "a.tsv, line 3: 3 columns"),
        ({"a.tsv": "1,1\n"}, "a.tsv", "line 1: there is no column 2"),
        ({"a.tsv": '"a ""b"""\tc\n'}, "a.tsv", "set the corpus's `quoted`"),
        ({"a.tsv": 'a\tb\nc\t"d\ne"\n'}, {"files": "a.tsv", "quoted": True}, "line 2: a quote"),
        ({"en.sgm": "<seg>a</seg>", "de.sgm": "text"}, "{lang}.sgm", "de.sgm has no <seg>"),
        ({"en.sgm": "<seg>a\n<seg>b</seg>", "de.sgm": ""}, "{lang}.sgm", "en.sgm, line 2"),
        ({"en.sgm": "<seg/>\n<seg>cut", "de.sgm": ""}, "{lang}.sgm", "en.sgm, line 2"),
        ({"en.sgm": "<seg/>", "de.sgm": "<seg/><seg/>"}, "{lang}.sgm", "has 2 segments"),
        ({"a.xml": WMT_XML.replace("R&amp;D", "R & D")}, "a.xml", r"a.xml, line 3: .*sgml"),
        ({"a.xml": WMT_XML.replace('"de"', '"cs"')}, "a.xml", "no text in de"),
        ({"a.xml": "<doc><seg>a</seg></doc>"}, "a.xml", "one language"),
    ],
)
def test_a_bad_corpus_is_named(project, files, corpus, message):
    for name, content in files.items():
        project.write(name, content)
    with pytest.raises(PreprocError, match=message):
        project.recipe("tokenize", splits={"train": corpus}).run()


@pytest.mark.parametrize("suffix", ["sgm", "xml"])
def test_segments_that_are_out_of_step_are_pointed_out(project, capsys, suffix):
    def run(**ids):
        for language, own in ids.items():
            segments = "".join(f'<seg docid="x" id="{each}">a</seg>' for each in own)
            project.write(f"{language}.{suffix}", f"<doc>{segments}</doc>")
        project.recipe(splits={"train": f"{{lang}}.{suffix}"}).run()
        return capsys.readouterr().err

    assert "warning" not in run(en="123", de="123")
    assert "segment 2 has the id '2' in" in run(en="123", de="134")


def test_supplemental_text_is_no_side(project):
    parts = ('src lang="en"', "a"), ('ref lang="de"', "b"), ('supplemental type="clean"', "c")
    body = "".join(f"<{tag}><seg>{text}</seg></{tag.split()[0]}>" for tag, text in parts)
    project.write("a.xml", f"<dataset><doc>{body}</doc><doc>{body}</doc></dataset>")
    assert sides(project.recipe(splits={"train": "a.xml"}).run()) == [["a", "a"], ["b", "b"]]


def test_a_spreadsheets_tsv(project):
    project.write("a.tsv", '"say ""a\tb"""\t5" lang\r\n \r\n""\t"x"\r\n')
    prepared = project.recipe(splits={"train": {"files": "a.tsv", "quoted": True}}).run()
    assert sides(prepared) == [['say "a\tb"', "", ""], ['5" lang', "", "x"]]


def test_corpora_cannot_make_up_for_each_other(project):
    project.write("a.en", "1\n2\n")
    project.write("a.de", "1\n")
    project.write("b.en", "3\n")
    project.write("b.de", "2\n3\n")
    with pytest.raises(PreprocError, match=r"a\.en has 2 lines"):
        project.recipe(splits={"train": ["a.{lang}", "b.{lang}"]}).run()


def test_further_sets_and_monolingual_text(project):
    project.pairs("a", [("A", "B")])
    project.write("news", ["Nur Deutsch", "", "Nur Deutsch"])
    splits = dict.fromkeys(["train", "valid", "valid1", "test", "test1"], "a.{lang}")
    prepared = project.recipe(
        {"do": "lowercase", "splits": ["valid", "test1", "mono"]},
        {"do": "clean", "dedup": True},
        splits=splits | {"mono": {"files": {"de": "news"}}},
        binarize={"learn_from": ["train", "mono"]},
    ).run()
    assert [sides(prepared, split)[0][0] for split in splits] == ["A", "a", "a", "A", "a"]
    assert lines_of(prepared.text("mono", "de")) == ["nur deutsch"]
    assert "nur 1" in lines_of(prepared.dictionary("de"))
    assert len(IndexedDataset(project.work / "data-bin/mono.en-de.de")) == 1
    assert (project.work / "data-bin/test1.en-de.en.bin").exists()


def test_one_language_is_a_language_model(project):
    prepared = project.sample(20).recipe("tokenize", "clean", languages=["de"]).run()
    assert (prepared.source, prepared.target) == (None, "de")
    assert len(IndexedDataset(project.work / "data-bin/valid")) == 20
    assert prepared.dictionary("de") == project.work / "data-bin/dict.txt"


def numbered(project, **how):
    project.pairs("a", [(f"Line {number}!", f"Zeile {number}!") for number in range(1, 41)])
    return project.recipe("tokenize", {"do": "hold-out"} | how, splits={"train": "a.{lang}"})


def test_every_nth_line_is_held_out_with_its_raw_text(project):
    prepared = numbered(project, every=15).run()
    assert sides(prepared, "valid")[1] == ["Zeile 15 !", "Zeile 30 !"]
    assert lines_of(prepared.raw("valid", "en")) == ["Line 15!", "Line 30!"]
    assert len(sides(prepared)[0]) == 38


def test_a_sample_depends_on_its_seed_alone(project):
    numbered(project, size=10, into="test")
    first = sides(project.run(), "test")
    assert len(set(first[0])) == 10 and not set(first[0]) & set(sides(project.run())[0])
    assert sides(project.run("steps.hold-out.seed=2"), "test") != first
    assert sides(project.run(chunk_size=30, jobs=2), "test") == first
    with pytest.raises(PreprocError, match="cannot hold out 40 of the 40 lines"):
        project.run("steps.hold-out.size=40")


def test_wmt_xml_gives_each_variety_its_own_reference(project):
    sides = {"en": "bus", "pt-PT": "autocarro", "pt-BR": "ônibus"}
    text = "".join(f'<ref lang="{name}"><seg>{word}</seg></ref>' for name, word in sides.items())
    project.write("news.xml", f"<dataset><doc>{text}</doc></dataset>")
    project.recipe(languages=["pt", "por_BR"], splits={"train": "news.xml"})
    prepared = project.run()
    assert lines_of(prepared.text("train", "pt")) == ["autocarro"]
    assert lines_of(prepared.text("train", "por_BR")) == ["ônibus"]
