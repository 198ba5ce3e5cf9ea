"""final/, and the text between the steps."""

import json
import re

import pyarrow.parquet
import pytest
import yaml

from preproc.dataset.indexed import IndexedDataset
from preproc.errors import PreprocError
from tests.recipes import SPLITS, lines_of

EVERY_FORMAT = ["data-bin", "text", "jsonl", "parquet"]
BPE = {"do": "bpe", "merges": 50}


def final(project):
    return {name: text for name, text in project.results().items() if name.startswith("final/")}


def test_every_format_holds_the_same_text_and_ids(project):
    splits = SPLITS | {"mono": {"files": {"de": "train.de"}}}
    output = {"formats": EVERY_FORMAT, "ids": True}
    prepared = project.sample(40).recipe("tokenize", BPE, splits=splits, output=output).run()
    folder = project.work / "final"
    for split in SPLITS:
        rows = pyarrow.parquet.read_table(folder / f"{split}.parquet").to_pylist()
        assert rows == [*map(json.loads, lines_of(folder / f"{split}.jsonl"))]
        for language in "en", "de":
            text = lines_of(prepared.text(split, language))
            assert [row["translation"][language] for row in rows] == text
            assert lines_of(folder / f"{split}.{language}") == text
            data = IndexedDataset(prepared.prefix(split, language))
            ids = [data[line].tolist() for line in range(len(data))]
            assert [row[f"{language}_ids"] for row in rows] == ids
    assert json.loads(lines_of(folder / "mono.jsonl")[0]).keys() == {"text", "de_ids"}
    configs = yaml.safe_load((folder / "README.md").read_text().split("---")[1])["configs"]
    assert [each["config_name"] for each in configs] == ["default", "de"]
    assert all((folder / it["path"]).exists() for each in configs for it in each["data_files"])


def test_the_toolkits_configurations_name_files_that_are_there(project):
    project.write("a.en", ['no "null" : #1 yes'])
    project.write("a.no", ["nei"])
    splits = dict.fromkeys(["train", "valid"], "a.{lang}")
    project.recipe(languages=["en", "no"], splits=splits, output={"formats": ["text"]})
    project.run("keep_overlap=true")
    folder = project.work / "final"
    marian, eole = (yaml.safe_load((folder / it).read_text()) for it in ("marian.yml", "eole.yaml"))
    assert marian["train-sets"] == [*eole["data"]["corpus"].values()] == ["train.en", "train.no"]
    assert marian["valid-sets"] == [*eole["data"]["valid"].values()] == ["valid.en", "valid.no"]
    words = {"no", '"null"', ":", "#1", "yes"}
    assert {*yaml.safe_load((folder / marian["vocabs"][0]).read_text())} == words | {
        "</s>",
        "<unk>",
    }
    assert {line.split()[0] for line in lines_of(folder / eole["src_vocab"])} >= words
    assert not (project.work / "data-bin").exists()


@pytest.mark.parametrize("name", ["marian.yml", "eole.yaml", "README.md"])
def test_a_configuration_follows_the_recipe_until_it_is_edited(project, name):
    project.sample(20).recipe(output={"formats": ["text", "jsonl"]}).run()
    path, changes = project.work / "final" / name, ["model.width=64", "splits.valid="]
    first = path.read_text()
    project.run(*changes)
    assert path.read_text() != first
    path.write_text(edited := "# моё\n" + path.read_text())
    for overrides in changes, []:
        assert f"{name} was edited" in project.run(*overrides).report["warnings"][0]
        assert path.read_text() == edited
    path.unlink()
    assert not project.run().report["warnings"] and path.read_text() == first


def test_names_do_not_depend_on_the_steps_and_old_formats_go(project, cli):
    project.sample(20).recipe(output={"formats": ["parquet"]}).run()
    names = final(project).keys()
    project.recipe("tokenize", "clean", BPE, output={"formats": ["parquet"]}).run()
    assert final(project).keys() == names >= {"final/train.parquet"}
    assert b"add it to output.formats" in cli("train", project.path, status=1).stderr
    project.run("output.formats=")
    assert not (project.work / "final").exists() and (project.work / "data-bin").exists()


STEPS = [
    "tokenize",
    {"do": "clean", "dedup": True, "exclude": ["test"]},
    "truecase",
    {"do": "hold-out", "size": 5, "into": "valid1"},
    {"do": "command", "command": "tr x y", "name": "kept"},
]
CORPORA = SPLITS | {"train": ["train.{lang}", "a.tsv"], "mono": {"files": {"de": "train.de"}}}


@pytest.mark.parametrize("intermediate", ["compress", "drop"])
@pytest.mark.parametrize("last", [BPE, {"do": "sentencepiece", "size": 400}])
def test_less_intermediate_text_gives_the_same_results(project, intermediate, last):
    def run(*overrides):
        project.run(f"output.intermediate={intermediate}", *overrides)
        return project.results()

    def without_text(results):
        return {it: results[it] for it in results if not it.startswith(("text/", "prepared", "."))}

    project.sample(60).write("a.tsv", "Same\tSame\nDay\tTag\n")
    project.recipe(*STEPS, last, splits=CORPORA, output={"formats": EVERY_FORMAT})
    project.run("steps.clean.max=12")
    shorter = project.results()
    project.run()
    kept = project.results()

    results = run()
    assert without_text(results) == without_text(kept)
    plain = [name for name in results if re.fullmatch(r"text/.*(train|mono)\..*\.(en|de)", name)]
    assert sorted(plain) == ["text/mono.kept.de", "text/train.kept.de", "text/train.kept.en"]
    assert any(name.endswith(".zst") for name in results) == (intermediate == "compress")
    assert run().keys() == results.keys() and not project.redone()
    assert without_text(run("steps.clean.max=12")) == without_text(shorter)
    project.run()
    assert project.results().keys() == kept.keys()


def test_dropped_text_is_made_again_only_for_a_step_that_reads_it(project):
    output = {"intermediate": "drop"}
    project.sample(40).recipe("tokenize", {"do": "lowercase", "name": "low"}, BPE, output=output)
    project.run()
    prepared = project.run("steps.bpe.merges=20")
    assert not any("low" in task for task in project.redone())
    with pytest.raises(PreprocError, match="was dropped; set output"):
        prepared.text("train", "de")


@pytest.mark.parametrize("intermediate", ["keep", "drop"])
def test_a_dry_run_estimates_the_disk(project, cli, data, intermediate):
    splits = {"train": str(data / "multi30k/raw/train.{lang}")}
    output = {"intermediate": intermediate, "formats": ["data-bin", "jsonl"]}
    project.recipe("tokenize", "clean", "bpe", splits=splits, output=output)
    told = cli("run", project.path, "--dry-run").stderr.decode()
    assert not project.work.exists()
    peak, end = map(float, re.findall(r"([\d.]+) MB (?:of disk|at the end)", told))
    project.run()
    assert 0.7 < end * 1e6 / sum(map(len, project.results().values())) < 1.5
    assert (peak > end) == (intermediate == "drop")
