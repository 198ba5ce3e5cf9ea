"""What a recipe protects: patterns, and the terms of a glossary."""

import re
from itertools import groupby, takewhile
from operator import eq
from pathlib import Path

import msgspec

from preproc.files.reading.reader import parse_file, read_lines
from preproc.portable.matching.patterns import expand_lists
from preproc.text.protection.patterns import check_patterns, parse_patterns

# A character that makes a term part of a longer word. Scripts from Thai (U+0E00) on may be
# written without spaces, so their terms match anywhere.
WORD_CHARACTER = r"[^\W\u0e00-\U0010ffff]"
# `re` recurses into groups, so from this depth on the trie lists its terms, the longest first.
DEEPEST_BRANCH = 50


class ProtectSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A recipe's [protect] table."""

    # Regular expressions, or built-in lists such as :web:. They ignore case.
    patterns: tuple[str, ...] = ()
    # A glossary: literal words and phrases.
    terms: tuple[str, ...] = ()
    # Files of further patterns and terms, one on each line.
    patterns_file: Path | None = None
    terms_file: Path | None = None


class Protected(msgspec.Struct, frozen=True):
    """The text that no step may change, with the files read and the built-in lists expanded."""

    patterns: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.patterns or self.terms)

    def __or__(self, other: "Protected") -> "Protected":
        patterns = dict.fromkeys(self.patterns + other.patterns)
        return Protected((*patterns,), (*sorted({*self.terms, *other.terms}),))

    def check(self) -> None:
        """Validate what was loaded from pipeline.json, and so did not pass through `read`."""
        check_patterns(self.patterns, "patterns")
        if not all(self.terms):
            raise ValueError("a term is empty")

    @classmethod
    def read(cls, settings: ProtectSettings) -> "Protected":
        patterns = [*expand_lists(settings.patterns)]
        check_patterns(tuple(patterns), "patterns")
        if settings.patterns_file:
            patterns += parse_file(settings.patterns_file, parse_patterns)
        terms = [*settings.terms, *(read_lines(settings.terms_file) if settings.terms_file else ())]
        return cls(
            tuple(dict.fromkeys(filter(str.strip, patterns))),
            tuple(sorted({" ".join(term.split()) for term in terms} - {""})),
        )

    @property
    def glossaries(self) -> tuple[str, ...]:
        """A regular expression that finds the longest term as a whole word, or none without terms.

        It is a trie, since `re` would try a plain list of terms one by one at every place.
        """
        branches = []
        for first, group in groupby(sorted(self.terms), lambda term: term[0]):
            # The look-behind follows the first character, which lets `re` skip to that character.
            start = f"(?<!{WORD_CHARACTER}.)" if re.match(WORD_CHARACTER, first) else ""
            branches.append(re.escape(first) + start + _endings([*group], 1))
        end = f"(?!(?<={WORD_CHARACTER}){WORD_CHARACTER})"
        return (f"(?:{'|'.join(branches)}){end}",) if branches else ()


def _endings(terms: list[str], matched: int, depth: int = 0) -> str:
    """An expression for what may follow the `matched` characters that these sorted terms share."""
    alike = takewhile(bool, map(eq, terms[0][matched:], terms[-1][matched:]))
    shared = terms[0][: matched + sum(alike)]
    if depth == DEEPEST_BRANCH:
        branches = [re.escape(term[len(shared) :]) for term in sorted(terms, key=len, reverse=True)]
    else:
        longer = groupby((term for term in terms if term != shared), lambda term: term[len(shared)])
        branches = [_endings([*group], len(shared), depth + 1) for _, group in longer]
        branches += [""] * (terms[0] == shared)
    return f"{re.escape(shared[matched:])}(?:{'|'.join(branches)})"
