cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from preproc.native._words cimport Buffer, Table


cdef struct Merge:
    uint64_t pair  # the left symbol in the high half, and the right one in the low half
    int32_t rank
    int32_t symbol


# One subword of the word at hand.
cdef struct Piece:
    int32_t symbol  # 0: in no merge
    int32_t start  # in the word's bytes


cdef struct Link:
    int32_t previous
    int32_t next  # -1 once the piece has been merged into the one before
    int32_t living  # a Fenwick tree that counts the pieces still there


@cython.final
cdef class Merges:
    cdef Table symbols
    # `ranked` lists the merges by rank, from index 1; 0 stands for none. `slots` is a hash table of
    # those indices, with bits of the pair's hash in the high part of each. Look-ups wait on memory,
    # so the frequent merges lie together, and a slot is small.
    cdef Buffer ranked
    cdef Buffer slots
    cdef uint32_t mask
    cdef uint32_t number_mask
    cdef bint separate_end
    # The symbols of the characters below U+0800, within a word and at its end.
    cdef int32_t common[2][0x800]
    # From a merged symbol to the size of its left half.
    cdef Table halves
    cdef double dropout
    cdef uint64_t draws

    cdef Buffer key
    cdef Buffer pieces
    cdef Buffer links
    cdef Buffer heap
    cdef Buffer later

    cdef Py_ssize_t segment(self, const uint8_t* word, Py_ssize_t size) except -1
    cdef int32_t intern(self, const uint8_t* start, Py_ssize_t size) except -1
    cdef int look_up(self, Table table, const uint8_t* start, size_t size, bint final) except -1
    cdef uint32_t* slot_of(self, uint64_t pair) noexcept
    cdef Merge* merge_of(self, int32_t left, int32_t right) noexcept
    cdef bint survives(self, Py_ssize_t index) noexcept
    cdef Py_ssize_t merge_short(self, Piece* pieces, Py_ssize_t count) except -1
    cdef Py_ssize_t merge_long(self, Piece* pieces, Py_ssize_t count) except -1
    cdef int offer(self, Piece* pieces, int32_t left, int32_t right) except -1
