cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from preproc.native.machine cimport GOLDEN
from preproc.native._words cimport Buffer, Table


cdef struct Pair:
    uint64_t symbols  # `left << 32 | right`, or 0 in an empty slot
    int64_t count
    # Where the pair has occurred, in rising order: a run of the learner's `places`.
    uint32_t first_place
    uint32_t place_count


cdef struct Symbol:
    uint64_t head  # its first 8 bytes, as a number that sorts as they do
    Py_ssize_t entry  # its place in `names`


cdef struct Candidate:
    int64_t count
    uint64_t symbols


cdef inline uint64_t pair_of(uint32_t left, uint32_t right) noexcept:
    return <uint64_t>left << 32 | right


@cython.final
cdef class Pairs:
    cdef Table names
    cdef Buffer symbols
    cdef Buffer key
    cdef Buffer table
    cdef int shift
    cdef Py_ssize_t used
    # A pair whose count is below this can never be merged, and need not be kept.
    cdef int64_t floor
    cdef Buffer heap

    cdef int32_t intern(self, const void* name, Py_ssize_t size) except -1
    cdef bytes name(self, int32_t symbol)
    cdef Pair* claim(self, uint64_t symbols) except NULL
    cdef int resize(self, int bits) except -1
    cdef int offer(self, const Pair* pair) except -1
    cdef Pair* take_best(self) except? NULL
    cdef bint beats(self, Candidate one, Candidate other) noexcept


cdef inline Pair* home_of(Pairs pairs, uint64_t symbols) noexcept:
    return <Pair*>pairs.table.data + ((symbols * GOLDEN) >> pairs.shift)


cdef inline Pair* slot_of(Pairs pairs, uint64_t symbols) noexcept:
    """The pair, or the empty slot where it would go."""
    cdef Pair* slot = home_of(pairs, symbols)
    while slot.symbols != symbols and slot.symbols:
        slot += 1
        if slot == <Pair*>(pairs.table.data + pairs.table.size):
            slot = <Pair*>pairs.table.data
    return slot
