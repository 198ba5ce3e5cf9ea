cimport cython
from libc.stdint cimport int64_t

from preproc.native._words cimport Scanner, Table, Word


@cython.final
cdef class Counts:
    cdef Table table
    cdef Scanner scanner

    cdef int count(self, Word word, int64_t times) except -1
    cdef in_place(self)
