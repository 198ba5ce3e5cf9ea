"""The two promises: what a release offered still works, and what it stored still opens."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import preproc
from tests.compatibility import record, surface

RELEASES = [path.parent for path in Path(__file__).parent.glob("*/expected.json")]
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
projects = pytest.mark.parametrize("name", record.RECIPES)
models = pytest.mark.parametrize("name", ["bpe", "sentencepiece", "language-model"])
# The tasks that a release's work folder does again. Their bytes must come out the same.
CORRECTED = {("0.1.0", "bpe"): ["drop", "clean", "keep raw text"]}
# The checks that a release did not make. They run once, and only read the text.
NEW_CHECKS = ("check ", "trace examples")
# The listing is made again for the report's count of each corpus.
LISTING = "list rejected"


def stored(release, name):
    return json.loads((release / f"{name}.json").read_bytes())


@pytest.fixture
def copy(release, tmp_path):
    return shutil.copytree(release, tmp_path / "copy")


def data_files(work):
    patterns = "data-bin/*", "text/**/*", "preprocessing/*", "rejected.tsv"
    paths = [path for pattern in patterns for path in work.glob(pattern) if path.is_file()]
    # JSON files may be written in a later format.
    return {path.relative_to(work): path.read_bytes() for path in paths if path.suffix != ".json"}


@pytest.mark.parametrize(
    ("part", "today"), [("flags", surface.flags), ("recipe-keys", surface.recipe_keys)]
)
def test_every_flag_and_key_means_what_it_did(release, part, today):
    found = json.loads(json.dumps(today()))
    for name, facts in stored(release, part).items():
        assert set(facts.pop("choices")) <= set(found[name].pop("choices")), name
        # A flag may come to be repeatable, but not the reverse.
        assert facts.pop("multiple", False) <= found[name].pop("multiple", False), name
        assert found[name] == facts, name


def test_every_call_still_fits(release):
    found = surface.public_names()
    for name, parameters in stored(release, "names").items():
        positional = [each for each in parameters if each["kind"] != "KEYWORD_ONLY"]
        assert found[name][: len(positional)] == positional, name
        assert all(each in found[name] for each in parameters), name
        assert all("default" in each for each in found[name] if each not in parameters), name


@projects
def test_a_work_folder_is_up_to_date_but_for_corrected_steps(release, copy, name):
    done = preproc.run_recipe(copy / name / "recipe.toml")
    report = json.loads((done.workdir / "report.json").read_bytes())
    redone = [step["steps"][0] for step in report["steps"] if not step["reused"]]
    rewritten = [step for step in redone if not step.startswith(NEW_CHECKS)]
    assert rewritten == [*CORRECTED.get((release.name, name), []), LISTING]
    assert data_files(done.workdir) == data_files(release / name / "work")
    assert done.data_bin == copy / name / "work/data-bin"
    before = stored(release / name / "work", "report")
    for key in ("splits", "filters", "overlap"):
        assert report[key] == before[key]
    assert record.preprocessing(done) == stored(release, "expected")[name]["preprocessing"]


@projects
def test_a_recipe_gives_the_same_bytes(release, copy, name):
    recipe, overrides = copy / name / "recipe.toml", []
    expected = data_files(release / name / "work")
    if name == "sentencepiece":  # what the library learns follows its own version
        overrides = ["steps.sentencepiece.model=work/preprocessing/sentencepiece.model"]
        for learned_from in ("train.lowercase.en", "train.read.de"):
            del expected[Path("text", learned_from)]
    done = preproc.run_recipe(recipe, workdir=copy / "fresh", overrides=overrides)
    assert data_files(done.workdir) == expected


@models
def test_a_model_gives_the_same_results(release, copy, name):
    found, expected = record.behaviour(copy / name / "work/model"), stored(release, "expected")
    if (release.name, name) == ("0.1.0", "bpe"):  # it dropped that line's protected text
        del expected[name]["texts"][1]
        copied = found["texts"].pop(1)
        assert "Dr. Müller" in copied and "www.Example.org/A\u200b" in copied
    assert found["texts"] == expected[name]["texts"]
    for key, value in expected[name]["scores"].items():
        if isinstance(value, int | float):  # the signatures hold sacreBLEU's version
            assert found["scores"][key] == pytest.approx(value, rel=1e-4), key


@models
def test_training_resumes(release, copy, name):
    nll = record.resumed(copy / name / "recipe.toml")
    assert nll == pytest.approx(stored(release, "expected")[name]["resumed"], rel=1e-3)


@models
def test_training_resumes_on_the_stored_data_without_preparing_it_again(release, copy, name):
    work = copy / name / "work"
    overrides = [f"train.max_updates={record.SAVED_AT + 1}"]
    preproc.train(copy / name / "recipe.toml", data_bin=work / "data-bin", overrides=overrides)
    nll = float((work / "model/train.csv").read_text().splitlines()[-1].split(",")[2])
    assert nll == pytest.approx(stored(release, "expected")[name]["resumed"][0], rel=1e-3)


@pytest.mark.parametrize("name", ["tokenizer", "bpe"])
def test_a_pickle_loads_in_a_program_that_imported_nothing(release, name):
    program = (
        "import pickle, sys; loaded = pickle.load(sys.stdin.buffer); "
        "pickle.dump(loaded, sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        input=(release / f"{name}.pickle").read_bytes(),
        stdout=subprocess.PIPE,
        check=True,
    )
    expected = stored(release, "expected")["pickles"][name]
    assert pickle.loads(done.stdout).lines(record.LINES) == expected
