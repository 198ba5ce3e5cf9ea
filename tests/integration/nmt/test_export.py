"""Exports, run in their own libraries."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import preproc
from preproc.errors import PreprocError
from preproc.nmt.export import ct2, huggingface, portable
from preproc.nmt.inference import profiles
from preproc.nmt.inference.predictor import Predictor
from preproc.nmt.search.requests import Search
from tests.recipes import lines_of

RELEASE = Path(__file__).parents[2] / "compatibility" / "0.1.0"
PIECES = {"do": "sentencepiece", "size": 420}
MODELS = {
    "pre-norm": {"steps": [{"do": "repair"}, PIECES], "protect.terms": ["<ru>", "Anna"]},
    "post-norm": {"steps": [PIECES], "model.norm": "post", "binarize.ids": "sentencepiece"},
    "pre-norm, two vocabularies": {
        "steps": [PIECES | {"joint": False}],
        "binarize.joined_dictionary": False,
    },
    "post-norm, Moses": {
        "model.norm": "post",
        "model.tie_embeddings": False,
        "binarize.joined_dictionary": False,
    },
}
# Lines as people send them.
AS_SENT = [
    "The girl needs a book. The man sees a dog! Does Mr. Smith buy a car?",
    "THE GIRL NEEDS A BOOK.",
    "The man sees https://example.org/p/41 and  a <b>book</b> 😀",
    "<ru> Anna has %d books. The girl buys {name} in 1987 for 3,450.25.",
    ">>fr<< The girl ▁ sees Annabel.",
    "12:30",
    "the girl sees a book, " * 60,
]
CYRILLIC = str.maketrans("abdeghiklmnorstu", "абдегхиклмнорсту")
formats = pytest.mark.parametrize("format", ["ctranslate2", "huggingface"])


@pytest.fixture(scope="module")
def corpus(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for path in (sample / "data").glob("*.??"):
        lines = lines_of(path)[: 700 if path.stem == "train" else 30]
        lines[::2] = [
            f"<ru> {it}" if path.suffix == ".en" else it.translate(CYRILLIC) for it in lines[::2]
        ]
        (folder / path.name).write_text("\n".join(lines) + "\n")
    return folder


@pytest.fixture(scope="module")
def models(sample, corpus):
    def train(name):
        schedule = {"epochs": 3, "validate_every": 1000, "samples": 0, "diagnostics_every": 0}
        overrides = {"model": {"encoder_layers": 1, "width": 32}, "train": schedule} | MODELS[name]
        return preproc.train(
            sample / "recipe.toml", data=corpus, workdir=corpus / name, overrides=overrides
        )

    return {name: train(name) for name in MODELS}


def script_of(folder):
    return runpy.run_path(f"{folder}/translate.py")


def own_subwords(model, lines):
    """What the model writes for each line, with nothing mended."""
    predictor = Predictor.open(model, "cpu", None, trust_code=False)
    candidates = predictor.candidates(lines, Search(beam=1))
    return [predictor.folder.target.subwords(candidate.ids) for candidate in candidates]


def greedy(folder, lines):
    return script_of(folder)["translate"](lines, 1, raw=True)


@formats
@pytest.mark.parametrize("name", MODELS)
def test_greedy_output_is_that_of_translate(run, models, corpus, name, format):
    lines = [*lines_of(corpus / "test.en"), "", "Zoë's 猫 <s> costs 10 €"]
    if name != "pre-norm":  # whose `repair` removes these tags, and is left out of the export
        lines.append("The </s> girl sees <unk>.")
    run("export", models[name], "--format", format, "-o", "out")
    translate, raw = script_of("out")["translate"], not Path("out/source.spm").exists()
    found = translate([*lines, *AS_SENT], 1, raw=raw)
    assert found == preproc.Translator(models[name]).translate([*lines, *AS_SENT], beam=1)
    assert len({*found}) > 5
    if raw:
        subwords = translate(preproc.Preprocessor("out", "en").lines(lines[:30]), 1)
        assert [*map(str.split, subwords)] == own_subwords(models[name], lines[:30])


@formats
def test_the_options_are_those_of_translate(run, models, format):
    run("export", model := models["post-norm"], "--format", format, "-o", "out")
    translate = script_of("out")["translate"]
    usual = translate(AS_SENT[:-1], 1)
    for options in (
        {"split": False},
        {"recase": False},
        {"copy": False},
        {"keep_loops": True},
        {"protect": ["gi.l"]},
        {"glossary": {"book": "Schmöker"}},
    ):
        wanted = preproc.Translator(model, **options).translate(AS_SENT[:-1], beam=1)
        assert translate(AS_SENT[:-1], 1, **options) == wanted != usual, options
    assert "https://example.org/p/41" in translate(AS_SENT[2:3])[0]


def test_auto_classes_translate_raw_text_and_can_save_the_model_again(run, models, corpus):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    lines = lines_of(corpus / "test.en")
    for name in [*MODELS][:3]:
        run("export", models[name], "--format", "huggingface", "-o", "out")
        AutoModelForSeq2SeqLM.from_pretrained("out").save_pretrained(name)
        tokenizer, model = (
            AutoTokenizer.from_pretrained("out"),
            AutoModelForSeq2SeqLM.from_pretrained(name),
        )
        batch = tokenizer(lines, return_tensors="pt", padding=True)
        found = tokenizer.batch_decode(
            model.generate(**batch, num_beams=1, max_length=20), skip_special_tokens=True
        )
        wanted = own_subwords(models[name], lines)
        join = preproc.Preprocessor(models[name], "de", undo=True)
        assert found == [join(" ".join(subwords[:19])).strip() for subwords in wanted]


@pytest.mark.parametrize(
    ("name", "format"), [("pre-norm", "huggingface"), ("post-norm, Moses", "ctranslate2")]
)
def test_the_readmes_lines_work_in_a_moved_folder(run, models, corpus, monkeypatch, name, format):
    run("export", models[name], "--format", format, "-o", "out")
    folder = Path("out").rename("moved")
    shutil.copy(corpus / "test.en", folder / "input.txt")
    if "Moses" not in name:
        (folder / "preproc.py").write_text("raise ImportError('this export must do without')")
    (_, pip), *blocks = re.findall(r"(?s)```(\w+)\n(.*?)```", (folder / "README.md").read_text())
    assert "regex" in pip and "sentencex" in pip
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(Path.cwd())
    for language, block in blocks:
        if language == "python":
            exec(block, {})
            sys.modules.pop("translate", None)
            continue
        subprocess.run(["bash", "-ec", block], check=True, env=os.environ | {"LC_ALL": "C"})
        assert (
            len(lines_of(Path("output.txt"))) == 30 and "@@" not in Path("output.txt").read_text()
        )
        Path("output.txt").unlink()


def test_int8_and_a_checkpoint(run, trained, sample):
    first = min(int(path.stem[5:]) for path in (trained / "checkpoints").iterdir())
    lines, found = lines_of(sample / "data/test.en")[:40], {}
    for name, options in ("plain", []), ("int8", ["--int8"]), ("early", ["--checkpoint", first]):
        run("export", trained, "--format", "ctranslate2", "-o", name, *options)
        found[name] = greedy(name, lines)
    early = preproc.Translator(trained, checkpoint=first).translate(lines, beam=1)
    assert found["early"] == early != found["plain"]
    assert sum(map(str.__eq__, found["int8"], found["plain"])) >= 36
    assert Path("int8/model.bin").stat().st_size < 0.7 * Path("plain/model.bin").stat().st_size


@formats
def test_a_wrong_export_is_noticed_and_not_written(run, trained, monkeypatch, format):
    sinusoids = ct2.sinusoids
    monkeypatch.setattr(ct2, "sinusoids", lambda places, like: sinusoids(places + 1, like))
    monkeypatch.setitem(huggingface.FUSED, "key_value", "vk")
    with pytest.raises(PreprocError, match="does not compute this model"):
        run("export", trained, "--format", format, "-o", "out")
    assert not Path("out").exists()


def test_a_script_that_loses_a_url_is_noticed(run, trained, monkeypatch):
    def profile_of(folder):
        return replace(profiles.profile_of(folder), reads_raw_text=False)

    monkeypatch.setattr(portable, "profile_of", profile_of)
    with pytest.raises(PreprocError, match=r"translate\.py turns .*example\.org"):
        run("export", trained, "--format", "ctranslate2", "-o", "out")


@pytest.mark.parametrize("file", ["profile.json", "preproc_portable/translation.py"])
def test_no_file_of_the_users_is_replaced(run, trained, file):
    Path("out/preproc_portable").mkdir(parents=True)
    Path("out", file).write_text("mine")
    with pytest.raises(PreprocError, match=f"{file} exists already"):
        run("export", trained, "--format", "ctranslate2", "-o", "out")
    assert Path("out", file).read_text() == "mine"


def test_only_an_earlier_exports_files_are_replaced(run, trained):
    Path("out").mkdir()
    Path("out/README.md").write_text("mine")
    with pytest.raises(PreprocError, match=r"README\.md exists already"):
        run("export", trained, "--format", "ctranslate2", "-o", "out")
    assert os.listdir("out") == ["README.md"]
    Path("out/README.md").rename("out/notes")
    Path("out/preprocessing").mkdir()
    Path("out/preprocessing/mine").touch()
    for format in "ctranslate2", "huggingface":
        run("export", trained, "--format", format, "-o", "out")
        script_of("out")
    files = json.loads(Path("out/export.json").read_bytes())["files"]
    found = {str(path.relative_to("out")) for path in Path("out").rglob("*") if path.is_file()}
    assert (
        found == {*files, "export.json", "notes", "preprocessing/mine"} and "model.bin" not in files
    )


def test_a_term_that_would_cut_other_words_makes_an_export_take_subwords(run, sample, corpus):
    overrides = {"steps": [PIECES], "protect.terms": ["he", "a"], "train.max_updates": 1}
    overrides["train.samples"] = 0
    model = preproc.train(sample / "recipe.toml", data=corpus, workdir="a", overrides=overrides)
    assert "cannot protect 'a'" in run("export", model, "--format", "ctranslate2", "-o", "out").err
    assert Path("out/preprocessing").exists() and not Path("out/source.spm").exists()


@pytest.mark.parametrize(
    ("name", "options", "problem"),
    [
        ("language-model", ["--format", "ctranslate2"], "is a language model"),
        ("bpe", ["--format", "huggingface", "--int8"], "cannot hold int8"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(run, name, options, problem):
    with pytest.raises(PreprocError, match=problem):
        run("export", RELEASE / name / "work/model", *options, "-o", "out")


@formats
@pytest.mark.parametrize("name", ["bpe", "sentencepiece"])
def test_a_model_of_format_1_is_exported(run, name, format):
    notes = run("export", RELEASE / name / "work/model", "--format", format, "-o", "out").err
    assert "8 of 8 greedy translations are the same" in notes
