"""What a kind of step provides. Its fields are its recipe keys, and its tag is its `do`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import msgspec

from preproc.corpus.settings import kind_of
from preproc.engine.options import RunOptions
from preproc.settings import Names, Portion, non_default
from preproc.steps.context import Resource, ScoringJob, StepContext
from preproc.text.cleaning.scores import ScoreRules
from preproc.text.cleaning.verdicts import Judge, JudgeSpec
from preproc.text.transform import Transform
from preproc.text.vocabulary.dictionary import Dictionary, Lexicon

if TYPE_CHECKING:
    from preproc.text.cleaning.checks.drift import Drift

# Raises `PreprocError` or `ValueError` unless a stored file has the right form.
FileCheck = Callable[[bytes], object]


def text_check(parse: FileCheck) -> FileCheck:
    """For a parser that takes valid UTF-8 for granted."""
    return lambda content: parse(content.decode().encode())


class Step(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True, tag_field="do"):
    # Raise it when a fix changes the step's result. The cache then redoes this step alone.
    revision: ClassVar[int] = 1

    # A named step's text is kept, as text/SPLIT.NAME.LANG.
    name: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z][A-Za-z0-9_.-]{0,99}\Z")] | None = None
    splits: Names | None = None
    languages: Names | None = None
    corpora: Names | None = None

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    def resources(self, context: StepContext) -> Sequence[Resource]:
        """The files that the step learns or copies, which it then finds in `context.files`."""
        return ()

    def own_settings(self) -> dict[str, Any]:
        """The kind's own keys and values. Paths are left out, as a file counts by its content."""
        return {
            field.name: getattr(self, field.name)
            for field in msgspec.structs.fields(self)
            if field.name not in Step.__struct_fields__ and field.type not in (Path, Path | None)
        }

    def shown_settings(self) -> dict[str, Any]:
        """What the report's signature says of the step."""
        return non_default(self)

    def cache_key(self, context: StepContext) -> object:
        """What the result depends on besides files. Its repr is hashed."""
        return self.kind, self.own_settings()

    def revised(self, key: object) -> object:
        return key, self.revision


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

    def code_folder(self, context: StepContext) -> Path | None:
        """Where the files of `own_code` are on this machine."""
        return None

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


class RemovingStep(Step, frozen=True):
    """Takes lines out of a split."""

    def __post_init__(self) -> None:
        if any(kind_of(split) == "test" for split in self.splits or ()):
            raise ValueError("test sets are never filtered; take them out of `splits`")


class Filter(RemovingStep, frozen=True):
    """Drops pairs, each for a reason."""

    # Whether it cannot judge text in one language.
    needs_pairs: ClassVar[bool] = False
    # In bytes. Small, so that a slow judge keeps every worker busy.
    chunk_size: ClassVar[int] = 256 << 10

    @property
    def compared_splits(self) -> Sequence[str]:
        """The splits whose lines it needs in `context.compared`."""
        return ()

    @property
    def columns(self) -> Sequence[str]:
        """The further columns whose lines its judge gets, after those of the sides."""
        return ()

    @property
    def score_rules(self) -> ScoreRules:
        """If any is on, its judge gets the scores last."""
        return ScoreRules()

    @property
    def score_column(self) -> str | None:
        """Where those are. If it names no column, the planner finds or makes one."""
        return None

    def without_scores(self) -> "Filter":
        """The same filter, for a split that has none."""
        return self

    @property
    def matches_loosely(self) -> bool:
        """How `context.compared` is to compare."""
        return False

    def judge(self, context: StepContext) -> Judge:
        """Called once in each worker. Verdict 0 keeps a pair, and 1 drops it."""
        raise NotImplementedError

    def judge_spec(self, context: StepContext) -> JudgeSpec:
        """Override this, and not `judge`, to give several reasons or to drop duplicates."""
        return OneReasonJudge(self, context)


@dataclass(frozen=True)
class OneReasonJudge(JudgeSpec):
    step: Filter
    context: StepContext

    dedup = False

    @property
    def chunk_size(self) -> int:
        return self.step.chunk_size

    @property
    def name(self) -> str:
        return self.context.label

    def reasons(self, sides: int) -> Sequence[str]:
        return [self.step.kind]

    def load(self, sides: int, native: bool) -> Judge:
        return self.step.judge(self.context)


class Scorer(RemovingStep, frozen=True, kw_only=True):
    """Gives each pair a number, in a further column. Limits on it are a task of their own."""

    # Whether its scores lie between 0 and 1.
    gives_probabilities: ClassVar[bool] = False

    min_score: float | None = None
    keep_best: Portion | None = None

    @property
    def columns(self) -> Sequence[str]:
        """The further columns that it reads, after the sides."""
        return ()

    def score(self, context: StepContext, job: ScoringJob) -> tuple[int, list[list["Drift"]]]:
        """Write a line for each pair. Return the lines, and where each corpus is out of step."""
        raise NotImplementedError


class Sampler(RemovingStep, frozen=True, kw_only=True):
    """Moves lines into a new valid or test set."""

    into: str = "valid"

    def choose(self, lines: int, split: str) -> Sequence[int]:
        """The ascending numbers, from 0, of the lines that move."""
        raise NotImplementedError


class Annotator(Step, frozen=True):
    """Writes a stream, LANGUAGE_STREAM: a line beside each line of text, which follows filters."""

    stream: ClassVar[str]
    # The annotator whose stream it reads, in place of the text.
    source: ClassVar["type[Annotator] | None"] = None
    # Whether a model can predict the stream. It then measures the final text, by
    # `context.subwords`, and has a dictionary.
    binarized: ClassVar[bool] = False

    def inputs(self, context: StepContext) -> Sequence[Path]:
        """The user's files that it reads."""
        return ()

    def for_training(self) -> "Annotator | None":
        """The step for a fuller stream, if a model that reads this one is trained on that."""
        return None

    def annotate(
        self, context: StepContext, source: Path, outputs: Sequence[Path], options: RunOptions
    ) -> tuple[int, dict[str, int]]:
        """Write the stream, and its counts to any second output. Return lines and figures."""
        raise NotImplementedError
