"""The rules of `clean`: patterns, lengths, content, overlap, language, scores and duplicates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING

from preproc.errors import PreprocError
from preproc.native import classes
from preproc.native.choice import uses_kernels
from preproc.text.cleaning.content import ContentRules
from preproc.text.cleaning.duplicates import (
    KnownLines,
    Sides,
    comparable,
    fingerprints_of,
    sides_in,
)
from preproc.text.cleaning.scores import ScoreRules
from preproc.text.cleaning.verdicts import (
    DUPLICATE,
    OUTRANKED,
    Judge,
    JudgeSpec,
    Limit,
    Measures,
    MeasuringJudge,
    Ranking,
)
from preproc.text.lines import split_lines
from preproc.text.protection.patterns import check_patterns
from preproc.text.scripts import length_of, plain_length

if TYPE_CHECKING:
    from preproc.text.cleaning import _judge

NO_CONTENT_RULES, NO_SCORE_RULES = ContentRules(), ScoreRules()


@dataclass(frozen=True)
class Rules(JudgeSpec):
    """Limits are inclusive, and None turns one off."""

    patterns: tuple[str, ...] = ()  # drop where one of them is found in a side
    min_words: int = 1
    max_words: int | None = 250
    ratio: float | None = 9.0
    max_word_length: int | None = None  # in characters
    identical: bool = True  # drop a pair whose sides are equal
    # Drop where a side is one of these lines.
    excluded: KnownLines | None = None
    languages: tuple[str, ...] = ()  # to identify: a name for each side
    dedup: bool = False
    plain_count: bool = False  # words end at whitespace alone, even in unspaced scripts
    dedup_by: Sides = "both"
    exclude_by: Sides = "both"
    loose_match: bool = False  # for duplicates
    content: ContentRules = NO_CONTENT_RULES
    scores: ScoreRules = NO_SCORE_RULES  # if any is on, the scores are the last input
    # Its version, so that neither a cache nor a journal outlives it.
    identifier: str = field(default="", init=False)

    def __post_init__(self) -> None:
        check_patterns(self.patterns, "clean")
        if self.max_words is not None and self.max_words < self.min_words:
            raise PreprocError(
                f"clean: no line has at least {self.min_words} and at most {self.max_words} words"
            )
        if self.ratio is not None and not self.ratio >= 1:
            raise PreprocError(
                f"clean: the ratio is the longer side's over the shorter's, so {self.ratio} "
                "would drop every pair; give 1 or more"
            )
        if self.languages:
            from preproc.text.cleaning import language_id

            language_id.check_languages(self.languages)
            object.__setattr__(self, "identifier", language_id.identifier_version())

    @property
    def chunk_size(self) -> int:
        return 256 << 10 if self.languages else 1 << 20

    @property
    def ranking(self) -> Ranking | None:
        return Ranking(self.scores.keep_best, self.scores.best_copy) if self.scores.ranks else None

    def reasons(self, sides: int) -> list[str]:
        """Of the rules that are on. A line is dropped for the first that applies."""
        active = {
            "pattern": self.patterns,
            "empty": self.min_words > 0,
            "too-short": self.min_words > 1,
            "too-long": self.max_words is not None,
            "ratio": self.ratio is not None and sides > 1,
            "long-word": self.max_word_length is not None,
            "identical": self.identical and sides > 1,
            **dict.fromkeys(self.content.reasons(sides), True),
            "overlap": self.excluded,
            "language": self.languages,
            "no-number": self.scores,
            "score": self.scores.min_score is not None,
            DUPLICATE: self.dedup,
            OUTRANKED: self.scores.keep_best is not None,
        }
        return [reason for reason, on in active.items() if on]

    def limits(self, sides: int) -> list[Limit]:
        return [*self.length_limits(sides), *self.content.limits(sides), *self.scores.limits()]

    def length_limits(self, sides: int) -> list[Limit]:
        shorter, longer = (f" in the {it} side" * (sides > 1) for it in ("shorter", "longer"))
        ratio = self.ratio if sides > 1 and self.ratio != inf else None
        limits = [
            (
                "min",
                self.min_words,
                f"words{shorter}",
                "too-short" if self.min_words > 1 else "empty",
            ),
            ("max", self.max_words, f"words{longer}", "too-long"),
            ("ratio", ratio, "words of the longer side for each of the shorter", "ratio"),
            (
                "max_word_length",
                self.max_word_length,
                "characters in the longest word",
                "long-word",
            ),
        ]
        return [Limit(key, value, unit, reason) for key, value, unit, reason in limits if value]

    def fingerprints(self, sides: Sequence[bytes]) -> bytes:
        texts = [comparable(text, self.loose_match) for text in sides_in(sides, self.dedup_by)]
        return fingerprints_of(texts)

    def load(self, sides: int) -> Judge:
        return _RulesJudge(self, sides).verdicts

    def load_measuring(self, sides: int) -> MeasuringJudge:
        return _RulesJudge(self, sides).measured


class _RulesJudge:
    def __init__(self, rules: Rules, sides: int) -> None:
        self._rules, self._sides = rules, sides
        self._names = names = ["kept", *rules.reasons(sides)]
        self._by_length = self._kernel if uses_kernels() else _reference(rules, names)
        self._content = rules.content.reasons(sides) and rules.content.load(sides, names)
        self._searches = [re.compile(pattern).search for pattern in rules.patterns]
        if rules.languages:
            from preproc.text.cleaning.language_id import LanguageCheck

            self._language = LanguageCheck(rules.languages)

    @cached_property
    def _kernel(self) -> "_judge.Judge":
        from preproc.text.cleaning import _judge

        lengths = None if self._rules.plain_count else classes.length_table()
        return _judge.Judge(self._rules, self._names, lengths)

    def verdicts(self, texts: Sequence[bytes]) -> bytearray:
        return self._judge(texts)[0]

    def measured(self, texts: Sequence[bytes]) -> tuple[bytearray, Measures]:
        import numpy as np

        verdicts, measures = self._judge(texts)
        if self._by_length is not self._kernel:  # the reference engine does not measure
            self._kernel(texts[: self._sides])
        lengths = self._kernel.last_lengths(self._sides, self._rules.max_word_length is not None)
        source, target, longest = np.frombuffer(lengths, np.int32).reshape(-1, 3).T.astype(float)
        fewest, most = np.minimum(source, target), np.maximum(source, target)
        ratio = np.divide(most, fewest, out=np.full(len(most), np.nan), where=fewest > 0)
        by_key = {"min": fewest, "max": most, "ratio": ratio, "max_word_length": longest}
        keys = (limit.key for limit in self._rules.length_limits(self._sides))
        return verdicts, [*map(by_key.__getitem__, keys), *measures]

    def _judge(self, inputs: Sequence[bytes]) -> tuple[bytearray, Measures]:
        rules, names, texts = self._rules, self._names, inputs[: self._sides]
        verdicts = self._by_length(texts)
        measures = [*self._content(texts, verdicts)] if self._content else []
        if rules.excluded:
            for text in sides_in(texts, rules.exclude_by):
                rules.excluded.mark(text, verdicts, names.index("overlap"))
        for lines in map(split_lines, texts) if self._searches else ():
            for search in self._searches:
                for index in [index for index, hit in enumerate(map(search, lines)) if hit]:
                    verdicts[index] = names.index("pattern")
        if rules.languages:
            self._language.mark(texts, verdicts, names.index("language"))
        if rules.scores:
            measures += rules.scores.mark(inputs[-1], verdicts, names)
        return verdicts, measures


def _reference(rules: Rules, names: list[str]) -> Judge:
    measure = plain_length if rules.plain_count else length_of

    def reason(*sides: str) -> str:
        words, longest = zip(*map(measure, sides), strict=True)
        fewest, most = min(words), max(words)
        if fewest < rules.min_words:
            return "too-short" if fewest else "empty"
        if rules.max_words is not None and most > rules.max_words:
            return "too-long"
        if rules.ratio is not None and most and (most / fewest if fewest else inf) > rules.ratio:
            return "ratio"
        if rules.max_word_length is not None and max(longest) > rules.max_word_length:
            return "long-word"
        if rules.identical and most and len(sides) == 2 and sides[0] == sides[1]:
            return "identical"
        return "kept"

    return lambda texts: bytearray(map(names.index, map(reason, *map(split_lines, texts))))
