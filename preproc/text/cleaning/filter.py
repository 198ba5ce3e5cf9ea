"""The interface of a filter: a measure for each pair, and the limits that a user can set on it.

A new filter is a subclass of `SideFilter` or `PairFilter` in filters/, and a line in registry.py.
"""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from math import isnan, nan
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar

from preproc.errors import LineError, PreprocError
from preproc.native.scan import count_lines
from preproc.text.cleaning.options import Limit, Option
from preproc.text.lines import split_lines

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# The verdict on a pair that no filter has dropped.
KEPT = 0
# The verdict in a corpus that the step does not apply to. Such a pair stays, and does not make a
# later copy a duplicate.
EXEMPT = 255
# The two reasons that depend on other pairs, and so come from the parent process, not a filter.
DUPLICATE, OUTRANKED = "duplicate", "outranked"


class Pairs:
    """A block of pairs that goes from filter to filter. A monolingual "pair" has one side."""

    def __init__(
        self, texts: Sequence[bytes], sides: int, reasons: Sequence[str], is_reviewed: bool
    ) -> None:
        # The block's UTF-8 lines: of each side, and of each further column that the step reads.
        self.sides, self.columns = texts[:sides], texts[sides:]
        # A byte for each pair: KEPT, or the number of the reason that it is dropped for.
        self.verdicts = bytearray(count_lines(texts[0]))
        # The names of verdicts 1, 2 and so on.
        self.reasons = reasons
        # Whether a report will chart the `measures`.
        self.is_reviewed = is_reviewed
        # For each limit that has a chart, every pair's value.
        self.measures: dict[Limit, NDArray[Any]] = {}
        # For work that several filters share, under keys of their choice.
        self.cache: dict[str, Any] = {}

    @cached_property
    def lines(self) -> list[list[str]]:
        """Each side's lines, decoded."""
        return [split_lines(side) for side in self.sides]

    def verdict_for(self, reason: str) -> int:
        return self.reasons.index(reason) + 1

    def drop(self, reason: str, indexes: Iterable[int]) -> None:
        """Drop the pairs at these indexes. A pair keeps the first reason that it is dropped for."""
        verdict = self.verdict_for(reason)
        for index in indexes:
            self.verdicts[index] = self.verdicts[index] or verdict

    def apply(self, limit: Limit, measure: "ArrayLike") -> None:
        """Drop the pairs that are beyond the limit, and keep the measure for the report.

        `measure` has a number for each pair, or a row of numbers for each side, of which the worse
        counts. NaN stands for no value, and breaks no limit.
        """
        import numpy as np

        values, verdicts = np.asarray(measure, float), np.frombuffer(self.verdicts, np.uint8)
        if values.ndim == 2:
            values = (np.fmax if limit.is_upper else np.fmin).reduce(values)
        if values.shape != verdicts.shape:
            raise ValueError(f"the measure for {limit.key} must have one value for each pair")
        is_beyond = values > limit.value if limit.is_upper else values < limit.value
        verdicts[is_beyond & (verdicts == KEPT)] = self.verdict_for(limit.reason)
        if limit.has_chart:
            self.measures[limit] = values


class Filter:
    """A filter that measures a whole block at once.

    Filters are pickled for the workers, so load any model in a `functools.cached_property`.
    """

    # The limits, from `at_most`, `at_least` and `drop_if`, and any further `Option`.
    options: ClassVar[Sequence[Option]] = ()
    # A filter that compares the sides is off for monolingual text.
    needs_pairs: ClassVar[bool] = False
    # Whether `preproc clean` must refuse to run without the names of the languages.
    needs_languages: ClassVar[bool] = False
    # The bytes that a worker takes at a time. Small, so that a slow measure keeps all workers busy.
    chunk_size: ClassVar[int] = 256 << 10
    # Raise this when the measure changes, so that work folders run the filter again.
    revision: int | str = 1

    def __init__(self, languages: Sequence[str], **settings: Any) -> None:
        """`languages` names each side. `settings` has the values of the options, by key."""
        self.languages = tuple(languages)
        defaults = {option.key: option.default for option in self.options}
        self.settings = SimpleNamespace(**defaults | settings)

    def __repr__(self) -> str:
        """Everything that the verdicts depend on, as the cache and the resume journal hash it."""
        return f"{type(self).__name__}{self.revision, self.languages, self.settings}"

    @property
    def limits(self) -> Sequence[Limit]:
        """The limits that are set."""
        if self.needs_pairs and len(self.languages) < 2:
            return []
        limits = (option.limit_at(getattr(self.settings, option.key)) for option in self.options)
        return [limit for limit in limits if limit]

    @property
    def reasons(self) -> Sequence[str]:
        """The reasons that the filter may drop a pair for. If there are none, it is off."""
        return [limit.reason for limit in self.limits]

    @property
    def note(self) -> str:
        """A remark that `preproc clean` prints before it starts, as on why a limit is ignored."""
        return ""

    def check(self) -> None:
        """Raise `PreprocError` if the settings cannot work. Called before any text is read."""
        for limit in self.limits:
            if isnan(limit.value):
                raise PreprocError(f"`{limit.key}` must be a number, not nan")
            for upper in self.limits:
                if upper.is_upper and not limit.is_upper and upper.value < limit.value:
                    raise PreprocError(f"no number lies between `{limit.key}` and `{upper.key}`")

    def measure(self, pairs: Pairs) -> "ArrayLike":
        """A number for each pair of the block, or a row of numbers for each side."""
        raise NotImplementedError

    def judge(self, pairs: Pairs) -> None:
        """Drop the pairs that break a limit. Override this if a kernel gives verdicts itself."""
        measure = self.measure(pairs)
        for limit in self.limits:
            pairs.apply(limit, measure)


class SideFilter(Filter, ABC):
    """A filter that measures each side alone, and so works on monolingual text too."""

    @abstractmethod
    def measure_side(self, line: str) -> float:
        """A line's measure, or NaN if it has none. A blank line is not measured, and passes."""

    def measure(self, pairs: Pairs) -> "ArrayLike":
        return [
            _measure_rows(self.measure_side, [lines], at) for at, lines in enumerate(pairs.lines)
        ]


class PairFilter(Filter, ABC):
    """A filter that compares the source with the target."""

    needs_pairs = True

    @abstractmethod
    def measure_pair(self, source: str, target: str) -> float:
        """A pair's measure, or NaN if it has none. A pair with a blank side is not measured."""

    def measure(self, pairs: Pairs) -> "ArrayLike":
        return _measure_rows(self.measure_pair, pairs.lines)


def _measure_rows(
    measure: Callable[..., float], sides: Sequence[Sequence[str]], side: int = 0
) -> Sequence[float]:
    """Call `measure` with each row of `sides`. If it fails, name the line in input `side`."""
    values = array("d")  # unlike NumPy, this refuses the None of a forgotten `return`
    try:
        for row in zip(*sides, strict=True):
            values.append(measure(*row) if all(map(str.strip, row)) else nan)
    except Exception as error:
        problem = f"{measure.__qualname__} failed: {type(error).__name__}: {error}"
        raise LineError(len(values), problem, side) from error
    return values
