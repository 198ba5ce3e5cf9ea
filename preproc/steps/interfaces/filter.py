"""The interface of a step that drops pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from preproc.steps.context import StepContext
from preproc.steps.interfaces.step import RemovingStep
from preproc.text.cleaning.scores import ScoreRules
from preproc.text.cleaning.verdicts import Judge, JudgeSpec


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

    def load(self, sides: int) -> Judge:
        return self.step.judge(self.context)
