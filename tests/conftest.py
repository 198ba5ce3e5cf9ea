import gc
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from preproc.native.choice import ENGINES, using_engine

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# As the command does. With torch imported, each full collection is slow.
gc.set_threshold(100_000)

# A shell's background job ignores SIGINT, and the processes under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parent.parent
# Tests call `preproc` through shells too, and must get the one that is under test.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora, which is not part of the project."""
    folder = Path(os.environ.get("PREPROC_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
    if not folder.is_dir():
        pytest.skip(f"no real corpora at {folder}; set PREPROC_TEST_DATA")
    return folder


@pytest.fixture(params=ENGINES)
def engine(request):
    """Each engine in turn, chosen for this process while the test runs."""
    with using_engine(request.param):
        yield request.param


@pytest.fixture
def cli(tmp_path):
    """Run `preproc ARGUMENTS` in tmp_path, expect an exit status, and return the process."""

    def run(*arguments, stdin=b"", status=0, **options):
        done = subprocess.run(
            ["preproc", *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            cwd=tmp_path,
            timeout=300,
            **options,
        )
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        assert done.returncode == status, done.stderr.decode()
        return done

    return run
