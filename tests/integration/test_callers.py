"""The pool inside other people's programs: scripts with threads, closed streams or no guard."""

import sys
from subprocess import PIPE

import pytest

from tests.processes import PATIENCE, ROOT, started

SCRIPT = """
import os, sys, threading, time
from dataclasses import replace
sys.path.append(sys.argv[1])
from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from tests.stages import Obey

stage, options = Obey(), RunOptions(jobs=2, chunk_size=16)
with open("runs", "a") as runs:
    runs.write("once")
{setting}
run(stage, ["in"], ["out"], options)
os._exit(0)
"""
SPAWNING = 'options = replace(options, start_method="spawn")'
READING_STDIN = "threading.Thread(target=sys.stdin.readline).start(); time.sleep(0.1)"
IMPORTING = """
threading.Thread(target=__import__, args=["slow"]).start()
while not hasattr(sys, "importing"):
    time.sleep(0.01)
"""
SLOW_MODULE = """
import sys, threading
if threading.current_thread() is not threading.main_thread():
    sys.importing = True
    threading.Event().wait()
"""
WANDERING = f"""
{SPAWNING}
import preproc.engine.executors.pool, subprocess
sys.path[0] = ""
with open("pickle.py", "w") as module:
    module.write("raise SystemExit(3)")
"""
NO_HOME = f'{SPAWNING}; os.environ["PYTHONHOME"] = "missing"'


def call(folder, setting, *flags):
    (folder / "script.py").write_text(SCRIPT.format(setting=setting))
    with started(sys.executable, *flags, "script.py", ROOT, cwd=folder, stdin=PIPE) as script:
        return script.wait(PATIENCE), script.stderr.read().decode()


@pytest.mark.parametrize(
    "setting",
    [
        pytest.param(SPAWNING, id="no guard"),
        pytest.param(READING_STDIN, id="a thread reads stdin"),
        pytest.param(IMPORTING, id="a thread imports"),
        pytest.param("os.closerange(0, 3)", id="closed streams"),
        pytest.param(f"os.closerange(0, 3); {SPAWNING}", id="closed streams, spawned"),
    ],
)
def test_a_script_runs_once_and_gets_every_line(tmp_path, setting):
    (tmp_path / "in").write_text("import slow\n" * 9)
    (tmp_path / "slow.py").write_text(SLOW_MODULE)
    assert call(tmp_path, setting) == (0, "")
    assert (tmp_path / "out").read_text() == "".join(f"{n} import slow\n" for n in range(9))
    assert (tmp_path / "runs").read_text() == "once"


@pytest.mark.parametrize(
    ("setting", "flags"),
    [(WANDERING, []), (NO_HOME, ["-E"]), (f'{SPAWNING}; sys.executable = ""', [])],
    ids=["a module in the current folder", "an ignored environment", "embedded"],
)
def test_workers_load_the_code_that_their_parent_did(tmp_path, setting, flags):
    (tmp_path / "in").write_text("a\n" * 99)
    assert call(tmp_path, setting, *flags) == (0, "")
    assert (tmp_path / "out").read_text().count("a\n") == 99


def test_workers_that_die_before_they_read_a_large_job_fail_the_run(tmp_path):
    (tmp_path / "in").write_text("a\n" * 99)
    status, log = call(tmp_path, f'{NO_HOME}; stage = Obey(numbering="x" * 10**6)')
    assert status == 1
    assert "Fatal Python error" in log
    assert "killed their worker 4 times" in log
