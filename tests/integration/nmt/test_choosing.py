"""Validation by BLEU and chrF, checkpoints, and comparing models."""

import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import preproc
from preproc.errors import PreprocError
from preproc.nmt.analysis.curves import training_curves
from preproc.nmt.store.checkpoints import TrainState
from tests.recipes import lines_of


def scores(model):
    with open(model / "scores.csv", newline="") as file:
        return [*csv.DictReader(file)]


@pytest.fixture(scope="module")
def chosen(sample, tmp_path_factory):
    """A run with two validation sets, which keeps a checkpoint of each epoch, and two more."""
    folder = tmp_path_factory.mktemp("chosen")
    for path in (sample / "data").glob("*.??"):
        lines = path.read_bytes().splitlines(keepends=True)
        (folder / path.name).write_bytes(b"".join(lines[: 1200 if path.stem == "train" else 40]))
        if path.stem == "valid":
            (folder / f"other{path.suffix}").write_bytes(b"".join([*lines[40:60], b"42\n"]))
    overrides = {
        "splits.valid1": "other.{lang}",
        "train": {
            "choose_by": "bleu",
            "valid_metrics": ["chrf"],
            "keep_last": 6,
            "save_every": 37,
            "average_last": 2,
        },
    }
    return preproc.train(
        sample / "recipe.toml", data=folder, workdir=folder / "work", overrides=overrides
    )


def test_each_sets_scores_are_those_that_evaluate_gives_the_checkpoint(chosen, tmp_path):
    rows = [row for row in scores(chosen) if row["epoch"] == "3"]
    assert [row["name"] for row in rows] == ["valid", "valid1", "all"]
    for language in "en", "de":
        parts = (
            (chosen.parent.parent / f"{name}.{language}").read_bytes()
            for name in ("valid", "other")
        )
        (tmp_path / language).write_bytes(b"".join(parts))
    translator = preproc.Translator(chosen, checkpoint=int(rows[0]["step"]))
    found = [translator.evaluate(split, beam=1) for split in ("valid", "valid1")]
    found.append(translator.evaluate(source=tmp_path / "en", reference=tmp_path / "de", beam=1))
    for row, own in zip(rows, found, strict=True):
        assert [float(row[key]) for key in ("nll", "bleu", "chrf")] == pytest.approx(
            [own.nll, own.bleu, own.chrf]
        )
        assert own.bleu > 0


def test_the_metric_decides_the_best_and_the_nll_settles_ties():
    state = TrainState()
    for state.step, (nll, bleu) in enumerate([(5, 0), (4, 0), (3, 9), (2, 8), (1, 7)], 1):
        state.add_validation({"nll": nll, "bleu": bleu})
        assert state.best_step("bleu") == min(state.step, 3)
    assert (state.stale_validations("bleu"), state.stale_validations("nll")) == (2, 0)
    assert state.best_step("chrf") is None


def test_patience_and_the_kept_weights_follow_the_metric(run, recipe, column):
    options = ["validate_every=2", "patience=2", "choose_by=chrf", "keep_last=1"]
    options = [part for each in options for part in ("--set", f"train.{each}")]
    notes = run("train", recipe, "--workdir", "a", *options).err
    steps, chrf = column("a", "step", "scores"), column("a", "chrf", "scores")
    best = int(steps[chrf.index(max(chrf))])
    assert column("a", "nll", "val")[-1] == min(column("a", "nll", "val"))
    assert f"no better validation chrF since update {best}" in notes
    assert f"holds the weights of update {best} (best)" in notes
    assert preproc.Translator("a/model").evaluate("valid", beam=1).chrf == pytest.approx(max(chrf))
    run("train", recipe, "--workdir", "parts", *options, "--max-updates", best + 2)
    run("train", recipe, "--workdir", "parts", *options)
    assert scores(Path("parts/model")) == scores(Path("a/model"))


def test_another_metric_chooses_among_the_kept_checkpoints(run, recipe):
    arguments = [
        "train",
        recipe,
        "--max-updates",
        12,
        "--set",
        "train.validate_every=2",
        "--set",
        "train.keep_last=6",
    ]
    run(*arguments, "--workdir", "a")
    run(*arguments, "--workdir", "b", "--set", "train.choose_by=chrf")
    before = Path("a/model/weights.safetensors").read_bytes()
    assert "(best)" in run(*arguments, "--workdir", "a", "--set", "train.choose_by=chrf").err
    assert (
        Path("a/model/weights.safetensors").read_bytes()
        == Path("b/model/weights.safetensors").read_bytes()
    )
    run(*arguments, "--workdir", "b")
    assert Path("b/model/weights.safetensors").read_bytes() == before


def test_a_bare_data_bin_is_validated_on_tokens(run, recipe, column):
    run("run", recipe, "--workdir", "prepared")
    options = [
        "--data-bin",
        shutil.copytree("prepared/data-bin", "bin"),
        "--set",
        "train.choose_by=chrf",
    ]
    assert (
        "scores tokenized text"
        in run("train", recipe, "--workdir", "a", "--max-updates", 9, *options).err
    )
    found = preproc.Translator("a/model").evaluate("valid", beam=1)
    assert found.chrf == pytest.approx(max(column("a", "chrf", "scores")))
    for path in Path("bin").glob("valid.*"):
        path.unlink()
    with pytest.raises(PreprocError, match=r"train\.choose_by needs validation data"):
        run("train", recipe, "--workdir", "b", *options)


def steps_of(model):
    return sorted(int(path.stem[5:]) for path in (model / "checkpoints").iterdir())


def test_the_comparison_is_sacrebleus_own(run, chosen, trained):
    *_, before, last = steps_of(chosen)
    for language in "en", "de":
        Path(language).write_text(
            "\n".join(lines_of(chosen.parent.parent / f"test.{language}")[:20])
        )
    options = ["--checkpoint", before, "--checkpoint", last, "--beam", 2]
    files = ["--source", "en", "--reference", "de", "--save", "out.de"]
    first, second = json.loads(run("evaluate", chosen, *options, *files, "--json").out)
    # As text, since sacreBLEU 2.6 fails to write this as JSON.
    command = "sacrebleu de -i out.1.de out.2.de -m bleu chrf --paired-bs -f text -w 4"
    theirs = subprocess.check_output(command.split(), stderr=subprocess.DEVNULL, text=True)
    names = "bleu", "chrf"
    assert re.findall(r"p = ([\d.]+)", theirs) == [f"{second[f'{it}_p_value']:.4f}" for it in names]
    assert re.findall(r"([\d.]+) \([\d.]+ ± ([\d.]+)", theirs) == [
        (f"{row[it]:.4f}", f"{row[f'{it}_ci']:.4f}") for row in (first, second) for it in names
    ]
    assert 0.01 < second["bleu_p_value"] < 0.9 and first["bleu_p_value"] is None
    assert lines_of("out.2.de") == run("translate", chosen, "en", *options[2:]).out.splitlines()
    table = run("evaluate", chosen, trained, "--beam", 1).out.splitlines()
    assert table[3].startswith(str(trained)) and table[3].endswith("0.0010")


@pytest.mark.parametrize(
    "command", ["translate", "evaluate", "probe -o out", "export --format ctranslate2 -o out"]
)
def test_a_missing_checkpoint_is_answered_with_those_that_there_are(run, chosen, command):
    with pytest.raises(
        PreprocError, match=f"it has those of {', '.join(map(str, steps_of(chosen)))}"
    ):
        run(*command.split(), chosen, "--checkpoint", 1)


def test_what_cannot_be_compared_or_saved_is_refused(run, cli, chosen, tmp_path):
    language_model = Path(__file__).parents[2] / "compatibility/0.1.0/language-model/work/model"
    with pytest.raises(PreprocError, match="cannot compare"):
        run("evaluate", chosen, language_model)
    with pytest.raises(PreprocError, match="nothing to keep"):
        run("evaluate", language_model, "--save", "out")
    assert not Path("out").exists()
    for options in (
        ["--save", "-"],
        ["--save", "a", "--save", "b"],
        ["--checkpoint", 1] * 2 + [chosen] * 2,
    ):
        cli("evaluate", chosen, *options, status=2)
    with pytest.raises(Exception, match="would be written over"):
        run("evaluate", chosen, "--source", "a", "--reference", "b", "--save", "b")


def test_inspect_and_plot_show_the_validations(run, chosen, trained):
    shown = [line.split() for line in run("inspect", chosen).out.splitlines()]
    for row in scores(chosen):
        assert [row["step"], row["epoch"], row["name"], f"{float(row['nll']):.4g}"] in [
            it[:4] for it in shown
        ]
    for step in steps_of(chosen):
        assert [str(step), f"step-{step:08d}.safetensors"] in [line[:2] for line in shown]
    assert sum("BLEU," in line for line in shown) == 1

    def curves(*models):
        axes = {each.get_title(): each for each in training_curves(models).axes}
        return [[*line.get_ydata()] for line in axes["Validation BLEU"].lines]

    bleu = [float(row["bleu"]) for row in scores(chosen)]
    assert curves(chosen) == [bleu[2::3], bleu[::3], bleu[1::3]]
    assert curves(chosen, trained) == [bleu[2::3], []]
    run("plot", chosen, trained, "-o", "both.svg")
    assert Path("both.svg").stat().st_size
