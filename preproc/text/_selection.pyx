"""Copying chosen lines or columns out of a block, which may lie in shared memory."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint8_t
from libc.stdio cimport snprintf
from libc.string cimport memchr

from preproc.native._characters cimport end_of_line
from preproc.native._words cimport Buffer, append, append_byte

# Kept between calls, since a fresh buffer for each block would cost its page faults.
cdef Buffer out = Buffer()


@cython.final
cdef class Lines:
    """Steps through a block. The present line runs from `start` to its LF at `stop`."""

    cdef Py_buffer view
    cdef const uint8_t* start
    cdef const uint8_t* stop
    cdef const uint8_t* rest
    cdef const uint8_t* end

    def __cinit__(self, text):
        PyObject_GetBuffer(text, &self.view, PyBUF_SIMPLE)
        self.rest = <const uint8_t*>self.view.buf
        self.end = self.rest + self.view.len

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    cdef inline int advance(self) except -1:
        self.start, self.stop = self.rest, end_of_line(self.rest, self.end)
        self.rest = self.stop + 1
        return 0


def select_lines(text, marks, uint8_t wanted):
    """The lines whose mark, a byte for each, is the wanted one."""
    cdef Lines lines = Lines(text)
    cdef uint8_t mark
    out.size = 0
    for mark in <bytes>bytes(marks):
        lines.advance()
        if mark == wanted:
            append(out, lines.start, lines.rest - lines.start)
    if lines.rest < lines.end:
        raise ValueError("a block has more lines than marks")
    return out.take()


def cut_column(text, Py_ssize_t column):
    """One column of TSV lines, from 0, up to the first line that lacks it."""
    cdef Lines lines = Lines(text)
    cdef const uint8_t* field
    cdef const uint8_t* tab
    out.size = 0
    while lines.rest < lines.end:
        lines.advance()
        field = lines.start
        for _ in range(column if lines.stop > field else 0):
            tab = <const uint8_t*>memchr(field, 9, lines.stop - field)
            if not tab:
                return out.take()
            field = tab + 1
        tab = <const uint8_t*>memchr(field, 9, lines.stop - field)
        append(out, field, (tab if tab else lines.stop) - field)
        append_byte(out, 10)
    return out.take()


def list_rejected(texts, verdicts, long long first_line, list names not None):
    """A TSV line for each verdict but 0: the line's number, `names[verdict]` and its sides."""
    cdef list sides = [Lines(text) for text in texts]
    cdef Lines lines
    cdef char[24] number
    cdef bytes name
    cdef uint8_t verdict
    out.size = 0
    for verdict in <bytes>bytes(verdicts).rstrip(b"\0"):
        first_line += 1
        if verdict:
            with cython.boundscheck(True):
                name = names[verdict]
            append(out, number, snprintf(number, sizeof(number), b"%lld\t", first_line))
            append(out, <const char*>name, len(name))
        for lines in sides:
            lines.advance()
            if verdict:
                append_field(lines.start, lines.stop - lines.start)
        if verdict:
            append_byte(out, 10)
    return out.take()


cdef int append_field(const uint8_t* text, Py_ssize_t size) except -1:
    cdef uint8_t byte, special = 0
    append_byte(out, 9)
    for byte in text[:size]:
        special |= (byte == 9) | (byte == 13) | (byte == 92)
    if not special:
        return append(out, text, size)
    for byte in text[:size]:
        if byte in b"\t\r\\":
            append_byte(out, 92)
        append_byte(out, 116 if byte == 9 else 114 if byte == 13 else byte)
    return 0
