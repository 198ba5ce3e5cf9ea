"""Counting lines and checking UTF-8 at memory speed."""

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint8_t, uint64_t

from preproc.native.machine cimport count_bits, load64, positions_of

# UTF-8 as an automaton. A state is a bit offset into a byte's row, where its successor stands,
# so a step is one shift and no branch. Offset 0 is the error state, which every row keeps.
cdef enum:
    START = 6
    NEED_1 = 12
    NEED_2 = 18
    NEED_3 = 24
    AFTER_E0 = 30
    AFTER_ED = 36
    AFTER_F0 = 42
    AFTER_F4 = 48

cdef uint64_t[256] ROWS


cdef void allow(int state, int low, int high, uint64_t successor) noexcept:
    cdef int byte
    for byte in range(low, high + 1):
        ROWS[byte] |= successor << state


allow(START, 0x00, 0x7F, START)
allow(START, 0xC2, 0xDF, NEED_1)
allow(START, 0xE0, 0xE0, AFTER_E0)
allow(START, 0xE1, 0xEC, NEED_2)
allow(START, 0xED, 0xED, AFTER_ED)
allow(START, 0xEE, 0xEF, NEED_2)
allow(START, 0xF0, 0xF0, AFTER_F0)
allow(START, 0xF1, 0xF3, NEED_3)
allow(START, 0xF4, 0xF4, AFTER_F4)
allow(NEED_1, 0x80, 0xBF, START)
allow(NEED_2, 0x80, 0xBF, NEED_1)
allow(NEED_3, 0x80, 0xBF, NEED_2)
allow(AFTER_E0, 0xA0, 0xBF, NEED_1)
allow(AFTER_ED, 0x80, 0x9F, NEED_1)
allow(AFTER_F0, 0x90, 0xBF, NEED_2)
allow(AFTER_F4, 0x80, 0x8F, NEED_2)


def is_utf8(bytes text not None):
    cdef const uint8_t* at = text
    cdef const uint8_t* end = at + len(text)
    cdef uint64_t state = START, bits
    cdef int i
    while end - at >= 64:
        bits = 0
        for i in range(8):
            bits |= load64(at + 8 * i)
        if bits & 0x8080808080808080ULL or state & 63 != START:
            for i in range(64):
                state = ROWS[at[i]] >> (state & 63)
        at += 64
    while at < end:
        state = ROWS[at[0]] >> (state & 63)
        at += 1
    return state & 63 == START


cdef (Py_ssize_t, Py_ssize_t) walk(text, Py_ssize_t size, Py_ssize_t most) except *:
    """Count up to `most` line ends in the first `size` bytes; also return where that stopped."""
    cdef Py_buffer view
    PyObject_GetBuffer(text, &view, PyBUF_SIMPLE)
    cdef const uint8_t* data = <const uint8_t*>view.buf
    cdef Py_ssize_t at = 0, lines = 0, found
    size = min(size, view.len)
    while at + 64 <= size:
        found = count_bits(positions_of(data + at, 10))
        if lines + found >= most:
            break
        lines += found
        at += 64
    while at < size and lines < most:
        lines += data[at] == 10
        at += 1
    PyBuffer_Release(&view)
    return lines, at


def count_lines(text, Py_ssize_t size=-1):
    """The number of LFs in the first `size` bytes, or by default in all."""
    return walk(text, len(text) if size < 0 else size, len(text))[0]


def end_of_lines(text, Py_ssize_t lines):
    """The offset after the first `lines` lines."""
    return walk(text, len(text), lines)[1]
