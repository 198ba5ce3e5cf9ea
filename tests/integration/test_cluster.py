"""The same stages on a real Dask cluster, on loopback."""

import gzip
import logging
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest
from distributed import Client, Future, LocalCluster

import preproc
from preproc.engine import jobs
from preproc.engine.executors import dask as cluster_module
from preproc.engine.line_index import IndexedCutter
from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.errors import PreprocError
from preproc.files.reading import DEFAULT_READING
from preproc.files.reading.reader import LineCutter
from preproc.files.reading.source import open_sources
from preproc.files.writing.atomic import Lease
from preproc.files.writing.output import Output
from preproc.stages.filter import FilterStage
from preproc.text.cleaning.registry import clean_judge
from tests.corpus_files import tmx
from tests.processes import PATIENCE, ROOT, started, wait_until
from tests.recipes import Project, lines_of, third_language
from tests.reruns import comparison
from tests.stages import Obey


def local_cluster(workers, threads):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=threads,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"allowed_failures": 1, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )


@pytest.fixture(scope="module")
def client():
    with (
        local_cluster(workers=2, threads=1) as cluster,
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
    remote = "--scheduler", options.scheduler, "--chunk-size", 10_000
    assert cli("vocab", "in.en", *remote).stdout == cli("vocab", "in.en").stdout
    piped = cli("tokenize", "-l", "en", *remote, stdin=gzip.compress(text))
    assert piped.stdout == cli("tokenize", "in.en").stdout


def test_scores_and_a_recipe_with_them_are_the_same(cli, options, tmp_path):
    project = Project(tmp_path).sample(600)
    remote = "--scheduler", options.scheduler, "--chunk-size", 20_000
    cli("score", "train.en", "train.de", "-o", "scores", *remote)
    assert (tmp_path / "scores").read_bytes() == cli("score", "train.en", "train.de").stdout
    clean = {"do": "clean", "keep_best": 0.8, "dedup_keep": "best", "max_copied": 0.5}
    project.recipe({"do": "repair", "corpora": ["train"]}, clean).run()
    wanted = project.results()
    shutil.rmtree(project.work)
    project.run(scheduler=options.scheduler, chunk_size=20_000)
    assert project.results() == wanted


def test_a_multilingual_recipe_gives_the_same_bytes(options, tmp_path):
    project = Project(tmp_path).sample(60)
    project.write("train.ru", third_language(lines_of(tmp_path / "train.de")))
    project.recipe(
        {"do": "drop", "patterns": ["Kind"]},
        {"do": "bpe", "merges": 40},
        languages=["en", "de", "ru"],
        directions=[["en", "*"]],
        temperature=3,
        splits={"train": "train.{lang}"},
        output={"formats": ["text"], "mixed": True},
    ).run()
    local, project.work = project.results(), tmp_path / "remote"
    project.run(scheduler=options.scheduler, chunk_size=2500)
    assert project.results() == local


def test_a_worker_with_two_threads(tmp_path):
    compare = comparison(Project(tmp_path))
    with local_cluster(workers=1, threads=2) as cluster:
        compare(scheduler=cluster.scheduler_address, chunk_size=5000)
        assert cluster.scheduler.n_tasks > 30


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


def test_a_plug_in_gets_the_same_batches_and_its_folder(options, tmp_path):
    project = Project(tmp_path)
    project.pairs("a", [(f"line {n}", str(n)) for n in range(20)])
    project.write("model/base", "100")
    project.write(
        "mine.py",
        "import pathlib, preproc\n@preproc.pair_filter(batch=8)\n"
        "def first(_, targets, model: pathlib.Path) -> list[int]:\n"
        "    return [int((model / 'base').read_text()) + int(targets[0])] * len(targets)\n",
    )
    step = {"do": "first", "model": "model"}
    project.recipe(step, splits={"train": "a.{lang}"}, plugins=["mine.py"])
    project.run(scheduler=options.scheduler, chunk_size=30)
    scores = lines_of(project.work / "text/train.first.scores")
    assert scores == [f"{100 + n - n % 8}.0" for n in range(20)]


def test_a_recipe_gives_the_same_files(options, tmp_path):
    project = Project(tmp_path).sample(100)
    for shard in "12":
        project.write(f"{shard}.tmx", tmx({"en": "alone"}, *[{"en": "a", "de": shard}] * 40))
    project.write("crawl.de", [f"{line} Es regnet." for line in lines_of(tmp_path / "train.de")])
    project.recipe(
        "split-sentences",
        "tokenize",
        {"do": "clean", "dedup": True},
        {"do": "bpe", "merges": 50},
        splits={"train": ["train.{lang}", "*.tmx"], "mono": {"files": {"de": "crawl.de"}}},
        output={"formats": ["data-bin", "parquet"]},
    ).run()
    local = project.results()
    project.work = tmp_path / "remote"
    project.run(scheduler=options.scheduler, chunk_size=4000)
    assert project.results() == local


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


def test_the_text_stays_with_the_workers(options, tmp_path, monkeypatch):
    """Only the client's methods are taken away, since the workers are other processes."""
    (tmp_path / "in").write_bytes(b"a line\n" * 100)
    monkeypatch.setattr(Output, "write", lambda _, text: text and pytest.fail("the client wrote"))
    monkeypatch.delattr(Lease, "write_at")
    monkeypatch.delattr(LineCutter, "lines_within")
    run(Obey(), [tmp_path / "in"] * 2, [tmp_path / "a", tmp_path / "b"], options)
    assert lines_of(tmp_path / "b") == [f"{number} a line" for number in range(100)]
    assert sorted(os.listdir(tmp_path)) == ["a", "b", "in"]


def test_the_client_writes_for_workers_that_cannot(options, tmp_path, monkeypatch, capfd):
    grant = Lease.grant
    monkeypatch.setattr(Lease, "grant", lambda *given: grant(*given)._replace(token=b"elsewhere"))
    monkeypatch.setattr(Lease, "is_held", lambda _: True)
    (tmp_path / "in").write_bytes(b"a line\n" * 100)
    run(Obey(), [tmp_path / "in"], [tmp_path / "out"], options)
    assert lines_of(tmp_path / "out") == [f"{number} a line" for number in range(100)]
    assert "comes back over the network" in capfd.readouterr().err


@pytest.mark.parametrize("victim", ["process", "measure"])
def test_a_worker_that_dies_with_a_finished_result(client, options, tmp_path, monkeypatch, victim):
    monkeypatch.setattr(cluster_module, "CENSUS_SECONDS", 0.1)
    result, victims = Future.result, [victim]

    def kill_first(future, **keys):
        if victims and future.key.startswith(victims[0]):
            (worker,) = client.who_has([future])[future.key]
            os.kill(client.run(os.getpid, workers=[worker])[worker], signal.SIGKILL)
            victims.clear()
        return result(future, **keys)

    monkeypatch.setattr(Future, "result", kill_first)
    (tmp_path / "in").write_text("".join(f"line {n % 50}\n" for n in range(80)))
    run(
        FilterStage(clean_judge(["en"], dedup=True)), [tmp_path / "in"], [tmp_path / "out"], options
    )
    assert lines_of(tmp_path / "out") == [f"line {n}" for n in range(50)] and not victims


def test_a_killed_client_resumes_while_its_workers_still_write(options, cli, tmp_path):
    lines = [f"line {number % 9000} of many" for number in range(12_000)]
    Project(tmp_path).pairs("in", [(line, line.upper()) for line in lines])
    command = ["clean", "in.en", "in.de", "--dedup", "-o", "out"]
    command += ["--scheduler", options.scheduler, "--chunk-size", 4000]
    journal = tmp_path / ".out.en.resume"
    for pause in 0, 0.05:
        with started("preproc", *command, cwd=tmp_path):
            before = journal.exists() and journal.stat().st_mtime_ns
            wait_until(lambda old=before: journal.exists() and journal.stat().st_mtime_ns != old)
            time.sleep(pause)
    assert b"resuming" in cli(*command).stderr
    assert lines_of(tmp_path / "out.en") == lines[:9000]
    assert sorted(os.listdir(tmp_path)) == ["in.de", "in.en", "out.de", "out.en"]


def test_workers_join_files_range_by_range(options, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "RANGE_BYTES", 1000)
    parts = {tmp_path / str(size): random.Random(size).randbytes(size) for size in (2500, 0, 1000)}
    for path, content in parts.items():
        path.write_bytes(content)
    jobs.concatenate([*parts], tmp_path / "joined", options)
    assert (tmp_path / "joined").read_bytes() == b"".join(parts.values())
    assert len(os.listdir(tmp_path)) == len(parts) + 1


@pytest.mark.parametrize("seed", range(5))
def test_an_index_of_lines_cuts_where_reading_does(tmp_path, seed):
    draw = random.Random(seed)
    lines = [b"x" * draw.choice([0, 0, 9, 300, 16383, 40_000]) for _ in range(300)]
    (tmp_path / "in").write_bytes(
        b"\xef\xbb\xbf" * (seed % 2) + b"\n".join(lines) + b"\n"[: seed % 3]
    )
    with open_sources([tmp_path / "in"] * 2, DEFAULT_READING) as sources:
        indexed, reading = IndexedCutter(sources[0], RunOptions(1)), LineCutter(sources[1])
        while count := indexed.lines_within(draw.choice([10, 50_000, 200_000])):
            for _ in range(count):
                assert reading.lines_within(1)
                reading.drop(1)
            indexed.drop(count)
            assert indexed.offset == min(reading.offset, sources[1].size)
        assert not reading.lines_within(1)
