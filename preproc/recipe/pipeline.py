"""A recipe's preprocessing of new text, and its inverse, in a folder that can be moved."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from preproc import messages
from preproc.engine.options import use_native
from preproc.errors import PreprocError
from preproc.files.output import write_output
from preproc.files.paths import StrPath
from preproc.files.versioned import read_json, write_json
from preproc.recipe.protected import Protected
from preproc.recipe.transforms import Applied
from preproc.settings.steps import Lowercase
from preproc.stages.step import Step, Transform, fuse
from preproc.text.lines import join_lines, split_lines
from preproc.text.moses.classes import RULES_VERSION

FORMAT_VERSION = 1
FILE_NAME = "pipeline.json"


class Description(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    rules: str = RULES_VERSION
    protected: Protected
    # By language.
    steps: dict[str, list[Applied]]


class Pipeline:
    """Lines come and go without their line ends. A name without steps passes unchanged."""

    def __init__(self, description: Description, files: dict[str, bytes]) -> None:
        self.description = description
        self._files = files
        self._transforms: dict[tuple[str, str], Transform] = {}

    @classmethod
    def load(cls, folder: StrPath) -> "Pipeline":
        description = read_json(Path(folder, FILE_NAME), Description, FORMAT_VERSION)
        if description.rules != RULES_VERSION:
            messages.warn(
                f"{folder} was made with the rules of {description.rules}, and these are "
                f"{RULES_VERSION}; some words may be split differently"
            )
        steps = [applied for side in description.steps.values() for applied in side]
        names = {name for applied in steps for name in applied.files.values()}
        return cls(description, {name: _read(Path(folder), name) for name in names})

    def save(self, folder: StrPath) -> None:
        os.makedirs(folder, exist_ok=True)
        for name, content in self._files.items():
            write_output(Path(folder, name), content)
        write_json(Path(folder, FILE_NAME), self.description)

    def read(self, name: str) -> bytes:
        return self._files[name]

    def encode(self, lines: Iterable[str], name: str) -> list[str]:
        """Raw text to subwords."""
        return self._apply(lines, name, self._forwards)

    def decode(self, lines: Iterable[str], name: str) -> list[str]:
        """Subwords to plain text, as far as the steps can be undone."""
        return self._apply(lines, name, self._backwards)

    def to_tokens(self, lines: Iterable[str], name: str) -> list[str]:
        """Undo the subwords alone."""
        return self._apply(lines, name, self._out_of_subwords)

    def lowercases(self, name: str) -> bool:
        steps = self.description.steps.get(name, [])
        return any(isinstance(applied.settings, Lowercase) for applied in steps)

    def _forwards(self, steps: list[Applied]) -> list[Step]:
        return [applied.step(self.description.protected, self.read) for applied in steps]

    def _backwards(self, steps: list[Applied]) -> list[Step]:
        protected = self.description.protected
        return [step for applied in steps[::-1] for step in applied.inverse(protected, self.read)]

    def _out_of_subwords(self, steps: list[Applied]) -> list[Step]:
        return self._backwards([applied for applied in steps if applied.makes_subwords])

    def _apply(
        self, lines: Iterable[str], name: str, choose: Callable[[list[Applied]], list[Step]]
    ) -> list[str]:
        if (key := (name, choose.__name__)) not in self._transforms:
            steps = choose(self.description.steps.get(name, []))
            self._transforms[key] = fuse(steps, use_native(None))
        # A line break inside a string would shift all the others.
        text = join_lines(line.replace("\n", " ") for line in lines)
        return split_lines(self._transforms[key](text, 0)) if text else []


def _read(folder: Path, name: str) -> bytes:
    if Path(name).name != name:
        raise PreprocError(f"{folder / FILE_NAME} names {name}, which is outside its folder")
    try:
        return (folder / name).read_bytes()
    except OSError as error:
        raise PreprocError(
            f"cannot read {folder / name}: {error.strerror}; copy the whole folder"
        ) from None
