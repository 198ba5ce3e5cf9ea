"""The command line as a whole, and the options of the BPE, vocabulary and binarizing commands."""

import os
import subprocess
import sys

import pytest

import preproc
from preproc.cli.main import COMMANDS, SECTIONS
from preproc.dataset.indexed import IndexedDataset
from tests.processes import started

# Makes any import of these fail, as on a machine without them, and then runs preproc.
WITHOUT = (
    "import sys; sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()));"
    "from preproc.cli.main import main; main()"
)
SLOW_IMPORTS = "torch numpy sacremoses subword_nmt tqdm regex msgspec requests spacy"


def without(modules, *arguments, folder=None):
    command = [sys.executable, "-c", WITHOUT, modules, *arguments]
    return subprocess.run(command, input="a, b\n", capture_output=True, text=True, cwd=folder)


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_an_example_and_needs_no_torch(command):
    done = without("torch numpy sacremoses", *command.split(), "--help")
    assert done.returncode == 0, done.stderr
    assert f"preproc {command}" in done.stdout.partition("Example")[2]


def test_help_lists_each_command_on_one_line_under_its_task():
    done = without("preproc.cli.options", "--help")
    listed = [" ".join(line.split()) for line in done.stdout.splitlines() if line]
    expected = []
    for heading, commands in SECTIONS.items():
        expected += [f"{heading}:", *(f"{name} {text}" for name, (_, text) in commands.items())]
    assert listed[-len(expected) :] == expected


@pytest.mark.parametrize(
    "command",
    [
        "tokenize",
        "detokenize",
        "normalize",
        "lowercase",
        "learn-bpe",
        "bpe -c codes",
        "vocab",
        "binarize --only-source --trainpref codes",
    ],
)
def test_native_commands_import_nothing_slow(tmp_path, command):
    (tmp_path / "codes").write_text("#version: 0.2\n")
    done = without(SLOW_IMPORTS, *command.split(), folder=tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("module", "command", "extra"),
    [
        ("torch", "translate .", "train"),
        ("distributed", "lowercase --scheduler 127.0.0.1:1", "dask"),
    ],
)
def test_a_missing_extra_is_one_line(module, command, extra):
    done = without(module, *command.split())
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"pip install '.[{extra}]'" in done.stderr


def test_version_and_completion(cli):
    assert cli("--version").stdout.decode() == f"preproc {preproc.__version__}\n"
    request = {"_PREPROC_COMPLETE": "bash_complete", "COMP_CWORD": "2"}
    done = cli(env=os.environ | request | {"COMP_WORDS": "preproc tokenize --dia"})
    assert done.stdout == b"plain,--dialect\n"


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("tokenise", "Did you mean 'tokenize'"),
        ("tokenize a -i b", "input once"),
        ("tokenize --chunk-size 0", "not a size"),
        ("tokenize --encoding base64", "unknown encoding"),
        ("bpe", "--codes"),
        ("export model -o out", "Choose from: ctranslate2, huggingface"),
        ("learn-bpe a b --write-vocabulary one", "needs 2"),
        ("binarize -s en --trainpref x", "--only-source"),
        ("binarize -s en -t de --validpref x", "--trainpref"),
    ],
)
def test_usage_errors(cli, arguments, hint):
    assert hint in cli(*arguments.split(), status=2).stderr.decode()


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["tokenize", "-p", ""], "cannot read ''"),
        (["bpe", "-c", "-"], "only once"),
        (["bpe", "--undo", "-s", "\udcff"], "invalid UTF-8"),
        (["tokenize", "-o", "out", "--counts", "/dev/full"], "No space"),
    ],
)
def test_failures(cli, tmp_path, arguments, hint):
    assert hint in cli(*arguments, stdin="a b\n", status=1).stderr.decode()
    assert not os.listdir(tmp_path)


def test_notes_and_warnings(cli):
    assert b"assuming English" in cli("tokenize", stdin="a\n").stderr
    assert b"stdin is empty" in cli("tokenize", "-l", "en").stderr
    assert cli("tokenize", "-q").stderr == b""
    assert b"unknown language 'xx'" in cli("tokenize", "-q", "-l", "xx", stdin="a\n").stderr


def test_a_subword_nmt_script_runs_with_one_word_replaced(tmp_path):
    script = """
    TOOL learn-joint-bpe-and-vocab --input a b -s 30 -o codes --write-vocabulary va vb
    TOOL apply-bpe -c codes --vocabulary va --vocabulary-threshold 2 --glossaries fox o+n < a > out
    TOOL apply-bpe -c codes -m 5 -s + -i b | TOOL get-vocab > counts
    TOOL get-vocab -i a | TOOL learn-bpe --dict-input -s 40 -t --min-frequency 1 > more
    """
    results = []
    for tool in ("subword-nmt", "preproc"):
        (folder := tmp_path / tool).mkdir()
        (folder / "a").write_text("the foxes walked soon\n the walker talked  \nfoxy moon talk\n")
        (folder / "b").write_text("der Fuchs walkte\nder Mond talkte\n")
        subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script.replace("TOOL", tool)], cwd=folder, check=True
        )
        results.append({path.name: path.read_text() for path in folder.iterdir()})
    assert results[0] == results[1]


class TestBinarize:
    PAIR = "binarize", "-s", "en", "-t", "de", "--trainpref", "train"

    @pytest.fixture(autouse=True)
    def corpus(self, tmp_path):
        for name, text in {"train.en": "b a b\nc\n", "train.de": "x x y\nz y\n"}.items():
            (tmp_path / name).write_text(text)

    def test_limits_and_several_sets(self, cli, tmp_path):
        cli(*self.PAIR, "--testpref", "train,train", "--thresholdsrc", 2, "--nwordstgt", 5)
        fillers = "".join(f"madeupword000{n} 0\n" for n in range(3))
        assert (tmp_path / "data-bin/dict.en.txt").read_text() == f"b 2\n{fillers}"
        assert (tmp_path / "data-bin/dict.de.txt").read_text() == f"x 2\n{fillers}"
        assert len(os.listdir(tmp_path / "data-bin")) == 2 + 3 * 4
        second = IndexedDataset(tmp_path / "data-bin/test1.en-de.de")
        assert second.tokens.tolist() == [4, 4, 3, 2, 3, 3, 2]

    def test_a_given_dictionary_serves_both_sides(self, cli, tmp_path):
        (tmp_path / "given").write_text("z 1\nc 9\n")
        cli(*self.PAIR, "--joined-dictionary", "--tgtdict", "given")
        assert (tmp_path / "data-bin/dict.en.txt").read_text() == "z 1\nc 9\n"
        assert IndexedDataset(tmp_path / "data-bin/train.en-de.en")[1].tolist() == [5, 2]

    def test_a_failure_leaves_the_last_result(self, cli, tmp_path):
        def result():
            return {path.name: path.read_bytes() for path in (tmp_path / "data-bin").iterdir()}

        cli(*self.PAIR)
        before = result()
        (tmp_path / "valid.en").write_text("a\nb\nc\n")
        (tmp_path / "valid.de").write_text("x\n")
        done = cli(*self.PAIR, "--joined-dictionary", "--validpref", "valid", status=1)
        assert b"valid.en has 3 lines but valid.de has 1" in done.stderr
        assert result() == before

    def test_a_joined_dictionary_counts_the_target_even_for_the_source_alone(self, cli, tmp_path):
        cli(
            *self.PAIR, "--joined-dictionary", "--only-source", "--dict-only", "--padding-factor", 1
        )
        assert sorted(os.listdir(tmp_path / "data-bin")) == [".preproc-binarize", "dict.en.txt"]
        assert (tmp_path / "data-bin/dict.en.txt").read_text() == "b 2\nx 2\ny 2\na 1\nc 1\nz 1\n"

    def test_other_data_keeps_its_dictionary(self, cli):
        cli(*self.PAIR, "--testpref", "train")
        cli(*self.PAIR)
        assert b"test.en-de.en.bin needs" in cli(*self.PAIR, "--nwordssrc", 5, status=1).stderr

    def test_a_finished_split_is_not_redone(self, cli, tmp_path):
        for side in ("en", "de"):
            os.mkfifo(tmp_path / f"stuck.{side}")
        with started("preproc", *self.PAIR, "--validpref", "stuck", cwd=tmp_path) as run:
            assert b"train.en: 2 lines" in run.stderr.readline()
        assert b"resuming" in cli(*self.PAIR, "--validpref", "train").stderr
        assert len(os.listdir(tmp_path / "data-bin")) == 2 + 2 * 4
