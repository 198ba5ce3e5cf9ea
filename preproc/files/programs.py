"""Piping lines through another program, without a shell."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Self

from preproc.errors import PreprocError
from preproc.files.command_files import files_of
from preproc.files.descriptors import readable
from preproc.files.paths import StrPath
from preproc.messages import plural, printable

_KILL_GROUP_AT_END_OF_INPUT = "import os, signal; os.read(0, 1); os.killpg(0, signal.SIGKILL)"


class ProgramFailure(PreprocError):
    """The program ended badly, or did not write one line for each line."""

    def __init__(self, message: str, timed_out_at: int | None = None) -> None:
        super().__init__(message)
        # The number of lines that the program had written, if it ran out of time.
        self.timed_out_at = timed_out_at


@dataclass(frozen=True)
class Program:
    """A program that turns each line into one line. It is started once for each block.

    Only a program's exit proves that it wrote one line for each line, and only the end of its
    input makes every program flush its output.
    """

    arguments: tuple[str, ...]
    # The folder in which the program runs.
    folder: str
    # The seconds allowed for each line. Not in the repr, so that a run can be resumed with more.
    timeout: float = field(repr=False)

    @classmethod
    def find(cls, command: str, timeout: float, folder: StrPath = ".") -> Self:
        """Split a command as a shell would, and check that its program exists."""
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise PreprocError(f"cannot split the command {command!r}: {error}") from None
        if not words or "\0" in command:
            raise PreprocError("the command is empty, or holds a NUL")
        arguments = [os.path.expanduser(word) if word[:2] == "~/" else word for word in words]
        program = os.path.join(folder, arguments[0]) if os.sep in arguments[0] else arguments[0]
        if shutil.which(program) is None:
            is_local = os.sep not in program and shutil.which(program, path=folder)
            advice = f"; write ./{program}" if is_local else ", or is not executable"
            raise PreprocError(f"the program {program} was not found{advice}")
        return cls(tuple(arguments), os.path.abspath(folder), timeout)

    @property
    def files(self) -> list[Path]:
        """The scripts and other files that the program depends on."""
        return files_of(self.arguments, self.folder)

    def run(self, text: bytes, noun: str = "line") -> bytes:
        """Return the output, a line for each line of `text`. Messages call such a line `noun`."""
        expected, output = text.count(b"\n"), bytearray()
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as log:
            stdin.write(text)
            stdin.seek(0)
            try:
                with _started(self.arguments, self.folder, stdin, log) as process:
                    is_bounded = self._read(process, output, expected, most_bytes=16 * len(text))
                    status = process.wait(self.timeout) if is_bounded else 0
            except subprocess.TimeoutExpired:
                status = None
            except OSError as error:
                raise PreprocError(
                    f"{self.arguments[0]} could not be run: {error.strerror}"
                ) from None
            written = output.count(b"\n")
            if status is None:
                problem = f"timed out (raise the timeout if it needs over {self.timeout:g} s)"
            elif status < 0:
                problem = f"crashed with signal {-status} ({signal.strsignal(-status)})"
            elif status > 0:
                problem = f"failed with exit status {status}"
            elif expected == 1 and not (is_bounded and written == 1):
                problem = f"wrote {'more than one' if output else 'no'} line for one {noun}"
            elif not is_bounded or written != expected:
                is_short = is_bounded and written < expected
                lines = plural(written, "line") if is_short else f"more than {expected} lines"
                problem = f"wrote {lines} for {expected} {noun}s, and must write one for each"
            else:
                return bytes(output)
            if status != 0 and written < expected:
                line = text.split(b"\n", written + 1)[written].decode()
                problem += f" at or after the {noun} {line[:60]!r}"
            message = f"{self.arguments[0]} {problem}{_last_words(log)}"
            raise ProgramFailure(message, written if status is None else None)

    def _read(
        self, process: subprocess.Popen[bytes], output: bytearray, lines: int, *, most_bytes: int
    ) -> bool:
        """Read into `output`. Return False as soon as it has too many lines or bytes."""
        assert process.stdout is not None
        pipe, deadline = process.stdout.fileno(), time.monotonic() + self.timeout
        while (left := deadline - time.monotonic()) > 0:
            if not readable([pipe], int(1000 * min(left, 0.5))):
                # A process that the program left behind may hold the pipe open for good.
                if process.poll() is not None and not readable([pipe], 0):
                    break
                continue
            if not (data := os.read(pipe, 1 << 16)):
                break
            output += data
            if ended := data.count(b"\n"):
                lines, deadline = lines - ended, time.monotonic() + self.timeout
            if lines < 0 or len(output) > most_bytes + (64 << 20):
                return False
        else:
            raise subprocess.TimeoutExpired(self.arguments, self.timeout)
        if output and not output.endswith(b"\n"):
            output += b"\n"
        return True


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


def _last_words(log: IO[bytes]) -> str:
    """The last line of the program's stderr, as the end of an error message."""
    log.seek(max(0, log.seek(0, os.SEEK_END) - 4096))
    lines = log.read().decode(errors="replace").strip().splitlines()
    return f"; its last message: {printable(lines[-1].strip()[:200])}" if lines else ""
