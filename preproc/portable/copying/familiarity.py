"""How well a model knows a text, judged by how often training saw its subwords."""

from collections import Counter
from functools import cached_property, lru_cache

from ..matching.marks import MARK
from ..profile import LEARNED, Profile, Segmenter
from ..words import UNIT, folded

# A model seldom copies more subwords than this without a slip.
LONGEST_COPY = 12
# No subword has more characters than this.
LONGEST_SUBWORD = 100
# No noun makes up so large a share of an ordinary text's subwords.
ARTICLE_SHARE = 0.005
# As a share of the subwords. Captions have fewer, and news has ten times as many.
RARE_DIGITS = 0.001


class Familiarity:
    def __init__(self, profile: Profile, segment: Segmenter) -> None:
        self._profile, self._segment = profile, segment
        self._target_total = sum(profile.target_counts.values())
        self._learned_subwords = lru_cache(maxsize=4096)(self._count_learned_subwords)

    def can_copy(self, text: str) -> bool:
        """Whether the text has a few subwords, all of which the model has learned."""
        return 0 < self._learned_subwords(text) <= LONGEST_COPY

    def knows_words(self, text: str) -> bool:
        """Whether the text's words are common enough to be whole subwords."""
        return 0 < self._learned_subwords(text) <= len(UNIT.findall(text))

    def target_frequency(self, word: str) -> int:
        """How often the target's dictionary has this lower-case word as one subword."""
        return self._target_words[word]

    def is_article(self, word: str) -> bool:
        """Whether the word is as common in the target as only articles and prepositions are."""
        return self._target_words[folded(word)] > ARTICLE_SHARE * self._target_total

    @cached_property
    def seldom_saw_digits(self) -> bool:
        """Whether numbers were so rare in training that the model is likely to lose one."""
        counts = self._profile.counts
        digits = sum(count for subword, count in counts.items() if subword[-1].isdecimal())
        return digits < RARE_DIGITS * sum(counts.values())

    def _count_learned_subwords(self, text: str) -> int:
        """The number of the text's subwords, or 0 if one of them is not learned."""
        if MARK.search(text) or len(text) > LONGEST_COPY * LONGEST_SUBWORD:
            return 0
        (subwords,), counts = self._segment([text]), self._profile.counts
        return len(subwords) * all(counts.get(subword, 0) >= LEARNED for subword in subwords)

    @cached_property
    def _target_words(self) -> Counter[str]:
        words = Counter[str]()
        for subword, count in self._profile.target_counts.items():
            words[folded(subword.removeprefix("▁"))] += count
        return words
