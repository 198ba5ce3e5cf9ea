"""The interface of a step that drops pairs.

A rule on a pair's text needs no step of its own: as a `Filter` (text/cleaning/filter.py), it
becomes a key of `clean`. A step is for one that needs other splits, columns or files.
"""

from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple

from preproc.steps.context import StepContext
from preproc.steps.interfaces.step import RemovingStep
from preproc.text.cleaning.filter import Filter
from preproc.text.cleaning.judge import Judge


class ScoreUse(NamedTuple):
    """What the planner needs to know of a step that reads scores."""

    # The name of the score column. Without one, the planner finds scores or has them made.
    column: str | None
    min_score: float | None


class FilterStep(RemovingStep, frozen=True):
    """Runs filters over a split, and drops each pair that fails one."""

    # The step's one filter, which gets its keys as settings. For more, override `judge`.
    filter_class: ClassVar[type[Filter]]
    # Whether the step cannot judge monolingual text.
    needs_pairs: ClassVar[bool] = False

    @property
    def compared_splits(self) -> Sequence[str]:
        """The splits whose lines `judge` gets as `compared`."""
        return ()

    @property
    def columns(self) -> Sequence[str]:
        """The further columns that the filters find in `Pairs.columns`."""
        return ()

    @property
    def score_use(self) -> ScoreUse | None:
        """The scores that the filters read, if any. With `context.has_scores`, they come last."""
        return None

    def judge(self, context: StepContext, compared: Iterable[bytes] = ()) -> Judge:
        """The filters to run on `context.languages`. `compared` yields blocks of lines."""
        return Judge(context.label, [self.filter_class(context.languages, **self.kind_settings())])

    def cache_key(self, context: StepContext) -> object:
        # Building the judge also checks its settings, before any work.
        return self.judge(context)
