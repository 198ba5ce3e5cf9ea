"""The interface of a step that scores pairs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from preproc.settings import Portion
from preproc.steps.context import ScoringJob, StepContext
from preproc.steps.interfaces.step import RemovingStep

if TYPE_CHECKING:
    from preproc.text.cleaning.checks.drift import Drift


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
