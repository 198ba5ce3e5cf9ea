"""Characters in UTF-8: sets of them, and whitespace as Python's `str.split` sees it.

To find rare bytes, a kernel fills 64 flags in a loop without branches, which the compiler turns
into vector instructions, and makes them a mask with `positions_of`.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr, memset

from preproc.native._words cimport SLACK, Buffer, append, code_point

cdef enum:
    PAGES = 1 << 13


# Up to eight class bits for each character, in the two-level table that classes.py describes.
@cython.final
cdef class CharacterSet:
    cdef bytes table
    cdef const uint8_t* data


cdef inline uint8_t class_of(CharacterSet characters, const uint8_t* at) noexcept:
    cdef uint32_t point = code_point(at)
    return characters.data[PAGES + (characters.data[point >> 8] << 8) + (point & 255)]


cdef inline bint holds(CharacterSet characters, const uint8_t* at) noexcept:
    return class_of(characters, at) & 1


cdef inline const uint8_t* previous_character(const uint8_t* at, const uint8_t* first) noexcept:
    """The start of the character before `at`, which must lie after `first`."""
    at -= 1
    for _ in range(3):
        if at > first and at[0] & 0xC0 == 0x80:
            at -= 1
    return at


cdef inline int space_size(const uint8_t* at) noexcept:
    """The size in bytes of the character at `at` if it is whitespace other than LF, or else 0."""
    if at[0] < 0x80:
        return 28 <= at[0] <= 32 or (9 <= at[0] <= 13 and at[0] != 10)
    if at[0] == 0xC2:
        return 2 * (at[1] == 0x85 or at[1] == 0xA0)
    if not 0xE1 <= at[0] <= 0xE3 or at[1] < 0x80 or at[2] < 0x80:
        return 0
    cdef uint32_t point = code_point(at)
    return 3 * (
        0x2000 <= point <= 0x200A or point in (0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
    )


cdef inline const uint8_t* end_of_line(const uint8_t* at, const uint8_t* end) except NULL:
    """The address of the next LF before `end`."""
    cdef const uint8_t* found = <const uint8_t*>memchr(at, 10, end - at) if at < end else NULL
    if not found:
        raise ValueError("a block lacks a line, or its last LF")
    return found


cdef inline void pad(Buffer buffer) noexcept:
    memset(buffer.data + buffer.size, 0, SLACK)


cdef inline int load_block(Buffer buffer, bytes text) except -1:
    """Copy a block of lines into the buffer, and follow it with SLACK zeros."""
    if len(text) >> 31 or (text and not text.endswith(b"\n")):
        raise ValueError("a block must end in LF, and be smaller than 2 GiB")
    buffer.size = 0
    append(buffer, <const char*>text, len(text))
    pad(buffer)
    return 0


cdef void flatten_spaces(Buffer text) noexcept
