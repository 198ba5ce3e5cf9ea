"""Characters in UTF-8. They are described in _characters.pxd."""

cimport cython
from libc.stdint cimport uint64_t

from preproc.native.machine cimport lowest_bit, positions_of


@cython.final
cdef class CharacterSet:
    def __cinit__(self, bytes table not None):
        cdef const uint8_t* data = table
        cdef int page, last = 0
        for page in range(min(PAGES, len(table))):
            last = max(last, data[page])
        if len(table) < PAGES + 256 * (last + 1):
            raise ValueError("damaged character table")
        self.table, self.data = table, data


cdef void flatten_spaces(Buffer text) noexcept:
    """Overwrite each byte of any whitespace but LF with a space. The text must be padded."""
    cdef uint8_t[64] flags
    cdef uint8_t* at = text.data
    cdef uint8_t* space
    cdef uint8_t first, second
    cdef uint64_t suspects
    cdef int i
    while at < text.data + text.size:
        for i in range(64):
            first, second = at[i], at[i + 1]
            flags[i] = (
                (<uint8_t>(first - 9) < 23) & (first != 10)
                | (first == 0xC2) & ((second == 0x85) | (second == 0xA0))
                | (first == 0xE1) & (second == 0x9A)
                | (first == 0xE2) & (second <= 0x81)
                | (first == 0xE3) & (second == 0x80)
            )
        suspects = positions_of(flags, 1)
        while suspects:
            space = at + lowest_bit(suspects)
            suspects &= suspects - 1
            memset(space, 32, space_size(space))
        at += 64
