"""What the scorer and the content filters know of a character. letters.py derives the table."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from preproc.native._words cimport code_point

# The values of `Letter.kind`. Words consist of MARK (a combining mark) and the kinds after it.
# UNSPACED is a letter of a script that is written without spaces.
cdef enum:
    SPACE, IGNORED, PUNCTUATION, SYMBOL, DIGIT, MARK, SMALL, CAPITAL, UNSPACED

cdef enum:
    # The number of rows. The last is a Han character's, and serves all code points up to FIRST_TAG.
    LISTED = 0x20001
    # From here on, as for tags and variation selectors, characters are IGNORED like row 0.
    FIRST_TAG = 0xE0000


cdef struct Letter:
    uint32_t folded  # the code point, case-folded
    uint32_t base  # `folded` without accents; for a digit or punctuation, the ASCII form
    uint8_t kind
    uint8_t sound  # the consonant's group in `letters.SOUNDS`, from 1, or 0
    uint8_t script  # the place in `classes.SCRIPTS`, from 1, or 0
    uint8_t weight  # how many Latin letters the character is worth, such as 3 for Han


@cython.final
cdef class Letters:
    cdef bytes table
    cdef const Letter* rows


cdef inline Letter read_letter(const Letter* rows, const uint8_t** at) noexcept:
    """Return the row of the character at `at[0]`, and move `at[0]` past that character.

    Branching on the size is fast: the processor predicts it, and runs ahead.
    """
    cdef const uint8_t* start = at[0]
    if start[0] < 0xC0:
        at[0] += 1
        return rows[start[0]]
    if start[0] < 0xE0:
        at[0] += 2
        return rows[code_point(start)]
    if start[0] < 0xF0:
        at[0] += 3
        return rows[code_point(start)]
    at[0] += 4
    cdef uint32_t point = code_point(start)
    cdef Letter letter = rows[0 if point >= FIRST_TAG else min(point, <uint32_t>LISTED - 1)]
    if point >= LISTED:
        letter.folded = letter.base = point
    return letter
