"""No command writes over a file that it needs, or that is the user's."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.stages.lines import LinePass, LineStage

RELEASE = Path(__file__).parents[1] / "compatibility" / "0.2.0"
BINARIZE = "binarize", "-s", "en", "-t", "de", "--trainpref", "a"


@pytest.fixture
def files(tmp_path):
    texts = {"a.en": "a b\n", "a.de": "c d\n", "codes": "#version: 0.2\na b\n", "list": "a 1\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "bpe a.en -c codes -o codes",
        "bpe a.en -c codes --vocabulary list --counts list",
        "tokenize a.en -p list -o list",
        "tokenize a.en --counts a.en",
        "tokenize a.zip/a.en -o a.zip",
        "repair a.zip/a.en -o a.zip",
        "repair a.en -o work/prepared.json",
        "spans a.en --span 2 -c codes --vocab codes",
        "learn-bpe a.en --write-vocabulary a.en",
        "vocab a.en -o a.en",
        "apply work a.en -o work/prepared.json",
        "lowercase a.en -o work/text/parts/sides.json",
        "translate work/model a.en -o work/model/dict.de.txt",
        "clean a.en a.de -o b --rejected work/rejected.tsv",
        "evaluate work/model --save work/text/test.raw.de",
    ],
)
def test_a_file_that_is_needed_stays(cli, files, command):
    shutil.copytree(RELEASE / "bpe/work", files / "work")
    shutil.make_archive(files / "a", "zip", files, "a.en")
    before = (path := files / command.split()[-1]).read_bytes()
    assert b"would be written over" in cli(*command.split(), status=2).stderr
    assert path.read_bytes() == before


def test_only_an_output_that_replaces_its_input_is_synced_and_before_the_rename(files, monkeypatch):
    calls, replace = [], os.replace
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("sync"))
    monkeypatch.setattr(os, "replace", lambda *paths: calls.append("rename") or replace(*paths))
    for output in "a.de", "a.en":
        run(LineStage([LinePass(())]), [files / "a.en"], [files / output], RunOptions(1))
    assert calls == ["rename", "sync", "rename"]


def test_a_destdir_is_written_again_but_for_the_users_files(cli, files):
    (files / "data-bin").mkdir()
    mine = Path(shutil.copy(files / "list", files / "data-bin/dict.de.txt"))
    assert b"dict.de.txt exists already" in cli(*BINARIZE, status=1).stderr
    cli(*BINARIZE, "--tgtdict", mine)
    assert b"dict.de.txt exists already" in cli(*BINARIZE, status=1).stderr
    assert mine.read_text() == "a 1\n"
    mine.unlink()
    for word in "x", "y":
        (files / "a.de").write_text(f"{word}\n")
        cli(*BINARIZE)
        assert mine.read_text().startswith(f"{word} 1\n")
    assert len(os.listdir(files / "data-bin")) == 2 + 4


def test_a_work_folders_data_bin_is_no_destdir(cli, files):
    shutil.copytree(RELEASE / "bpe/work", files / "work")
    refusal = cli(*BINARIZE, "--destdir", "work/data-bin", status=1)
    assert b"belongs to a work folder" in refusal.stderr


@pytest.mark.parametrize("output", ["out/all.tsv", "-"])
def test_the_next_convert_removes_a_killed_ones_copy(cli, tmp_path, monkeypatch, output):
    (out := tmp_path / "out").mkdir()
    monkeypatch.setenv("TMPDIR", str(out))
    command = "convert", "-", "--format", "tsv", "-s", "en", "-t", "de", "-o", output
    with subprocess.Popen(["preproc", *command], stdin=subprocess.PIPE, cwd=tmp_path) as killed:
        while killed.poll() is None and not [*out.rglob("*.partial")]:
            time.sleep(0.02)
        killed.kill()
    assert os.listdir(out)
    cli(*command, stdin="dog\tHund\n")
    assert os.listdir(out) == ["all.tsv"] * (output != "-")
