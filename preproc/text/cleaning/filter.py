"""The interface of a filter: a measure for each pair, and the limits that a user can set on it.

A new filter is a subclass of `SideFilter` or `PairFilter` in filters/, and a line in registry.py.
"""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Sequence
from math import isnan
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar

from preproc.errors import PreprocError
from preproc.text.cleaning.options import Limit, Option
from preproc.text.cleaning.verdicts import Pairs

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Filter:
    """A filter that measures a whole block at once.

    Filters are pickled for the workers, so load a model in a `functools.cached_property`.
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
        """What `preproc clean` should tell the user first, such as why a limit is ignored."""
        return ""

    def check(self) -> None:
        """Raise `PreprocError` if the settings cannot work. Called before any text is read."""
        for limit in self.limits:
            if isnan(limit.value):
                raise PreprocError(f"`{limit.key}` must be a number, not nan")
            for upper in self.limits:
                if upper.is_upper > limit.is_upper and upper.value < limit.value:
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
        """A line's measure, or NaN if it has none. The line may be empty."""

    def measure(self, pairs: Pairs) -> "ArrayLike":
        # Unlike NumPy, `array` refuses the None of a forgotten `return`.
        return [array("d", map(self.measure_side, lines)) for lines in pairs.lines]


class PairFilter(Filter, ABC):
    """A filter that compares the source with the target."""

    needs_pairs = True

    @abstractmethod
    def measure_pair(self, source: str, target: str) -> float:
        """A pair's measure, or NaN if it has none. Either side may be empty."""

    def measure(self, pairs: Pairs) -> "ArrayLike":
        return array("d", map(self.measure_pair, *pairs.lines))
