"""What the scorer and the content filters know of a character. letters.py derives the table."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from preproc.native._words cimport code_point

# A letter's kind is MARK or higher.
cdef enum:
    SPACE, IGNORED, PUNCTUATION, SYMBOL, DIGIT, MARK, SMALL, CAPITAL, UNSPACED

cdef enum:
    # The last row is a Han character's, and stands for the planes of those that follow.
    LISTED = 0x20001
    FIRST_TAG = 0xE0000


cdef struct Letter:
    uint32_t folded  # without its case
    uint32_t base  # also without accents; for a digit or a mark, the one in ASCII
    uint8_t kind
    uint8_t sound  # its group of similar consonants, or 0
    uint8_t script  # its place in `classes.SCRIPTS`, from 1, or 0
    uint8_t weight  # the Latin letters that it is worth


@cython.final
cdef class Letters:
    cdef bytes table
    cdef const Letter* rows


cdef inline Letter read_letter(const Letter* rows, const uint8_t** at) noexcept:
    """Step over one character. With branches the processor can run ahead, as it guesses right."""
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
