"""A judge: the filters that run together in one pass over a corpus."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import NamedTuple

from preproc.text.cleaning.duplicates import Sides, fingerprints_of, loosened, sides_in
from preproc.text.cleaning.filter import DUPLICATE, OUTRANKED, Filter, Pairs


class Dedup(NamedTuple):
    """Which pairs count as copies of each other, and which copy stays."""

    by: Sides = "both"
    # Whether to ignore case, spacing and punctuation.
    is_loose: bool = False
    # Whether the copy with the highest score stays, and not the first.
    keeps_best: bool = False

    def fingerprints(self, sides: Sequence[bytes]) -> bytes:
        """A block's fingerprints, which are equal for the pairs that are copies."""
        compared = sides_in(sides, self.by)
        return fingerprints_of([*map(loosened, compared)] if self.is_loose else compared)


class Judge:
    """The filters of one pass in their order, and the two rules that compare pairs with each other.

    Those rules are `dedup`, and `keep_best`, the share of the pairs to keep by their scores. The
    judge only holds them, and the stages in stages/filter.py and stages/ranking.py apply them.
    """

    def __init__(
        self,
        name: str,
        filters: Sequence[Filter],
        dedup: Dedup | None = None,
        keep_best: float | None = None,
    ) -> None:
        """`name` is for progress bars and messages. All filters must be for the same languages."""
        self.name, self.dedup, self.keep_best = name, dedup, keep_best
        self.languages = filters[0].languages
        self.notes = [filter.note for filter in filters if filter.note]
        self.filters = [filter for filter in filters if filter.reasons]
        for filter in self.filters:
            filter.check()
        self.chunk_size = min((filter.chunk_size for filter in self.filters), default=1 << 20)
        # Whether a verdict needs the scores of all pairs.
        self.ranks = bool(keep_best or (dedup and dedup.keeps_best))
        reasons = [reason for filter in self.filters for reason in filter.reasons]
        comparisons = {DUPLICATE: dedup, OUTRANKED: keep_best}
        reasons += [reason for reason, is_on in comparisons.items() if is_on]
        # The names of verdicts 1, 2 and so on. Several limits may share one.
        self.reasons = [*dict.fromkeys(reasons)]

    def __repr__(self) -> str:
        return f"Judge({vars(self)})"

    def load(self, is_reviewed: bool = False) -> Callable[[Sequence[bytes]], Pairs]:
        """Return the function that judges a block, given the lines of its sides and columns."""
        # Copies, so that what a filter loads is never pickled with the judge.
        filters = [*map(copy, self.filters)]

        def judge(texts: Sequence[bytes]) -> Pairs:
            pairs = Pairs(texts, len(self.languages), self.reasons, is_reviewed)
            for filter in filters:
                filter.judge(pairs)
            return pairs

        return judge
