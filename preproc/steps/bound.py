"""A line-wise step bound to one language and to its files, as a pipeline stores it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from preproc.engine.options import RunOptions
from preproc.errors import LineError, PreprocError
from preproc.steps.context import StepContext
from preproc.steps.interfaces.line import LineStep
from preproc.steps.registry import STORED_KINDS, step_class
from preproc.text.transform import Tally, Transform, TransformSpec
from preproc.upgrade import keys_added_after, upgraded

# From the name of a resource to its content.
Reader = Callable[[str], bytes]


class BoundStep(msgspec.Struct, frozen=True, kw_only=True):
    label: str
    # A `LineStep`. From a file it comes as a table, since msgspec does not know the kinds.
    settings: Any
    # The code of the language whose rules apply.
    language: str = ""
    # The names of its resources, by role.
    files: dict[str, str] = {}
    # Whether its input has Moses' escapes.
    escaped: bool = False
    # If the step is inherited from a model, where to start looking for its code. It is not written.
    recipe_folder: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.settings, LineStep):
            msgspec.structs.force_setattr(self, "settings", _stored_step(self.settings))

    @property
    def step(self) -> LineStep:
        step: LineStep = self.settings
        return step

    def cache_key(self, context: StepContext) -> object:
        return self.step.revised(self.step.cache_key(self._narrowed(context)))

    def spec(self, context: StepContext, read: Reader, undo: bool = False) -> "StepTransform":
        if not context.trusted:
            refuse_own_code([self], context.resource_folder)
        return StepTransform(self.step, self._narrowed(context).with_files(self.files, read), undo)

    def code_folders(self, context: StepContext, read: Reader) -> list[Path]:
        return self.step.code_folders(self._narrowed(context).with_files(self.files, read))

    def _narrowed(self, context: StepContext) -> StepContext:
        if self.recipe_folder:
            context = replace(context, recipe_folder=Path(self.recipe_folder), is_stored=True)
        return replace(context, label=self.label, rules=self.language, escaped=self.escaped)


@dataclass(frozen=True)
class StepTransform(TransformSpec):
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
        """Unpickling gave today's defaults to the keys that the pickle lacked."""
        meant = keys_added_after(version, self.step.kind)
        context = replace(self.context, is_stored=True)
        return replace(self, step=msgspec.structs.replace(self.step, **meant), context=context)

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
        return context.shield(transform, own_code=bool(step.own_code))


def own_code_of(steps: Iterable[BoundStep]) -> str:
    """The plug-ins and commands that the steps run, for a message."""
    return ", ".join(dict.fromkeys(filter(None, (bound.step.own_code for bound in steps))))


def refuse_own_code(steps: Iterable[BoundStep], folder: Path) -> None:
    if code := own_code_of(steps):
        raise PreprocError(
            f"the steps in {folder} run {code}; if you trust that, pass --trust-code "
            "(in Python, trust_code=True)"
        )


def _stored_step(table: object) -> LineStep:
    keys = msgspec.convert(table, dict[str, Any])
    kind = str(keys.get("do"))
    if kind not in STORED_KINDS or not issubclass(found := step_class(kind), LineStep):
        raise ValueError(f"{kind!r} is no line-wise step of this preproc, and may need a later one")
    return msgspec.convert(upgraded(keys), found, dec_hook=lambda _, name: Path(name))
