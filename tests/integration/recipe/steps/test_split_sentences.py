"""The `split-sentences` step: monolingual corpora get a line for each sentence, all traced."""

import gzip
import json

import pytest

import preproc
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.recipe.load import load_recipe
from preproc.recipe.preview import preview
from tests.recipes import lines_of

SPLIT = {"do": "split-sentences"}
DROP = {"do": "drop", "patterns": ["bad"]}
PARAGRAPH = "The cat sleeps. The dog barks."
SENTENCES = ["The cat sleeps.", "The dog barks."]


def language_model(project, *steps, **splits):
    return project.recipe(*steps, languages=["en"], splits={"train": "a.en"} | splits)


def places(project):
    return [(row["corpus"], row["line"], row["reason"], row["en"]) for row in project.rejected()]


@pytest.mark.parametrize("intermediate", ["keep", "compress", "drop"])
def test_a_long_paragraph_is_kept_and_a_dropped_sentence_names_its_line(project, intermediate):
    project.write("a.en", ["Ask Dr. Who.", " ", " ".join(["It rains."] * 200), "Good. So bad. Go!"])
    language_model(project, SPLIT, "clean", DROP)
    project.run(f"output.intermediate={intermediate}", 'output.formats=["text"]')
    kept = lines_of(project.work / "final/train.en")
    assert kept == ["Ask Dr. Who.", *["It rains."] * 200, "Good.", "Go!"]
    assert places(project) == [("a.en", "2", "empty", ""), ("a.en", "4", "pattern", "So bad.")]
    account = project.report["splits"]["train"]
    assert (account["read"], account["kept"], account["rejected"]) == (205, 203, 2)
    assert project.report["steps"][0]["figures"] == {"lines_before": 4}
    assert bool([*project.work.glob("text/parts/*.new.en*")]) == (intermediate != "drop")


def test_columns_and_rows_follow_through_shards_and_workers(project):
    rows = [
        {"text": f"Line {n} is here. It is {'bad' if n % 97 else 'so'}.", "url": f"u{n}"}
        for n in range(400)
    ]
    project.write("a1.jsonl", [*map(json.dumps, rows[:150]), "{broken"])
    project.write("a2.jsonl.gz", gzip.compress("\n".join(map(json.dumps, rows[150:])).encode()))
    corpus = {"files": "a?.jsonl*", "columns": {"en": "text"}, "extra_columns": ["url"]}
    corpus |= {"bad_rows": "reject", "format": "jsonl"}
    language_model(project, SPLIT, DROP, train=corpus)
    project.run('output.formats=["text"]', jobs=2, chunk_size=1000)
    urls = [f"u{n}" for n in range(400) for _ in range(1 if n % 97 else 2)]
    assert lines_of(project.work / "final/train.url") == urls
    expected = [(f"a{1 + (n >= 150)}", n + 1 - 150 * (n >= 150)) for n in range(400) if n % 97]
    assert [(name[:2], int(line)) for name, line, *_ in places(project)] == [("a1", 151), *expected]


def test_the_task_is_cached_until_the_text_or_its_reading_changes(project):
    project.write("a.en", "Où? Voilà bad.\r\n".encode("latin-1"))
    language_model(project, SPLIT, DROP, train={"files": "a.en", "encoding": "latin-1"})
    assert "to do       train: split a.en" in preview(load_recipe(project.path), RunOptions())
    assert lines_of(project.run().text("train", "en")) == ["Où?"]
    project.run('steps.drop.patterns=["x"]')
    assert "train split a.en en" not in project.redone()
    assert lines_of(project.run("splits.train.encoding=cp1251").text("train", "en")) == ["Oщ?"]


def test_no_protected_match_is_cut(project):
    project.write("a.en", ["Go. See [[It is. So it is.]] there. Play Stop! Thief today. Now."])
    protect = {"patterns": [r"\[\[.*?\]\]"], "terms": ["Stop! Thief"]}
    project.recipe(SPLIT, languages=["en"], splits={"train": "a.en"}, protect=protect)
    expected = ["Go.", "See [[It is. So it is.]] there.", "Play Stop! Thief today.", "Now."]
    assert lines_of(project.run().text("train", "en")) == expected


def test_a_repair_before_it_runs_first_and_once(project):
    mojibake = "下雨了。我们回家。".encode().decode("latin-1")
    project.write("a.en", ["It rains&#46; Type &lt;b&gt; here.", mojibake])
    prepared = language_model(project, "repair", SPLIT | {"name": "cut"}, "lowercase").run()
    expected = ["It rains.", "Type <b> here.", "下雨了。", "我们回家。"]
    assert lines_of(project.work / "text/train.cut.en") == expected
    assert lines_of(prepared.text("train", "en")) == [*map(str.lower, expected)]
    assert project.report["steps"][0]["figures"]["repaired"] == 2


@pytest.mark.parametrize(
    "keys", [{}, {"splits": ["train"]}, {"splits": ["test"]}, {"corpora": ["a.en", "test.en"]}]
)
def test_no_test_paragraph_reaches_training_whichever_is_split(project, keys):
    project.write("a.en", ["Stay.", PARAGRAPH])
    project.write("b.en", [PARAGRAPH, "Here."])
    project.write("test.en", [PARAGRAPH])
    language_model(project, SPLIT | keys, "lowercase", train=["a.en", "b.en"], test="test.en")
    prepared = project.run()
    assert lines_of(prepared.text("train", "en")) == ["stay.", "here."]
    is_split = keys != {"splits": ["train"]}
    assert lines_of(prepared.raw("test", "en")) == (SENTENCES if is_split else [PARAGRAPH])


@pytest.mark.parametrize("held_out", [False, True])
def test_a_mono_split_loses_the_sentences_of_parallel_valid_lines(project, held_out):
    pair = "One. Two.", "Es regnet. Wir gehen."
    project.pairs("a", [("Yes. No.", "Ja. Nein."), *[pair] * held_out])
    project.pairs("valid", [pair])
    project.write("news.de", ["Es schneit. Wir gehen.", pair[1]])
    splits = {"train": "a.{lang}", "mono": {"files": {"de": "news.de"}}}
    splits |= {} if held_out else {"valid": "valid.{lang}"}
    steps = [SPLIT, *[{"do": "hold-out", "every": 2}] * held_out, "tokenize"]
    prepared = project.recipe(*steps, splits=splits).run()
    assert lines_of(prepared.text("mono", "de")) == ["Es schneit ."]
    assert lines_of(prepared.text("train", "de")) == ["Ja . Nein ."]
    assert [row["line"] for row in project.rejected()] == ["1", "2", "2"]


def test_held_out_sentences_are_raw_text_and_new_text_is_not_split(project):
    project.write("a.en", [PARAGRAPH, "Again. The dog barks."])
    prepared = language_model(project, SPLIT, "lowercase", {"do": "hold-out", "every": 4}).run()
    assert lines_of(prepared.raw("valid", "en")) == ["The dog barks."]
    assert lines_of(prepared.text("train", "en")) == ["the cat sleeps.", "again."]
    assert preproc.Preprocessor(project.work)(PARAGRAPH) == PARAGRAPH.lower()


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([SPLIT | {"languages": ["en"]}], "the recipe has no monolingual text in en, and the"),
        ([SPLIT | {"splits": ["mono", "train"]}], "train has no monolingual text"),
        ([SPLIT | {"corpora": ["a"]}], "a has no monolingual text"),
        ([SPLIT | {"corpora": ["new"]}], "have no corpus 'new'"),
        (["clean", SPLIT], "cannot follow clean; move it to the top"),
        ([{"do": "repair", "splits": ["mono"]}, SPLIT], "cannot follow repair"),
    ],
)
def test_refusals(project, steps, message):
    project.pairs("a", [("a", "b")])
    project.write("news.de", ["c"])
    project.recipe(*steps, splits={"train": "a.{lang}", "mono": {"files": {"de": "news.de"}}})
    with pytest.raises(PreprocError, match=message):
        project.run()


def test_the_warning_of_long_lines_names_the_step_for_monolingual_text_only(project):
    long = " ".join(["It rains."] * 200)
    project.pairs("a", [(long, long), ("Short.", "Kurz.")])
    language_model(project, "clean").run()
    assert project.report["warnings"][0].endswith('begin `steps` with { do = "split-sentences" }')
    project.recipe("clean", splits={"train": "a.{lang}"}).run()
    assert "split-sentences" not in project.report["warnings"][0]
