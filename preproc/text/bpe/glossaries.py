"""Glossaries: regular expressions whose matches BPE neither splits nor joins to anything."""

import re
from itertools import pairwise

from preproc.errors import PreprocError
from preproc.text.protection.patterns import fault_of


class Glossaries:
    """subword-nmt's `--glossaries`, except that a group in a pattern duplicates no text."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        for pattern in patterns:
            if fault := fault_of(pattern):
                raise PreprocError(f"the glossary {fault}")
        joined = "|".join(patterns)
        try:
            self._patterns = [(re.compile(term), re.compile(f"^{term}$")) for term in patterns]
            self.whole = re.compile(f"^(?:{joined})$")
        except re.error as error:
            raise PreprocError(
                f"the glossary {joined!r} is no regular expression between ^ and $: {error}"
            ) from None
        self._any = re.compile(joined)

    def isolate(self, word: str) -> list[str]:
        """The word, cut before and after each match: `1USA` gives `1` and `USA`."""
        segments = [word]
        for inside, whole in self._patterns:
            segments = [
                piece
                for segment in segments
                for piece in ([segment] if whole.match(segment) else _cut(segment, inside))
            ]
        return segments

    def marked(self, word: bytes) -> list[tuple[bytes, bool]] | None:
        """The parts of `isolate`, each with whether it is a term. None if the word has no term."""
        if not self._any.search(text := word.decode()):
            return None
        return [(part.encode(), bool(self.whole.match(part))) for part in self.isolate(text)]


def _cut(segment: str, pattern: re.Pattern[str]) -> list[str]:
    edges = (edge for match in pattern.finditer(segment) for edge in match.span())
    return [segment[start:end] for start, end in pairwise([0, *edges, len(segment)]) if start < end]
