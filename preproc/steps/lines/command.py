"""The `command` step: any program that writes a line for each line that it reads."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Annotated

import msgspec

from preproc import messages
from preproc.corpus.formats import LANGUAGE_SLOT
from preproc.errors import LineError, PreprocError
from preproc.files.encodings import clean_block
from preproc.files.fingerprint import digest_of_file
from preproc.files.options import ReadOptions
from preproc.files.programs import Program, ProgramFailure
from preproc.steps.context import LearningInput, Resource, StepContext
from preproc.steps.interface import FileCheck, LineStep
from preproc.text.transform import Transform

SHELL_OPERATORS = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1", "2>/dev/null"}
# Marks a program from PATH among the checksums. On another machine it may well differ.
ON_PATH = "$PATH/"


class Command(LineStep, frozen=True, kw_only=True, tag="command"):
    # The program starts anew for each chunk.
    chunk_size = 1 << 20

    command: str
    # The command that undoes it.
    inverse_command: str | None = msgspec.field(default=None, name="inverse")
    # For each line of output. A program that buffers may write its first only at the end.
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
    def own_code(self) -> str:
        return " and ".join(f"the command {command!r}" for command in self._commands())

    def own_settings(self) -> dict[str, object]:
        return {"command": self.command}

    def resources(self, context: StepContext) -> Sequence[Resource]:
        """The checksums of the programs and their files, so that a change is noticed."""
        paths: dict[str, Path] = {}
        for command, language in product(self._commands(), context.languages):
            program = self._program(command, language, context.recipe_folder)
            start, name = os.path.join(program.folder, ""), program.arguments[0]
            paths |= {str(path).removeprefix(start): path for path in program.files}
            if os.sep not in name:
                paths[ON_PATH + name] = Path(shutil.which(name) or name)

        def make(_: LearningInput) -> bytes:
            return json.dumps({name: digest_of_file(paths[name]) for name in paths}).encode()

        sources = [*dict.fromkeys(paths.values())]
        return [Resource("sha256", make, joint=True, sources=sources, cache_key=[*paths])]

    def file_checks(self) -> dict[str, FileCheck]:
        return {"sha256": _digests_in}

    def transform(self, context: StepContext) -> Transform:
        return self._piping(self.command, context)

    def inverse(self, context: StepContext) -> Transform | None:
        return None if self.inverse_command is None else self._piping(self.inverse_command, context)

    def _commands(self) -> list[str]:
        return [each for each in (self.command, self.inverse_command) if each is not None]

    def _program(self, command: str, language: str, folder: Path) -> Program:
        return Program.find(command.replace(LANGUAGE_SLOT, language), self.timeout, folder)

    def _piping(self, command: str, context: StepContext) -> Transform:
        try:
            program = self._program(command, context.languages[0], _folder_to_run_in(context))
        except PreprocError as error:
            raise PreprocError(f"the step {context.label}: {error}") from None

        def pipe(text: bytes, first_line: int) -> bytes:
            try:
                return _checked(program.run(text))
            except ProgramFailure as failure:
                error = _find_line(program, text, failure)
            except LineError as invalid:
                error = invalid
            raise LineError(error.index, f"the step {context.label}: {error.problem}")

        return pipe


def _digests_in(content: bytes) -> dict[str, str]:
    return msgspec.convert(json.loads(content), dict[str, str])


def _folder_to_run_in(context: StepContext) -> Path:
    """The recipe's folder. If that has moved, or is on another machine, one with the same files."""
    stored = _digests_in(context.files["sha256"]).items()
    digests = {name: digest for name, digest in stored if not name.startswith(ON_PATH)}

    def unchanged(folder: Path, name: str) -> bool:
        return (folder / name).is_file() and digest_of_file(folder / name) == digests[name]

    folder = context.recipe_folder
    if not folder.is_dir():
        relative = [name for name in digests if not os.path.isabs(name)]
        for folder in (Path(), *context.resource_folder.parents):
            if all(unchanged(folder, name) for name in relative):
                break
        else:
            raise PreprocError(
                f"{str(context.recipe_folder)!r} is gone; put its {', '.join(map(repr, relative))} "
                "unchanged in the current folder, or in the model or work folder or one above it"
            )
    for name in digests:
        if (folder / name).is_file() and not unchanged(folder, name):
            path = str(folder / name)
            messages.warn(f"{path!r} has changed since the step {context.label} was stored")
    return folder


def _find_line(program: Program, text: bytes, failure: ProgramFailure) -> LineError:
    """Halve the block until one line makes the program fail, or until neither half does."""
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
            return LineError(start, f"in the {len(lines):,} lines from here, {failure}")
    return LineError(start + min(failure.timed_out_at or 0, len(lines) - 1), str(failure))


def _checked(output: bytes) -> bytes:
    """The program's output as any input is read: valid UTF-8, and CRs before an LF removed."""
    try:
        return clean_block(output, ReadOptions(max_line_bytes=len(output)))
    except LineError as error:
        raise LineError(error.index, "its program wrote invalid UTF-8") from None
