cimport cython
from libc.stdint cimport uint8_t, uint32_t

from preproc.native._words cimport Buffer, Table

# What a span's tokens depend on beyond the span.
cdef enum:
    STARTS_LOWER = 1
    STARTS_DIGIT = 2
    STARTS_QUOTE = 4  # two apostrophes compete for the space between them
    AS_FIRST = 8  # they differ at the start of a line
    AS_LAST = 16  # they differ at its end
    AS_LINE = AS_FIRST | AS_LAST
    WHOLE_LINE = 32  # it holds control characters, or has whitespace at an edge
    # The STARTS_ flags again, shifted: those of the next word that change these tokens.
    NEXT_SHIFT = 8

cdef enum:
    MOST_SPLITS = 12


cdef struct Side:
    uint32_t classes  # 0: the rule does not look at this side
    bint present  # whether the neighbour must be in one of the classes, or in none
    bint spaced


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
