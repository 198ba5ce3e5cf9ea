"""Starting, watching and stopping real processes."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
OBEY = [sys.executable, "-m", "tests.stages"]
# Far beyond what any wait should take, so that a busy machine fails no test.
PATIENCE = 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.003)
    return result


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def workers_of(process):
    with suppress(psutil.NoSuchProcess):
        return [child for child in psutil.Process(process.pid).children() if not is_gone(child)]
    return []


@contextmanager
def started(*command, **options):
    options = {"stderr": subprocess.PIPE, "cwd": ROOT} | options
    with subprocess.Popen([*map(str, command)], **options) as process:
        try:
            yield process
        finally:
            process.kill()
