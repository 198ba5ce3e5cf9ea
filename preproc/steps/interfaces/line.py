"""The interface of a step that turns each line into one line."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import ClassVar

from preproc.steps.context import StepContext
from preproc.steps.interfaces.step import Step
from preproc.text.transform import Transform

# Raises `PreprocError` or `ValueError` unless a stored file has the right form.
FileCheck = Callable[[bytes], object]


def text_check(parse: FileCheck) -> FileCheck:
    """A check for valid UTF-8 and then by `parse`, which takes that for granted."""
    return lambda content: parse(content.decode().encode())


class LineStep(Step, frozen=True):
    """A step that a model stores, and applies to new text. Only `transform` is required."""

    # Whether the step needs `context.rules`, and so a language that preproc can identify.
    has_language_rules: ClassVar[bool] = False
    # Whether `transform` looks after `context.protected`. If not, that text is hidden from it.
    handles_protection: ClassVar[bool] = False
    # Whether each word is treated alone, so that the step may come between `parse` and `spans`.
    word_by_word: ClassVar[bool] = False
    # Whether a model's dictionary depends on the step, so that fine-tuning cannot add such a step.
    shapes_tokens: ClassVar[bool] = False
    # Whether undamaged text stays as it is, so that an export can do without the step.
    only_mends: ClassVar[bool] = False
    # Whether the output is in lower case, so that BLEU and chrF must ignore case.
    lowercases: ClassVar[bool] = False
    # Whether the output has Moses' entities, which later steps learn from `context.escaped`.
    escapes: ClassVar[bool] = False
    # The bytes that a worker takes at once, if the step is slow.
    chunk_size: ClassVar[int | None] = None

    def transform(self, context: StepContext) -> Transform:
        """Build the function from a block of lines to as many lines, once in each worker."""
        raise NotImplementedError

    def inverse(self, context: StepContext) -> Transform | None:
        """Build the function that undoes `transform` on a model's output, if there is one."""
        return None

    def file_checks(self) -> Mapping[str, FileCheck | None]:
        """Optional checks of the stored files, by role, so that a damaged one gets a clear error.

        If there are any, each role of `resources` needs an entry, which may be None. A file without
        a check is read byte for byte. In the others, the CRLFs of a Windows checkout are undone.
        """
        return {}

    def for_new_language(self) -> "LineStep | None":
        """The step for a language that fine-tuning adds, or None to reuse this and its files."""
        return None

    @property
    def user_code(self) -> str | None:
        """The plug-in or command that the step runs. Once stored, it needs --trust-code."""
        return None

    def code_folders(self, context: StepContext) -> list[Path]:
        """The folders on this machine that hold the user's scripts, plug-ins and models."""
        return []

    def cache_key(self, context: StepContext) -> object:
        return self.kind, self.kind_settings(), context.rules, context.escaped
