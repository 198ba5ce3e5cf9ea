"""What all commands have in common: -q, -o, and the folders of their outputs."""

import os
import shlex
import subprocess
import sys

import click
import pytest

import preproc
from preproc.cli.main import COMMANDS
from preproc.cli.main import preproc as group
from preproc.errors import PreprocError
from tests.integration.nmt.conftest import run_in_process

# A use of each command, with each of its outputs in a folder of its own under {out}.
USES = {
    "init": "{out}/1/project",
    "run": "{files}/lm.toml -o {out}/1/work",
    "train": "{files}/lm.toml -o {out}/1/work",
    "apply": "{model} {en} -o {out}/1/text",
    "translate": "{model} {en} -o {out}/1/text --beam 1 --engine reference",
    "generate": "{files}/work/model {en} -o {out}/1/text --max-length 2",
    "evaluate": "{model} --source {en} --reference {de} -o {out}/1/scores --save {out}/2/text",
    "export": "{model} --format ctranslate2 -o {out}/1/export",
    "inspect": "{model} -o {out}/1/text",
    "plot": "{model} -o {out}/1/curves.svg",
    "probe": "{model} --source {en} --reference {de} --limit 1 --heatmaps 0 -o {out}/1/probe",
    "convert": "{en} {de} -s en -t de -o {out}/1/pairs.parquet --rejected {out}/2/rejected",
    "repair": "{en} -o {out}/1/text.gz",
    "split-sentences": "{en} -o {out}/1/text",
    "score": "{data}/train.en {data}/train.de -o {out}/1/scores --save-model {out}/2/model",
    "clean": "{en} {de} -o {out}/1/clean --rejected {out}/2/rejected",
    "normalize": "{en} -o {out}/1/text",
    "tokenize": "{files}/codes -o {out}/1/text --counts {out}/2/counts",
    "lowercase": "{en} -o {out}/1/text",
    "train-truecase": "{en} -o {out}/1/model",
    "truecase": "{en} -m {files}/truecase -o {out}/1/text",
    "detruecase": "{en} -o {out}/1/text",
    "detokenize": "{en} -o {out}/1/text",
    "learn-sentencepiece": "{en} -o {out}/1/spm.model --engine reference",
    "sentencepiece": "{en} -m {files}/spm.model -o {out}/1/text --counts {out}/2/counts",
    "learn-bpe": "{en} -s 9 -o {out}/1/codes --write-vocabulary {out}/2/counts",
    "bpe": "{en} -c {files}/codes -o {out}/1/text --counts {out}/2/counts",
    "spm_train": "-i {en} --vocab_size=60 --model_prefix={out}/1/spm -j 1",
    "spm_encode": "--model={files}/spm.model -i {en} -o {out}/1/text --encoding=latin-1",
    "spm_decode": "--model={files}/spm.model -i {en} --output={out}/1/text",
    "parse": "{files}/words --command 'sed \"s/.*/(S (X &))/\"' -o {out}/1/trees",
    "spans": "{files}/trees --span 2 -o {out}/1/spans --vocab {out}/2/counts",
    "vocab": "{en} -o {out}/1/counts",
    "binarize": "-s en -t de --trainpref {files}/text --destdir {out}/1/data-bin",
}
LANGUAGE_MODEL = """
languages = ["en"]
splits.train = "text.{lang}"
splits.valid = "valid.{lang}"
model = {decoder_layers = 1, width = 8, feed_forward = 8}
train = {max_updates = 1, warmup_updates = 1}
"""
every_command = pytest.mark.parametrize("name", COMMANDS)


def options_of(name):
    command = group.get_command(click.Context(group), name)
    return [param for param in command.params if isinstance(param, click.Option)]


@pytest.fixture(scope="module")
def names(sample, trained, tmp_path_factory):
    """What the braces in `USES` stand for."""
    files, data = tmp_path_factory.mktemp("files"), sample / "data"
    for language in "en", "de":
        lines = (data / f"test.{language}").read_text().splitlines(keepends=True)
        (files / f"text.{language}").write_text("".join(lines[:20]))
    small = {"lm.toml": LANGUAGE_MODEL, "words": "dog\n", "trees": "(S (X dog))\n"}
    small |= {"valid.en": "The man\n", "codes": "#version: 0.2\nt h\n", "truecase": "the (1/1)\n"}
    for name, text in small.items():
        (files / name).write_text(text)
    run_in_process("learn-sentencepiece", files / "text.en", "-o", files / "spm.model")
    run_in_process("train", files / "lm.toml")
    sides = {language: files / f"text.{language}" for language in ("en", "de")}
    return {"files": files, "data": data, "model": trained, **sides}


@every_command
def test_a_quiet_command_says_nothing_and_makes_its_folders(run, names, tmp_path, name):
    printed = run(name, "-q", *shlex.split(USES[name].format(out="new", **names)))
    assert printed == ("", "")
    written = [path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()]
    assert len({path.parts[1] for path in written}) == USES[name].count("{out}")


@every_command
def test_a_file_in_place_of_a_folder_is_named(run, names, tmp_path, name):
    (tmp_path / "new").write_text("mine")
    with pytest.raises(PreprocError, match=r"cannot write .*new is a file, where a folder"):
        run(name, *shlex.split(USES[name].format(out="new", **names)))
    assert (tmp_path / "new").read_text() == "mine"


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "init"])
def test_a_failed_command_leaves_no_folder(run, names, tmp_path, name):
    missing = dict.fromkeys(names, "missing") | {"en": "missing.en", "de": "missing.de"}
    with pytest.raises(PreprocError, match="missing"):
        run(name, *shlex.split(USES[name].format(out="new", **missing)))
    assert not os.listdir(tmp_path)


@every_command
def test_the_common_options_are_there(name):
    flags = {flag for option in options_of(name) for flag in option.opts}
    assert "-q" in flags
    assert "-o" in flags or name == "init"  # whose one argument is its output
    if name not in ("init", "export", "inspect", "plot"):  # which read no text
        assert {"-j", "--engine", "--encoding", "--on-invalid", "--max-line-bytes"} <= flags


@pytest.mark.parametrize("name", [name for name in COMMANDS if not name.startswith("spm_")])
def test_every_option_is_described(name):
    for option in options_of(name):
        assert option.hidden or (option.help or "").partition("[default")[0], option.opts


def test_a_quiet_dry_run_prints_only_its_tasks(run, names, tmp_path):
    printed = run("run", names["files"] / "lm.toml", "-o", "new/work", "--dry-run", "-q")
    assert "to do" in printed.out
    assert (printed.err, os.listdir(tmp_path)) == ("", [])


def test_python_makes_the_folder_too(names, tmp_path):
    preproc.learn_bpe(names["en"], tmp_path / "new/folder/codes", 5)
    assert len((tmp_path / "new/folder/codes").read_text().splitlines()) == 1 + 5


def test_a_folder_that_was_there_stays_and_a_link_to_nothing_is_named(run, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(PreprocError, match="missing"):
        run("vocab", "missing", "-o", "empty/new/counts")
    assert os.listdir(tmp_path / "empty") == []
    (tmp_path / "unmounted").symlink_to("disk")
    with pytest.raises(PreprocError, match="unmounted is a link to nothing"):
        run("vocab", "missing", "-o", "unmounted/counts")


def test_jobs_are_the_threads_of_a_model_command(names):
    program = (
        "import sys; from preproc.cli.main import main; main();"
        "print(sys.modules['torch'].get_num_threads())"
    )
    command = [sys.executable, "-c", program, "translate", names["model"], os.devnull, "-j", "1"]
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    assert subprocess.check_output(command, env=environment, text=True) == "1\n"
