"""Stored steps on new text, and recipes from Python."""

import gzip
import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

import preproc
from preproc.errors import PreprocError
from tests.recipes import SPLITS, lines_of

BPE = {"do": "bpe", "merges": 80}
TOUCH = {"do": "command", "command": "sh -c 'touch ran; cat'"}


@pytest.mark.parametrize("options", [[], ["-j", 2, "--chunk-size", 300], ["--engine", "reference"]])
@pytest.mark.parametrize("subwords", [BPE, {"do": "sentencepiece", "size": 380}])
def test_apply_repeats_the_recipe_and_undoes_it(project, cli, subwords, options):
    done = project.sample().recipe("normalize", "tokenize", "truecase", subwords).run()
    found = cli("apply", "work", "-l", "de", "test.de", *options).stdout
    assert found == done.text("test", "de").read_bytes()
    undone = cli("apply", "work", "-l", "de", "--undo", *options, stdin=found).stdout.decode()
    assert undone.splitlines() == done.pipeline().decode(found.decode().splitlines(), "de")
    assert undone.splitlines()[0] == lines_of(project.folder / "test.de")[0]


def test_apply_is_a_text_command_without_torch(project):
    project.sample(20).recipe("tokenize", BPE).run()
    project.write("new.en.gz", gzip.compress("A dog.\r\n\r\nB".encode("utf-16")))
    program = "import sys; sys.modules['torch'] = None; from preproc.cli.main import main; main()"
    command = sys.executable, "-c", program, "apply", "work", "new.en.gz"
    done = subprocess.run(command, cwd=project.folder, capture_output=True, check=True)
    assert done.stdout.replace(b"@@ ", b"") == b"A dog .\n\nB\n"


@pytest.mark.parametrize(
    ("languages", "wanted", "found"),
    [
        (["en", "de"], "DE", "de"),
        (["en", "de"], "deu", "de"),
        (["en", "pt-PT"], "pt", "pt-PT"),
        (["en", "pt-PT"], "pt-BR", None),
        (["pt-BR", "pt-PT"], "pt", None),
        (["en", "de"], "fr", None),
        (["en", "de"], None, None),
        (["de"], None, "de"),
    ],
)
def test_the_language_is_found_or_the_choices_are_named(project, languages, wanted, found):
    for language in languages:
        project.write(f"a.{language}", ["a"])
    step = {"do": "command", "command": "echo {lang}"}
    project.recipe(step, languages=languages, splits={"train": "a.{lang}"}).run()
    if found:
        assert preproc.Preprocessor(project.work, wanted)("a") == found
    else:
        with pytest.raises(PreprocError, match=r"choose from|did you mean"):
            preproc.Preprocessor(project.work, wanted)


def test_a_folder_without_finished_steps_is_refused(project, cli):
    project.sample(5).recipe("tokenize").run()
    assert b"neither a work folder nor a model" in cli("apply", ".", "-l", "en", status=1).stderr
    (project.work / "prepared.json").unlink()
    assert b"no finished preparation" in cli("apply", "work", "-l", "en", status=1).stderr


def test_a_preprocessor_outlives_its_folder_in_a_pickle(project):
    done = project.sample().recipe("tokenize", BPE).run()
    expected, stored = (
        lines_of(done.text("test", "en")),
        pickle.dumps(preproc.Preprocessor(project.work, "en")),
    )
    shutil.rmtree(project.work)
    assert pickle.loads(stored).lines(lines_of(project.folder / "test.en")) == expected


def test_only_the_users_own_work_folder_runs_code_unasked(project, cli):
    project.sample(5).recipe(TOUCH | {"languages": ["de"]}).run()
    assert cli("apply", "work", "-l", "de", stdin="a\n").stdout == b"a\n"
    (project.folder / "ran").unlink()

    shutil.copytree(project.work, project.folder / "download")
    path = project.work / "preprocessing/pipeline.json"
    path.write_text(path.read_text().replace("touch ran", "touch  ran"))
    for folder in ("download", "work"):
        refusal = cli("apply", folder, "-l", "de", stdin="a\n", status=1).stderr
        assert b"--trust-code" in refusal and b"ran; cat" in refusal
    assert cli("apply", "download", "-l", "en", stdin="a\n").stdout == b"a\n"
    assert not (project.folder / "ran").exists()
    cli("apply", "download", "-l", "de", "--trust-code", stdin="a\n")
    assert (project.folder / "ran").exists()


def test_a_recipe_as_a_dict_gives_what_its_file_does(project, monkeypatch):
    monkeypatch.chdir(project.sample(40).folder)
    from_file = project.recipe("tokenize", BPE | {"merges": 20}, "clean").run()
    recipe = {"languages": ("en", "de"), "splits": SPLITS, "steps": [{"do": "tokenize"}, BPE]}
    recipe["steps"].append({"do": "lowercase"})
    recipe["workdir"] = project.folder / "other"
    before = json.dumps(recipe, default=str)
    overrides = {"steps.bpe.merges": np.int64(20), "steps.3": {"do": "clean"}}
    done = preproc.run_recipe(recipe, overrides=overrides)

    assert done.report["signature"] == from_file.report["signature"]
    assert done.text("train", "de").read_bytes() == from_file.text("train", "de").read_bytes()
    assert done.report == json.loads((project.folder / "other/report.json").read_bytes())
    assert json.dumps(recipe, default=str) == before


def test_overrides_as_a_dict_merge_and_remove(project):
    project.sample(40).recipe("tokenize", "clean", BPE, binarize={"threshold": 2})
    overrides = {"steps": {"bpe": {"joint": False}, "clean": None}, "binarize": {"size": 50}}
    first = preproc.run_recipe(project.path, overrides=overrides)
    preproc.run_recipe(project.path)
    assert (
        "|tokenize|bpe(merges=80,joint=false)|binarize(threshold=2,size=50)|"
        in first.report["signature"]
    )
    with pytest.raises(PreprocError, match=r"overrides: steps.bpee.merges: .*did you mean 'bpe'"):
        preproc.run_recipe(project.path, overrides={"steps.bpee.merges": 5})


def test_numbers_in_a_dict_of_overrides_are_those_of_the_recipe(project):
    project.sample(5).recipe("lowercase", "normalize", "tokenize")
    overrides = {"steps.1": None, "steps.2": None, "steps.3.escape": False}
    signature = preproc.run_recipe(project.path, overrides=overrides).report["signature"]
    assert signature.startswith("en-de|tokenize(escape=false)|")


def test_apply_does_not_write_over_a_learned_file(project, cli):
    project.sample().recipe("tokenize", BPE).run()
    refusal = cli("apply", "work", "test.en", "-o", "work/preprocessing/bpe.codes", status=2)
    assert b"would be written over" in refusal.stderr


def test_lines_may_come_from_anything_that_a_loop_takes():
    class Dataset:
        def __getitem__(self, row):
            return ["a,", "b!"][row]

    assert preproc.Tokenizer("en").lines(Dataset()) == ["a ,", "b !"]
    assert preproc.Tokenizer("en", protected_patterns=Dataset())("a, c,") == "a, c ,"
