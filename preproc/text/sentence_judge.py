"""Answers the sentence kernel's questions by the rules, and says which answers it may keep."""

import re
from functools import lru_cache

import regex

from preproc.portable.sentences import stops
from preproc.portable.sentences.abbreviations import WordKind
from preproc.portable.sentences.rules import SentenceRules, is_lowercase
from preproc.portable.sentences.stopless import THAI_OR_LAO, cut_at_spaces
from preproc.text import _sentences as kernel

# The joints whose answer may depend on more than the next letter. The kernel asks each time.
OPEN_ENDED = regex.compile(
    rf"""(?x)
    [<{stops.STAND_INS}] | \[\d | \w.  # a tag, a stand-in for a stop, a footnote, an underscore
    | (?:["”'’»]\ ? | [」』）)]) (?:(?!\p{{Han}})\p{{Lo}} | 的) | ។ល  # a particle, Khmer's "etc."
    | (?:…|[{stops.PERIODS}].*[{stops.PERIODS}]).*I  # the word "I" after an ellipsis
    | {stops.URDU_STOP}[\d\p{{No}}]  # a decimal point
    """
)
# For each kind of token, one of each sort that some rule tells apart.
SAMPLES = {
    WordKind.ORDINARY: ("ordinary", "it", "家", "རེད"),
    WordKind.NUMBER: ("2000",),
    WordKind.TITLE: ("Prof",),
}
# Tokens of no such kind, after which even a stop that ends every other sentence does not.
OTHER_SAMPLES = ("(", "- " * 40, "ایس")
PLACES: dict[WordKind | None, int] = {kind: place for place, kind in enumerate(SAMPLES)}
NO_ANSWER = bytes(3)

STOP = regex.compile(stops.STOP, regex.VERSION1)
HAS_STAND_INS = regex.compile(stops.HAS_STAND_INS)
LISTED_CLASSES = {
    **dict.fromkeys(stops.SPACES, kernel.SPACE),
    **dict.fromkeys(stops.STAND_INS, kernel.STAND_IN),
    **dict.fromkeys(stops.QUOTES, kernel.QUOTE),
    **{
        bracket: kernel.FIRST_BRACKET << number | kernel.OPENS * (bracket in left)
        for number, (left, right, _) in enumerate(stops.BRACKETS)
        for bracket in left + right
    },
}


class SentenceJudge:
    """Tries a joint out after sample tokens. The kernel keeps an answer on which they agree."""

    def __init__(self, rules: SentenceRules) -> None:
        self._rules = rules
        self._answers = lru_cache(1 << 12)(self._answers_for)

    def ask(self, line: str, start: int, at: int) -> tuple[int, int, int]:
        """The kernel's `Answer` for the stop at `at`, in a sentence from `start`."""
        if not (ending := stops.ENDING.match(line, at)):
            return 0, 0, 1
        end, following = self._rules.gap(line, start, ending) or (at, at)
        return end - at, following - at, ending.end("closers") - at

    def ask_joint(self, joint: str, starts_lowercase: bool) -> bytes:
        """The answer after each kind in `SAMPLES` and after any token, or only the last."""
        if OPEN_ENDED.search(joint):
            return NO_ANSWER
        return self._answers(joint[:-1] + _typical(joint[-1]), starts_lowercase)

    def ask_token(self, token: str) -> int:
        """The place of the token's answer among a joint's."""
        return PLACES.get(self._rules.sure_kind(token), len(PLACES))

    def ask_character(self, character: str) -> int:
        return (
            LISTED_CLASSES.get(character, 0)
            | kernel.LOWERCASE * is_lowercase(character)
            | kernel.HAS_STAND_INS * bool(HAS_STAND_INS.match(character))
            | kernel.STOPLESS * bool(THAI_OR_LAO.match(character))
            | kernel.STOP * bool(STOP.match(character))
        )

    def cut_stopless(self, sentences: str) -> str:
        """One line's sentences, which have an LF between them, with more cuts in Thai or Lao."""
        spans = [sentence.span() for sentence in re.finditer("[^\n]+", sentences)]
        return "\n".join([sentences[start:end] for start, end in cut_at_spaces(sentences, spans)])

    def _answers_for(self, joint: str, starts_lowercase: bool) -> bytes:
        first = "lorem" if starts_lowercase else "Lorem"
        # A straight quote closes a quotation only if one is open.
        openings = (first, f'"{first}') if '"' in joint else (first,)

        def answers_after(tokens: tuple[str, ...]) -> set[bytes]:
            texts = (f"{opening} {token}" for opening in openings for token in tokens)
            return {bytes(self.ask(text + joint, 0, len(text))) for text in texts}

        by_kind = [*map(answers_after, SAMPLES.values())]
        after_any = answers_after(OTHER_SAMPLES).union(*by_kind)
        if len(after_any) == 1:
            return after_any.pop()
        return b"".join(each.pop() if len(each) == 1 else NO_ANSWER for each in by_kind) + NO_ANSWER


def _typical(letter: str) -> str:
    """A letter that the rules treat like this one, so that few joints need trying out."""
    if letter.isalpha() and letter.isupper():
        return "X"
    if letter.isalpha() and is_lowercase(letter):
        return "x"
    return "家" if "一" <= letter <= "鿿" else letter
