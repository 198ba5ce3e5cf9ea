"""Absurd numbers get a short refusal that names them, and control codes are shown escaped."""

import functools
import signal
import subprocess
import sys

import click
import pytest

import preproc
from preproc import messages
from preproc.cli.main import preproc as command_group
from preproc.errors import PreprocError
from preproc.recipe.load import load_recipe
from tests.recipes import Project

HUGE = "9" * 5000
RECIPE = {"languages": ["en", "de"]}


def invoke(*arguments):
    command_group.main([*map(str, arguments)], standalone_mode=False)


def refusal(function, *arguments, **keywords):
    with pytest.raises(PreprocError) as caught:
        function(*arguments, **keywords)
    assert len(str(caught.value)) < 600
    return str(caught.value)


@pytest.mark.parametrize(
    "name", ["learn-bpe", "bpe", "vocab", "binarize", "parse", "spans", "tokenize", "run"]
)
def test_every_numeric_option_has_a_limit(name):
    command = command_group.get_command(click.Context(command_group), name)
    numeric = [each for each in command.params if each.type.name[:5] in ("integ", "float", "bytes")]
    assert len(numeric) >= 3
    for option in numeric:
        for value in ("9" * 100, "-" + "9" * 100, HUGE, "nan"):
            with pytest.raises(click.BadParameter):
                option.type.convert(value, option, None)


@pytest.mark.parametrize("number", ["9" * 23, HUGE, "0x" + HUGE], ids=["23", "5000", "hex"])
@pytest.mark.parametrize(
    ("step", "key"),
    [
        ('do = "bpe"', "merges"),
        ('do = "bpe"', "vocabulary_threshold"),
        ('do = "sentencepiece"', "size"),
        ('do = "hold-out"', "every"),
        ('do = "spans"', "span"),
        ('do = "command"\ncommand = "cat"', "timeout"),
    ],
)
def test_a_recipes_number_is_refused_by_its_key(tmp_path, step, key, number):
    (path := tmp_path / "r.toml").write_text(f'languages = ["en"]\n[[steps]]\n{step}\n')
    assert f"steps.1.{key}" in refusal(load_recipe, path, [f"steps.1.{key}={number}"])
    path.write_text(f"{path.read_text()}{key} = {number}")
    assert f"steps.1.{key}" in refusal(load_recipe, path)


@pytest.mark.parametrize(
    "text",
    ["a=" + "[" * 9999, "a=" + "[" * 60 + "]" * 60, "a" + ".a" * 99_999 + "=1"],
    ids=["open", "closed", "dotted"],
)
def test_deep_toml_is_refused(tmp_path, text):
    (path := tmp_path / "r.toml").write_text(text)
    assert "more than 50 deep" in refusal(load_recipe, path)
    assert "more than 50 deep" in refusal(load_recipe, RECIPE, [text])


def test_python_values_have_the_same_limits(tmp_path):
    huge, endless = 10**5000, {}
    endless |= {"a": endless, "b": endless}
    learn = functools.partial(preproc.learn_bpe, tmp_path / "a", tmp_path / "codes")
    assert "symbols" in refusal(learn, huge)
    assert "min_frequency" in refusal(learn, min_frequency=2**63)
    assert "jobs" in refusal(learn, jobs=10**9)
    assert "language" in refusal(preproc.Tokenizer, [huge])
    assert "binarize.size" in refusal(load_recipe, RECIPE, {"binarize.size": huge})
    assert "deep" in refusal(load_recipe, RECIPE | endless)
    assert "upgrade" in refusal(load_recipe, RECIPE, ["version=99"])


@pytest.mark.parametrize(
    "pattern",
    ["a{99999999999}", f"a{{{HUGE}}}", "(" * 201 + ")" * 201, "(?a)(?u)a"],
    ids=lambda pattern: pattern[:14],
)
def test_an_absurd_pattern_is_quoted(tmp_path, pattern):
    (codes := tmp_path / "codes").write_text("#version: 0.2\n")
    for message in (
        refusal(preproc.BPE, codes, glossaries=["b", pattern]),
        refusal(preproc.Tokenizer, protected_patterns=[pattern]),
        refusal(load_recipe, RECIPE | {"steps": [{"do": "replace", "pattern": pattern}]}),
        refusal(Project(tmp_path).sample(10).recipe({"do": "drop", "patterns": [pattern]}).run),
    ):
        assert pattern[:14] in message


def test_what_stands_for_no_limit_works(tmp_path):
    project, most = Project(tmp_path).sample(10), 2**63 - 1
    project.recipe(
        {"do": "clean", "max": most},
        {"do": "hold-out", "into": "valid1", "size": 1, "seed": 2**64 - 1},
        {"do": "bpe", "merges": most},
        binarize={"size": most},
        protect={"patterns": [r"\([(]" * 300, "(?:b|c" * 200 + ")+" * 200]},
    )
    assert project.run().report["splits"]["train"]["kept"] == 9


def test_work_that_would_overflow_or_never_end_is_refused(tmp_path):
    (path := tmp_path / "in").write_text(f"ab {10**15}\n" * 5000)
    output = "-o", tmp_path / "out", "-j1"
    assert "scale them down" in refusal(invoke, "learn-bpe", "--dict-input", path, *output)
    path.write_text("(S" + " (a b)" * 4000 + ")\n")
    spans = "spans", path, "--span", 10**9, "--vocab", tmp_path / "vocab"
    assert "line 1: this tree" in refusal(invoke, *spans, *output)


def test_messages_escape_control_codes_and_keep_text(capsys):
    text = "می\u200cخواهم a\u00a0b\u3000e\u0301 👩\u200d🔬"
    codes = "\x1b[2J\x07\r\n\x7f\x9b\u202e\u2066\udcff"
    shown = r"\x1b[2J\x07\r\n\x7f\x9b\u202e\u2066\udcff"
    messages.warn(text + codes)
    messages.say("a\tb\nc\x1b")
    assert capsys.readouterr().err == f"preproc: warning: {text}{shown}\na\tb\nc\\x1b\n"
    assert str(PreprocError(text + codes)) == text + shown


def test_a_name_in_a_usage_error_or_a_listing_is_escaped(cli, tmp_path):
    name, shown = "a\x1b[2J\x9b\nb", rb"a\x1b[2J\x9b\nb"
    assert shown in cli("tokenize", "first", name, status=2).stderr
    assert len(cli("vocab", "--size", HUGE, status=2).stderr) < 400
    Project(tmp_path).sample(1).recipe()
    listing = cli("train", "recipe.toml", "--dry-run", "--workdir", name).stdout
    assert all(shown in line for line in listing.splitlines())


STOPPED = """
import atexit, signal, sys
def stop(*unused): signal.raise_signal({number})
class Dropped: __del__ = stop
class Finder:
    def find_spec(self, name, *unused):
        if name == {module!r}: {action}
def disguised():
    try: stop()
    except KeyboardInterrupt as error: raise RuntimeError from error
sys.meta_path.insert(0, Finder())
from preproc.cli.main import main
main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("module", ["click", "preproc.cli.text.vocab"])
@pytest.mark.parametrize("action", ["stop()", "Dropped()", "disguised()", "atexit.register(stop)"])
def test_a_signal_during_start_up_or_exit_ends_the_command_quietly(number, module, action):
    program = STOPPED.format(number=int(number), module=module, action=action)
    done = subprocess.run([sys.executable, "-c", program, "vocab", "-h"], capture_output=True)
    assert (done.returncode, done.stderr) == (-number, b"")
