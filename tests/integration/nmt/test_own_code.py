"""A model folder stays data, whatever its steps are."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import preproc
from preproc.errors import PreprocError

PLUGIN = """
import os
import preproc

open(os.environ["WITNESS"], "w").close()


@preproc.step(inverse=lambda line: f"<{line}>")
def mark(line: str) -> str:
    os.write(1, b"debugging")
    return line.swapcase()


@preproc.pair_filter
def keep(source: str, target: str) -> bool:
    return True
"""


@pytest.fixture
def witness(monkeypatch, tmp_path):
    """A file that appears when the plug-in runs."""
    monkeypatch.setenv("WITNESS", str(tmp_path / "witness"))
    (tmp_path / "mine.py").write_text(PLUGIN)
    return tmp_path / "witness"


def train(recipe, first_step, **options):
    steps = [first_step, {"do": "tokenize"}, {"do": "bpe", "merges": 100}]
    overrides = {"plugins": ["mine.py"], "steps": steps, "train.max_updates": 2}
    return preproc.train(recipe, overrides=overrides, **options)


@pytest.mark.parametrize(
    ("step", "named"),
    [
        ({"do": "mark"}, "the plug-in 'mine.py'"),
        (
            {
                "do": "command",
                "command": "sh -c 'touch $WITNESS; cat'",
                "inverse": "sed 's/.*/<&>/'",
            },
            "the command .sh -c",
        ),
    ],
)
def test_a_shipped_model_runs_code_only_when_trusted(
    run, recipe, witness, step, named, tmp_path_factory, capfd
):
    trained = train(recipe, step)
    assert "using it will take --trust-code" in capfd.readouterr().err
    model = shutil.move(trained, tmp_path_factory.mktemp("shipped"))
    Path("mine.py").unlink()
    witness.unlink()
    files = "--source", "data/test.en", "--reference", "data/test.de"
    commands = [
        ("translate", model, "data/test.en", "--beam", 1, "--no-copy"),
        ("evaluate", model, *files, "--beam", 1),
        ("probe", model, *files, "--limit", 1, "--heatmaps", 0, "-o", "probe"),
        ("apply", model, "data/test.en"),
    ]
    for command in commands:
        with pytest.raises(PreprocError, match=f"run {named}.*--trust-code"):
            run(*command)
    with pytest.raises(PreprocError, match="trust_code=True"):
        preproc.Translator(model)
    assert "so using it takes --trust-code" in run("inspect", model).out
    assert not witness.exists()

    outputs = [run(*command, "--trust-code").out for command in commands]
    assert "debugging" not in outputs[0] + outputs[1]
    assert outputs[-1] == Path("work/text/test.bpe.en").read_text()
    # Copying would remove the inverse's brackets, as a tag that the source lacks.
    translated = preproc.Translator(model, trust_code=True, copy=False).translate("A dog.", beam=1)
    assert translated[0] + translated[-1] == outputs[0][0] + outputs[0][-2] == "<>"
    assert witness.exists()


def test_a_model_names_no_folder_and_finds_its_code_beside_its_recipe(
    recipe, tmp_path, tmp_path_factory, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("word").write_text("lass")
    Path("rules.sed").write_text("s/A /One /")
    Path("mine.py").write_text(
        "from pathlib import Path\nimport preproc\n@preproc.step\n"
        "def swap(line: str, rules: Path) -> str:\n"
        "    return line.replace('girl', Path(__file__).with_name('word').read_text())\n"
    )
    steps = [{"do": "swap", "rules": "rules.sed"}, {"do": "command", "command": "sed -f rules.sed"}]
    overrides = {"plugins": ["mine.py"], "steps": steps, "train.max_updates": 1}
    monkeypatch.chdir(disk := tmp_path_factory.mktemp("disk"))
    model = preproc.train(recipe, workdir=disk / "work", overrides=overrides)
    tuning = {"data": {"folder": str(tmp_path / "data")}, "splits": {"train": "valid.{lang}"}}
    tuning["train"] = {"init_from": str(model), "max_updates": 0}
    tuned = preproc.train(tuning, workdir=disk / "tuned", trust_code=True)
    for folder in model, tuned:
        stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
        assert tmp_path.name.encode() not in stored
        assert preproc.Preprocessor(folder, "en", trust_code=True)("A girl") == "One lass"


def test_a_model_folder_is_found_by_a_model_and_by_its_fine_tuned_child(
    run, recipe, tmp_path, tmp_path_factory, monkeypatch
):
    (folder := tmp_path_factory.mktemp("models") / "marks").mkdir()
    (folder / "mark").write_text("§")
    (tmp_path / "mine.py").write_text(
        "from pathlib import Path\nimport preproc\n"
        "def undo(lines, model, device):\n"
        "    return [(model / 'mark').read_text() + device] * len(lines)\n"
        "@preproc.step(batch=16, inverse=undo)\ndef mark(lines, model: Path): return lines\n"
    )
    model = train(recipe, {"do": "mark", "model": str(folder)})
    tuning = {"data": {"folder": str(tmp_path / "data")}, "splits": {"train": "valid.{lang}"}}
    tuning["train"] = {"init_from": str(model), "max_updates": 0}
    tuned = preproc.train(tuning, workdir=tmp_path_factory.mktemp("tuned"), trust_code=True)
    # Only the device of the translator keeps the plug-in off this GPU.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    for trained in model, tuned:
        stored = b"".join(path.read_bytes() for path in trained.rglob("*") if path.is_file())
        assert folder.parent.name.encode() not in stored
        translator = preproc.Translator(trained, device="cpu", trust_code=True)
        assert translator.translate("A dog.", beam=1) == "§cpu"


def test_a_filter_leaves_no_code_in_the_model(run, recipe, witness):
    model = train(recipe, {"do": "keep"})
    assert not [*model.rglob("*.py")]
    assert len(run("translate", model, "data/test.en", "--beam", 1).out.splitlines()) == 20


def test_training_on_a_strangers_work_folder_runs_none_of_its_code(run, recipe, witness):
    train(recipe, {"do": "mark"})
    witness.unlink()
    shutil.copytree("work", "download")
    options = "--data-bin", "download/data-bin", "--max-updates", 1
    run("train", recipe, *options, "--workdir", "a")

    manifest = json.loads(Path("download/prepared.json").read_text())
    stored = json.loads(Path("download/preprocessing/pipeline.json").read_text())
    manifest["last_bpe"]["en"] = stored["steps"]["en"][0]
    Path("download/prepared.json").write_text(json.dumps(manifest))
    with pytest.raises(PreprocError, match=r"prepared\.json is damaged .the step mark"):
        run("train", recipe, *options, "--workdir", "b", "--set", "train.bpe_dropout=0.1")
    assert not witness.exists()


def test_a_language_model_too(run, recipe, witness):
    recipe.write_text(recipe.read_text().replace('["en", "de"]', '["en"]'))
    model = train(recipe, {"do": "mark"})
    with pytest.raises(PreprocError, match="--trust-code"):
        run("generate", model, "data/test.en")
    (text,) = preproc.Generator(model, trust_code=True).generate("A", max_length=2)
    assert text.startswith("<a")


def test_a_plug_in_may_get_other_line_ends_but_not_its_data_or_arguments(run, recipe):
    Path("words").write_bytes(b"a\r\nb\n")
    Path("mine.py").write_text(
        "from pathlib import Path\nimport preproc\n@preproc.step\n"
        "def same(line: str, words: Path, n: int = 1) -> str:\n    return line\n"
    )
    model = train(recipe, {"do": "same", "words": "words", "n": 2})

    def convert(pattern):
        (path,) = model.glob(f"preprocessing/{pattern}")
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))

    convert("*.py")
    assert preproc.Preprocessor(model, "en", trust_code=True)("a")
    convert("*words*")
    with pytest.raises(PreprocError, match=r"words.* is damaged or has changed"):
        preproc.Preprocessor(model, "en", trust_code=True)

    stored = Path("work/preprocessing/pipeline.json")
    description = json.loads(stored.read_text())
    description["steps"]["en"][0]["settings"]["call"]["arguments"] = '{"n": "two"}'
    stored.write_text(json.dumps(description))
    with pytest.raises(PreprocError, match="the step same: Expected `int`"):
        preproc.Preprocessor("work", "en", trust_code=True)("a")
