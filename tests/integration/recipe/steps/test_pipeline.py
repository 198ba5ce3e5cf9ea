"""The stored preprocessing: its inverse, protected text, and BPE dropout."""

import json
import shutil

import pytest

from preproc.dataset.indexed import IndexedDataset
from preproc.dataset.layout import read_dictionary
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.steps.lines import tokenize
from preproc.steps.lines.tokenize import Tokenize
from preproc.steps.pipeline import Pipeline
from preproc.text.vocabulary.dictionary import FAIRSEQ_IDS
from preproc.workdir import DropoutEncoder
from tests.engines import both_engines
from tests.recipes import lines_of

BPE = {"do": "bpe", "merges": 80}
PIECES = {"do": "sentencepiece", "size": 380, "coverage": 1}
PROTECT = {"patterns": [":web:", r"<[^<>]+>"], "terms": ["iPhone X", "AT&T", "C++"]}
KEPT = ["<Bold>", '<a href="X">', "https://Example.org/A?b=1&C=2", "iPhone X", "AT&T", "C++"]


@pytest.mark.parametrize(
    "steps",
    [
        ["tokenize", "truecase", BPE],
        [{"do": "tokenize", "aggressive_dash_splits": True}, BPE | {"joint": False}],
        ["tokenize", BPE | {"vocabulary_threshold": 30}],
        [PIECES],
    ],
)
def test_a_moved_pipeline_repeats_the_recipe_and_undoes_it(project, steps):
    prepared = project.sample().recipe(*steps).run()
    raw, text = lines_of(prepared.raw("test", "en")), lines_of(prepared.text("test", "en"))
    for name, content in prepared.pipeline().stored_files().items():
        project.write(f"saved/{name}", content)
    shutil.rmtree(project.work)
    pipeline = Pipeline.load((project.folder / "saved").rename(project.folder / "moved"))
    assert pipeline.encode(raw, "en") == text != raw
    # Whether a word after a colon and a quote starts a sentence is beyond detruecasing.
    plain = [number for number, line in enumerate(raw) if '"' not in line]
    assert pipeline.decode([text[number] for number in plain], "en") == [raw[n] for n in plain]


def test_new_text_is_treated_as_the_test_set(project):
    tag = {"do": "replace", "pattern": "^", "replacement": "BT ", "splits": ["train"]}
    lower = {"do": "lowercase", "languages": ["en"]}
    pipeline = project.sample().recipe(tag, lower, "tokenize", BPE).run().pipeline()
    encoded = pipeline.encode(["It's\nOdd.", ""], "en")
    assert pipeline.to_tokens(encoded, "en") == ["it &apos;s odd .", ""] != encoded
    assert pipeline.lowercases("en") and not pipeline.lowercases("de")


def test_stored_versions_are_checked(project, capsys):
    project.sample(5).recipe("tokenize").run()
    path = project.work / "preprocessing/pipeline.json"
    stored = json.loads(path.read_text())
    path.write_text(json.dumps(stored | {"rules": "sacremoses 9"}))
    Pipeline.load(path.parent)
    assert "rules of sacremoses 9" in capsys.readouterr().err
    for change, message in ({"version": 4}, "format version 4"), ({"steps": 1}, "is damaged"):
        path.write_text(json.dumps(stored | change))
        with pytest.raises(PreprocError, match=message):
            Pipeline.load(path.parent)


@both_engines
@pytest.mark.parametrize("case", ["lowercase", "truecase"])
def test_protected_text_survives_every_step(project, case):
    line = f"The MAN sees {' and '.join(KEPT)} in iPhone Xylophones."
    project.sample(40).pairs("test", [(line, line)])
    steps = "normalize", "remove-non-printing", "tokenize", case, BPE
    prepared = project.recipe(*steps, protect=PROTECT).run()
    (segmented,) = lines_of(prepared.text("test", "en"))
    for kept in KEPT:
        escaped = kept.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        assert " {} ".format(escaped.replace('"', "&quot;")) in segmented
    assert segmented.count("iPhone X") == 1
    (restored,) = prepared.pipeline().decode([segmented], "en")
    assert " and ".join(KEPT) in restored


def test_protected_text_survives_sentencepiece(project):
    line = f"see {' and '.join(KEPT)}"
    project.sample().pairs("test", [(line, line)])
    prepared = project.recipe("lowercase", PIECES, protect=PROTECT).run()
    (segmented,) = lines_of(prepared.text("test", "en"))
    assert {kept.replace(" ", "▁") for kept in KEPT} <= set(segmented.split())
    assert prepared.pipeline().decode([segmented], "en") == [line]


def test_dropout_keeps_the_lines_and_varies_the_pieces(project):
    shorter = {"do": "clean", "max": 20}
    prepared = project.sample().recipe("tokenize", BPE, shorter, protect={"terms": ["Zoë"]}).run()
    tokens = read_dictionary(prepared.dictionary("de")).tokens

    def epoch(number, **options):
        folder = project.folder / "dropout"
        encoder = DropoutEncoder(prepared, {"bpe_dropout": 0.2}, 1)
        prefixes = encoder.encode(number, folder, RunOptions(**options))
        data = IndexedDataset(prefixes["train"]["de"])
        assert FAIRSEQ_IDS.unk not in data.tokens
        return [" ".join(tokens[each] for each in data[line][:-1]) for line in range(len(data))]

    first, usual = epoch(1), lines_of(prepared.text("train", "de"))
    assert first == epoch(1, chunk_size=500) != epoch(2)
    assert len(" ".join(first).split()) > len(" ".join(usual).split())
    for dropped, plain in zip(first, usual, strict=True):
        assert dropped.replace("@@ ", "") == plain.replace("@@ ", "")
        assert dropped.count("Zoë") == plain.count("Zoë")


def test_dropout_needs_bpe(project):
    prepared = project.sample(5).recipe("tokenize").run()
    with pytest.raises(PreprocError, match="needs a bpe step"):
        DropoutEncoder(prepared, {"bpe_dropout": 0.1}, 1)


class LaterTokenize(Tokenize, frozen=True, kw_only=True, tag="tokenize"):
    escape: bool = False
    aggressive_dash_splits: bool = True


def test_a_changed_default_changes_no_stored_pipeline(project, monkeypatch):
    project.sample(5).recipe("tokenize").run()
    path = project.work / "preprocessing/pipeline.json"
    stored = json.loads(path.read_text())
    assert stored["steps"]["en"][0]["settings"].keys() == {"do", *Tokenize.__struct_fields__}
    monkeypatch.setattr(tokenize, "Tokenize", LaterTokenize)
    assert Pipeline.load(path.parent).encode(["a-b &"], "en") == ["a-b &amp;"]
    stored["steps"]["en"][0]["settings"] = {"do": "tokenize"}
    path.write_text(json.dumps(stored | {"version": 1}))
    assert Pipeline.load(path.parent).encode(["a-b &"], "en") == ["a-b &amp;"]
