"""The interface of a step that splits text into the subwords that a model reads and writes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, Literal

from preproc.errors import PreprocError
from preproc.steps.context import StepContext
from preproc.steps.interfaces.line import LineStep
from preproc.text.transform import Transform
from preproc.text.vocabulary.dictionary import Dictionary, Lexicon


class SubwordStep(LineStep, frozen=True):
    """`transform` writes subwords with spaces between, and the required `inverse` joins them.

    A recipe with [protect] is refused, unless the step `handles_protection`. One that keeps the
    characters that it does not know can set that, and return `context.shield(transform)`.
    """

    shapes_tokens = word_by_word = True

    # The key of [train] that turns sampling on. `transform` then gets `context.dropout`.
    sampling_key: ClassVar[Literal["bpe_dropout", "sentencepiece_alpha"] | None] = None
    # The library that gives the same subwords from the step's one file, for an export to use.
    library: ClassVar[str | None] = None
    # Whether lines that differ in more than their spaces still differ afterwards. That saves a
    # second search for test lines in the training text.
    keeps_lines_apart: ClassVar[bool] = False

    def inverse(self, context: StepContext) -> Transform:
        """Build the function that joins subwords, which may come in any order, and with `<unk>`."""
        raise NotImplementedError

    def lexicon(self, context: StepContext, seen: Sequence[bytes]) -> Lexicon:
        """What a counted dictionary needs besides the subwords `seen` in the training text."""
        return Lexicon()

    def dictionary(self, context: StepContext, counts: Mapping[bytes, int]) -> Dictionary:
        """The step's own ids, for `binarize.ids = "KIND"`. See `Dictionary.with_ids`."""
        raise PreprocError(f"a {self.kind} step has no ids of its own; take `binarize.ids` out")

    def unknown_among(self, context: StepContext, subwords: Iterable[str]) -> list[str]:
        """The subwords that stand for unknown text, such as [UNK], for the report to count."""
        return []

    @property
    def user_symbols(self) -> tuple[str, ...]:
        """The texts that the recipe wants as one subword each. Fine-tuning may add some."""
        return ()

    def add_user_symbols(self, content: bytes) -> bytes:
        """Add `user_symbols` to the `content` of the file that a model's step has learned."""
        raise NotImplementedError
