"""Where each dialect of the tokenizer splits commas and apostrophes, as data."""

from typing import NamedTuple

from preproc.text.moses.classes import ALPHA, END, LETTER_S, NUMBER

DIALECTS = ("sacremoses", "perl", "unicode")
# The ampersand comes first, or it would be escaped again in the others.
ESCAPES = {
    "&": "&amp;",
    "|": "&#124;",
    "<": "&lt;",
    ">": "&gt;",
    "'": "&apos;",
    '"': "&quot;",
    "[": "&#91;",
    "]": "&#93;",
}
# Perl keeps these inside a word, before a small letter: EU:n, col·lecció.
PERL_INNER_MARKS = {"fi": ":", "sv": ":", "ca": "·", "tdt": "'"}


class Side(NamedTuple):
    """What must stand on one side of a mark, and whether a space is put there."""

    classes: int = 0  # 0: anything, or nothing
    present: bool = True  # false: a character that is in none of the classes
    spaced: bool = True


class Split(NamedTuple):
    left: Side
    mark: str
    right: Side


ANYTHING = Side()
LETTER = Side(ALPHA)
NO_LETTER = Side(ALPHA, present=False)
ATTACHED_LETTER = Side(ALPHA, spaced=False)

COMMAS = (
    Split(Side(NUMBER, present=False), ",", ANYTHING),
    Split(ANYTHING, ",", Side(NUMBER, present=False)),
    Split(Side(NUMBER), ",", Side(END)),
)
OUTSIDE_WORDS = (
    Split(NO_LETTER, "'", NO_LETTER),
    Split(NO_LETTER, "'", LETTER),
    Split(LETTER, "'", NO_LETTER),
)
ELISIONS = (*OUTSIDE_WORDS, Split(ATTACHED_LETTER, "'", LETTER))
CONTRACTIONS = (
    Split(NO_LETTER, "'", NO_LETTER),
    Split(Side(ALPHA | NUMBER, present=False), "'", LETTER),
    Split(LETTER, "'", NO_LETTER),
    Split(LETTER, "'", ATTACHED_LETTER),
    Split(Side(NUMBER), "'", Side(LETTER_S, spaced=False)),
)
EVERYWHERE = (Split(ANYTHING, "'", ANYTHING),)

APOSTROPHES = {"en": CONTRACTIONS, "fr": ELISIONS, "it": ELISIONS}
PERL_APOSTROPHES = {"ga": ELISIONS, "ca": ELISIONS, "so": OUTSIDE_WORDS, "tdt": OUTSIDE_WORDS}


def splits(dialect: str, language: str) -> tuple[Split, ...]:
    known: dict[str, tuple[Split, ...]] = {**APOSTROPHES}
    if dialect == "perl":
        known |= PERL_APOSTROPHES
    return COMMAS + known.get(language, EVERYWHERE)


def inner_mark(dialect: str, language: str) -> str:
    return PERL_INNER_MARKS.get(language, "") if dialect == "perl" else ""


def escape(text: str) -> str:
    for character, entity in ESCAPES.items():
        text = text.replace(character, entity)
    return text
