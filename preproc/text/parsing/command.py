"""Any parser that reads a sentence a line and writes a tree a line."""

import os
import re
import selectors
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from preproc.errors import PreprocError
from preproc.text.lines import join_lines
from preproc.text.trees import MalformedTree, Tree, escape_brackets, read_tree

DEFAULT_TIMEOUT = 60.0

_MAX_TREE_BYTES = 16 << 20
# Parsers respell quotes, brackets and slashes, so only letters and digits are compared.
_NOT_COMPARED = re.compile(r"-[lr][rsc]b-|[\W_]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_STREAM = re.compile("/dev/(std|fd/)")
_KILL_GROUP_AT_END_OF_INPUT = "import os, signal; os.read(0, 1); os.killpg(0, signal.SIGKILL)"


@dataclass(frozen=True)
class CommandParser:
    """Runs the program once per batch.

    Only a program's exit proves that it wrote one line for each sentence, and only the end of
    its input makes every program flush its output.
    """

    arguments: tuple[str, ...]
    # Where it runs.
    folder: str
    # Out of the repr, so that a run can be resumed with a longer one.
    timeout: float = field(default=DEFAULT_TIMEOUT, repr=False)

    @classmethod
    def find(
        cls, command: str, timeout: float = DEFAULT_TIMEOUT, folder: Path = Path()
    ) -> "CommandParser":
        try:
            arguments = shlex.split(command)
        except ValueError as error:
            raise PreprocError(f"cannot split the parser command {command!r}: {error}") from None
        if not arguments:
            raise PreprocError("the parser command is empty")
        program = os.path.join(folder, arguments[0]) if os.sep in arguments[0] else arguments[0]
        if shutil.which(program) is None:
            raise PreprocError(f"the parser {arguments[0]} was not found, or is not executable")
        return cls(tuple(arguments), os.path.abspath(folder), timeout)

    @property
    def files(self) -> list[Path]:
        """Those that the command names, such as a script or `--model=FILE`."""
        paths = (Path(self.folder, re.sub("^-[^=]*=", "", word)) for word in self.arguments)
        # /dev/stdin can be a file too, but the program gets another.
        return [path for path in paths if os.path.isfile(path) and not _STREAM.match(str(path))]

    def load(self) -> "CommandParser":
        return self

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree | None]:
        lines = [_CONTROL.sub("_", escape_brackets(" ".join(words))) for words in sentences]
        asked = [_spelling(line.split(" ")) for line in lines]
        trees: list[Tree | None] = []
        for line, spelling, answer in zip(lines, asked, self._run(lines), strict=True):
            try:
                tree = read_tree(answer)
            except MalformedTree:
                trees.append(None)
                continue
            answered = _spelling(leaf.word for leaf in tree.leaves())
            if answered != spelling and any(answered) and answered in asked:
                raise self._error(f"answered {line[:60]!r} with the tree of another sentence")
            trees.append(tree if answered == spelling else None)
        return trees

    def _run(self, lines: Sequence[str]) -> list[str]:
        with tempfile.TemporaryFile() as text, tempfile.TemporaryFile() as log:
            text.write(join_lines(lines))
            text.seek(0)
            try:
                with _started(self.arguments, self.folder, text, log) as process:
                    answers = self._read(process, len(lines))
                    status = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                problem = (
                    f"timed out: no tree and no exit in {self.timeout:g} s "
                    "(if it is only slow, raise the timeout)"
                )
                raise self._error(problem + _last_words(log)) from None
            except OSError as error:
                raise self._error(f"could not be run: {error.strerror}") from None
            if status < 0:
                problem = f"crashed with signal {-status} ({signal.strsignal(-status)})"
            elif status > 0:
                problem = f"failed with exit status {status}"
            elif len(answers) != len(lines):
                problem = f"wrote {len(answers):,} lines for {len(lines):,} sentences"
            else:
                return answers
            if status and len(answers) < len(lines):
                problem += f" at or after the sentence {lines[len(answers)][:60]!r}"
            raise self._error(problem + _last_words(log))

    def _read(self, process: subprocess.Popen[bytes], expected: int) -> list[str]:
        """The program's output lines. Each must come within the timeout of the one before."""
        assert process.stdout is not None
        answers: list[bytes] = []
        unfinished = b""
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            deadline = time.monotonic() + self.timeout
            while (left := deadline - time.monotonic()) > 0:
                if not selector.select(min(left, 0.5)):
                    # A process that the program left behind may hold the pipe open for good.
                    if process.poll() is not None and not selector.select(0):
                        break
                    continue
                if not (data := os.read(process.stdout.fileno(), 1 << 16)):
                    break
                *finished, unfinished = (unfinished + data).split(b"\n")
                if finished:
                    answers += finished
                    deadline = time.monotonic() + self.timeout
                if len(answers) > expected or len(unfinished) > _MAX_TREE_BYTES:
                    raise self._error(
                        f"wrote more than {expected:,} lines for {expected:,} sentences; "
                        "it must write each tree on one line, and nothing else"
                    )
            else:
                raise subprocess.TimeoutExpired(self.arguments, self.timeout)
        if unfinished:
            answers.append(unfinished)
        return [answer.decode(errors="replace") for answer in answers]

    def _error(self, problem: str) -> PreprocError:
        return PreprocError(f"the parser {self.arguments[0]} {problem}")


@contextmanager
def _started(
    arguments: Sequence[str], folder: str, stdin: IO[bytes], stderr: IO[bytes]
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a program that, with all that it starts, outlives neither the block nor this process.

    It joins the process group of a watchdog, whose input ends even if this process is killed.
    """
    watchdog = [sys.executable, "-I", "-S", "-c", _KILL_GROUP_AT_END_OF_INPUT]
    with (
        subprocess.Popen(watchdog, stdin=subprocess.PIPE, process_group=0) as leader,
        subprocess.Popen(
            arguments,
            cwd=folder,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            process_group=leader.pid,
        ) as process,
    ):
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(leader.pid, signal.SIGKILL)
            process.kill()


def _spelling(words: Iterable[str]) -> list[str]:
    return [_NOT_COMPARED.sub("", word.lower()) for word in words]


def _last_words(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - 4096))
    lines = log.read().decode(errors="replace").strip().splitlines()
    return f"; its last message: {lines[-1].strip()[:200]}" if lines else ""
