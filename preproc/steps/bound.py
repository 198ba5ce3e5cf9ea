"""A line-wise step bound to one language and to its files, as a pipeline stores it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import msgspec

from preproc.engine.options import RunOptions
from preproc.errors import LineError
from preproc.files.stored.versioned import FileName
from preproc.steps.context import StepContext
from preproc.steps.interfaces.line import LineStep
from preproc.steps.interfaces.subword import SubwordStep
from preproc.steps.registry import STORED_KINDS, step_class
from preproc.text.transform import Tally, Transform, TransformSpec
from preproc.upgrade import keys_added_after, upgraded

# From the name of a resource to its content.
Reader = Callable[[str], bytes]


class BoundStep(msgspec.Struct, frozen=True, kw_only=True):
    # The name in messages and file names, such as `bpe` or `replace2`.
    label: str
    # A `LineStep`. From a file it comes as a table, since msgspec does not know the kinds.
    settings: Any
    # The code of the language whose rules apply. Empty for a step without such rules.
    language: str = ""
    # The names of the step's resources, by role.
    files: dict[str, str] = {}
    # Whether the step's input has Moses' entities.
    escaped: bool = False
    # If the step is inherited from a model, where to start looking for its code. It is not written.
    recipe_folder: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.settings, LineStep):
            msgspec.structs.force_setattr(self, "settings", _stored_step(self.settings))
        # The language is part of a path too, that of its non-breaking prefixes.
        for name in (*self.files.values(), self.language or "none"):
            try:
                msgspec.convert(name, FileName)
            except msgspec.ValidationError:
                raise ValueError(f"it names {name!r}, outside its folder") from None
        # Only a kind that has resources, and does not list them as checks, may name any files.
        kind, roles = type(self.step), self.step.file_checks().keys()
        is_unlisted = kind.file_checks is LineStep.file_checks
        if roles != self.files.keys() and (kind.resources is LineStep.resources or not is_unlisted):
            raise ValueError(
                f"the step {self.label} has the files {[*self.files]}, but its `file_checks` are "
                f"for {[*roles]}"
            )

    @property
    def step(self) -> LineStep:
        return cast(LineStep, self.settings)

    @property
    def makes_subwords(self) -> bool:
        return isinstance(self.step, SubwordStep)

    @property
    def subword_step(self) -> SubwordStep:
        """The step, for a caller that has checked `makes_subwords`."""
        return cast(SubwordStep, self.settings)

    @property
    def sampling_key(self) -> str | None:
        return self.subword_step.sampling_key if self.makes_subwords else None

    def cache_key(self, context: StepContext) -> object:
        return self.step.revised(self.step.cache_key(self._narrowed(context)))

    def spec(self, context: StepContext, read: Reader, undo: bool = False) -> "StepTransform":
        """The step's transform, or with `undo` its inverse. The caller must check for trust."""
        return StepTransform(self.step, self._narrowed(context).with_files(self.files, read), undo)

    def code_folders(self, context: StepContext, read: Reader) -> list[Path]:
        return self.step.code_folders(self._narrowed(context).with_files(self.files, read))

    def _narrowed(self, context: StepContext) -> StepContext:
        """A language's context, with what is particular to this step."""
        if self.recipe_folder:
            context = replace(context, recipe_folder=Path(self.recipe_folder), is_stored=True)
        return replace(context, label=self.label, rules=self.language, escaped=self.escaped)


@dataclass(frozen=True)
class StepTransform(TransformSpec):
    """A step with the content of its files, as it is sent to workers, or pickled."""

    step: LineStep
    context: StepContext
    undo: bool

    @property
    def name(self) -> str:
        return f"undo {self.context.label}" if self.undo else self.context.label

    @property
    def numbered(self) -> bool:
        return self.context.dropout is not None

    @property
    def chunk_size(self) -> int | None:
        return self.step.chunk_size

    def run_options(self, options: RunOptions) -> RunOptions:
        return self.step.run_options(options, self.context)

    def from_version(self, version: int) -> "StepTransform":
        """Upgrade a transform from a pickle of this version: keys added since get old values."""
        old_values = keys_added_after(version, self.step.kind)
        context = replace(self.context, is_stored=True)
        return replace(self, step=msgspec.structs.replace(self.step, **old_values), context=context)

    def load(self) -> Transform:
        return self.load_tallying(Tally())

    def load_tallying(self, tally: Tally) -> Transform:
        step, context = self.step, replace(self.context, tally=tally)
        try:
            transform = step.inverse(context) if self.undo else step.transform(context)
        except LineError as error:
            raise error.located(f"a file of the step {context.label}") from None
        if transform is None:
            return lambda text, first_line: text
        if step.handles_protection:
            return transform
        return context.shield(transform, user_code=bool(step.user_code))


def user_code_of(steps: Iterable[BoundStep]) -> str:
    """The plug-ins and commands that the steps run, for a message."""
    return ", ".join(dict.fromkeys(filter(None, (bound.step.user_code for bound in steps))))


def _stored_step(table: object) -> LineStep:
    """Decode a step's table from pipeline.json."""
    keys = msgspec.convert(table, dict[str, Any])
    kind = str(keys.get("do"))
    if kind not in STORED_KINDS or not issubclass(cls := step_class(kind), LineStep):
        raise ValueError(f"{kind!r} is no line-wise step of this preproc, and may need a later one")
    return msgspec.convert(upgraded(keys), cls, dec_hook=lambda _, name: Path(name))
