"""The dialects of the Moses tools, and their rules for splitting off commas and apostrophes.

`sacremoses` and `perl` give those tools' bytes. `unicode` is preproc's, and suits any script.
"""

from typing import Final, Literal, NamedTuple, get_args

from preproc.native.classes import ALPHA, END, LETTER_S, NUMBER

Dialect = Literal["unicode", "sacremoses", "perl"]
DIALECTS: tuple[Dialect, ...] = get_args(Dialect)
# The dialects of the steps that normalize and change case.
StepDialect = Literal["unicode", "sacremoses"]
# The other dialects harm text: they cut Thai words at their marks, and make 12 500 into 12,500.
DEFAULT_DIALECT: Final = "unicode"
# Marks that Perl keeps inside a word, before a small letter: EU:n, col·lecció.
PERL_INNER_MARKS = {"fi": ":", "sv": ":", "ca": "·", "tdt": "'"}


class Neighbour(NamedTuple):
    """What must stand on one side of a mark, and whether a space is put there."""

    classes: int = 0  # bits of `native.classes`; 0 matches anything, and the line's ends too
    present: bool = True  # false: a character that is in none of the classes
    spaced: bool = True


class SplitRule(NamedTuple):
    """Splits a mark off where both its neighbours fit."""

    left: Neighbour
    mark: str
    right: Neighbour


ANYTHING = Neighbour()
LETTER = Neighbour(ALPHA)
NO_LETTER = Neighbour(ALPHA, present=False)
ATTACHED_LETTER = Neighbour(ALPHA, spaced=False)

COMMAS = (
    SplitRule(Neighbour(NUMBER, present=False), ",", ANYTHING),
    SplitRule(ANYTHING, ",", Neighbour(NUMBER, present=False)),
    SplitRule(Neighbour(NUMBER), ",", Neighbour(END)),
)
OUTSIDE_WORDS = (
    SplitRule(NO_LETTER, "'", NO_LETTER),
    SplitRule(NO_LETTER, "'", LETTER),
    SplitRule(LETTER, "'", NO_LETTER),
)
ELISIONS = (*OUTSIDE_WORDS, SplitRule(ATTACHED_LETTER, "'", LETTER))
CONTRACTIONS = (
    SplitRule(NO_LETTER, "'", NO_LETTER),
    SplitRule(Neighbour(ALPHA | NUMBER, present=False), "'", LETTER),
    SplitRule(LETTER, "'", NO_LETTER),
    SplitRule(LETTER, "'", ATTACHED_LETTER),
    SplitRule(Neighbour(NUMBER), "'", Neighbour(LETTER_S, spaced=False)),
)
EVERYWHERE = (SplitRule(ANYTHING, "'", ANYTHING),)

APOSTROPHES = {"en": CONTRACTIONS, "fr": ELISIONS, "it": ELISIONS}
PERL_APOSTROPHES = {"ga": ELISIONS, "ca": ELISIONS, "so": OUTSIDE_WORDS, "tdt": OUTSIDE_WORDS}


def splits(dialect: str, language: str) -> tuple[SplitRule, ...]:
    """The rules for commas and apostrophes, in the order in which they apply."""
    known = {**APOSTROPHES, **PERL_APOSTROPHES} if dialect == "perl" else APOSTROPHES
    return COMMAS + known.get(language, EVERYWHERE)


def inner_mark(dialect: str, language: str) -> str:
    """The mark that stays inside a word before a small letter, or ""."""
    return PERL_INNER_MARKS.get(language, "") if dialect == "perl" else ""
