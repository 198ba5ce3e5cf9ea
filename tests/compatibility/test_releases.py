"""What a release stored opens in every later one, gives the same results, and resumes."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import preproc
from preproc.portable.loops import has_loop
from tests.compatibility import record

HERE = Path(__file__).parent
EXPECTED = {it.parent.name: json.loads(it.read_bytes()) for it in HERE.glob("*/expected.json")}


def each(part):
    """Parametrize over every release's projects that have this result."""
    found = [
        (release, name)
        for release, results in sorted(EXPECTED.items())
        for name, result in results.items()
        if isinstance(result, dict) and part in result
    ]
    return pytest.mark.parametrize(("release", "name"), found)


def lines_of(release):
    return record.LINES + record.FURTHER_LINES * (release != "0.1.0")


@pytest.fixture
def copy(release, tmp_path, request):
    """The release's folder, without other projects if the test names one."""
    name = request.node.callspec.params.get("name")
    others = {it.parent.name for it in (HERE / release).glob("*/recipe.toml")} - {name}

    def ignore(folder, _):
        return others if name and Path(folder) == HERE / release else ()

    return shutil.copytree(HERE / release, tmp_path / "copy", ignore=ignore)


@each("preprocessing")
def test_stored_steps_give_the_same_text(release, copy, name):
    expected = EXPECTED[release][name]["preprocessing"]
    work = copy / name / "work"
    for folder in filter(Path.exists, [work, work / "model"]):
        assert record.preprocessing(folder, expected, lines_of(release)) == expected


@each("texts")
def test_a_model_gives_the_same_results(release, copy, name):
    model, expected = copy / name / "work/model", EXPECTED[release][name]
    # The changelog's way to the earlier result.
    found = record.behaviour(model, split=False, recase=False, copy=False, keep_loops=True)
    texts = [*expected["texts"]]
    if name != "language-model":
        copied = record.behaviour(model)["texts"][1]
        assert "www.Example.org/A\u200b" in copied and "10\xa0000" in copied
        assert name != "bpe" or "Dr. Müller" in copied
    for index, line in enumerate(record.LINES):
        if line and not texts[index]:  # it left a line empty
            assert found["texts"][index]
        elif (release, name, index) != ("0.2.0", "bpe", 1):  # there it copied protected text
            assert found["texts"][index] == texts[index]
    for key, value in expected["scores"].items():
        if isinstance(value, int | float):  # the signatures hold sacreBLEU's version
            assert found["scores"][key] == pytest.approx(value, rel=1e-4), key


@pytest.mark.parametrize(("release", "name"), [("0.2.0", "sentencepiece"), ("0.2.0", "synst")])
def test_a_model_that_looped_writes_no_loop(release, copy, name):
    assert any(has_loop(text, "", "de") for text in EXPECTED[release][name]["texts"])
    texts = record.behaviour(copy / name / "work/model")["texts"]
    assert texts and not any(has_loop(text, "", "de") for text in texts)


def data_of(work):
    files = (path for path in work.rglob("[!.]*") if path.is_file())
    named = {path.relative_to(work): path.read_bytes() for path in files}
    return {name: content for name, content in named.items() if name.parts[0] != "model"}


@each("resumed")
def test_training_resumes_on_the_stored_data(release, copy, name):
    before = data_of(copy / name / "work")
    assert preproc.run_recipe(copy / name / "recipe.toml").report["splits"]
    nll = record.resumed(copy / name / "recipe.toml")
    assert nll == pytest.approx(EXPECTED[release][name]["resumed"], rel=1e-3)
    assert data_of(copy / name / "work") == before


@pytest.mark.parametrize(
    ("release", "name", "change", "named"),
    [
        ("0.1.0", "bpe", "steps.bpe.merges=100", "`merges` for bpe"),
        ("0.1.0", "bpe", "steps.clean.dedup=", "`dedup` for clean"),
        ("0.1.0", "bpe", "steps.clean.min=2", "`min` for clean"),
        ("0.1.0", "bpe", "steps.truecase=", "steps"),
        ("0.2.0", "bpe", "binarize.threshold=2", "`threshold` for binarize"),
        ("0.2.0", "bpe", 'protect.terms=["Zoë"]', "protected"),
        ("0.2.0", "bpe", 'output.formats=["data-bin", "text"]', "is missing"),
        ("0.2.0", "bpe", "splits.test=../longer.{lang}", "longer.en has changed"),
        ("0.2.0", "bpe", "splits.test=../valid.{lang}", "corpora in test"),
        ("0.2.0", "bpe", 'splits.train={files="../train.{lang}", limit=9}', "`limit`"),
        ("0.2.0", "mixture", "splits.train.1.weight=2", "weights"),
    ],
)
def test_other_data_never_replaces_that_of_a_stored_model(release, copy, name, change, named):
    for language in "en", "de":
        (copy / f"longer.{language}").write_bytes((copy / f"test.{language}").read_bytes() * 2)
    before = data_of(copy / name / "work")
    for command in preproc.run_recipe, preproc.train:
        with pytest.raises(preproc.PreprocError, match=f"{named}.*--data-bin.*--workdir"):
            command(copy / name / "recipe.toml", overrides=[change])
    assert data_of(copy / name / "work") == before


@pytest.mark.parametrize("release", ["0.2.0"])
def test_an_interrupted_preparation_beside_a_stored_model_is_left_alone(release, copy):
    (copy / "bpe/work/prepared.json").unlink()
    before = data_of(copy / "bpe/work")
    with pytest.raises(preproc.PreprocError, match=r"\(prepared.json is missing\).*--data-bin"):
        preproc.run_recipe(copy / "bpe/recipe.toml")
    assert data_of(copy / "bpe/work") == before


@pytest.mark.parametrize("release", ["0.1.0"])
def test_naming_the_old_defaults_is_no_change(release, copy):
    work = copy / "bpe/work"
    before = data_of(work)
    overrides = ["steps.tokenize.dialect=sacremoses", "steps.clean.keep_identical=false"]
    preproc.run_recipe(copy / "bpe/recipe.toml", overrides=overrides)
    assert data_of(work) == before


@each("preprocessing")
def test_a_work_folder_without_a_model_is_prepared_by_todays_rules(release, copy, name):
    shutil.rmtree(copy / name / "work/model", ignore_errors=True)
    recipe = copy / name / "recipe.toml"
    # Without a version, a recipe had no pieces for bytes.
    has_bytes = (release, name) not in [("0.1.0", "sentencepiece"), ("0.2.0", "without-version")]
    overrides = [] if has_bytes else ["steps.sentencepiece.byte_fallback=false"]
    if name == "french-turkish":  # its files' names contradict its languages, which is refused
        for language, suffix in {"fr": "en", "tr": "de"}.items():
            shutil.copy(copy / f"valid.{suffix}", copy / f"valid.{language}")
        overrides = ["splits.train=../valid.{lang}"]
    found, fresh = (
        preproc.run_recipe(recipe, workdir=copy / name / workdir, overrides=overrides).data_bin
        for workdir in ("work", "fresh")
    )
    assert data_of(found) == data_of(fresh) != {}


@each("resumed")
def test_training_resumes_from_the_data_bin_alone(release, copy, name):
    work = copy / name / "work"
    overrides = [f"train.max_updates={record.SAVED_AT + 1}"]
    preproc.train(copy / name / "recipe.toml", data_bin=work / "data-bin", overrides=overrides)
    nll = float((work / "model/train.csv").read_text().splitlines()[-1].split(",")[2])
    assert nll == pytest.approx(EXPECTED[release][name]["resumed"][0], rel=1e-3)


@pytest.mark.parametrize(
    ("release", "name"), [(it, name) for it in sorted(EXPECTED) for name in EXPECTED[it]["pickles"]]
)
def test_a_pickle_loads_in_a_program_that_imported_nothing(release, name):
    program = (
        "import pickle, sys; loaded = pickle.load(sys.stdin.buffer); "
        "pickle.dump(loaded, sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        input=(HERE / release / f"{name}.pickle").read_bytes(),
        stdout=subprocess.PIPE,
        check=True,
    )
    assert pickle.loads(done.stdout).lines(lines_of(release)) == EXPECTED[release]["pickles"][name]


def test_a_scorers_model_gives_the_same_scores():
    found = record.scores(HERE / "0.2.0/en-de.scorer")
    assert found == pytest.approx(EXPECTED["0.2.0"]["scores"], abs=1e-3)


@pytest.mark.parametrize("release", ["0.2.0"])
def test_an_export_keeps_its_steps_and_can_be_written_again(release, copy, cli):
    expected = EXPECTED[release]["bpe"]["preprocessing"]
    assert record.preprocessing(copy / "export", expected, lines_of(release)) == expected
    cli("export", copy / "bpe/work/model", "--format", "ctranslate2", "-o", copy / "export")
    assert record.preprocessing(copy / "export", expected, lines_of(release)) == expected
