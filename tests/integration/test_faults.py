"""Kills, signals and full disks, on real processes."""

import os
import random
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.processes import OBEY, PATIENCE, is_gone, started, wait_until, workers_of
from tests.strategies import random_lines

# `preproc`, saving its progress sooner and more often, so that short runs have something to resume.
SAVING_OFTEN = """
from preproc.cli.main import main
from preproc.engine import resume
resume.FIRST_SAVE_SECONDS /= 4
resume.SAVE_SECONDS /= 4
main()
"""


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Text that takes long enough, in small chunks, to be stopped half way."""
    path = tmp_path_factory.mktemp("corpus") / "text.en"
    path.write_bytes("\n".join(random_lines(random.Random(0), 25_000, longest=20)).encode())
    return path


def slowly(corpus, command):
    return [sys.executable, "-c", SAVING_OFTEN, *command, corpus, "-j", 2, "--chunk-size", 256]


@pytest.mark.parametrize(
    ("command", "outputs"),
    [
        (["tokenize", "-o", "out"], ["out"]),
        (["tokenize", "-o", "out.gz", "--counts", "counts"], ["counts", "out.gz"]),
        (["vocab", "-o", "out"], ["out"]),
    ],
    ids=["plain", "gzip", "counts"],
)
def test_random_kills_never_change_the_bytes(corpus, tmp_path, cli, command, outputs):
    def take_outputs():
        assert sorted(os.listdir(tmp_path)) == outputs
        contents = [(tmp_path / name).read_bytes() for name in outputs]
        for name in outputs:
            (tmp_path / name).unlink()
        return contents

    cli(*command, corpus)
    clean = take_outputs()
    chance, messages = random.Random(1), b""
    killed = {"worker": 0, "parent": 0}
    finished = False
    while min(killed.values()) < 10 or not finished or b"resuming" not in messages:
        assert sum(killed.values()) < 400
        with started(*slowly(corpus, command), cwd=tmp_path) as run:
            wait_until(lambda run=run: workers_of(run) or run.poll() is not None)
            for victim in ["worker"] * chance.randint(0, 2) + ["parent"] * (chance.random() < 0.8):
                time.sleep(chance.uniform(0, 0.25 / 4))
                if workers := workers_of(run):
                    with suppress(psutil.NoSuchProcess):
                        (run if victim == "parent" else chance.choice(workers)).kill()
                        killed[victim] += 1
            messages += run.communicate(timeout=PATIENCE)[1]
            wait_until(lambda workers=workers: all(map(is_gone, workers)))
        assert run.returncode in (0, -signal.SIGKILL), messages
        if finished := run.returncode == 0:
            assert take_outputs() == clean
        elif (tmp_path / outputs[-1]).exists():
            assert (tmp_path / outputs[-1]).read_bytes() == clean[-1]
    assert b"a worker died" in messages


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_quietly_and_the_work_is_kept(corpus, tmp_path, cli, stop):
    (tmp_path / "out").write_text("before\n")
    command = [*slowly(corpus, ["tokenize", "-o", "out"]), "--chunk-size", 1]
    with started(*command, cwd=tmp_path) as run:
        wait_until((tmp_path / ".out.resume").exists)
        workers = workers_of(run)
        run.send_signal(stop)
        assert run.communicate(timeout=PATIENCE)[1] == b""
    assert run.returncode == -stop
    assert len(workers) == 2
    assert all(map(is_gone, workers))
    assert (tmp_path / "out").read_text() == "before\n"

    assert b"resuming" in cli("tokenize", corpus, "-o", "out").stderr
    assert (tmp_path / "out").read_bytes() == cli("tokenize", corpus).stdout
    assert os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stuck_workers_end_with_their_parent(tmp_path, stop, method):
    witnesses = [tmp_path / "first", tmp_path / "second"]
    (tmp_path / "in").write_text("".join(f"hang {path}{' ' * 64}\n" for path in witnesses * 3))
    environment = os.environ | {"PREPROC_START_METHOD": method}
    with started(*OBEY, 0, tmp_path / "in", tmp_path / "out", env=environment) as run:
        wait_until(lambda: all(path.exists() for path in witnesses))
        workers = workers_of(run)
        run.send_signal(stop)
        wait_until(lambda: all(map(is_gone, workers)))
    assert len(workers) >= 2


def test_a_second_run_on_one_output_is_told(tmp_path, cli):
    with started(
        "preproc", "bpe", "--undo", "-o", "out", cwd=tmp_path, stdin=subprocess.PIPE
    ) as run:
        run.stdin.write(b"fir@@ st\n")
        run.stdin.flush()
        wait_until(lambda: [path for path in tmp_path.iterdir() if path.stat().st_size])
        assert b"another run is writing out" in cli("vocab", "-o", "out", status=1).stderr
        run.communicate()
    assert (tmp_path / "out").read_text() == "first\n"


@pytest.mark.parametrize("command", ["tokenize", "vocab", "learn-bpe"])
def test_a_file_that_cannot_grow_changes_nothing(corpus, tmp_path, cli, command):
    (tmp_path / "out").write_text("before\n")
    done = cli(
        *(command, corpus, "-o", "out", "-j", 1),
        status=1,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # the limit would truncate it
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert b"cannot write" in done.stderr.splitlines()[-1]
    assert os.listdir(tmp_path) == ["out"]
    assert (tmp_path / "out").read_text() == "before\n"
