"""Finding a glossary's terms in a source."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from unicodedata import normalize

from ..orthography import CAPITAL_NOUNS
from ..words import SPACED, compiled, folded
from .matcher import GLOSSARY_TERM, Match

starts_in_word = compiled(rf"(?<={SPACED}){SPACED}").match
# Korean writes its particles onto a noun.
ends_in_word = compiled(rf"(?<={SPACED})[{SPACED}--\p{{Hangul}}]").match
# With a smaller share of its terms in lower case, a glossary's capitals are only a habit of typing.
FEW_IN_LOWER_CASE = 0.1


class Glossary:
    """Pairs of terms. The longest source wins, and then the first pair.

    A source in lower case matches in any case, and another as it is written or in capitals.
    """

    def __init__(self, pairs: Sequence[tuple[str, str]], languages: tuple[str, str]) -> None:
        self._pairs: dict[str, list[tuple[str, str]]] = defaultdict(list)
        lengths = defaultdict(set)
        in_lower_case = sum(source.strip()[:1].islower() for source, _ in pairs)
        if in_lower_case < FEW_IN_LOWER_CASE * len(pairs) and languages[0] not in CAPITAL_NOUNS:
            pairs = [*pairs, *_uncapitalized(pairs, languages[1])]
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


def _uncapitalized(pairs: Iterable[tuple[str, str]], language: str) -> Iterator[tuple[str, str]]:
    """The pairs as they are within a sentence. One that translates to itself is a name."""

    def lowered(term: str) -> str:
        return " ".join(folded(word) if word.istitle() else word for word in term.split())

    for source, target in pairs:
        if source != target:
            yield lowered(source), target if language in CAPITAL_NOUNS else lowered(target)


def _key(text: str) -> str:
    return folded(text).translate({0x2019: "'", 0xA0: " ", 0x0A: " "})


def _target_for(written: str, pairs: list[tuple[str, str]], any_case: bool) -> str | None:
    def has_capitals_of(source: str) -> bool:
        letters = zip(source, written, strict=True)
        return all(theirs.isupper() for ours, theirs in letters if ours.isupper())

    exact = (target for source, target in pairs if source == written)
    fitting = (target for source, target in pairs if any_case or has_capitals_of(source))
    return next(exact, None) or next(fitting, None)
