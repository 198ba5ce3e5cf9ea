"""The pool inside other people's programs: scripts with threads, closed streams or no guard."""

import os
import sys
from subprocess import PIPE

import pytest

from tests.processes import PATIENCE, ROOT, started

SCRIPT = """
import os, sys, threading, time
from dataclasses import replace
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


def call(folder, setting):
    (folder / "in").write_text("import slow\n" * 9)
    (folder / "slow.py").write_text(SLOW_MODULE)
    (folder / "script.py").write_text(SCRIPT.format(setting=setting))
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with started(sys.executable, "script.py", cwd=folder, env=environment, stdin=PIPE) as script:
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
    assert call(tmp_path, setting) == (0, "")
    assert (tmp_path / "out").read_text() == "".join(f"{n} import slow\n" for n in range(9))
    assert (tmp_path / "runs").read_text() == "once"


def test_workers_that_die_before_they_read_a_large_job_fail_the_run(tmp_path):
    broken = 'os.environ["PYTHONHOME"] = "missing"; stage = Obey(numbering="x" * 10**6)'
    status, log = call(tmp_path, f"{SPAWNING}; {broken}")
    assert status == 1
    assert "Fatal Python error" in log
    assert "killed their worker 4 times" in log
