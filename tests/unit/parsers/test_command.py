"""The external parser's protocol, against small real programs that keep it or break it."""

import shlex
import subprocess
import sys
import time
from collections import Counter

import psutil
import pytest

from preproc.errors import PreprocError
from preproc.parsers.command import CommandParser
from preproc.text.syntax.sentences import MAX_WORDS, parse_lines

PRELUDE = """
import os, subprocess, sys, time
lines = sys.stdin.read().splitlines()
def tree(line): return "(S1 (S " + " ".join(f"(W {word})" for word in line.split()) + "))"
"""
ANSWER = "for line in lines: print(tree(line))\n"


@pytest.fixture
def program(tmp_path):
    def write(body):
        path = tmp_path / "my parser.py"
        path.write_text(PRELUDE + body)
        return shlex.join([sys.executable, "-I", "-S", "-X", "utf8", str(path)])

    return write


def parse(command, lines, timeout=60):
    counts = Counter()
    return parse_lines(CommandParser.find(command, timeout).parse, lines, counts), counts


def ends(pid):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


def test_the_program_sees_plain_words_and_the_leaves_keep_the_input(program, tmp_path):
    seen = tmp_path / "seen"
    command = program(f"{ANSWER}open({str(seen)!r}, 'w').write(repr(lines))")
    trees, counts = parse(command, ["R &amp; D ( gr@@ ün )", "", "a\0b", "x " * (MAX_WORDS + 1)])
    assert seen.read_text("utf-8") == repr(["R & D -LRB- grün -RRB-", "a_b"])
    assert trees == [
        "(ROOT (S (W R) (W &amp;) (W D) (W -LRB-) (W grün) (W -RRB-)))",
        "",
        "(ROOT (S (W a\0b)))",
        "(ROOT (X" + " (XX x)" * (MAX_WORDS + 1) + "))",
    ]
    assert counts == Counter(sentences=3, too_long=1, failed=0)


def test_respelled_punctuation_is_accepted(program):
    command = program(r"print('(S (`` ``) (CD 1\\/2) (-LRB- -LSB-))', end='')")
    assert parse(command, ["&quot; 1/2 &#91;"])[0] == [
        "(ROOT (S (`` &quot;) (CD 1/2) (-LRB- &#91;)))"
    ]


@pytest.mark.parametrize("answer", ["", "(())", "no parse", "(S (W b))", "(S (W x) (W y))"])
def test_a_failed_sentence_gets_a_flat_tree(program, answer):
    trees, counts = parse(program(f"print({answer!r}); print(tree('c'))"), ["a b", "c"])
    assert trees == ["(ROOT (X (XX a) (XX b)))", "(ROOT (S (W c)))"]
    assert counts == Counter(sentences=2, too_long=0, failed=1)


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("print(tree('a'))", "wrote 1 line for 2 sentences"),
        (f"print('loading'); \n{ANSWER}", "wrote more than 2 lines"),
        ("while True: print(tree('a'))", "wrote more than 2 lines"),
        ("print(tree('b')); print(tree('a'))", "answered 'a' with the tree of another sentence"),
        (f"{ANSWER}sys.exit('no model')", "exit status 1; its last message: no model"),
        ("print(tree('a'), flush=True); os.kill(os.getpid(), 9)", "signal 9 .* sentence 'b'"),
    ],
)
def test_a_broken_protocol_is_an_error(program, body, problem):
    with pytest.raises(PreprocError, match=problem):
        parse(program(body), ["a", "b"])


@pytest.mark.parametrize(
    "body",
    [
        "time.sleep(100)",
        f"{ANSWER}sys.stdout.flush(); os.close(1); time.sleep(100)",
        "while True: print('.', end='', flush=True); time.sleep(0.01)",
    ],
)
def test_a_hang_is_an_error(program, body):
    with pytest.raises(PreprocError, match="timed out"):
        parse(program(body), ["a"], timeout=0.3)


def test_a_process_that_the_program_leaves_behind_is_ended(program):
    trees, _ = parse(program('print(f\'(P{subprocess.Popen(["sleep", "100"]).pid} a)\')'), ["a"])
    assert ends(int(trees[0].split()[1].removeprefix("(P")))


def test_the_program_ends_when_its_caller_is_killed(program, tmp_path):
    pid = tmp_path / "pid"
    command = program(
        f"with open({str(pid)!r}, 'w') as file: print(os.getpid(), file=file)\n"
        "os.kill(os.getppid(), 9); time.sleep(100)"
    )
    caller = (
        "from preproc.parsers.command import CommandParser\n"
        f"CommandParser.find({command!r}, 60).parse([['a']])"
    )
    assert subprocess.run([sys.executable, "-c", caller], timeout=60).returncode == -9
    assert ends(int(pid.read_text()))


def test_more_text_than_a_pipe_holds(program):
    command = program("sys.stderr.write('x' * 200_000)\n" + ANSWER)
    trees, _ = parse(command, [f"{'w' * 100}{number}" for number in range(2000)])
    assert trees == [f"(ROOT (S (W {'w' * 100}{number})))" for number in range(2000)]


def test_no_shell_reads_the_command(program):
    command = program("print(f'({sys.argv[1]} a)')")
    assert parse(f"{command} $HOME;", ["a"])[0] == ["(ROOT ($HOME; a))"]


@pytest.mark.parametrize(
    ("command", "problem"),
    [("", "empty"), ("'open", "cannot split"), ("./absent-parser -x", "not found")],
)
def test_a_bad_command_is_refused_before_any_work(command, problem):
    with pytest.raises(PreprocError, match=problem):
        CommandParser.find(command, 60)
