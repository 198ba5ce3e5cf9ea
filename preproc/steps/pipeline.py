"""A recipe's preprocessing of new text, and its inverse, in a folder that can be moved."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from preproc import messages, upgrade
from preproc.errors import DamagedFile, LineError, MissingExtra, PreprocError
from preproc.files.paths import StrPath
from preproc.files.reading.reader import check_stored, read_bytes
from preproc.files.stored.versioned import read_json, to_json
from preproc.native.classes import RULES_VERSION
from preproc.steps.bound import BoundStep, user_code_of
from preproc.steps.context import StepContext
from preproc.steps.protected import Protected
from preproc.text.lines import join_lines, split_lines
from preproc.text.transform import Transform, TransformSpec, fuse

FORMAT_VERSION = upgrade.FORMAT_VERSION
# The pipeline's folder, within a work folder or a model.
FOLDER = "preprocessing"
FILE_NAME = "pipeline.json"
# A plug-in's file may be a large model.
MAX_RESOURCE_BYTES = 16 << 30

# Which steps to run, and which way: all, all their inverses, or the subword steps' inverses.
Direction = Literal["forward", "undo", "undo subwords"]


class PipelineFile(msgspec.Struct, frozen=True, kw_only=True):
    """The content of pipeline.json."""

    version: int = FORMAT_VERSION
    # The release of sacremoses whose character classes and prefixes were built in.
    rules: str = RULES_VERSION
    protected: Protected
    # Where commands ran, up to version 2. It is not written, as a model may be published.
    recipe_folder: str | None = None
    # Each language's steps, in order.
    steps: dict[str, list[BoundStep]]

    def __post_init__(self) -> None:
        self.protected.check()

    def all_steps(self) -> list[BoundStep]:
        return [bound for side in self.steps.values() for bound in side]

    def without_folders(self) -> "PipelineFile":
        """A copy without the paths of this machine, which is fit to be written."""
        steps = {
            language: [msgspec.structs.replace(bound, recipe_folder=None) for bound in side]
            for language, side in self.steps.items()
        }
        return msgspec.structs.replace(self, recipe_folder=None, steps=steps)

    def file_names(self) -> list[str]:
        return sorted({name for bound in self.all_steps() for name in bound.files.values()})

    def verbatim_names(self) -> set[str]:
        """The files without a check. Their format is unknown, so their line ends may matter."""
        return {
            name
            for bound in self.all_steps()
            for role, name in bound.files.items()
            if not bound.step.file_checks().get(role)
        }


class Pipeline:
    """The stored steps of each language, for lines without line ends.

    A `name` is a language or a stream. One that has no steps passes unchanged.
    """

    def __init__(
        self, description: PipelineFile, files: dict[str, bytes], folder: Path = Path()
    ) -> None:
        self.description = description
        # Whether steps compose accents where their settings say so.
        self.compose = True
        # Whether plug-ins and commands may run.
        self.trusted = False
        # The device for plug-ins that take one.
        self.device: str | None = None
        self._folder = folder.absolute()
        self._files = files
        self._transforms: dict[tuple[str, str], Transform] = {}

    @classmethod
    def load(cls, folder: StrPath) -> "Pipeline":
        description = read_json(Path(folder, FILE_NAME), PipelineFile, FORMAT_VERSION)
        if description.rules != RULES_VERSION:
            messages.warn(
                f"{folder} was made with the rules of {description.rules}, and these are "
                f"{RULES_VERSION}; some words may be split differently"
            )
        description = msgspec.structs.replace(description, version=FORMAT_VERSION)
        verbatim = description.verbatim_names()
        files = {
            name: read_resource(Path(folder, name), verbatim=name in verbatim)
            for name in description.file_names()
        }
        return cls(description, files, Path(folder))

    def stored_files(self) -> dict[str, bytes]:
        """The content of preprocessing/, by name. Each file has passed its step's check."""
        for bound in self.description.all_steps():
            self.check_files(bound)
        files = {name: self.read(name) for name in self.description.file_names()}
        return files | {FILE_NAME: to_json(self.description.without_folders())}

    def read(self, name: str) -> bytes:
        if name not in self._files:
            raise DamagedFile(self._folder / FILE_NAME, f"no step has the file {name}")
        return self._files[name]

    def encode(self, lines: Iterable[str], name: str) -> list[str]:
        """Raw text to subwords."""
        return self._apply(lines, name, "forward")

    def decode(self, lines: Iterable[str], name: str) -> list[str]:
        """Subwords to plain text, as far as the steps can be undone."""
        return self._apply(lines, name, "undo")

    def to_tokens(self, lines: Iterable[str], name: str) -> list[str]:
        """Undo the subwords alone."""
        return self._apply(lines, name, "undo subwords")

    def lowercases(self, name: str) -> bool:
        return any(bound.step.lowercases for bound in self.description.steps.get(name, []))

    @property
    def user_code(self) -> str:
        return user_code_of(self.description.all_steps())

    def check_trusted(self, steps: Iterable[BoundStep] | None = None) -> None:
        """Refuse to run untrusted plug-ins and commands, among these steps or else among all."""
        code = self.user_code if steps is None else user_code_of(steps)
        if code and not self.trusted:
            raise PreprocError(
                f"the steps in {self._folder} run {code}; if you trust that, pass --trust-code "
                "(in Python, trust_code=True)"
            )

    def skip_user_code(self) -> None:
        """Remove the plug-ins and commands from this object's steps."""
        for side in self.description.steps.values():
            side[:] = [bound for bound in side if not bound.step.user_code]

    def context(self, name: str) -> StepContext:
        return StepContext(
            languages=(name,),
            protected=self.description.protected,
            recipe_folder=Path(self.description.recipe_folder or ""),
            is_stored=True,
            resource_folder=self._folder,
            compose=self.compose,
            device=self.device,
        )

    def specs(self, name: str, direction: Direction) -> tuple[TransformSpec, ...]:
        """A language's transforms, in the order of applying them, with their files checked."""
        steps, undo = self.description.steps.get(name, []), direction != "forward"
        if direction == "undo subwords":
            steps = [bound for bound in steps if bound.makes_subwords]
        self.check_trusted(steps)
        for bound in steps:
            self.check_files(bound)
        ordered = steps[::-1] if undo else steps
        return tuple(bound.spec(self.context(name), self.read, undo) for bound in ordered)

    def check_files(self, bound: BoundStep) -> None:
        for role, check in bound.step.file_checks().items():
            content = self.read(name := bound.files[role])
            try:
                if check:
                    check(content)
            except MissingExtra:
                raise
            except (PreprocError, msgspec.DecodeError, ValueError, RecursionError) as error:
                raise DamagedFile(self._folder / name, error) from None

    def _apply(self, lines: Iterable[str], name: str, direction: Direction) -> list[str]:
        if (key := (name, direction)) not in self._transforms:
            self._transforms[key] = fuse(self.specs(name, direction))
        # A line break inside a string would shift all the others.
        text = join_lines(line.replace("\n", " ") for line in lines)
        try:
            return split_lines(self._transforms[key](text, 0)) if text else []
        except LineError as error:
            # The caller's lines may be any part of its input, so the text says more than a number.
            line = split_lines(text)[error.index][:60]
            raise PreprocError(f"on the line {line!r}, {error.problem}") from None


def read_resource(path: Path, *, verbatim: bool = False) -> bytes:
    """Read a step's file. Unless `verbatim`, undo the CRLFs of a checkout on Windows."""
    if os.path.isfile(check_stored(path)) and os.path.getsize(path) > MAX_RESOURCE_BYTES:
        raise DamagedFile(path, f"it is larger than {MAX_RESOURCE_BYTES >> 30} GiB")
    content = read_bytes(path)
    # A CR before only some LFs is part of a token, or of a binary model.
    if verbatim or content.count(b"\r\n") != content.count(b"\n"):
        return content
    return content.replace(b"\r\n", b"\n")
