"""Where sentences start and end. A pattern finds each stop, and the words around it decide.

Every rule looks a bounded way from its stop, so the time is linear in the line.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import regex

from .abbreviations import Abbreviations, WordKind, is_urdu_letter_name
from .stopless import THAI_OR_LAO, cut_at_spaces
from .stops import (
    AMBIGUOUS,
    ENDING,
    IS_ENCLOSED,
    KHMER_ETCETERA,
    NO_BREAK,
    PERIODS,
    SPACES,
    TIBETAN_SHAD,
    URDU_STOP,
)

CONTEXT = 1000  # how many characters a rule may look to either side
LONGEST_TOKEN = 30
# Unlisted abbreviations are shorter than this, so a small letter may start the next sentence.
LONG_WORD = 5
# The languages that write "3." for "third".
ORDINAL_LANGUAGES = "bs cs da de et eu fi fo hr hu is lb lv nb nn no pl sk sl sr tr"
# German has nouns there, and the others put their dates first: "5 Mio. Euro", "2018 m. Vilniuje".
CAPITAL_AFTER_UNIT = ("de", "lb", "kk", "ky", "lt")

BEFORE_BLANK_LINE = re.compile(f"(?=\n(?:(?!\n)[{SPACES}])*+\n)")
# A sentence goes on at a comma, or at the word that follows a quotation in some languages.
CONTINUATION = regex.compile(
    r"""(?x) [,;،，、；：] | :(?!\S)
    | (?<=[」』）)”"]) (?:と(?!ころ|も|ても|にかく|き) | って | など
      | [のをがはに] | で(?![もは]) | 的(?![确確士]))
    | (?<=["”'’»]\ ?) (?: ဟု | လို့ | என்ற | అని | ಎಂದು | എന്ന | යැයි
      | (?:이?라[고며는] | 하?[고며] | 하면서) \s
      | (?:ብሎ | ብላ | ብለዋል | ብለው | በማለት | ሲል | ሲሉ | ኢሉ | ኢሎም) \b)
    """
)
FIRST_WORD = re.compile(r"(?:<[^<>]{1,200}>|[\W_]){0,12}+(\w{0,30})")
LIST_NUMBER = re.compile(r"\W*(?:\d{1,3}(?:\.\d+)*|[IVX]{1,5}|[ivx]{1,4}|[a-z])")
# A unit after its number, as in "13 h" and "5 тыс. руб", is followed by no name.
UNIT = re.compile(r"\d\s(?:[^\W\d]{1,4}\.?\s)?[^\W\d]+(?:/\w+)?$")
LETTER_OR_DIGIT = re.compile(r"[^\W_]")
IDEOGRAPH = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}“”（）"
IDEOGRAPHS = regex.compile(f"[{IDEOGRAPH}]{{2}}")
UNSPACED = regex.compile(rf"[{IDEOGRAPH}\p{{Hangul}}\p{{Khmer}}\p{{Myanmar}}]{{2}}")
# Except in Dzongkha, a shad also ends a clause. A sentence ends in a finite verb or a particle.
TIBETAN_END = re.compile(
    r"(?:རེད|ཡིན|ཡོད|འདུག|མེད|མིན|སོང|བྱུང|ཡོང|ཐུབ|བྱས|བཤད|བརྗོད|ཟེར|ཤོག|དགོས|རོགས|ལེགས|འོ|(\w)་\1ོ)་?$"
)

Span = tuple[int, int]


class SentenceRules:
    """Finds one language's sentences. `prefixes` are the lines of a nonbreaking-prefix file."""

    def __init__(self, language: str, prefixes: Sequence[str] = ()) -> None:
        self._language = re.split("[-_@]", language.lower())[0]
        self.has_ordinals = self._language in ORDINAL_LANGUAGES.split()
        self._abbreviations = Abbreviations(self._language, prefixes)
        self._is_starter = lru_cache(1 << 12)(self._abbreviations.is_starter)
        self._kind = lru_cache(1 << 12)(self._abbreviations.kind)

    def sentences(self, line: str) -> list[str]:
        return [line[start:end] for start, end in self.spans(line)]

    def spans(self, line: str) -> list[Span]:
        """The start and end of each sentence. Only `SPACES` lie outside them.

        A blank line ends a sentence, and a single line break counts as a space.
        """
        if "\n" in line:
            return self._spans_by_paragraph(line)
        if not (text := line.strip(SPACES)):
            return []
        if text != line:
            offset = line.find(text)
            return [(offset + start, offset + end) for start, end in self.spans(text)]
        spans, start = [], 0
        for ending in ENDING.finditer(line):
            if gap := self.gap(line, start, ending):
                spans.append((start, gap[0]))
                start = gap[1]
        spans.append((start, len(line)))
        return cut_at_spaces(line, spans) if THAI_OR_LAO.search(line) else spans

    def gap(self, line: str, start: int, ending: regex.Match[str]) -> Span | None:
        """The spaces after the sentence from `start`, if it ends at this match of `ENDING`."""
        at, last = ending.start(), len(line)
        if at <= start or ending.end() == last:
            return None
        end, following = _after_closing_quote(line, *ending.span("gap"))
        if following >= last or CONTINUATION.match(line, following) or IS_ENCLOSED.match(line, at):
            return None
        stops, closers = line[at : ending.start("closers")], line[ending.start("closers") : end]
        if stops == TIBETAN_SHAD and self._language != "dz":
            is_end = bool(TIBETAN_END.search(line, max(start, at - 8), at))
        elif stops == URDU_STOP:  # which also follows initials, and is a decimal point
            is_decimal = line[at - 1 : at + 2 : 2].isdigit()
            is_end = not (is_decimal or is_urdu_letter_name(line[max(start, at - 8) : at]))
        elif stops.strip(AMBIGUOUS + " ;:") or stops == "::":
            is_end = stops != KHMER_ETCETERA
        elif not LETTER_OR_DIGIT.search(line, max(start, at - 2 * LONGEST_TOKEN), at):
            is_end = False
        elif end == following and line[end - 1] not in NO_BREAK:
            is_end = _ends_without_space(line, at, stops, following)
        elif len(stops) == 1 and stops in PERIODS:
            is_end = self._period_ends(line, start, at, closers, following)
        else:
            is_end = _other_stops_end(line, start, stops, closers, following)
        return (end, following) if is_end else None

    def sure_kind(self, token: str) -> WordKind | None:
        """The kind of a token before a period, if that is the same in any case and place."""
        if not token.isalpha():
            token = ["", *token.split()][-1]
            if not LETTER_OR_DIGIT.search(token) or token[-1] in "([":
                return None
        if LIST_NUMBER.fullmatch(token) or (not token.isascii() and is_urdu_letter_name(token)):
            return None
        kind = self._abbreviations.kind(token, True)  # which knows more abbreviations
        is_sure = kind is WordKind.ORDINARY or kind is self._abbreviations.kind(token)
        return kind if is_sure else None

    def _period_ends(self, line: str, start: int, at: int, closers: str, following: int) -> bool:
        """Whether the sentence from `start` ends with the period at `at`."""
        before = line[max(start, at - 2 * LONGEST_TOKEN) : at]
        previous, token = ["", "", *before.split()][-2:]
        word = _first_word(line, following)
        if not word or (previous[-1:] in ("", ":") and LIST_NUMBER.fullmatch(token)):
            return False
        is_small = is_lowercase(word)
        is_uncased = _starts_lowercase(line, start) if is_small else before.isupper()
        kind = self._kind(token, is_uncased)
        if is_small and not is_uncased:
            is_long = len(token) >= LONG_WORD and token.isalpha() and not previous[-1:].isdigit()
            is_bare = line[at + 1 : following + 1] == f" {word[0]}"
            return kind is WordKind.ORDINARY and is_long and is_bare
        if kind is WordKind.ORDINARY or closers.strip(NO_BREAK + ")"):
            return True
        if kind is WordKind.NUMBER or kind is WordKind.SMALL_NUMBER:
            may_be_ordinal = is_lowercase(word[0]) or kind is WordKind.SMALL_NUMBER
            if not (self.has_ordinals and may_be_ordinal):
                return True
        elif kind is WordKind.TITLE or word[0].isdigit():
            return False
        elif kind is WordKind.DOUBTFUL:
            return True
        elif token.islower() and word.istitle() and UNIT.search(before):
            return self._language not in CAPITAL_AFTER_UNIT or self._is_starter(word)
        return self._starts_sentence(line, following, token)

    def _starts_sentence(self, line: str, following: int, abbreviation: str) -> bool:
        """Whether the word after an abbreviation has its capital only for starting a sentence."""
        word = _first_word(line, following)
        if not word[0].isupper() or line.startswith(".", following + len(word)):
            return False
        if self._is_starter(word.capitalize()):
            return True
        # After an initial or a title, even a common word is a name: "M. Le Pen".
        may_precede_name = abbreviation.istitle() and "." not in abbreviation
        nearby = max(0, following - CONTEXT), following + CONTEXT
        return not may_precede_name and line.find(f" {word.lower()} ", *nearby) >= 0

    def _spans_by_paragraph(self, text: str) -> list[Span]:
        spans, offset = [], 0
        for paragraph in BEFORE_BLANK_LINE.split(text):
            found = self.spans(paragraph.replace("\n", " "))
            spans += [(offset + start, offset + end) for start, end in found]
            offset += len(paragraph)
        return spans


def is_lowercase(word: str) -> bool:
    """False for "iPhone", and for Georgian, whose letters Unicode counts as lower case."""
    return word.islower() and word[0].islower() and not "ა" <= word[0] <= "ჿ"


def _other_stops_end(line: str, start: int, stops: str, closers: str, following: int) -> bool:
    """Whether an ellipsis, a question mark or an exclamation mark ends the sentence."""
    word = _first_word(line, following)
    if stops[0] in PERIODS + "…" and stops[-1] not in "!?":
        return word[:1].isupper() and word != "I"
    if not is_lowercase(word):
        return bool(word)
    # A quote or a dash leads on to the speaker: "Why?" he asked.
    is_speech = bool(closers) or line[following] in "-–—"
    return _starts_lowercase(line, start) and not is_speech


def _ends_without_space(line: str, at: int, stops: str, following: int) -> bool:
    """Whether ambiguous stops end a sentence of an unspaced script."""
    pair = line[at - 1] + line[following]
    if stops == ".":  # which also joins the parts of a name, in text that has a stop of its own
        nearby = max(0, at - CONTEXT), at + CONTEXT
        return bool(IDEOGRAPHS.match(pair)) and line.find("。", *nearby) < 0
    return "…" not in stops and ".." not in stops and bool(UNSPACED.match(pair))


def _after_closing_quote(line: str, end: int, following: int) -> Span:
    """Move a gap past a straight quote with spaces on both sides or none, if a quote is open."""
    if line[following] != '"' or (end < following and line[following + 1 : following + 2].strip()):
        return end, following
    before = line[max(0, end - CONTEXT) : end]
    if sum(map(before.count, '"“”„')) % 2 == 0:
        return end, following
    end = following = following + 1
    while following < len(line) and line[following] in SPACES:
        following += 1
    return end, following


def _starts_lowercase(line: str, start: int) -> bool:
    """Whether the sentence has a small first letter, so that its writer may use no capitals."""
    first = _first_word(line, start)[:1]
    if first.isdigit():  # after which anyone goes on with a small letter
        return line[max(0, start - CONTEXT) : start + CONTEXT].islower()
    return is_lowercase(first)


def _first_word(line: str, start: int) -> str:
    """The first word from `start` on, after any tags and punctuation."""
    found = FIRST_WORD.match(line, start)
    return found[1] if found else ""
