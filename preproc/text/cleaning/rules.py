"""The rules of `clean`: patterns, lengths, overlap, language and duplicates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Literal

from preproc.errors import PreprocError
from preproc.native import classes
from preproc.text.cleaning.duplicates import KnownLines
from preproc.text.cleaning.verdicts import Judge, JudgeSpec
from preproc.text.lines import split_lines
from preproc.text.protection.patterns import check_patterns
from preproc.text.scripts import length_of, plain_length

# A line is dropped for the first of these that applies.
REASONS = (
    "pattern",
    "empty",
    "too-short",
    "too-long",
    "ratio",
    "long-word",
    "identical",
    "overlap",
    "language",
    "duplicate",
)


@dataclass(frozen=True)
class Rules(JudgeSpec):
    """Limits are inclusive, and None turns one off."""

    patterns: tuple[str, ...] = ()  # drop where one of them is found in a side
    min_words: int = 1
    max_words: int | None = 250
    ratio: float | None = 9.0
    max_word_length: int | None = None  # in characters
    identical: bool = True  # drop a pair whose sides are equal
    # Drop where a side is one of these lines. Stored cache keys have b"" for none.
    excluded: KnownLines | Literal[b""] = b""
    languages: tuple[str, ...] = ()  # to identify: a name for each side
    dedup: bool = False
    plain_count: bool = False  # words end at whitespace alone, even in unspaced scripts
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

    def reasons(self, sides: int) -> list[str]:
        """Only those of the rules that are on."""
        active = (
            self.patterns,
            self.min_words > 0,
            self.min_words > 1,
            self.max_words is not None,
            self.ratio is not None and sides > 1,
            self.max_word_length is not None,
            self.identical and sides > 1,
            self.excluded,
            self.languages,
            self.dedup,
        )
        return [reason for reason, on in zip(REASONS, active, strict=True) if on]

    def load(self, sides: int, native: bool) -> Judge:
        names = ["kept", *self.reasons(sides)]
        if native:
            from preproc.text.cleaning import _judge

            lengths = None if self.plain_count else classes.length_table()
            by_shape: Judge = _judge.Judge(self, names, lengths)
        else:
            by_shape = _reference(self, names)
        searches = [re.compile(pattern).search for pattern in self.patterns]
        if self.languages:
            from preproc.text.cleaning.language_id import LanguageCheck

            check = LanguageCheck(self.languages, native)

        def judge(texts: Sequence[bytes]) -> bytearray:
            verdicts = by_shape(texts)
            if self.excluded:
                for text in texts:
                    self.excluded.mark(text, verdicts, names.index("overlap"))
            for lines in map(split_lines, texts) if searches else ():
                for search in searches:
                    for index in [index for index, hit in enumerate(map(search, lines)) if hit]:
                        verdicts[index] = names.index("pattern")
            if self.languages:
                check.mark(texts, verdicts, names.index("language"))
            return verdicts

        return judge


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
