"""The step that applies a scorer's `min_score` and `keep_best`, as a task of its own."""

from collections.abc import Iterable

from preproc.steps.context import StepContext
from preproc.steps.interfaces.filter import FilterStep, ScoreUse
from preproc.text.cleaning.filters.score import ScoreFilter
from preproc.text.cleaning.judge import Judge


class ScoreLimits(FilterStep, frozen=True, kw_only=True, tag="score-limits"):
    column: str
    min_score: float | None
    keep_best: float | None

    @property
    def score_use(self) -> ScoreUse:
        return ScoreUse(self.column, self.min_score)

    def judge(self, context: StepContext, compared: Iterable[bytes] = ()) -> Judge:
        scores = ScoreFilter(context.languages, min_score=self.min_score, has_scores=True)
        return Judge(context.label, [scores], keep_best=self.keep_best)
