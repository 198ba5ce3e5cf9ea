"""What takes real processes: signals, memory limits and ranks."""

import os
import re
import resource
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import pytest
from torch.distributed import TCPStore

from tests.processes import started

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="--max-memory needs Linux")
LONG_RUN = ["--set", "train.epochs=500", "--set", "train.save_every=7", "--set", "train.samples=0"]


@cache
def mib_of_torch():
    """Importing takes about 175 MiB with the CPU build, and 600 with the CUDA build."""
    code = "import torch; print(open('/proc/self/status').read())"
    status = subprocess.check_output([sys.executable, "-c", code], text=True)
    return int(re.search(r"VmData:\s*(\d+) kB", status)[1]) >> 10


def cap(mib_beyond_torch):
    return "--max-memory", f"{mib_of_torch() + mib_beyond_torch}M"


def updates_logged(workdir):
    path = Path(workdir, "model", "train.csv")
    return path.read_bytes().count(b"\n") - 1 if path.exists() else 0


def wait_for_updates(process, workdir, count):
    deadline = time.monotonic() + 200
    while updates_logged(workdir) < count:
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_run_ended_by_a_signal_resumes_exactly(run, recipe, column, number):
    arguments = ["train", recipe, *LONG_RUN, "--workdir"]
    with started("preproc", *arguments, "a", cwd=".") as process:
        wait_for_updates(process, "a", 10)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == -number

    reached = updates_logged("a")
    notes = run(*arguments, "a", "--max-updates", reached + 5).err
    run(*arguments, "whole", "--max-updates", reached + 5)
    resumed = int(re.search(r"resuming after update (\d+)", notes)[1])
    assert resumed >= reached - 7 if number == signal.SIGKILL else resumed == reached
    assert column("a", "step") == list(range(1, reached + 6))
    assert column("a", "nll") == column("whole", "nll")
    assert column("a", "nll", "val") == column("whole", "nll", "val")


@linux_only
def test_multi30k_under_a_real_cap_has_the_same_updates(run, cli, data, column):
    config = Path(__file__).parents[3] / "configs" / "multi30k.toml"
    arguments = ["train", config, "--data", data / "multi30k" / "raw", "--max-updates", 2]
    arguments += ["--set", "splits.valid="]
    cli(*arguments, "--workdir", "capped", "--batch-tokens", 6000, *cap(425))
    sizes = ["--batch-tokens", 6000]
    run(
        *arguments[:2], *arguments[4:], "--data-bin", "capped/data-bin", "--workdir", "free", *sizes
    )

    first, second = column("capped", "oom")
    assert first == second > 0
    assert column("free", "oom") == [0, 0]
    assert column("capped", "tokens") == column("free", "tokens")
    assert column("capped", "nll") == pytest.approx(column("free", "nll"), rel=1e-5)
    assert column("capped", "grad_norm") == pytest.approx(column("free", "grad_norm"), rel=1e-3)


@linux_only
def test_a_model_too_large_to_build_is_explained(cli, recipe):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))

    done = cli("train", recipe, "--set", "model.width=65536", status=1, preexec_fn=limit)
    assert b"use a smaller model" in done.stderr


def with_giant_lines(run):
    """A data-bin whose lines 201 (train) and 21 (valid) need gigabytes for their attention."""
    for path in [*Path("data").glob("train.*"), *Path("data").glob("valid.*")]:
        words = 30_000 if path.suffix == ".de" else 1
        path.write_bytes(path.read_bytes() + b"x " * words + b"\n")
    prefixes = [f"--{split}pref=data/{split}" for split in ("train", "valid")]
    run("binarize", "-s", "en", "-t", "de", *prefixes, "--destdir", "bin")
    return ["--data-bin", "bin", *cap(850), "--set", "train.epochs=1"]


@linux_only
def test_a_pair_that_cannot_fit_is_named_and_no_other_is_lost(run, cli, recipe, column):
    options = with_giant_lines(run)
    notes = cli("train", recipe, "--workdir", "a", *options).stderr.decode()
    assert "line 201 of the training data (30001 tokens) does not fit" in notes
    assert "line 21 (30001 tokens) does not fit" in notes
    assert sum(column("a", "sentences")) == 200
    assert column("a", "oom")[-1] == 1


@linux_only
def test_translation_recovers_under_a_real_cap(run, cli, trained, sample):
    lines = (sample / "data" / "test.en").read_text().splitlines(keepends=True)[:13]
    Path("input").write_text("".join(lines))
    options = ["--beam", 300, "--batch-tokens", 10**9]
    capped = cli("translate", trained, "input", *options, *cap(85))
    assert b"out of memory" in capped.stderr
    assert capped.stdout.decode() == run("translate", trained, "input", *options[:2]).out


@linux_only
def test_a_line_that_does_not_fit_is_cut_further(run, cli):
    """The encoder takes 4 MiB for each word, so that 80 words do not fit and 40 do."""
    Path("a.en").write_text("red\nhat\n")
    Path("a.de").write_text("rot\nHut\n")
    Path("recipe.toml").write_text(
        'languages = ["en", "de"]\nsplits.train = "a.{lang}"\nsteps = []\n'
        "model = {encoder_layers=1, decoder_layers=1, width=2, heads=1, feed_forward=524288}\n"
        "train = {max_updates=1, samples=0}\n"
    )
    run("train", "recipe.toml", "-j", 1)
    Path("input").write_text(f"hat\n{'red ' * 39}{'hat ' * 39}\n")
    Path("halves").write_text(f"hat\n{'red ' * 39}\n{'hat ' * 39}\n")
    command = ["translate", "work/model", "--beam", 1, "--keep-loops"]
    short, *halves = run(*command, "halves").out.splitlines()
    expected = f"{short}\n{' '.join(halves)}\n"
    assert cli(*command, "input", *cap(300)).stdout.decode() == expected
    assert run(*command, "input").out != expected


@linux_only
def test_a_cap_that_no_ordinary_line_fits_in_is_an_error(run, cli, trained):
    options = ["--beam", 10**4, *cap(125)]
    done = cli("translate", trained, *options, stdin="A dog runs.\n", status=1)
    assert b"out of memory on line 1 alone" in done.stderr and not done.stdout


@contextmanager
def two_ranks(*command):
    """Start the ranks as torchrun does, which takes seconds to start itself."""
    with ExitStack() as stack:
        listener = socket.create_server(("127.0.0.1", 0))
        host, port = listener.getsockname()
        store = TCPStore(host, port, is_master=True, master_listen_fd=listener.detach())
        shared = os.environ | {"MASTER_ADDR": host, "MASTER_PORT": str(store.port)}
        shared |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
        shared |= {"TORCHELASTIC_USE_AGENT_STORE": "True"}
        environments = (shared | {"RANK": rank, "LOCAL_RANK": rank} for rank in "01")
        yield [stack.enter_context(started(*command, cwd=".", env=it)) for it in environments]


def run_two_ranks(*command):
    """Expect both to succeed, and return their stderr."""
    with two_ranks(*command) as ranks:
        notes = b"".join(rank.communicate(timeout=200)[1] for rank in ranks).decode()
    assert [rank.returncode for rank in ranks] == [0, 0], notes
    return notes


def torchrun(*arguments):
    launcher = [
        "torchrun",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    return started(*launcher, "--no-python", "preproc", *arguments, cwd=".", text=True)


def test_two_ranks_train_as_one_does_and_save_on_sigterm(run, recipe, column, loopback):
    options = ["--update-tokens", 600, "--batch-tokens", 200, "--set", "train.choose_by=chrf"]
    arguments = ["train", recipe, *LONG_RUN, *options, "--workdir"]
    with torchrun(*arguments, "two") as process:
        wait_for_updates(process, "two", 15)
        process.terminate()
        notes = process.communicate(timeout=200)[1]
    assert f"saved update {updates_logged('two')};" in notes

    run(*arguments, "one", "--max-updates", 14)
    assert column("two", "tokens")[:14] == column("one", "tokens")
    assert column("two", "nll")[:14] == pytest.approx(column("one", "nll"), rel=1e-4)
    assert column("two", "nll", "val")[0] == pytest.approx(column("one", "nll", "val")[0], rel=1e-4)
    assert column("two", "chrf", "scores")[0] == column("one", "chrf", "scores")[0] > 0


@linux_only
def test_a_rank_that_runs_out_of_memory_leaves_no_other_waiting(run, recipe, column, loopback):
    options = [*with_giant_lines(run), "--batch-tokens", 10**7]
    notes = run_two_ranks("preproc", "train", recipe, "--workdir", "a", *options)
    assert notes.count("line 201 of the training data") == 1
    assert column("a", "sentences") == [200]
    assert column("a", "oom")[0] > 1
