"""Pipes, links, devices and terminals."""

import fcntl
import os
import pty
import re
import stat
import struct
import subprocess
import termios
from contextlib import suppress

import pyte
import pytest

from tests.processes import OBEY, ROOT, started

UNDO = "bpe", "--undo"


def shell(command, folder):
    done = subprocess.run(["bash", "-ec", command], cwd=folder, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def test_a_symlink_stays_and_its_target_keeps_its_mode(cli, tmp_path):
    (tmp_path / "target").write_text("before\n")
    (tmp_path / "target").chmod(0o640)
    (tmp_path / "link").symlink_to("target")
    cli(*UNDO, "-o", "link", stdin="a@@ b\n")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "target").read_text() == "ab\n"
    assert stat.S_IMODE((tmp_path / "target").stat().st_mode) == 0o640


def test_a_new_file_follows_the_umask(cli, tmp_path):
    name = "n" * 255
    cli(*UNDO, "-o", name, stdin="a\n", umask=0o002)
    assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o664


@pytest.mark.parametrize(
    "command",
    [
        "mkfifo f; preproc bpe --undo in -o f & cat f; test -p f",
        "preproc bpe --undo <(cat in) -o >(cat); wait",
        "printf a > log; printf 'b\\n' | preproc bpe --undo -o /dev/stdout >> log; cat log",
        "preproc bpe --undo in -o /dev/null; test -c /dev/null; echo ab",
        "(echo skipped; cat in) > two; (read line; preproc bpe --undo) < two",
        "(preproc bpe --undo; cat) < in",
        "preproc bpe --undo in -o out 2>&-; preproc bpe --undo out 2>&-",
        "seq 99 | (trap '' CHLD; preproc bpe --undo -j 2 --chunk-size 9 -o out); echo ab",
        "preproc bpe --undo in -o out >&- <&-; cat out",
        "cat in in > two; preproc bpe --undo two -j 2 --chunk-size 1 -o out <&- >&- 2>&-; uniq out",
    ],
)
def test_where_text_may_come_from_and_go(tmp_path, command):
    (tmp_path / "in").write_text("a@@ b\n")
    assert shell(command, tmp_path) == b"ab\n"


@pytest.mark.parametrize("command", ["tokenize -l en", "vocab", "learn-bpe"])
@pytest.mark.parametrize(
    ("streams", "problem"),
    [
        ("-o out <&-", b"cannot read stdin"),
        ("/dev/stdin -o out <&-", b"cannot read /dev/stdin"),
        (">&-", b"cannot write stdout"),
        ("-o /dev/stdout >&-", b"cannot write /dev/stdout"),
        ("-o /dev/stderr 2>&-", b""),
    ],
)
def test_a_closed_stream_is_an_error_and_not_an_empty_file(tmp_path, command, streams, problem):
    line = f"echo a a | preproc {command} {streams}"
    done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True)
    assert done.returncode == 1 and problem in done.stderr
    assert os.listdir(tmp_path) == []


def test_outputs_that_share_a_pipe_keep_their_lines_whole(tmp_path):
    (tmp_path / "in.en").write_text(("kept line\n" * 3 + "this one is dropped\n") * 5000)
    command = "preproc clean -q in.en --max 2 -o {} --rejected {}"
    apart = shell(command.format("a", "b") + "; cat a* b", tmp_path)
    together = shell(command.format("-", "/dev/stderr") + " 2>&1", tmp_path)
    assert sorted(together.splitlines()) == sorted(apart.splitlines())


@pytest.mark.parametrize("output", ["/dev/null/out", ".", "new/"])
@pytest.mark.parametrize("command", ["tokenize", "vocab", "learn-bpe"])
def test_an_impossible_output_is_one_line(cli, command, output):
    message = cli(command, "-q", "-o", output, stdin="a\n", status=1).stderr.decode()
    assert re.fullmatch(f"preproc: error: cannot write {output}: .*; .*\n", message)


@pytest.mark.parametrize("chunk_size", [1, 1000])
def test_each_line_of_a_conversation_is_answered_at_once(chunk_size):
    command = "preproc", "tokenize", "-j", 2, "--chunk-size", chunk_size
    with started(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        for question, answer in [(b"a\n", b"a\n"), (b"b,c\nd", b"b , c\n"), (b"!\n", b"d !\n")]:
            run.stdin.write(question)
            run.stdin.flush()
            assert run.stdout.readline() == answer


@pytest.fixture
def talking(tmp_path):
    (tmp_path / "in").write_text("".join(f"talk {n}{' ' * 64}\n" for n in range(24)))
    return tmp_path / "in"


def said(lines):
    return sorted(line.removeprefix("WARNING:root:") for line in lines)


EVERYTHING = sorted(f"{how} {n}" for how in ("printed", "logged", "written") for n in range(24))


def test_the_bar_stays_whole_while_workers_print(talking, tmp_path):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 100, 80, 0, 0))
    screen, shown = pyte.Screen(80, 100), b""
    with started(*OBEY, 0.12, talking, tmp_path / "out", stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    pyte.ByteStream(screen).feed(shown)

    *messages, bar = filter(None, map(str.rstrip, screen.display))
    assert re.fullmatch(r"obey: 100%\|.*\| .*B/s\]", bar)
    assert said(messages) == EVERYTHING
    assert shown.index(b"obey:") < shown.rindex(b"printed")


def test_prints_enter_neither_the_data_nor_control_codes_the_log(talking):
    script = (
        "import runpy; from preproc import progress; progress.LOG_SECONDS = 0;"
        "runpy.run_module('tests.stages', run_name='__main__')"
    )
    done = subprocess.run([OBEY[0], "-c", script, "0", talking, "-"], cwd=ROOT, capture_output=True)
    assert [line.split()[:2] for line in done.stdout.decode().splitlines()] == [
        [str(n), "talk"] for n in range(24)
    ]
    log = done.stderr.decode()
    assert log.replace("\n", "").isprintable()
    assert "obey: 100%" in log
    assert said(line for line in log.splitlines() if not line.startswith("obey:")) == EVERYTHING


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_quiet_silences_the_notes_of_workers_too(cli, tmp_path, start_method):
    for name in "a.tsv", "b.tsv":  # each is read by a worker, which notes its line ends
        (tmp_path / name).write_text("Good day.\tДобрый день.\r" * 20)
    command = "convert", "a.tsv", "b.tsv", "-s", "en", "-t", "ru", "-j2", "--chunk-size", 99
    environment = os.environ | {"PREPROC_START_METHOD": start_method}
    assert b"b.tsv ends its lines in CR" in cli(*command, "-o", "loud.tsv", env=environment).stderr
    assert cli(*command, "-o", "quiet.tsv", "-q", env=environment).stderr == b""
    assert (tmp_path / "quiet.tsv").read_text() == "en\tru\n" + "Good day.\tДобрый день.\n" * 40
