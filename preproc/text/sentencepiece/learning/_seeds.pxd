cimport cython
from libc.stdint cimport uint32_t

from preproc.native._words cimport Buffer

cdef enum:
    # In characters. The unigram learner's sums would overflow on longer units.
    LONGEST_UNIT = 60


cdef struct Unit:
    uint32_t length
    double count


# A piece while it is learned. Number 0 is none, and the characters come next.
cdef struct Candidate:
    double weight
    double count
    # The longest other candidate that it starts with, whose number is lower.
    uint32_t prefix
    uint32_t length
    uint32_t place  # where it occurs in the text


# The units and every way to cut them. The candidates that start at a place are the longest one
# there and its prefixes, so the learner never looks a string up.
@cython.final
cdef class Lattice:
    cdef list alphabet
    cdef Buffer units
    # By place: the character's number, with a 0 before each unit and after the last.
    cdef Buffer text
    cdef Buffer longest
    cdef Buffer candidates


cdef double kth_largest(double* values, Py_ssize_t count, Py_ssize_t k) noexcept
