"""How often a model has seen each protected match, and which of them are tags."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from preproc.dataset.indexed import IndexedDataset
from preproc.nmt.data.codec import Codec
from preproc.nmt.data.data_bin import CHECKED_AT_A_TIME
from preproc.portable.matching.patterns import find_matches, linear_pattern
from preproc.portable.profile import LEARNED
from preproc.text.entities import unescape


class ProtectedTokens:
    """How often training saw the matches of [protect] in one language.

    `counts` has each token's count by id. By default, those of the dictionary are used.
    """

    def __init__(self, side: Codec, counts: Iterable[int] | None = None) -> None:
        self._side, self._counts_by_id = side, counts
        protected = side.preprocessing.description.protected
        self.terms = protected.terms
        self._searches = [linear_pattern(pattern, re.IGNORECASE) for pattern in protected.patterns]

    def find(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each pattern's matches."""
        return find_matches(self._searches, text)

    @classmethod
    def counted(cls, side: Codec, texts: Iterable[IndexedDataset]) -> "ProtectedTokens":
        """Count in binarized texts, since a joined dictionary does not tell the sides apart."""
        size = len(side.dictionary)
        stored = np.zeros(size, np.int64)
        for text in texts:
            for start in range(0, len(text.tokens), CHECKED_AT_A_TIME):
                stored += np.bincount(text.tokens[start : start + CHECKED_AT_A_TIME], None, size)
        counts = np.bincount(side.dictionary.read_as or np.arange(size), stored, size)
        return cls(side, counts.astype(np.int64).tolist())

    @cached_property
    def _counts(self) -> Counter[str]:
        """The count of each token, by its text without subword marks and entities."""
        dictionary = self._side.dictionary
        by_id = self._counts_by_id or dictionary.counts
        seen = [
            (token, count) for token, count in zip(dictionary.tokens, by_id, strict=True) if count
        ]
        texts = self._side.preprocessing.to_tokens([token for token, _ in seen], self._side.name)
        counts = Counter[str]()
        for text, (_, count) in zip(texts, seen, strict=True):
            counts[unescape(text.encode()).decode().strip()] += count
        return counts

    def count(self, match: str) -> int:
        """How often training saw the match. If it is several tokens, the rarest one counts."""
        return self._counts[match] or min((self._counts[word] for word in match.split()), default=0)

    @cached_property
    def learned(self) -> list[str]:
        """The frequent matches of the patterns, from the most frequent on, and then the terms."""
        counted = self._counts.most_common() if self._searches else ()
        frequent = (text for text, count in counted if count >= LEARNED)
        matches = [text for text in frequent if (0, len(text)) in self.find(text)]
        return matches + [term for term in self.terms if self.count(term) >= LEARNED]


def tags_among(source: ProtectedTokens, target: ProtectedTokens) -> list[str]:
    """The matches that the targets mostly lack, and that so are tags, such as `<formal>`."""
    # A term in brackets or the like is meant as a tag, however rare it is.
    marked = (term for term in source.terms if not term[0].isalnum() and not term[-1].isalnum())
    candidates = {*source.learned, *marked}
    return sorted(text for text in candidates if 2 * target.count(text) < source.count(text))
