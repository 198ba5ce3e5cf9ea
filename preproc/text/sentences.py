"""Splits lines into sentences, by the rules in `portable/sentences.py`."""

from collections.abc import Callable
from dataclasses import dataclass

import regex

from preproc.native import classes
from preproc.native.choice import uses_kernels
from preproc.portable import stops
from preproc.portable.abbreviations import WordKind
from preproc.portable.sentences import SentenceRules, is_lowercase
from preproc.portable.stopless import THAI_OR_LAO, cut_at_spaces
from preproc.text.languages import known_language
from preproc.text.transform import Transform, TransformSpec

# The joints for which the rules look no further than the joint and the word before it.
USUAL_JOINT = regex.compile(
    rf"""(?xV1)
    # Not those that may go on as a particle after a quotation, Khmer's "etc." or a footnote.
    (?!.*\p{{P}}.*\p{{P}}.*[\p{{Lo}}--\p{{Han}}] | .ល | .*\[)
    (?: (?P<ambiguous>[.!?]) [\p{{Pe}}\p{{Pf}}\p{{Pi}}"'\xa0]* \  (?:[-–—]\ )?
        [\p{{Ps}}\p{{Pi}}"'¿¡\xa0]*
      | {stops.SURE_STOP} [\p{{Pe}}\p{{Pf}}]* (?:\ "?)? [\p{{Ps}}\p{{Pi}}]*
    ) [\p{{L}}\d]
    | \. [\p{{Latin}}\p{{Cyrillic}}\p{{Thai}}\d]
    | {stops.STOP} [\p{{Pe}}\p{{Pf}}\p{{Pi}}"']{{1,3}}  # at the line's end
    """
)
STOP = regex.compile(stops.STOP, regex.VERSION1)
HAS_STAND_INS = regex.compile(stops.HAS_STAND_INS)
# A word for each kind of token that a usual joint treats alike.
SAMPLES = {WordKind.ORDINARY: "ordinary", WordKind.NUMBER: "2000", WordKind.TITLE: "Prof"}
PLACES: dict[WordKind | None, int] = {kind: place for place, kind in enumerate(SAMPLES)}
# From a stop on: where its sentence ends (0 if it goes on), where the next one starts, and where
# the search for stops goes on.
Answer = tuple[int, int, int]


def prefixes_of(language: str) -> list[str]:
    """The nonbreaking prefixes for any name of a language. An unknown one gets the English."""
    return [line for line in classes.prefix_lines(known_language(language) or "en") if line]


def rules_of(language: str) -> SentenceRules:
    """The rules for any name of a language."""
    return SentenceRules(known_language(language) or "en", prefixes_of(language))


def sentence_splitter(language: str) -> Callable[[str], list[str]]:
    """The engine's function from a text to its sentences, as `SentenceRules.spans` finds them."""
    rules = rules_of(language)

    def split(text: str) -> list[str]:
        return [text[start:end] for start, end in rules.spans(text)]

    if not uses_kernels():
        return split
    from preproc.text._sentences import SentenceFinder

    split_line = SentenceFinder(_Judge(rules)).sentences
    return lambda text: split(text) if "\n" in text else split_line(text)


@dataclass(frozen=True)
class SentenceSpec(TransformSpec):
    """Writes a sentence a line. A blank line gives an empty one."""

    language: str
    aligned = False

    @property
    def name(self) -> str:
        return "split-sentences"

    def load(self) -> Transform:
        split = sentence_splitter(self.language)

        def transform(text: bytes, first_line: int) -> bytes:
            # Line by line, since one wide character would slow the codec down for a whole block.
            return b"\n".join(
                ["\n".join(split(line.decode())).encode() for line in text.split(b"\n")]
            )

        return transform


class _Judge:
    """Puts the kernel's questions to the rules."""

    cut_at_spaces = staticmethod(cut_at_spaces)

    def __init__(self, rules: SentenceRules) -> None:
        self._rules = rules

    def ask(self, line: str, start: int, at: int, last: int) -> Answer:
        """The answer for the stop at `at`, in a sentence from `start` and a text up to `last`."""
        if not (ending := stops.ENDING.match(line, at, last)):
            return 0, 0, 1
        end, following = self._rules.gap(line, start, ending) or (at, at)
        return end - at, following - at, ending.end() - at

    def ask_joint(self, joint: str, starts_lowercase: bool) -> tuple[Answer | None, ...]:
        """The answer after each of `SAMPLES` and after other tokens, or one that holds after all.

        None is for a stop that must be asked about each time.
        """
        usual = USUAL_JOINT.fullmatch(joint)
        if not usual:
            return (None,)
        opening = "lorem " if starts_lowercase else "Lorem "

        def answer_after(word: str) -> Answer:
            line = opening + word + joint
            return self.ask(line, 0, len(line) - len(joint), len(line))

        if not usual["ambiguous"]:
            return (answer_after("ordinary"),)
        # Before a small letter more than one word counts, unless the writer uses no capitals.
        if is_lowercase(joint[-1]) and not (starts_lowercase and joint[1:-1] == " "):
            return (None,)
        return *map(answer_after, SAMPLES.values()), None

    def ask_token(self, token: str) -> int:
        """The place of the token's answer among a joint's."""
        kind = self._rules.sure_kind(token) if token[-1] not in "([" else None
        return PLACES.get(kind, len(SAMPLES))

    def ask_character(self, character: str) -> int:
        from preproc.text import _sentences as kernel

        bits = {
            kernel.SPACE: character in stops.SPACES,
            kernel.LOWERCASE: is_lowercase(character),
            kernel.HAS_STAND_INS: HAS_STAND_INS.match(character),
            kernel.STOP: STOP.match(character),
            kernel.STAND_IN: character in stops.STAND_INS,
            kernel.STOPLESS: THAI_OR_LAO.match(character),
            kernel.OPENS: any(character in left for left, _, _ in stops.BRACKETS),
        }
        for number, (left, right, _) in enumerate(stops.BRACKETS):
            bits[kernel.FIRST_BRACKET << number] = character in left + right
        return sum(bit for bit, is_set in bits.items() if is_set)
