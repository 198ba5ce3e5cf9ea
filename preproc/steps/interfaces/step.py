"""What all kinds of step share. A kind's fields are its recipe keys, and its tag is its `do`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

import msgspec

from preproc.corpus.settings import kind_of
from preproc.engine.options import RunOptions
from preproc.settings import Names, non_default
from preproc.steps.context import Resource, StepContext


class Step(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True, tag_field="do"):
    # Raise this when a fix changes the step's result. The cache then redoes this step alone.
    revision: ClassVar[int] = 1

    # A named step's text is kept, as text/SPLIT.NAME.LANG.
    name: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z][A-Za-z0-9_.-]{0,99}\Z")] | None = None
    # The splits, languages and corpora that the step applies to. The default depends on its base.
    splits: Names | None = None
    languages: Names | None = None
    corpora: Names | None = None

    @property
    def kind(self) -> str:
        """The step's `do`, such as "bpe"."""
        return str(self.__struct_config__.tag)

    def resources(self, context: StepContext) -> Sequence[Resource]:
        """The files that the step learns or copies, which it then finds in `context.files`."""
        return ()

    def kind_settings(self) -> dict[str, Any]:
        """The kind's own keys with their values. Paths are left out, as files count by content."""
        return {
            field.name: getattr(self, field.name)
            for field in msgspec.structs.fields(self)
            if field.name not in Step.__struct_fields__ and field.type not in (Path, Path | None)
        }

    def shown_settings(self) -> dict[str, Any]:
        """The settings that the report's signature lists."""
        return non_default(self)

    def cache_key(self, context: StepContext) -> object:
        """What the result depends on besides files. Its repr is hashed."""
        return self.kind, self.kind_settings()

    def run_options(self, options: RunOptions, context: StepContext) -> RunOptions:
        """The options to run with. A step that needs batches or a device changes them."""
        return options

    def revised(self, key: object) -> object:
        """A cache key together with `revision`."""
        return key, self.revision


class RemovingStep(Step, frozen=True):
    """The base of the steps that take lines out of a split: filters, scorers and samplers."""

    def __post_init__(self) -> None:
        if any(kind_of(split) == "test" for split in self.splits or ()):
            raise ValueError("test sets are never filtered; take them out of `splits`")
