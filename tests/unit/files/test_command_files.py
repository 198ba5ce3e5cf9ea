"""The files that a command depends on, however it names them."""

import os
import shlex
import tempfile

import pytest

from preproc.files.command_files import files_of

FILES = {
    "tool.py": '"""Run it after train.py."""\nimport os, helper as h\nopen("cache.txt", "a")',
    "helper.py": "# import train\nfrom pkg.rules import (\n    first,\n    second,\n)",
    "pkg/__init__.py": "",
    "pkg/rules/__init__.py": "",
    "pkg/rules/first.py": "from .. import shared",
    "pkg/rules/second.py": "",
    "pkg/shared.py": "",
    "pkg/unused.py": "",
    "app/__main__.py": "import part",
    "app/part.py": "",
    "loose/alone.py": "",
    "dynamic.py": 'import_module(f"loose.{language}")',
    "adds_path.py": 'sys.path.insert(0, str(HERE / "loose"))\nimport alone',
    "calls.py": 'subprocess.run(["sed", "-f", "script.sed"])',
    "script.sed": "s/a/b/",
    "first.sed": "",
    "my rules.txt": "",
    "run.sh": 'HERE=$(dirname "$0")\nOUT=cache.txt\nsed -f "$HERE/script.sed" | mine >> $OUT',
    "bare.sh": 'sed -E -f "$HERE/rules" | python3 tagger | grep -f cache.txt',
    "rules": "",
    "tagger": "",
    "bin/mine": "#!/usr/bin/env python3\nimport beside",
    "bin/beside.py": "",
    "tool.pl": 'use lib "lib";\nuse My::Rules;',
    "lib/My/Rules.pm": "",
    "main.js": 'const part = require("./lib/part");',
    "lib/part.js": "",
    **dict.fromkeys(["train.py", "cache.txt", "run.log", "work/a.py", "__pycache__/a.pyc"], ""),
}
RULES = "pkg/__init__.py pkg/rules/__init__.py pkg/rules/first.py pkg/shared.py"
TOOL = f"tool.py helper.py {RULES} pkg/rules/second.py"
MINE = "bin/mine bin/beside.py"


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        ("python3 tool.py", TOOL),
        ("python3 -m tool", TOOL),
        ("python3 -umtool", TOOL),
        ("python3 -c 'import sys, tool; tool.main()'", TOOL),
        ("runner --script=tool.py --log-file cache.txt --trace run.log", TOOL),
        ("""env X=1 bash -ec 'cat | python3 "$PWD/tool.py" 2> cache.txt'""", TOOL),
        ("python3 -m pkg.rules.first", RULES),
        ("python3 app", "app/__main__.py app/part.py"),
        ("python3 -m app", "app/__main__.py app/part.py"),
        ("env PYTHONPATH=lib:loose python3 -m alone", "loose/alone.py"),
        ("sh -c 'cd loose && python3 alone.py'", "loose/alone.py"),
        ("python3 dynamic.py", "dynamic.py loose/alone.py"),
        ("python3 adds_path.py", "adds_path.py loose/alone.py"),
        ("python3 calls.py", "calls.py script.sed"),
        ("sed -fscript.sed /dev/stdin", "script.sed"),
        ("sed -ffirst.sed", "first.sed"),
        ("sed -Efscript.sed", "script.sed"),
        ("""sh -c 'sed -f "my rules.txt"'""", "'my rules.txt'"),
        ("env X=1 ./bin/mine", MINE),
        ("nice mine", MINE),
        ("sh run.sh", f"run.sh script.sed {MINE}"),
        ("sh bare.sh", "bare.sh rules tagger"),
        ("sh -c 'python3 loose/a*.py; cat *.txt'", "loose/alone.py"),
        ("""python3 -c 'import runpy; runpy.run_module("tool")'""", TOOL),
        ("perl tool.pl", "tool.pl lib/My/Rules.pm"),
        ("perl -Ilib -MMy::Rules -pe 1", "lib/My/Rules.pm"),
        ("node main.js", "main.js lib/part.js"),
        ("sed 's/work/train/' work . / ''", ""),
        (f"sed s/{'a' * 5000}/b/", ""),
    ],
)
def test_what_a_command_depends_on(tmp_path, monkeypatch, command, wanted):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "bin/mine").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.chdir(tmp_path / "work")
    found = files_of(shlex.split(command), str(tmp_path))
    assert {os.path.relpath(path, tmp_path) for path in found} == {*shlex.split(wanted)}


def test_a_module_that_is_installed_for_editing_counts(tmp_path, monkeypatch):
    (tmp_path / "editable_tool.py").write_text("import json, pytest")
    monkeypatch.syspath_prepend(tmp_path)
    found = files_of(["absent-python", "-m", "editable_tool"], str(tmp_path / "project"))
    assert found == [tmp_path / "editable_tool.py"]


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="there is no /dev/shm")
def test_a_script_in_shared_memory_is_no_device(tmp_path):
    with tempfile.NamedTemporaryFile(dir="/dev/shm", suffix=".sed") as script:
        found = files_of(["absent-sed", "-f", script.name, "/dev/stdin"], str(tmp_path))
    assert [*map(str, found)] == [script.name]
