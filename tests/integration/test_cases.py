"""Small command lines with their right results; most are failures of the tools we replace."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

CASES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))
# These commands have no --engine.
WITHOUT_ENGINE = re.compile("preproc (translate|evaluate|init|export)")
# By the words of a case that need an extra: the extra, and a module that it brings.
EXTRAS = {
    "preproc (train|translate|evaluate|export)": ("train", "torch"),
    "--format ctranslate2": ("ctranslate2", "ctranslate2"),
}


def content(value):
    return value.encode() if isinstance(value, str) else bytes.fromhex(value["hex"])


@pytest.fixture(scope="module")
def reference_path(tmp_path_factory, warm_preproc):
    """A PATH whose `preproc` always asks for the reference engine."""
    script = tmp_path_factory.mktemp("reference") / "preproc"
    # A whole chunk of the case with endless input would take sacremoses seconds.
    script.write_text(
        "#!/bin/sh\ncommand=$1; shift\n"
        '[ "$command" = tokenize ] && set -- --chunk-size 4K "$@"\n'
        f'exec "{warm_preproc}" "$command" --engine reference "$@"\n'
    )
    script.chmod(0o755)
    return f"{script.parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="module")
def native_path(tmp_path_factory, warm_preproc):
    """A PATH whose `preproc` has its `python` beside it, as in a virtual environment."""
    folder = tmp_path_factory.mktemp("native")
    shutil.copy(warm_preproc, folder)
    (folder / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (folder / "python").chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.parametrize(
    ("case", "engine"),
    [
        pytest.param(case, engine, id=f"{case['area']}-{case['name']}-{engine}")
        for case in CASES
        for engine in ("native", "reference")
        if engine == "native" or not WITHOUT_ENGINE.search(case["run"])
    ],
)
def test_case(case, engine, tmp_path, reference_path, native_path):
    for words, (extra, module) in EXTRAS.items():
        if re.search(words, case["run"]) and not find_spec(module):
            pytest.skip(f"the {extra} extra is not installed")
    for name, value in case.get("files", {}).items():
        (tmp_path / name).write_bytes(content(value))
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", case["run"]],
        cwd=tmp_path,
        env=os.environ | {"PATH": reference_path if engine == "reference" else native_path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
    )
    message = done.stderr.decode()
    assert "Traceback" not in message
    if "error" in case:
        assert done.returncode in (1, 2)
        assert all(word.lower() in message.lower() for word in case["error"]), message
    else:
        assert (done.returncode, done.stdout) == (0, content(case["stdout"])), message
