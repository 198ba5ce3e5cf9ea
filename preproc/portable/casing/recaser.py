"""Recasing a sentence in upper or title case for the model, and giving the case back.

| Input | The model reads | It writes | Output |
| A DOG FROM THE USA | A dog from the USA | Ein Hund aus den USA | EIN HUND AUS DEN USA |
| A Dog Runs | A dog runs | Ein Hund rennt | Ein Hund Rennt |
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import log
from typing import NamedTuple

import regex

from ..orthography import CAPITAL_NOUNS
from ..profile import Segmenter
from .letters import capitalize, upper
from .spellings import RARE, Speller, Spellings

# The words that English headlines leave in lower case. They may leave other short ones too.
SMALL_WORDS = (
    "a an the and but or nor as than about above across after against along amid among around at "
    "before behind below beneath beside between beyond by despite down during for from in inside "
    "into like near of off on onto outside over past since through throughout to toward towards "
    "under until up upon versus via with within without"
)
# In letters. An acronym may have one more in a line that has nothing else.
SHORT_WORD, LONGEST_WORD = 3, 40
# A capitalized word is also counted where it starts a sentence, and in a joined dictionary as the
# target's noun. So within a sentence it must be this much likelier than the word in lower case.
NAME = log(4)

_SMALL_WORDS = frozenset(SMALL_WORDS.split())
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*+(?:['’]\p{L}[\p{L}\p{M}]*+)?")
_SENTENCE_START = regex.compile(r"(?<=(?:^|[.!?:]\s)[^\p{L}\p{N}.!?:]*)")
_ATTACHED = regex.compile(r"(?<=[-/])\p{Ll}++")
_LONG_LOWER_WORD = regex.compile(rf" (?=\p{{Ll}}{{5}})(?!(?:{SMALL_WORDS.replace(' ', '|')})\b)")
_CASELESS = regex.compile(r"[^\P{Lo}ªº]")
_CAPITALS = r"\p{Lu}{2,}+(?:['’]\p{Lu}++)?+\b"
# Emphasis in an ordinary sentence. A single word may be an acronym that spells one, as WHO does.
_SHOUTED = regex.compile(rf"(?=\p{{Lu}}{{2}})\b(?:{_CAPITALS}(?: {_CAPITALS})++|NOT\b)")
# USA, FBI and UK, but no syllable such as DOG.
_SHORT_ACRONYM = regex.compile(r"(?![^AEIOU][AEIOU][^AEIOU])[A-Z]{2,3}")
_NO_VOWEL = regex.compile(r"[B-DF-HJ-NP-TV-XZ]{2,}")

Known = Mapping[str, Spellings]


class Recased(NamedTuple):
    # The sentence as the training text would write it.
    text: str
    # Gives a translation of `text` the case that the sentence had.
    restore: Callable[[str], str] = str
    # Whether the sentence is only acronyms that the model has never seen, and would garble.
    is_unknown_acronym: bool = False


class Suspect(NamedTuple):
    """A sentence that looks as if it needs recasing. The training text may say otherwise."""

    # The words in question, and the method that recases them.
    words: list[str]
    recase: Callable[[str, list[str], Known], Recased]


class Recaser:
    """Recases sentences by what a model's dictionary says of their words.

    `counts` has the training count of each source subword, and `segment` turns raw texts into
    subwords. The languages are codes such as `de`.
    """

    def __init__(
        self,
        counts: Mapping[str, int],
        segment: Segmenter,
        source_language: str,
        target_language: str,
    ) -> None:
        self._source, self._target = source_language, target_language
        self._speller = Speller(counts, segment, source_language)

    def recase(self, sentences: Sequence[str]) -> list[Recased]:
        suspects = [*map(self._suspect, sentences)]
        known = self._speller.look_up(word for one in suspects if one for word in one.words)
        return [
            suspect.recase(sentence, suspect.words, known) if suspect else Recased(sentence)
            for sentence, suspect in zip(sentences, suspects, strict=True)
        ]

    def _suspect(self, sentence: str) -> Suspect | None:
        if not (_LONG_LOWER_WORD.search(sentence) or _CASELESS.search(sentence)):
            words = _cased_words(sentence)
            capitals = [word for word in words if word.replace("ß", "").isupper()]
            # A few words may stay as they are, such as `km` and `iPhone`.
            if len(capitals) > 0.7 * len(words):
                return Suspect(capitals, self._from_upper)
            if self._looks_like_title(_title_words(sentence)):
                return Suspect([*filter(_is_capitalized, words)], self._from_title)
        if (runs := _SHOUTED.findall(sentence)) and not _CASELESS.search(sentence):
            return Suspect(_cased_words(" ".join(runs)), self._from_shouted)
        return None

    def _looks_like_title(self, words: list[str]) -> bool:
        if len(words) < 2 or _is_small(words[0]) or _is_small(words[-1]):
            return False
        small = [*filter(_is_small, words)]
        if self._source in CAPITAL_NOUNS:
            return not small
        unlisted = [word for word in small if word not in _SMALL_WORDS]
        are_few = 2 * len(unlisted) < len(words) - len(small) - 1
        return are_few and all(len(word) <= SHORT_WORD for word in unlisted)

    def _from_upper(self, sentence: str, capitals: list[str], known: Known) -> Recased:
        if all(_may_be_acronym(known[word]) for word in capitals):
            is_unknown = not any(len(word) == 1 or known[word].as_given.known for word in capitals)
            is_alone = len(capitals) == len(_cased_words(sentence))
            is_odd = is_unknown and is_alone and not self._speller.is_mostly_capitals
            return Recased(sentence, is_unknown_acronym=is_odd)
        kept = frozenset(word for word in _cased_words(sentence) if word != word.upper())
        restore = partial(_to_upper, language=self._target, kept=kept)
        return Recased(self._respelled(sentence, {w: known[w] for w in capitals}), restore)

    def _from_title(self, sentence: str, capitalized: list[str], known: Known) -> Recased:
        spellings = {word: known[word] for word in capitalized}
        within = (word[0] for word in _WORD.finditer(sentence) if not _starts_sentence(word))
        rarities = [_rarity(known[word]) for word in within if word in spellings]
        evidence = [rarity for rarity in rarities if rarity > NAME]
        # One common word beside another kind may be part of a name, as in `Kanye West`.
        are_common = all(map(self._is_common, spellings.values()))
        may_be_name = not are_common and not sentence.endswith((".", "!", "?"))
        if sum(evidence) <= RARE or (may_be_name and len(evidence) < 2):
            return Recased(sentence)
        is_headline = any(map(_is_small, _title_words(sentence)))
        restore = partial(_to_title, language=self._target, is_headline=is_headline)
        return Recased(self._respelled(sentence, spellings), restore)

    def _is_common(self, word: Spellings) -> bool:
        """Whether a word is no name. A few lines of training may only start sentences with it."""
        is_starter = word.capitalized.known and not self._speller.has_read_much
        return word.lower.known or word.upper.known or is_starter

    def _from_shouted(self, sentence: str, capitals: list[str], known: Known) -> Recased:
        """No word of the translation is known to stand for these, so their capitals are lost."""

        def respell(run: regex.Match[str]) -> str:
            words = run[0].split()
            if not all(word in known and _is_shouted(known[word]) for word in words):
                return run[0]
            first = self._spelled(known[words[0]], _starts_sentence(run))
            return " ".join([first, *(self._spelled(known[word], False) for word in words[1:])])

        return Recased(_SHOUTED.sub(respell, sentence))

    def _respelled(self, sentence: str, spellings: Known) -> str:
        def respell(word: regex.Match[str]) -> str:
            found = spellings.get(word[0])
            return self._spelled(found, _starts_sentence(word)) if found else word[0]

        return _WORD.sub(respell, sentence)

    def _spelled(self, word: Spellings, starts_sentence: bool) -> str:
        small, capitalized, capitals, given = word
        if given.text.isupper() and not (small.known or capitalized.known):
            # In a few lines of training, even a common word may have no subword of its own.
            is_short = self._speller.has_read_much and _SHORT_ACRONYM.fullmatch(given.text)
            if is_short or _NO_VOWEL.fullmatch(given.text):
                return given.text
        if starts_sentence and capitalized.known and capitalized.cost <= capitals.cost:
            return capitalized.text
        handicap = -RARE if starts_sentence else NAME
        return min(
            (small.cost, 0, small.text),
            (capitalized.cost + handicap, 1, capitalized.text),
            (capitals.cost + max(handicap, 0), 2, capitals.text),
        )[-1]


def _cased_words(sentence: str) -> list[str]:
    words = _WORD.findall(sentence)
    return [word for word in words if len(word) <= LONGEST_WORD and word.lower() != word.upper()]


def _title_words(sentence: str) -> list[str]:
    """The words that show a title's style, as the `shirt` of `A Red T-shirt` does not."""
    return _cased_words(_ATTACHED.sub("", sentence))


def _starts_sentence(word: regex.Match[str]) -> bool:
    return bool(_SENTENCE_START.match(word.string, word.start()))


def _is_small(word: str) -> bool:
    """Whether the word is in lower case, as `3rd` is not."""
    return word.islower() and word[0].isalpha()


def _is_capitalized(word: str) -> bool:
    """Whether title case may have changed the word: `Man`, `Man'S` or `3Rd`, but not `USA`."""
    if word.startswith("IJ"):
        return word[2:].islower()
    return not word.islower() and word in (word.title(), word.capitalize())


def _rarity(word: Spellings) -> float:
    """How much rarer the word is as given than in lower or upper case, if it is known in either."""
    usual = (spelling for spelling in (word.lower, word.upper) if spelling.known)
    return max((word.as_given.cost - spelling.cost for spelling in usual), default=0)


def _is_shouted(word: Spellings) -> bool:
    """Whether the training text has a word in capitals far more often without them."""
    usual = word.lower, word.capitalized
    return any(spelling.known and word.as_given.cost - spelling.cost > RARE for spelling in usual)


def _may_be_acronym(word: Spellings) -> bool:
    text = word.as_given.text
    if len(text) == 1 or word.as_given.known:
        return True
    is_word = word.lower.known or word.capitalized.known
    return not is_word and (len(text) <= SHORT_WORD + 1 or bool(_NO_VOWEL.fullmatch(text)))


def _to_upper(translation: str, language: str, kept: frozenset[str]) -> str:
    return _WORD.sub(lambda w: w[0] if w[0] in kept else upper(w[0], language), translation)


def _to_title(translation: str, language: str, is_headline: bool) -> str:
    """Capitalize the words in lower case. A headline leaves short ones, but for its ends."""
    words = [*_WORD.finditer(translation)]

    def title(word: regex.Match[str]) -> str:
        is_within = words[0].start() < word.start() < words[-1].start()
        is_short = len(word[0]) <= SHORT_WORD or (language == "en" and word[0] in _SMALL_WORDS)
        if not word[0].islower() or (is_headline and is_within and is_short):
            return word[0]
        return capitalize(word[0], language)

    return _WORD.sub(title, translation)
