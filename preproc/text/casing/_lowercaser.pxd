cimport cython
from libc.stdint cimport uint8_t

from preproc.native._words cimport Buffer


@cython.final
cdef class Lowercaser:
    cdef Buffer text, out


cdef int append_lowered(Buffer out, const uint8_t* start, Py_ssize_t size) except -1
