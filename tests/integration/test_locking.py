"""Locks on folders, also where the C library's `flock` fails, as it does on some mounts."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from preproc.errors import PreprocError
from preproc.files.writing.locking import lock_folder
from tests.processes import started

HOLD = """
import os, sys
from preproc.files.writing.locking import lock_folder
if "unprivileged" in sys.argv and os.geteuid() == 0:
    os.setuid(65534)
with lock_folder("work"):
    with lock_folder("./work"), lock_folder("work/model"):
        pass
    print("held", flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def break_flock(tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("needs LD_PRELOAD")

    def preload(error):
        code = f"#include <errno.h>\nint flock(int file, int how) {{ errno = {error}; return -1; }}"
        command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", "shim.so"]
        subprocess.run(command, input=code, text=True, check=True)
        monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "shim.so"))

    return preload


def hold_briefly(*arguments):
    command = [sys.executable, "-c", HOLD, *arguments]
    return subprocess.run(command, input="", capture_output=True, text=True)


@pytest.mark.parametrize("error", [None, "ENOSYS", "ENOLCK", "EOPNOTSUPP"])
def test_a_second_run_is_refused_until_the_first_is_killed(break_flock, error):
    if error:
        break_flock(error)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started(sys.executable, "-c", HOLD, cwd=".", **pipes) as first:
        assert first.stdout.readline() == b"held\n"
        assert "another run is using work" in hold_briefly().stderr
    later = hold_briefly()
    assert later.stdout == "held\n"
    assert later.stderr.count("cannot be locked") == bool(error)


def test_the_commands_work_without_flock(cli, break_flock, tmp_path):
    break_flock("ENOSYS")
    cli("init", ".")
    assert b"work cannot be locked" in cli("run", "recipe.toml").stderr
    cli("binarize", "-s", "en", "-t", "de", "--trainpref", "data/valid", "--destdir", "bin")
    cli("train", "recipe.toml", "--data-bin", "bin", "--max-updates", 1)
    assert (tmp_path / "work/model/weights.safetensors").exists()


def test_another_thread_is_another_run():
    def enter():
        with lock_folder("work"):
            pass

    with ThreadPoolExecutor() as threads:
        with lock_folder("work"), pytest.raises(PreprocError, match="another run"):
            threads.submit(enter).result()
        threads.submit(enter).result()


@pytest.mark.parametrize(
    "plant",
    [
        lambda lock: os.symlink("../mine", lock),
        lambda lock: os.symlink("../absent", lock),
        lambda lock: os.link("mine", lock),
        os.mkfifo,
        os.mkdir,
    ],
    ids=["link", "dangling link", "hard link", "FIFO", "folder"],
)
def test_what_stands_at_the_lock_harms_nothing(tmp_path, plant):
    (tmp_path / "mine").write_text("mine")
    os.mkdir("work")
    plant("work/.lock")
    with lock_folder("work"):
        assert os.path.isfile("work/.lock") and not os.path.islink("work/.lock")
    assert (tmp_path / "mine").read_text() == "mine"
    assert sorted(os.listdir()) == ["mine", "work"]


def test_a_colleagues_lock_file(tmp_path):
    with lock_folder("work"):
        for name, mode in {".": 0o755, "work": 0o777, "work/.lock": 0o444}.items():
            os.chmod(name, mode)
        assert "another run is using work" in hold_briefly("unprivileged").stderr
    assert hold_briefly("unprivileged").stdout == "held\n"
    os.chmod("work/.lock", 0)
    assert "cannot open work/.lock: Permission denied" in hold_briefly("unprivileged").stderr
