"""Timing whole processes, side by side."""

import os
import platform
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from preproc.engine.options import usable_cores
from preproc.files.compression import plain_suffix
from preproc.files.reading.reader import read_blocks
from preproc.text.languages import known_language

ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


@dataclass
class Entry:
    """A shell command and its measurements. It writes `output`, which is removed before a run."""

    name: str
    command: str
    output: str = "out"
    most_runs: int = sys.maxsize
    times: list = field(default_factory=list)
    megabytes: float = 0  # the peak of its largest process

    @property
    def seconds(self):
        return statistics.median(self.times)

    def run(self, folder):
        # A run must not pay for deleting or flushing what the last one wrote.
        subprocess.run(f"rm -rf {self.output}; sync", shell=True, cwd=folder, check=True)
        with open(folder / "log", "wb") as log:
            started = time.perf_counter()
            process = subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", self.command],
                cwd=folder,
                env=ENVIRONMENT,
                stdout=log,
                stderr=log,
            )
            _, process.returncode, usage = os.wait4(process.pid, 0)
            self.times.append(time.perf_counter() - started)
        if process.returncode:
            sys.exit(f"failed: {self.command}\n{(folder / 'log').read_text()[-2000:]}")
        self.megabytes = max(self.megabytes, usage.ru_maxrss / 1024)


def race(entries, folder, runs):
    """Take turns, so that a drift in the machine's speed touches all alike."""
    for number in range(runs):
        for entry in entries:
            if number < entry.most_runs:
                entry.run(folder)
    return entries


def unpack(corpus, folder):
    """Copy the corpus to `raw.LANGUAGE`, plain and clean, and return the language."""
    if not (language := known_language(plain_suffix(str(corpus)))):
        sys.exit("name the corpus for its language: x.de")
    with open(folder / f"raw.{language}", "wb") as file:
        file.writelines(read_blocks(corpus))
    size = (folder / f"raw.{language}").stat().st_size
    machine = f"{usable_cores()} cores, {platform.machine()}, Python {platform.python_version()}"
    print(f"{Path(corpus).name}: {size / 1e6:.1f} MB; {machine}", flush=True)
    return language


def print_table(title, header, rows):
    print(f"\n## {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|", flush=True)


@contextmanager
def cluster(folder):
    """Yield the address of a Dask scheduler on loopback, which has two workers."""
    shared = "--host 127.0.0.1 --scheduler-file scheduler.json"
    commands = [
        f"dask scheduler {shared} --port 0 --dashboard-address 127.0.0.1:0",
        f"dask worker {shared} --no-dashboard --nworkers 2 --nthreads 1",
    ]
    with ExitStack() as stack:
        for command in commands:
            server = subprocess.Popen(
                command.split(), cwd=folder, env=ENVIRONMENT, stderr=subprocess.DEVNULL
            )
            stack.enter_context(server)
            stack.callback(server.terminate)
        wait = "until grep -so 'tcp://[^\"]*' scheduler.json; do sleep 1; done"
        yield subprocess.check_output(wait, shell=True, cwd=folder, text=True).split()[0]


def loopback_bytes():
    """Every byte counts, with headers and heartbeats, and on each hop."""
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())
