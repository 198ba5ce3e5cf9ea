"""The two filter steps that the planner adds by itself. A recipe cannot name them."""

from collections.abc import Iterable, Sequence
from itertools import chain

from preproc.settings import Names
from preproc.steps.context import StepContext
from preproc.steps.interfaces.filter import FilterStep, ScoreUse
from preproc.text.cleaning.duplicates import KnownLines
from preproc.text.cleaning.filters.overlap import OverlapFilter
from preproc.text.cleaning.filters.score import ScoreFilter
from preproc.text.cleaning.judge import Judge


class HeldOutOverlap(FilterStep, frozen=True, kw_only=True, tag="overlap"):
    """Drops a training pair if a side is in a valid or test set."""

    # The names of the valid and test sets.
    held_out: Names

    @property
    def compared_splits(self) -> Sequence[str]:
        return self.held_out

    def judge(self, context: StepContext, compared: Iterable[bytes] = ()) -> Judge:
        # The empty block keeps the filter on, and its count in the report, if the sets are empty.
        excluded = KnownLines.of(chain([b""], compared))
        overlap = OverlapFilter(context.languages, excluded=excluded, exclude_by="both")
        return Judge(context.label, [overlap])


class ScoreLimits(FilterStep, frozen=True, kw_only=True, tag="score-limits"):
    """Applies a scorer's `min_score` and `keep_best` to the column that it wrote."""

    column: str
    min_score: float | None
    keep_best: float | None

    @property
    def score_use(self) -> ScoreUse:
        return ScoreUse(self.column, self.min_score)

    def judge(self, context: StepContext, compared: Iterable[bytes] = ()) -> Judge:
        scores = ScoreFilter(context.languages, min_score=self.min_score, has_scores=True)
        return Judge(context.label, [scores], keep_best=self.keep_best)
