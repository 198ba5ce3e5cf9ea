"""The filter on the lengths of a pair's sides, and on identical sides.

These rules are on by default, so one kernel gives all their verdicts in one pass, without NumPy.
"""

from collections.abc import Sequence
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING

from preproc.errors import PreprocError
from preproc.native import classes
from preproc.native.choice import uses_kernels
from preproc.text.cleaning.filter import Filter, Pairs
from preproc.text.cleaning.options import COUNT, Limit, Option, Scale, at_least, at_most
from preproc.text.scripts import length_of, plain_length

if TYPE_CHECKING:
    from preproc.text.cleaning._judge import LengthKernel


class LengthFilter(Filter):
    options = (
        at_least(
            "min",
            COUNT,
            reason="too-short",
            unit="words",
            help="Fewest words in a side.",
            default=1,
            zero_is_off=True,
        ),
        at_most(
            "max",
            COUNT,
            reason="too-long",
            unit="words",
            help="Most words in a side.",
            default=250,
            zero_is_off=True,
        ),
        at_most(
            "ratio",
            Scale("RATIO", 0),
            reason="ratio",
            unit="words of the longer side for each of the shorter",
            default=9.0,
            zero_is_off=True,
        ),
        at_most(
            "max_word_length",
            COUNT,
            reason="long-word",
            unit="characters in the longest word",
            default=0,
            zero_is_off=True,
        ),
        Option(
            "plain_count",
            bool,
            "Count words by whitespace alone, as Moses does, even in Chinese or Thai.",
            False,
        ),
        Option(
            "keep_identical",
            bool,
            "Whether to keep pairs whose sides are equal.  "
            "[default: drop, but keep between varieties of a language]",
            off_flag="--drop-identical",
        ),
    )
    chunk_size = 1 << 20

    @property
    def limits(self) -> Sequence[Limit]:
        """The limits, named for one side or for two. At `min` 1, the reason is "empty"."""
        is_pair, limits = len(self.languages) > 1, []
        for limit in super().limits:
            if limit.unit == "words" and is_pair:
                side = "longer" if limit.is_upper else "shorter"
                limit = limit._replace(unit=f"words in the {side} side")
            if limit.key == "min" and limit.value == 1:
                limit = limit._replace(reason="empty")
            if is_pair or limit.key != "ratio":
                limits.append(limit)
        return limits

    @property
    def reasons(self) -> Sequence[str]:
        empty = ["empty"] if self.settings.min > 1 else []
        return [*empty, *super().reasons, *(["identical"] if self._drops_identical else [])]

    @cached_property
    def _drops_identical(self) -> bool:
        keeps = self.settings.keep_identical
        return len(self.languages) > 1 and not (keeps or allows_copies(keeps, self.languages))

    def check(self) -> None:
        least, most, ratio = self.settings.min, self.settings.max, self.settings.ratio
        if 0 < most < least:
            raise PreprocError(f"clean: no line has at least {least} and at most {most} words")
        if ratio and not ratio >= 1:
            raise PreprocError(
                f"clean: the ratio is the longer side's over the shorter's, so {ratio} "
                "would drop every pair; give 1 or more, or 0 for no limit"
            )

    def judge(self, pairs: Pairs) -> None:
        if uses_kernels():
            self._kernel.mark(pairs.sides, pairs.verdicts, pairs.reasons)
        else:
            for index, reason in enumerate(map(self._reference_reason, *pairs.lines)):
                if reason:
                    pairs.drop(reason, [index])
        if pairs.is_reviewed:
            self._record_measures(pairs)

    @cached_property
    def _kernel(self) -> "LengthKernel":
        from preproc.text.cleaning._judge import LengthKernel

        lengths = None if self.settings.plain_count else classes.length_table()
        return LengthKernel(self.settings, self._drops_identical, lengths)

    def _record_measures(self, pairs: Pairs) -> None:
        """Fill in `pairs.measures` for the report, from the lengths that the kernel last saw."""
        import numpy as np

        if not uses_kernels():  # then the kernel has not seen this block yet
            self._kernel.mark(pairs.sides, bytearray(pairs.verdicts), pairs.reasons)
        lengths = self._kernel.last_lengths(len(pairs.sides), self.settings.max_word_length > 0)
        source, target, longest = np.frombuffer(lengths, np.int32).reshape(-1, 3).T.astype(float)
        fewest, most = np.minimum(source, target), np.maximum(source, target)
        ratio = np.divide(most, fewest, out=np.full(len(most), np.nan), where=fewest > 0)
        by_key = {"min": fewest, "max": most, "ratio": ratio, "max_word_length": longest}
        pairs.measures |= {limit: by_key[limit.key] for limit in self.limits if limit.has_chart}

    def _reference_reason(self, *sides: str) -> str | None:
        """The kernel's twin in Python: the reason to drop one pair, if there is any."""
        settings = self.settings
        measure = plain_length if settings.plain_count else length_of
        words, longest = zip(*map(measure, sides), strict=True)
        fewest, most = min(words), max(words)
        if fewest < settings.min:
            return "too-short" if fewest else "empty"
        if 0 < settings.max < most:
            return "too-long"
        if most and 0 < settings.ratio < (most / fewest if fewest else inf):
            return "ratio"
        if 0 < settings.max_word_length < max(longest):
            return "long-word"
        return "identical" if self._drops_identical and most and sides[0] == sides[1] else None


def allows_copies(keep_identical: bool | None, languages: Sequence[str]) -> bool:
    """Whether a copy is a good translation: as between en-US and en-GB, unless the user says no."""
    from preproc.text.languages import are_varieties

    return keep_identical is not False and len(languages) == 2 and are_varieties(*languages)
