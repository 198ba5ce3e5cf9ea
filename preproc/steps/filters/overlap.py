"""The step that every recipe gets: a pair is dropped if a side is in a valid or test set."""

from collections.abc import Iterable, Sequence
from itertools import chain

from preproc.settings import Names
from preproc.steps.context import StepContext
from preproc.steps.interfaces.filter import FilterStep
from preproc.text.cleaning.duplicates import KnownLines
from preproc.text.cleaning.filters.overlap import OverlapFilter
from preproc.text.cleaning.judge import Judge


class HeldOutOverlap(FilterStep, frozen=True, kw_only=True, tag="overlap"):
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
