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


cdef inline Letter letter_at(Letters letters, const uint8_t* at) noexcept:
    cdef uint32_t point = code_point(at)
    if point < LISTED:
        return letters.rows[point]
    cdef Letter letter = letters.rows[LISTED - 1 if point < FIRST_TAG else 0]
    letter.folded = letter.base = point
    return letter
