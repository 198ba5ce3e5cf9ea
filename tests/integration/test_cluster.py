"""The same stages on a real Dask cluster, on loopback."""

import gzip
import logging
import os
import re
import socket
import subprocess
import sys

import pytest
from distributed import Client, LocalCluster

import preproc
from preproc.engine.executors import dask as cluster_module
from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.errors import PreprocError
from tests.processes import PATIENCE, ROOT
from tests.recipes import Project, lines_of
from tests.stages import Obey


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"allowed_failures": 1, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def options(client):
    client.wait_for_workers(2, timeout=PATIENCE)
    return RunOptions(scheduler=client.scheduler.address, chunk_size=100)


def test_commands_give_the_same_bytes(cli, options, tmp_path):
    text = b"".join(b"It's line %d, Mr. Fox.\n" % number for number in range(2000))
    (tmp_path / "in.en").write_bytes(text)
    remote = "--scheduler", options.scheduler, "--chunk-size", 5000
    assert cli("vocab", "in.en", *remote).stdout == cli("vocab", "in.en").stdout
    piped = cli("tokenize", "-l", "en", *remote, stdin=gzip.compress(text))
    assert piped.stdout == cli("tokenize", "in.en").stdout


def test_the_manuals_worker_command_starts_a_process_for_each_core():
    """Dask reads the options as on 32 cores. Each worker only prints its threads."""
    options = re.search(r"dask worker \S+ ([^#]*)", (ROOT / "docs/clusters.md").read_text())[1]
    program = (
        "import dask.system; dask.system.CPU_COUNT = 32\n"
        "import distributed, os, distributed.cli.dask_worker as command\n"
        "distributed.Nanny.__init__ = lambda *_, nthreads, **__: print(nthreads, flush=True)\n"
        "distributed.Nanny.__await__ = lambda _: os._exit(0)\n"
        "command.main()"
    )
    command = [sys.executable, "-c", program, "tcp://127.0.0.1:0", *options.split()]
    assert subprocess.check_output(command, timeout=PATIENCE).split() == [b"1"] * 32


def test_a_worker_killed_mid_run(options, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(cluster_module, "CENSUS_SECONDS", 0.05)
    lines = [f"die-once {tmp_path}/witness" if n == 200 else f"line {n}" for n in range(400)]
    (tmp_path / "in").write_text("\n".join(lines))
    run(Obey(0.02), [tmp_path / "in"], [tmp_path / "out"], options)
    assert (tmp_path / "witness").exists()
    assert (tmp_path / "out").read_text() == "".join(f"{n} {x}\n" for n, x in enumerate(lines))
    assert "its chunks are redone" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"), [(b"\xff", "line 31: not valid"), (b"die", "lines 21 to 31: these killed")]
)
def test_a_failure_names_its_lines(options, tmp_path, line, message):
    (tmp_path / "in").write_bytes(b"fine\n" * 30 + line + b"\n")
    with pytest.raises(PreprocError, match=message):
        run(Obey(), [tmp_path / "in"], [tmp_path / "out"], options)
    assert os.listdir(tmp_path) == ["in"]


def test_workers_of_another_version(options, tmp_path, monkeypatch):
    (tmp_path / "in").write_text("a\n")
    monkeypatch.setattr(preproc, "__version__", "99")
    with pytest.raises(PreprocError, match="but this is 99; install the same version"):
        run(Obey(), [tmp_path / "in"], [tmp_path / "out"], options)


def test_workers_that_cannot_see_the_file(options, tmp_path):
    class Vanishing(Obey):
        def new_total(self):
            # The parent has it open, so only the workers miss it.
            (tmp_path / "in").unlink(missing_ok=True)
            return []

    (tmp_path / "in").write_text("a\n")
    with pytest.raises(
        PreprocError, match=r"cannot read .*in: .*file system that all workers share"
    ):
        run(Vanishing(), [tmp_path / "in"], [tmp_path / "out"], options)


def test_no_scheduler(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.3)
    (tmp_path / "in").write_text("a\n")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        options = RunOptions(scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(PreprocError, match="cannot reach a Dask scheduler"):
            run(Obey(), [tmp_path / "in"], [tmp_path / "out"], options)


def test_plug_ins_and_commands_reach_the_workers(options, tmp_path):
    project = Project(tmp_path)
    project.pairs("a", [(f"line {n}", f"строка {n}") for n in range(40)])
    project.write("words", "строка")
    project.write(
        "mine.py",
        "import pathlib, preproc\n"
        "@preproc.step\n"
        "def cut(line, words: pathlib.Path): return line.replace(words.read_text(), '')\n"
        "@preproc.pair_filter\n"
        "def tens(source, target): return 1 / int(target) < 0.1\n",
    )
    steps = {"do": "cut", "words": "words"}, {"do": "command", "command": "tr 0 5"}, "tens"
    project.recipe(*steps, splits={"train": "a.{lang}"}, plugins=["mine.py"])
    done = project.run(scheduler=options.scheduler, chunk_size=200)
    assert lines_of(done.text("train", "de")) == [f" {n}".replace("0", "5") for n in range(10, 40)]
    with pytest.raises(PreprocError, match="line 1: the step tens raised ZeroDivisionError"):
        project.run("steps.command=", scheduler=options.scheduler, chunk_size=200)
