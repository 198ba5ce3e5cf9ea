"""The `command` step: any program that writes a line for each line that it reads."""

import json
import os
import re
from collections.abc import Sequence
from itertools import chain, product
from pathlib import Path
from typing import Annotated

import msgspec

from preproc.corpus.formats import LANGUAGE_SLOT
from preproc.errors import LineError, PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.files.programs import Program, ProgramFailure
from preproc.files.reading import ReadOptions
from preproc.files.reading.encodings import clean_block
from preproc.steps.code_folders import folder_with
from preproc.steps.context import LearningInput, Resource, StepContext
from preproc.steps.interfaces.line import FileCheck, LineStep
from preproc.text.transform import Transform

SHELL_OPERATORS = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1", "2>/dev/null"}
# The prefix of an installed file's name. Its checksum is not compared, as machines differ.
ON_PATH = "$PATH/"


class Command(LineStep, frozen=True, kw_only=True, tag="command"):
    # The program starts anew for each chunk.
    chunk_size = 1 << 20

    command: str
    # The command that undoes it.
    inverse_command: str | None = msgspec.field(default=None, name="inverse")
    # The seconds to wait for each line of output. A program that buffers may write its first
    # only at the end.
    timeout: Annotated[float, msgspec.Meta(gt=0, le=1e9)] = 600.0

    def __post_init__(self) -> None:
        for command in self._commands():
            unquoted = re.sub(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", "_", command)
            if operators := SHELL_OPERATORS.intersection(unquoted.split()):
                raise ValueError(
                    f"no shell reads the {min(operators)} in the command; quote it if it is an "
                    "argument, or else use a step for each program, or sh -c '...'"
                )

    @property
    def user_code(self) -> str:
        return " and ".join(f"the command {command!r}" for command in self._commands())

    def kind_settings(self) -> dict[str, object]:
        return {"command": self.command}

    def resources(self, context: StepContext) -> Sequence[Resource]:
        """The checksums of the programs and their files, so that a change is noticed."""
        paths: dict[str, dict[Path, None]] = {}
        for command, language in product(self._commands(), context.languages):
            program = self._program(command, language, context.recipe_folder)
            for path in program.files:
                paths.setdefault(_stored_name(path, command, program.folder), {})[path] = None

        def make(_: LearningInput) -> bytes:
            digests = {name: " ".join(map(digest_of_file, paths[name])) for name in paths}
            return json.dumps(digests).encode()

        sources = [*dict.fromkeys(chain(*paths.values()))]
        return [Resource("sha256", make, joint=True, sources=sources, cache_key=[*paths])]

    def code_folders(self, context: StepContext) -> list[Path]:
        return [_folder_to_run_in(context)]

    def file_checks(self) -> dict[str, FileCheck]:
        return {"sha256": _digests_in}

    def transform(self, context: StepContext) -> Transform:
        return self._piping(self.command, context)

    def inverse(self, context: StepContext) -> Transform | None:
        return None if self.inverse_command is None else self._piping(self.inverse_command, context)

    def _commands(self) -> list[str]:
        return [line for line in (self.command, self.inverse_command) if line is not None]

    def _program(self, command: str, language: str, folder: Path) -> Program:
        return Program.find(command.replace(LANGUAGE_SLOT, language), self.timeout, folder)

    def _piping(self, command: str, context: StepContext) -> Transform:
        try:
            program = self._program(command, context.languages[0], _folder_to_run_in(context))
        except PreprocError as error:
            raise PreprocError(f"the step {context.label}: {error}") from None

        def pipe(text: bytes, first_line: int) -> bytes:
            try:
                output = program.run(text)
                # As in any input, invalid UTF-8 is refused, and a CR before an LF is removed.
                return clean_block(output, ReadOptions(max_line_bytes=len(output)))
            except ProgramFailure as failure:
                index, problem = _find_line(program, text, failure)
            except LineError as invalid:
                index, problem = invalid.index, "its program wrote invalid UTF-8"
            raise LineError(index, f"the step {context.label}: {problem}")

        return pipe


def _digests_in(content: bytes) -> dict[str, str]:
    return msgspec.convert(json.loads(content), dict[str, str])


def _stored_name(path: Path, command: str, folder: str) -> str:
    """The file's name in a published model, which reveals no more paths than the command does."""
    is_installed = (path.parent.parent / "pyvenv.cfg").exists()
    if path.is_relative_to(folder) and not is_installed:
        return str(path.relative_to(folder))
    at_home = str(path).replace(os.path.expanduser("~/"), "~/", 1)
    spellings = (name for name in (str(path), at_home) if name in command and not is_installed)
    return next(spellings, ON_PATH + path.name)


def _folder_to_run_in(context: StepContext) -> Path:
    """The recipe's folder. For a stored step, the likeliest one that has the same files."""
    if not context.is_stored:
        return context.recipe_folder
    stored = _digests_in(context.files["sha256"]).items()
    return folder_with({name: sha for name, sha in stored if not name.startswith(ON_PATH)}, context)


def _find_line(program: Program, text: bytes, failure: ProgramFailure) -> tuple[int, str]:
    """The index of the line that makes the program fail, and a message.

    The block is halved until one line is left, or until neither half fails.
    """
    lines, start = [line + b"\n" for line in text.split(b"\n")[:-1]], 0
    while failure.timed_out_at is None and len(lines) > 1:
        middle = len(lines) // 2
        for offset, half in (0, lines[:middle]), (middle, lines[middle:]):
            try:
                program.run(b"".join(half))
            except ProgramFailure as narrower:
                failure, lines, start = narrower, half, start + offset
                break
        else:
            return start, f"in the {len(lines):,} lines from here, {failure}"
    return start + min(failure.timed_out_at or 0, len(lines) - 1), str(failure)
