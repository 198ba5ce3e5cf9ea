"""The project's Makefile, given the environment that `make demo` leaves behind."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.processes import ROOT


@pytest.fixture
def make(tmp_path):
    venv = tmp_path / "venv"
    venv.mkdir()
    (venv / "bin").symlink_to(Path(sys.executable).parent)
    for stamp in (".created", ".installed", ".built"):
        (venv / stamp).touch()

    def run(*arguments):
        command = ["make", f"VENV={venv}", f"WORK={tmp_path}", *arguments]
        environment = os.environ | {"MAKEFLAGS": ""}
        return subprocess.check_output(command, cwd=ROOT, env=environment, text=True)

    return run


@pytest.mark.parametrize("target", ["test", "lint", "fuzz"])
def test_the_development_tools_are_installed_after_a_demo(make, target):
    assert "--group test --group lint" in make("--dry-run", target)


def test_data_preparation_keeps_its_files_and_redoes_only_what_changed(make, tmp_path):
    make("data")
    assert len([*(tmp_path / "prep/tok").iterdir()]) == 6
    assert "/preproc " not in make("data")

    with open(tmp_path / "demo/data/valid.de", "r+") as file:
        file.write("X")
    steps = [line.split()[1] for line in make("data").splitlines() if "/preproc " in line]
    assert steps == ["tokenize", "bpe", "binarize"]
