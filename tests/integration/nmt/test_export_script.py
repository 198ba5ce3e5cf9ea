"""An export's translate.py, run as a command where preproc cannot be imported."""

import json
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path
from subprocess import PIPE

import pytest

import preproc
from preproc.nmt.export.folder import export_model
from preproc.nmt.export.portable import PACKAGE, REQUIREMENTS

RELEASE = Path(__file__).parents[2] / "compatibility" / "0.2.0"
# Runs a script with the modules of the first argument missing.
WITHOUT = """
import runpy, sys
sys.modules.update(dict.fromkeys(sys.argv[1].split()))
del sys.argv[:2]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
LINES = ["The girl needs a book. THE MAN SEES A DOG.", "", "Anna buys https://example.org/41 😀"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    recipe = {
        "languages": ["en", "de"],
        "splits": {"train": "train.{lang}"},
        "steps": [{"do": "sentencepiece"}],
        "model": {"encoder_layers": 1, "decoder_layers": 1, "width": 16, "heads": 2},
        "train": {"max_updates": 20, "learning_rate": 0.01, "warmup_updates": 5, "samples": 0},
    }
    pieces = preproc.train(recipe, data=RELEASE, workdir=tmp_path_factory.mktemp("work"))
    return {"sentencepiece": pieces, "bpe": RELEASE / "mixture/work/model"}


@pytest.fixture(scope="module")
def exports(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name, model in models.items():
        options = {"checkpoint": None, "int8": False, "trust_code": False}
        export_model(str(model), "ctranslate2", folder / name, **options)
    return folder


def command(folder, *arguments, missing="preproc"):
    missing += " torch transformers"  # which no CTranslate2 export may need
    return [sys.executable, "-I", "-c", WITHOUT, missing, folder / "translate.py", *arguments]


def answer(folder, *arguments, stdin="", **options):
    done = subprocess.run(
        command(folder, *arguments, **options), input=stdin.encode("utf-16"), capture_output=True
    )
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return done.returncode, (done.stderr if done.returncode else done.stdout).decode()


def test_the_copy_is_verbatim_and_running_it_leaves_no_file(models, exports, tmp_path):
    folder, source = exports / "sentencepiece", Path(preproc.__file__).parent / "portable"
    files = {*folder.rglob("*")}
    (tmp_path / "terms.tsv").write_text("de\ten\nSchmöker\tbook\n", encoding="utf-8")
    (tmp_path / "patterns").write_text("gi.l\n")
    options = (
        "--glossary",
        tmp_path / "terms.tsv",
        "--protect",
        tmp_path / "patterns",
        "--no-recase",
    )
    wanted = preproc.Translator(
        models["sentencepiece"], glossary={"book": "Schmöker"}, protect=["gi.l"], recase=False
    ).translate(LINES, beam=1)
    assert answer(folder, "1", *options, stdin="\r".join(LINES)) == (0, "\n".join([*wanted, ""]))
    assert {*folder.rglob("*")} == files
    for path in source.rglob("*.py"):
        assert (folder / PACKAGE / path.relative_to(source)).read_bytes() == path.read_bytes()


def test_raw_has_preproc_run_the_steps(models, exports):
    wanted = preproc.Translator(models["bpe"]).translate(
        LINES, beam=1, source_lang="en", target_lang="de"
    )
    found = answer(
        exports / "bpe",
        "1",
        "--raw",
        "--from",
        "en",
        "--to",
        "DE",
        stdin="\n".join(LINES),
        missing="",
    )
    assert found == (0, "\n".join([*wanted, ""]))


@pytest.mark.parametrize(
    ("name", "arguments", "options", "problem"),
    [
        ("bpe", ["--raw", "--from", "en", "--to", "de"], {}, "--raw needs preproc"),
        ("bpe", ["--protect", "a", "--to", "de"], {}, "pass --raw"),
        ("bpe", [], {"missing": "regex sentencex"}, "needs regex, sentencex; run: pip install"),
        ("sentencepiece", ["--protect", "("], {}, "no regular expression"),
        ("sentencepiece", ["--glossary", "nowhere.tsv"], {}, "No such file"),
        ("sentencepiece", ["--to", "fr"], {}, "--to must be one of de"),
        ("sentencepiece", [], {"stdin": 'msgid "A dog"\nmsgstr ""\n'}, "looks like PO"),
    ],
)
def test_a_fault_gets_a_message(exports, name, arguments, options, problem):
    status, message = answer(exports / name, *arguments, **options)
    assert status == 1 and problem in message


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGPIPE])
def test_an_open_pipe_is_answered_and_ends_quietly(exports, ending):
    streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "bufsize": 0}
    with subprocess.Popen(command(exports / "sentencepiece"), **streams) as script:
        for number in range(2):
            script.stdin.write(b"The girl needs www.example.org/%d\n" % number)
            assert b"www.example.org/%d" % number in script.stdout.readline()
        if ending == signal.SIGINT:
            script.send_signal(ending)
        else:
            script.stdout.close()
            script.stdin.write(b"The man sees a dog.\n")
        assert (script.stderr.read(), script.wait()) == (b"", -ending)


def test_two_exports_in_one_process_each_use_their_own_copy(exports, tmp_path):
    other = shutil.copytree(exports / "sentencepiece", tmp_path / "other")
    with open(other / PACKAGE / "standalone/model.py", "a") as code:
        code.write("StandaloneModel.translate = lambda self, lines: ['another version']\n")
    path = [*sys.path]
    first, second = (
        runpy.run_path(os.path.join(folder, "translate.py"))["translate"]
        for folder in (other, exports / "sentencepiece")
    )
    assert (first(["12"]), second(["12"]), sys.path) == (["another version"], ["12"], path)


def test_a_paragraph_past_the_librarys_positions_is_cut_and_loses_nothing(exports, tmp_path):
    folder = shutil.copytree(exports / "sentencepiece", tmp_path / "paragraphs")
    description = json.loads((folder / "profile.json").read_bytes())
    description["profile"] |= {"longest": 5000, "reads_paragraphs": True}
    (folder / "profile.json").write_text(json.dumps(description))
    urls = [f"www.example.org/{number}" for number in range(120)]
    line = " ".join(f"The old girl needs {url} and a red book." for url in urls)
    (translation,) = runpy.run_path(str(folder / "translate.py"))["translate"]([line], 1)
    assert sorted(re.findall(r"www\.example\.org/\d+", translation)) == sorted(urls)


def test_an_export_asks_for_the_versions_that_preproc_does():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert {*REQUIREMENTS} <= {*project["dependencies"]}
