"""The `threshold` step: a pair is dropped if the number in a further column is out of range."""

from collections.abc import Sequence

from preproc.steps.interfaces.filter import FilterStep
from preproc.text.cleaning.filters.score import NO_NUMBER, ColumnFilter
from preproc.text.cleaning.options import NUMBER, Limit, at_least, at_most


class RangeFilter(ColumnFilter):
    options = (
        at_least("min", NUMBER, reason="below-min", unit="number"),
        at_most("max", NUMBER, reason="above-max", unit="number"),
    )
    reasons = "below-min", "above-max", NO_NUMBER

    @property
    def limits(self) -> Sequence[Limit]:
        """The limits, with the column's name as the title of their charts."""
        return [limit._replace(unit=self.settings.column) for limit in super().limits]


class Threshold(FilterStep, frozen=True, kw_only=True, tag="threshold"):
    filter_class = RangeFilter

    column: str
    min: float | None = None
    max: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min is self.max is None:
            raise ValueError("give `min`, `max` or both")

    @property
    def columns(self) -> Sequence[str]:
        return [self.column]
