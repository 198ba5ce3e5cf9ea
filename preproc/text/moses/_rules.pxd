"""The Moses rules on a stretch of text, which is a word or a whole line. See _rules.pyx."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from preproc.native._words cimport Buffer, Table

# The flags that `TokenRules.apply` returns. They tell the cache of words in _tokenizer.pyx how a
# word's tokens depend on its neighbours.
cdef enum:
    # How the word starts. That may change the word before: "etc. and" and "No. 5" keep the period.
    STARTS_LOWER = 1
    STARTS_DIGIT = 2
    STARTS_QUOTE = 4  # two apostrophes compete for the space between them
    AS_FIRST = 8  # the word has other tokens at the start of a line
    AS_LAST = 16  # the word has other tokens at the end of a line
    AS_LINE = AS_FIRST | AS_LAST
    WHOLE_LINE = 32  # control characters, or whitespace at an edge: apply the rules to the line
    # Shifted by this: the STARTS_ flags that change this word's tokens if the next word has them.
    NEXT_SHIFT = 8

cdef enum:
    MOST_SPLITS = 12


# `Neighbour` of dialects.py: what must stand on one side of a mark.
cdef struct Side:
    uint32_t classes  # 0: the rule does not look at this side
    bint present  # whether the neighbour must be in one of the classes, or in none
    bint spaced  # whether a space is put on this side of the mark


# `SplitRule` of dialects.py: the mark is split off where both its neighbours fit.
cdef struct Split:
    uint32_t mark
    Side left
    Side right


@cython.final
cdef class TokenRules:
    cdef bytes classes
    cdef const uint8_t* pages
    cdef const uint8_t* cells
    cdef Table prefixes
    cdef Split splits[MOST_SPLITS]
    cdef int split_count
    cdef char escapes[128][8]
    cdef uint8_t escape_sizes[128]
    cdef uint32_t inner_mark
    cdef bint split_hyphens
    cdef bint perl
    cdef bint quotes_look_around
    cdef Buffer text
    cdef Buffer spare
    cdef Buffer prefix

    cdef int apply(self, const uint8_t* start, Py_ssize_t size, int edges, Buffer out) except -1
    cdef int decode(self, const uint8_t* at, const uint8_t* end, int edges) except -1
    cdef int pad(self) except -1
    cdef int split(self, const Split* rule) except -1
    cdef int write(self, bint ends_line, Buffer out) except -1
    cdef int period_keepers(self, const uint32_t* token, Py_ssize_t size) except -1
    cdef uint32_t* rewrite(self, Py_ssize_t growth) except NULL
    cdef void rewritten(self, uint32_t* end) noexcept
