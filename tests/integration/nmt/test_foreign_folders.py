"""A model folder that was changed, damaged or made by someone else. Release 0.1.0's is at hand."""

import json
import os
import shutil
from pathlib import Path

import msgspec
import pytest
import torch

import preproc
from preproc.errors import PreprocError
from preproc.nmt.store.tensor_files import read_tensors, write_tensors

RELEASE = Path(__file__).parents[2] / "compatibility" / "0.1.0"
MODEL = Path("bpe/work/model")
CHECKPOINT = MODEL / "checkpoints/step-00000080.safetensors"
FILES = "--source", "test.en", "--reference", "test.de"


@pytest.fixture
def resume(run, tmp_path):
    """Copy the released project here, and return the function that trains it to an update."""
    others = shutil.ignore_patterns("sentencepiece", "spans")
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True, ignore=others)

    def train(update=81, *options):
        arguments = "bpe/recipe.toml", "--data-bin", "bpe/work/data-bin", "--max-updates", update
        return run("train", *arguments, *options).err

    return train


def uses(model):
    return [
        ("translate", model, "test.en"),
        ("evaluate", model, *FILES),
        ("probe", model, *FILES, "-o", "probe"),
        ("apply", model, "test.en"),
    ]


def swap_lines(path):
    first, second, third, *rest = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([first, third, second, *rest]))


def test_every_changed_file_is_refused_by_name(run, resume):
    resume()
    for path in [*MODEL.glob("dict.*"), *MODEL.glob("preprocessing/*")]:
        sound = path.read_bytes()
        swap_lines(path)
        calls = [lambda command=command: run(*command) for command in uses(MODEL)]
        calls += resume, lambda: preproc.Translator(MODEL), lambda: preproc.Preprocessor(MODEL)
        for call in calls:
            with pytest.raises(PreprocError, match=f"{path} is damaged or has changed"):
                call()
        path.write_bytes(sound)
    (MODEL / "preprocessing/bpe.codes").unlink()
    resume()
    run("translate", MODEL, "test.en", "--beam", 1)


def test_a_released_models_dictionary_is_checked_but_not_its_line_ends(run, resume):
    path = Path("language-model/work/model/dict.en.txt")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    preproc.Generator(path.parent)
    swap_lines(path)
    with pytest.raises(PreprocError, match=f"{path} is damaged or has changed"):
        run("generate", path.parent, "test.en")


def test_a_released_run_goes_on_without_the_splits_that_it_never_had(resume):
    assert "valid1 is left out, as this run began without it" in resume()
    assert "valid1" not in (MODEL / "model.json").read_text()


def test_no_own_name_is_written_through(run, resume):
    outside = Path("outside").absolute()
    outside.mkdir()
    (outside / "mine").write_text("step\n999\n")
    run("plot", MODEL)
    run("probe", MODEL, "--limit", 1, "--heatmaps", 0, "-o", "probe")
    shutil.rmtree("probe/translation")
    files = [*MODEL.glob("*.csv"), MODEL / "training.png", MODEL / "weights.safetensors"]
    files.append(MODEL / "checkpoints/.writing")
    files += [Path("probe", name) for name in ("stats.json", "off-diagonal-cross.tsv")]
    for path in files:
        path.unlink(missing_ok=True)
        path.symlink_to(outside / "mine")
    (MODEL / "train.csv").unlink()
    os.link(outside / "mine", MODEL / "train.csv")
    for path in (MODEL / ".writing", MODEL.parent / ".dropout-bin", Path("probe/translation")):
        path.symlink_to(outside)
    # As in a hub's cache.
    for path in [*MODEL.glob("dict.*"), MODEL / "model.json", *MODEL.glob("preprocessing/*")]:
        path.symlink_to(path.rename(outside / path.name))
    before = {path: (path.read_bytes(), path.stat().st_ino) for path in outside.iterdir()}
    (MODEL / "checkpoints").symlink_to((MODEL / "checkpoints").rename("disk").absolute())

    (link := Path("disk/step-00000081.safetensors")).symlink_to(outside / "mine")
    with pytest.raises(PreprocError, match=f"{link.name} exists already"):
        resume()
    link.unlink()
    resume()
    run("plot", MODEL)
    run("probe", MODEL, "--limit", 1, "--heatmaps", 0, "-o", "probe")
    assert {path: (path.read_bytes(), path.stat().st_ino) for path in outside.iterdir()} == before
    assert Path("disk/step-00000081.safetensors").is_file()


def test_a_model_of_links_is_read(run, resume):
    resume()
    shutil.copytree(MODEL.absolute(), "hub", copy_function=os.symlink)
    assert run("translate", "hub", "test.en").out == run("translate", MODEL, "test.en").out


def edit_description(change):
    description = json.loads((MODEL / "model.json").read_text())
    change(description)
    (MODEL / "model.json").write_text(json.dumps(description))


def test_a_stored_path_is_followed_only_to_the_models_own_data(run, resume):
    own, other = (str(Path(name, "work/data-bin").absolute()) for name in ("bpe", "language-model"))
    edit_description(lambda stored: stored.update(data_bin=own))
    assert preproc.Translator(shutil.copytree(MODEL, "a/model")).evaluate(beam=1).sentences == 6
    edit_description(lambda stored: stored.update(data_bin=other))
    with pytest.raises(PreprocError, match="/b is not a work folder"):
        preproc.Translator(shutil.copytree(MODEL, "b/model")).evaluate()


@pytest.mark.parametrize(
    "change",
    [
        lambda stored: stored.update(target="de/../../../mine"),
        lambda stored: stored.update(preprocessing={"../../mine": ""}),
        lambda stored: stored.update(data_bin="a\0"),
        lambda stored: stored["model"].update(decoder_layers=10**9),
        lambda stored: stored["model"].update(decoder_layers=4096, width=65536),
        lambda stored: stored["model"].update(heads=4),
    ],
)
def test_an_absurd_description_is_damaged(resume, change):
    resume()
    edit_description(change)
    with pytest.raises(PreprocError, match=r"model\.json is damaged"):
        preproc.Translator(MODEL)


def rewrite(path, change):
    """Change a file's tensors or record, and give it a sound checksum."""
    tensors, record = read_tensors(path, dict)
    change(tensors, record)
    write_tensors(path, tensors, msgspec.Raw(msgspec.json.encode(record)))


@pytest.mark.parametrize(
    "change",
    [
        lambda tensors, record: record.update(steps=[]),
        lambda tensors, record: tensors["embedding.weight"].fill_(torch.nan),
        lambda tensors, record: tensors.update({"embedding.weight": tensors["embedding.weight"].T}),
        lambda tensors, record: tensors.clear(),
    ],
)
def test_absurd_weights_are_damaged(resume, change):
    rewrite(MODEL / "weights.safetensors", change)
    with pytest.raises(PreprocError, match=r"weights\.safetensors .*is damaged"):
        preproc.Translator(MODEL)


@pytest.mark.parametrize(
    "change",
    [
        lambda tensors, record: record["standing"].update(step=-1),
        lambda tensors, record: record["standing"].update(step=10**15),
        lambda tensors, record: record["standing"].update(position=79, epoch=1),
        lambda tensors, record: record.update(budgets=[0]),
        lambda tensors, record: tensors.update({"model/extra": torch.ones(1)}),
        lambda tensors, record: tensors.pop("optimizer/embedding.weight/step"),
        lambda tensors, record: tensors["optimizer/embedding.weight/exp_avg"].resize_(1),
    ],
)
def test_an_absurd_checkpoint_is_damaged(resume, change, capfd):
    rewrite(CHECKPOINT, change)
    with pytest.raises(PreprocError) as refusal:
        resume()
    assert f"{CHECKPOINT} is damaged" in f"{refusal.value}{capfd.readouterr().err}"


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
@pytest.mark.parametrize(
    "name", ["weights.safetensors", "dict.de.txt", "preprocessing/bpe.codes", "val.csv"]
)
def test_a_pipe_or_a_folder_is_damaged_and_made_again(run, resume, make, name):
    (MODEL / name).unlink()
    make(MODEL / name)
    with pytest.raises(PreprocError, match=f"{name} is damaged"):
        run("inspect", MODEL)
    if name.startswith("dict"):
        shutil.rmtree(MODEL / "checkpoints")
        (MODEL / "weights.safetensors").unlink()
    resume(1 if name.startswith("dict") else 81)
    assert (MODEL / name).is_file()


@pytest.mark.parametrize(
    "row",
    ids=["bytes", "nan", "short", "digits", "quotes"],
    argvalues=[
        b"\xff\n",
        b"nan,1,1,1\n",
        b"1\n2,1,1,1\n",
        b"9" * 5000 + b",1,1,1\n",
        b'"\0\n' * 10**5,
    ],
)
def test_an_absurd_table_is_damaged(run, resume, row):
    (MODEL / "val.csv").write_bytes(b"step,epoch,nll,ppl\n" + row)
    for command in ("inspect", "plot"):
        with pytest.raises(PreprocError, match=r"val\.csv is damaged"):
            run(command, MODEL)


def test_an_absurd_step_does_not_silence_the_log(resume, column):
    with open(MODEL / "train.csv", "a") as log:
        log.write("9" * 5000 + "\n")
    resume()
    assert column(MODEL.parent, "step")[-2:] == [80, 81]


def test_stored_text_and_numbers_are_only_shown(run, resume):
    rows = ["step,name,grad_norm,mean_flow,max_flow", "1,$\\frac$\x1b[2J,1,1e-320,1e308"]
    (MODEL / "layers.csv").write_text("\n".join(rows) + "\n")
    with open(MODEL / "train.csv", "a") as log:
        log.write("81,1,-1e308,inf,1e308,0,1,1,0,\x9b\x07,1,1\n82,1,1,1,nan,0,1,1,0,\x1b,1,1\n")
    shown = run("inspect", MODEL).out
    assert "$\\frac$\\x1b[2J" in shown and "\x1b" not in shown
    run("plot", MODEL)
    Path("input").write_text("a\x1b[2J\x9b\n")
    assert not {"\x1b", "\x9b"} & set(run("translate", MODEL, "input", "-v").err)


def test_linked_tables_keep_their_rows_but_no_other_file_is_copied(resume):
    Path("blobs").mkdir()
    (MODEL / "samples.csv").write_text("step,secret\n1,mine\n")
    before = {path.name: path.read_bytes() for path in MODEL.glob("*.csv")}
    for name in before:
        blob = (MODEL / name).rename(Path("blobs", name).absolute())
        blob.chmod(0o444)
        (MODEL / name).symlink_to(blob)
    resume()
    assert {path.name: path.read_bytes() for path in Path("blobs").iterdir()} == before
    assert len(before) == 6 and not [*MODEL.glob(".*.csv*")]
    for name, rows in before.items():
        assert not (MODEL / name).is_symlink()
        assert (MODEL / name).read_bytes().startswith(rows) == (name != "samples.csv")
    assert b"\n81," in (MODEL / "train.csv").read_bytes()


@pytest.mark.parametrize("has_digests", [False, True])
def test_a_windows_checkout_translates_the_same(run, resume, has_digests):
    if has_digests:
        resume()
    expected = [run(command, MODEL, "test.en").out for command in ("translate", "apply")]
    for path in [*MODEL.glob("dict.*"), MODEL / "model.json", *MODEL.glob("preprocessing/*")]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert [run(command, MODEL, "test.en").out for command in ("translate", "apply")] == expected
    if has_digests:
        run(
            "evaluate", shutil.copytree(MODEL, "copy/model"), "--workdir", MODEL.parent, "--beam", 1
        )
        swap_lines(MODEL / "preprocessing/bpe.codes")
        with pytest.raises(PreprocError, match=r"bpe\.codes is damaged .* where you got the model"):
            preproc.Translator(MODEL)
