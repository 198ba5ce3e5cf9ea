"""Exports, run in their own libraries."""

import json
import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

import preproc
from preproc.errors import PreprocError
from preproc.nmt.export import ct2, huggingface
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


def greedy(folder, lines):
    translate = runpy.run_path(f"{folder}/translate.py")["translate"]
    if Path(folder, "source.spm").exists():
        return translate(lines, 1)
    subwords = translate(preproc.Preprocessor(folder, "en").lines(lines), 1)
    return preproc.Preprocessor(folder, "de", undo=True).lines(subwords)


@formats
@pytest.mark.parametrize("name", MODELS)
def test_greedy_output_is_that_of_translate(run, models, corpus, name, format):
    lines = [*lines_of(corpus / "test.en"), "", "Zoë's 猫 <s> costs 10 €"]
    run("export", models[name], "--format", format, "-o", "out")
    *found, of_long_line = greedy("out", [*lines, "book " * 260 if name == "pre-norm" else "book"])
    wanted = preproc.Translator(models[name], copy=False).translate(lines, beam=1)
    assert [*map(str.strip, found)] == [*map(str.strip, wanted)] and of_long_line
    assert len({*found}) > 5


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
        wanted = preproc.Translator(models[name], copy=False).nbest(lines, 1, beam=1)
        join = preproc.Preprocessor(models[name], "de", undo=True)
        assert found == [join(" ".join(best.subwords[:19])).strip() for (best,) in wanted]


@pytest.mark.parametrize(
    ("name", "format"), [("pre-norm", "huggingface"), ("post-norm, Moses", "ctranslate2")]
)
def test_the_readmes_lines_work_in_a_moved_folder(run, models, corpus, monkeypatch, name, format):
    run("export", models[name], "--format", format, "-o", "out")
    folder = Path("out").rename("moved")
    shutil.copy(corpus / "test.en", folder / "input.txt")
    if "Moses" not in name:
        (folder / "preproc.py").write_text("raise ImportError('this export must do without')")
    _, (_, commands), (_, program) = re.findall(
        r"(?s)```(\w+)\n(.*?)```", (folder / "README.md").read_text()
    )
    subprocess.run(
        ["bash", "-ec", commands], cwd=folder, check=True, env=os.environ | {"LC_ALL": "C"}
    )
    assert (
        len(lines_of(folder / "output.txt")) == 30
        and "@@" not in (folder / "output.txt").read_text()
    )
    monkeypatch.chdir(folder)
    exec(program, {})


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
