"""How well a lexicon explains a side's words by their consonants alone, whatever their spelling."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from preproc.text.cleaning._tokens import TokenBlock
from preproc.text.scoring._lexicon import Lexicon, Pairs
from preproc.text.scoring.features import Floats, SideAlignment
from preproc.text.scoring.terms import SYLLABLE, Terms, joined, learn_cohesion, terms_of

# The lexicon learns from this many usual lines, in this many rounds.
LESSONS, ROUNDS = 2000, 3
# The Unicode categories that are dropped. Zawgyi Burmese has some of its marks at digits' codes.
MARKS = "Mn", "Mc", "Nd"


def support_by_sound(
    side: Sequence[bytes], other: Sequence[bytes], is_asked: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """The support of each masked line of `side`, and that of a usual line of the same length.

    A line's support is the evidence that its sounds translate the words of the `other` side.
    """
    lessons = np.flatnonzero(~is_asked)[:LESSONS]
    chosen = [*lessons, *np.flatnonzero(is_asked)]
    ours, theirs = (_without_marks([lines[at] for at in chosen]) for lines in (side, other))
    sizes, sounds = np.diff(ours.starts), _as_sounds(ours, theirs)
    is_lesson = np.arange(len(chosen)) < len(lessons)
    known, asked = (
        Pairs(sounds.of_lines(part), theirs.of_lines(part)) for part in (is_lesson, ~is_lesson)
    )
    lexicon = Lexicon()
    usual = _support(lexicon.learn(known, ROUNDS))
    support = _support(lexicon.describe(asked, np.ones(asked.count, np.uint8)))
    return support, sizes[~is_lesson] * usual.sum() / max(sizes[is_lesson].sum(), 1)


def _support(alignments: NDArray[np.float32]) -> Floats:
    sides = SideAlignment.of(alignments)
    return (sides.evidence - sides.against)[0]


def _without_marks(lines: Sequence[bytes]) -> Terms:
    """The lines' terms without marks, in which spellings of a script like Burmese differ most."""
    text, block = b"\n".join([*lines, b""]).decode(), TokenBlock()
    marks = {ord(letter): None for letter in {*text} if unicodedata.category(letter) in MARKS}
    block.load(text.translate(marks).encode())
    terms = terms_of(block)
    return joined(terms, learn_cohesion(terms))


def _as_sounds(side: Terms, other: Terms) -> Terms:
    """The terms with sounds for stems, less short words and names that sound alike in `other`."""
    sounds = _sounds(side)
    is_long = (side.terms["sound"] > 0) | (side.terms["kind"] >= SYLLABLE)
    is_kept = is_long & ~np.isin(sounds, _sounds(other))
    terms = side.terms[is_kept]
    terms["stem"], terms["sound"] = sounds[is_kept].astype(np.uint32), 0
    return Terms(terms, np.append(0, is_kept.cumsum())[side.starts])


def _sounds(text: Terms) -> NDArray[np.int64]:
    """A key for each term: its line's number, then 32 bits that hash its sound or else its stem."""
    lines = np.repeat(np.arange(len(text.starts) - 1), np.diff(text.starts))
    sounds = text.terms["sound"].astype(np.uint32) * np.uint32(0x9E3779B1)
    return lines << 32 | np.where(sounds > 0, sounds, text.terms["stem"])
