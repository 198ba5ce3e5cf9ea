import gzip
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import click
import pytest

import preproc
from preproc.errors import PreprocError

SENTENCE = "The girl needs a book."
XLIFF = f"""<?xml version="1.0"?>
<xliff version="1.2"><file source-language="en-US" target-language="de-DE"><body>
<trans-unit id="1"><source>{SENTENCE}</source></trans-unit>
<trans-unit id="2"><source>The <g id="1">girl</g> needs <ph id="2">%s</ph>.</source></trans-unit>
<trans-unit id="3"><source>Close</source><target>Schließen</target></trans-unit>
</body></file></xliff>
"""


@pytest.fixture(scope="module")
def translator(trained):
    return preproc.Translator(trained)


@pytest.fixture
def job(run):
    Path("job.xlf").write_text(XLIFF)
    return "job.xlf"


def test_the_command_and_python_fill_in_the_same(run, trained, translator, job):
    summary = run("translate", trained, job, "-o", "out.xlf.gz").err
    assert summary == "preproc: job.xlf: translated 2 texts, kept 1 existing translation\n"
    filled = gzip.decompress(Path("out.xlf.gz").read_bytes())
    plain, coded, kept = ElementTree.fromstring(filled).iter("target")
    assert (plain.text, kept.text) == (translator.translate(SENTENCE), "Schließen")
    assert sorted(code.tag for code in coded.iterfind(".//*")) == ["g", "ph"]

    assert translator.translate_file(job, job).filled == 2
    assert Path(job).read_bytes() == filled
    assert "kept 3 existing translations (--retranslate" in run("translate", trained, job).err
    assert "Schließen" not in run("translate", trained, job, "--retranslate").out


def test_a_machines_targets_are_no_training_data(run, trained, job):
    run("translate", trained, job, "-o", job)
    assert run("convert", job, "-s", "en", "-t", "de").out == "en\tde\nClose\tSchließen\n"


def test_python_translates_plain_lines_too(translator, run):
    Path("in.en").write_text(f"{SENTENCE}\n\n")
    assert translator.translate_file("in.en", "out.de").filled == 2
    assert Path("out.de").read_text() == f"{translator.translate(SENTENCE)}\n\n"


@pytest.mark.parametrize(
    ("old", "new", "options", "problem"),
    [
        ("de-DE", "fr", [], "translation into fr, but .* translates en-de"),
        ("en-US", "fr", [], "is in fr, but .* pass --from en"),
        ("</xliff>", "", [], "cut short"),
        ("", "", ["--nbest", 2], "--nbest is for plain text"),
        ("", "", ["-o", "out.po"], "end its name in .xlf"),
        ("", "", ["--format", "text", "--retranslate"], "job.xlf is plain text"),
    ],
)
def test_a_refusal_leaves_no_output(run, trained, job, old, new, options, problem):
    Path(job).write_text(XLIFF.replace(old, new))
    with pytest.raises((PreprocError, click.UsageError), match=problem):
        run("translate", trained, job, "-o", "out.xlf", *options)
    assert [path.name for path in Path().iterdir()] == [job]


def test_from_overrides_the_files_source_language(run, trained, job):
    Path(job).write_text(XLIFF.replace("en-US", "fr"))
    assert "translated 2" in run("translate", trained, job, "--from", "en").err


def test_the_model_is_not_written_over(trained, translator, job):
    with pytest.raises(PreprocError, match="written over"):
        translator.translate_file(job, trained / "weights.safetensors")


def test_other_files_are_refused_without_torch(tmp_path):
    (tmp_path / "a.json").write_text("{}")
    program = "import sys; sys.modules['torch'] = None; import preproc.__main__ as m; m.main()"
    command = [sys.executable, "-c", program, "translate", "model", "a.json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "a.json is JSON" in done.stderr


def test_a_pipe_is_recognised_by_its_content(run, trained, job):
    with subprocess.Popen(["cat", job], stdout=subprocess.PIPE) as cat:
        piped = run("translate", trained, f"/dev/fd/{cat.stdout.fileno()}")
    assert piped.out == run("translate", trained, job).out and "read as xliff" in piped.err
