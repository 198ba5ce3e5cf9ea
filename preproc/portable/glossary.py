"""Finding a glossary's terms in a source."""

from collections import defaultdict
from collections.abc import Iterable
from unicodedata import normalize

from .matching import GLOSSARY_TERM, Match
from .words import SPACED, compiled, folded

starts_in_word = compiled(rf"(?<={SPACED}){SPACED}").match
# Korean writes its particles onto a noun.
ends_in_word = compiled(rf"(?<={SPACED})[{SPACED}--\p{{Hangul}}]").match


class Glossary:
    """Pairs of terms. The longest source wins, and then the first pair.

    A source in lower case matches in any case, and another as it is written or in capitals.
    """

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._pairs: dict[str, list[tuple[str, str]]] = defaultdict(list)
        lengths = defaultdict(set)
        for pair in pairs:
            source, target = (" ".join(normalize("NFC", term).split()) for term in pair)
            if source and target:
                self._pairs[key := _key(source)].append((source, target))
                lengths[key[:2]].add(len(key))
        # By the first two characters of a term, the lengths that it may have.
        self._lengths = {start: sorted(sizes, reverse=True) for start, sizes in lengths.items()}

    def find(self, sentence: str, *, any_case: bool = False) -> list[Match]:
        """The terms in the sentence, from left to right."""
        keys, matches, done = _key(sentence), [], 0
        for start in range(len(keys)):
            lengths = *self._lengths.get(keys[start : start + 2], ()), 1
            if start < done or (len(lengths) == 1 and keys[start] not in self._lengths):
                continue
            for end in (start + length for length in lengths if start + length <= len(keys)):
                pairs = self._pairs.get(keys[start:end])
                if not pairs or starts_in_word(sentence, start) or ends_in_word(sentence, end):
                    continue
                if target := _target_for(sentence[start:end], pairs, any_case):
                    matches.append(Match(start, end, sentence[start:end], GLOSSARY_TERM, target))
                    done = end
                    break
        return matches


def _key(text: str) -> str:
    return folded(text).translate({0x2019: "'", 0xA0: " ", 0x0A: " "})


def _target_for(written: str, pairs: list[tuple[str, str]], any_case: bool) -> str | None:
    def has_capitals_of(source: str) -> bool:
        letters = zip(source, written, strict=True)
        return all(theirs.isupper() for ours, theirs in letters if ours.isupper())

    exact = (target for source, target in pairs if source == written)
    fitting = (target for source, target in pairs if any_case or has_capitals_of(source))
    return next(exact, None) or next(fitting, None)
