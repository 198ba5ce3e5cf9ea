"""The filter on pairs that share a line with other text, such as a test set."""

from collections.abc import Sequence

from preproc.text.cleaning.duplicates import sides_in
from preproc.text.cleaning.filter import Filter, Pairs


class OverlapFilter(Filter):
    """The settings are `excluded`, a `KnownLines` or None, and `exclude_by`: which sides count."""

    chunk_size = 1 << 20

    @property
    def reasons(self) -> Sequence[str]:
        return ["overlap"] if self.settings.excluded else []

    def judge(self, pairs: Pairs) -> None:
        for side in sides_in(pairs.sides, self.settings.exclude_by):
            self.settings.excluded.mark(side, pairs.verdicts, pairs.verdict_for("overlap"))
