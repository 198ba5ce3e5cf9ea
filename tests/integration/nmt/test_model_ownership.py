"""Training, exporting and probing spare the user's files, and pass no private one on."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from preproc.errors import PreprocError
from preproc.recipe.inheritance import Parent

RELEASE = Path(__file__).parents[2] / "compatibility" / "0.2.0"
MODEL = Path("plugin/work/model")
EXPORT = "export", MODEL, "--format", "ctranslate2", "--trust-code", "-o", "out"


@pytest.fixture(autouse=True)
def released(run, tmp_path):
    for name in "plugin", "bpe":
        shutil.copytree(RELEASE / name, tmp_path / name)
    for path in filter(Path.is_file, RELEASE.iterdir()):
        shutil.copy(path, tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "train.csv",
        "dict.de.txt",
        "preprocessing/bpe.codes",
        "checkpoints/step-00000001.safetensors",
    ],
)
def test_a_users_file_in_model_is_refused_before_the_data_is_prepared(run, name):
    (mine := Path("new/model", name)).parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(PreprocError, match=f"{name} exists already"):
        run("train", "bpe/recipe.toml", "--workdir", "new", "--set", "train.whole_batches=true")
    assert mine.read_text() == "mine" and not Path("new/text").exists()


def test_a_model_is_no_work_folder(run):
    with pytest.raises(PreprocError, match="is a model folder; choose another --workdir"):
        run("run", "bpe/recipe.toml", "--workdir", MODEL)


@pytest.mark.parametrize(
    ("name", "table"),
    [("preprocessing/marked.1-mark.txt", "preprocessing"), ("dict.de.txt", "data")],
)
def test_a_linked_file_is_copied_only_if_a_hash_vouches_for_it(run, name, table):
    path = MODEL / name
    path.symlink_to((outside := path.rename("private")).absolute())
    Parent(MODEL, trust_code=True)
    description = json.loads((MODEL / "model.json").read_text())
    del description[table][path.name]
    (MODEL / "model.json").write_text(json.dumps(description))
    for use in lambda: Parent(MODEL, trust_code=True), lambda: run(*EXPORT):
        with pytest.raises(PreprocError, match=f"{name} is a link to .*private"):
            use()
    assert not Path("out").exists()
    annexed = outside.rename(f"SHA256E--{hashlib.sha256(outside.read_bytes()).hexdigest()}.txt")
    path.unlink()
    path.symlink_to(annexed.absolute())
    Parent(MODEL, trust_code=True)


def test_a_step_has_no_file_that_it_does_not_declare():
    model = Path("bpe/work/model")
    steps = json.loads((model / "preprocessing/pipeline.json").read_text())
    steps["steps"]["en"][0]["files"] = {"notes": "bpe.codes"}
    (model / "preprocessing/pipeline.json").write_text(json.dumps(steps))
    description = json.loads((model / "model.json").read_text()) | {"preprocessing": {}}
    (model / "model.json").write_text(json.dumps(description))
    with pytest.raises(PreprocError, match=r"pipeline\.json is damaged"):
        Parent(model, trust_code=False)


def test_a_released_export_is_replaced(run):
    shutil.copytree(RELEASE / "export", "out")
    run(*EXPORT)
    assert not [*Path("out").rglob("truecase*"), *Path("out").glob(".*")]


def test_a_probe_and_a_plot_replace_only_their_like(run):
    files = "--source", "test.en", "--reference", "test.de", "--limit", 1, "--heatmaps", 0
    commands = {"summary.png": ("probe", *files), "training.png": ("plot",)}
    for name, (command, *options) in commands.items():
        Path(command).mkdir()
        Path(command, name).write_text("mine")
        with pytest.raises(PreprocError, match=f"{name} exists already"):
            run(command, "bpe/work/model", *options, "-o", command)
        Path(command, name).unlink()
        for _ in range(2):
            run(command, "bpe/work/model", *options, "-o", command)
        assert Path(command, name).read_bytes().startswith(b"\x89PNG")
