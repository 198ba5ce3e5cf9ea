"""The interface of a step that turns each line into one line."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import ClassVar

from preproc.steps.context import StepContext
from preproc.steps.interfaces.step import Step
from preproc.text.transform import Transform
from preproc.text.vocabulary.dictionary import Dictionary, Lexicon

# Raises `PreprocError` or `ValueError` unless a stored file has the right form.
FileCheck = Callable[[bytes], object]


def text_check(parse: FileCheck) -> FileCheck:
    """For a parser that takes valid UTF-8 for granted."""
    return lambda content: parse(content.decode().encode())


class LineStep(Step, frozen=True):
    """Turns each line into one line. A model stores these steps, to give them to new text."""

    # Whether it needs `context.rules`.
    has_language_rules: ClassVar[bool] = False
    # Whether it calls `context.shield` itself. If not, protected text is hidden from it.
    handles_protection: ClassVar[bool] = False
    # Whether its settings only say how to learn, so that its files alone decide the transform.
    defined_by_files: ClassVar[bool] = False
    # Whether it treats each word alone, and so may come between a parse and its spans.
    word_by_word: ClassVar[bool] = False
    # Whether a model's dictionary depends on it, so that fine-tuning cannot add one.
    shapes_tokens: ClassVar[bool] = False
    # Whether it leaves clean text as it is, so that an export can do without it.
    only_mends: ClassVar[bool] = False
    makes_subwords: ClassVar[bool] = False
    lowercases: ClassVar[bool] = False
    # The key of [train] whose value it obeys, as the rate of `context.dropout`.
    sampling_key: ClassVar[str | None] = None
    # Set by a slow step. See `TransformSpec.chunk_size`.
    chunk_size: ClassVar[int | None] = None

    @property
    def own_code(self) -> str | None:
        """The plug-in or command that it runs, which a stored step may only do when trusted."""
        return None

    def code_folders(self, context: StepContext) -> list[Path]:
        """The folders on this machine that hold the user's scripts, plug-ins and models."""
        return []

    @property
    def escapes(self) -> bool:
        """Whether its output has Moses' entities."""
        return False

    @property
    def keeps_lines_apart(self) -> bool:
        """Whether lines that differ in more than their spaces still differ after the step."""
        return False

    @property
    def mends_mojibake(self) -> bool:
        return False

    def file_checks(self) -> dict[str, FileCheck]:
        """The files that `transform` needs, by role. A stored step may be from anyone."""
        return {}

    def verbatim_files(self) -> Iterable[str]:
        """The roles of files that the user's code opens, so that line ends may matter."""
        return ()

    def lexicon(self, context: StepContext) -> Lexicon:
        """For a step that makes subwords: what a dictionary must know besides the text."""
        return Lexicon()

    def fallback_subwords(self, tokens: Iterable[bytes]) -> list[str]:
        """The subwords that it may split these tokens into, if `lexicon` does not list them."""
        return []

    @property
    def has_foreign_lexicon(self) -> bool:
        """Whether its subwords were learned elsewhere, so that the report asks `unknown_among`."""
        return False

    def unknown_among(self, context: StepContext, tokens: Iterable[str]) -> list[str]:
        """The tokens that it writes for text which it does not know."""
        raise NotImplementedError

    @property
    def own_symbols(self) -> tuple[str, ...]:
        """Texts that it keeps as one token. Fine-tuning may bring further ones."""
        return ()

    def add_symbols(self, content: bytes) -> bytes:
        """A file that a step of this kind has learned, with `own_symbols` in it."""
        raise NotImplementedError

    def for_new_language(self) -> "LineStep | None":
        """What a language gets that fine-tuning adds, if this step's files would not suit it."""
        return None

    def own_ids(self, context: StepContext, counts: dict[bytes, int]) -> Dictionary:
        """For a kind that `binarize.ids` can name."""
        raise NotImplementedError

    def transform(self, context: StepContext) -> Transform:
        """Called once in each worker."""
        raise NotImplementedError

    def inverse(self, context: StepContext) -> Transform | None:
        return None

    def cache_key(self, context: StepContext) -> object:
        if self.defined_by_files:
            return self.kind, context.escaped
        return self.kind, self.own_settings(), context.rules, context.escaped
