"""The project's Makefile, in the environment that `make demo` leaves, and that of `init`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.processes import ROOT
from tools.lowest import lowest, pins


def maker(folder, preproc):
    venv = folder / "venv"
    venv.mkdir()
    (venv / "bin").symlink_to(Path(sys.executable).parent)
    for stamp in (".created", ".installed", ".built"):
        (venv / stamp).touch()

    def run(*arguments):
        command = ["make", f"VENV={venv}", f"WORK={folder}", f"PREPROC={preproc}"]
        environment = os.environ | {"MAKEFLAGS": ""}
        return subprocess.check_output([*command, *arguments], cwd=ROOT, env=environment, text=True)

    return run


@pytest.fixture
def make(tmp_path, warm_preproc, warm_path):
    return maker(tmp_path, warm_preproc)


@pytest.mark.parametrize("target", ["check", "test", "lint", "fuzz", "bench-mixtures"])
def test_the_development_tools_are_installed_after_a_demo(make, target):
    assert "--group test --group lint" in make("--dry-run", target)


def test_benchmarks_are_listed_apart_from_the_everyday_targets(make):
    everyday, benchmarks = (
        {line.split()[0] for line in make(goal).splitlines()} for goal in ("help", "benchmarks")
    )
    assert {"demo", "test", "benchmarks"} <= everyday - benchmarks
    assert {"bench", "bench-scorer", "multi30k-best"} <= benchmarks - everyday


def test_the_lowest_versions_are_those_that_are_declared():
    assert lowest("spacy>=3.8.2,<3.9") == "spacy==3.8.2,<3.9"
    assert lowest("a[b]>=1; python_version >= '3'") == "a[b]==1; python_version >= '3'"
    with pytest.raises(SystemExit, match="no lowest version for regex"):
        lowest("regex; python_version >= '3'")
    assert {"Cython", "click", "torch"} <= {pin.partition("==")[0] for pin in pins()}


def test_data_preparation_keeps_its_files_and_redoes_only_what_changed(make, tmp_path):
    assert make("-j8", "data").count("/preproc init") == 1
    assert len([*(tmp_path / "prep/tok").iterdir()]) == 6
    assert "/preproc " not in make("data")

    with open(tmp_path / "demo/data/valid.de", "r+") as file:
        file.write("X")
    steps = [line.split()[1] for line in make("data").splitlines() if "/preproc " in line]
    assert steps == [
        "tokenize",
        "clean",
        "learn-bpe",
        "bpe",
        "bpe",
        "vocab",
        *["bpe"] * 4,
        "binarize",
    ]


@pytest.mark.parametrize("goal", ["data PREP={out}", "-C {demo} steps OUT={out}"])
def test_new_words_of_known_letters_have_ids(make, cli, tmp_path, goal):
    cli("init", "demo", "--moses")
    data, out = tmp_path / "demo/data", tmp_path / "out"
    words = (data / "train.de").read_text().split()[:500]
    for language in ("en", "de"):
        (data / f"valid.{language}").write_text("".join(f"{it[:-1]} {it[::-1]}\n" for it in words))
    make(*goal.format(out=out, demo=data.parent).split())
    known = {line.split()[0] for line in (out / "data-bin/dict.de.txt").read_text().splitlines()}
    assert {*(out / "bpe/valid.de").read_text().split()} <= known


@pytest.fixture(
    scope="module",
    params=[
        ("", "data PREP={out}"),
        *((it, "-C {demo} steps OUT={out}") for it in ("", "--moses")),
    ],
    ids=["project", "init", "init --moses"],
)
def first_run(request, tmp_path_factory, warm_preproc):
    """The output of a run with the default variables, and the function that made it."""
    kind, goal = request.param
    folder = tmp_path_factory.mktemp("make")
    demo, other, make = folder / "demo", folder / "other", maker(folder, warm_preproc)
    subprocess.run([warm_preproc, "init", demo, "-q", *kind.split()], check=True)
    for path in (demo / "data").glob("*.??"):
        lines = path.read_bytes().splitlines(keepends=True)
        path.write_bytes(b"".join(lines[: 1000 if path.stem == "train" else 50]))
    # Older than everything made from the sample, as a user's corpus would be.
    shutil.copytree(demo / "data", other)
    for language in ("en", "de"):
        shutil.copy2(other / f"test.{language}", other / f"valid.{language}")

    def prepare(out, setting=""):
        make(*f"{goal} {setting}".format(out=out, demo=demo, other=other).split())
        return {(path.name, path.read_bytes()) for path in out.glob("data-bin/[!.]*")}

    prepare(folder / "used")
    return folder / "used", prepare


@pytest.mark.parametrize("setting", ["RAW={other}", "MERGES=50 SIZE=400", "SRC=de TGT=en"])
def test_a_changed_variable_gives_what_a_fresh_run_gives(first_run, warm_path, tmp_path, setting):
    original, prepare = first_run
    used = shutil.copytree(original, tmp_path / "used")
    before = prepare(used, "PREPROC=false")  # the copy is up to date
    after, fresh = prepare(used, setting), prepare(tmp_path / "fresh", setting)
    assert not fresh <= before
    assert fresh <= after


@pytest.mark.parametrize(
    ("goals", "order"),
    [
        ("-C {demo} evaluate train data", "run train evaluate"),
        ("-C {demo} data train", "run train"),
        ("multi30k demo", "train evaluate train translate evaluate"),
    ],
)
def test_goals_take_turns_under_j(make, cli, tmp_path, goals, order):
    cli("init", "demo")
    # Like the real command, this fails beside another. It lasts long enough to meet one.
    (command := tmp_path / "alone").write_text(
        f"set -e; cd {tmp_path}; mkdir busy; echo $1 >> log; sleep 0.1; rmdir busy"
    )
    make("-j8", f"PREPROC=sh {command}", *goals.format(demo=tmp_path / "demo").split())
    assert (tmp_path / "log").read_text().split() == order.split()
