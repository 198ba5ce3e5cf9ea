"""Python's `str.lower` on UTF-8.

Nearly every capital has a small letter of its own size, which is written over it. Python itself
converts the words with any other: İ, the Σ that depends on its neighbours, and a few rare ones.
"""

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from preproc.native.machine cimport lowest_bit, positions_of
from preproc.native._characters cimport load_block
from preproc.native._words cimport append, character_size, code_point, reserve

cdef enum:
    # No later plane has capitals.
    CASED_POINTS = 0x20000
    SIGMA = 0x3A3
    UNKNOWN = 0
    UNCHANGED = 1
    IRREGULAR = 2

# For each code point that was met, one of the above or its small letter's bytes.
cdef uint32_t[CASED_POINTS] small_letters


cdef uint32_t look_up(uint32_t point, int size) except 0:
    cdef uint32_t packed = 0
    cdef bytes small
    character = chr(point)
    if character.lower() == character:
        return UNCHANGED
    small = character.lower().encode()
    if point == SIGMA or len(small) != size or size < 2:
        return IRREGULAR
    memcpy(&packed, <const char*>small, size)
    return packed


cdef int append_lowered(Buffer out, const uint8_t* start, Py_ssize_t size) except -1:
    """Append the text in lower case. It must lie in another Buffer, as reads go past its end."""
    cdef const uint8_t* end = start + size
    cdef const uint8_t* word
    cdef const uint8_t* stop
    cdef bytes small
    while (stop := append_regular(out, start, end)) < end:
        word = stop
        while word > start and (word - 1)[0] not in b" \n":
            word -= 1
        out.size -= stop - word
        while stop < end and stop[0] not in b" \n":
            stop += 1
        small = word[:stop - word].decode().lower().encode()
        append(out, <const char*>small, len(small))
        start = stop
    return 0


cdef const uint8_t* append_regular(
    Buffer out, const uint8_t* start, const uint8_t* end
) except NULL:
    """Convert up to the first irregular capital, and return its place."""
    reserve(out, end - start)
    cdef uint8_t* copy = out.data + out.size
    cdef uint8_t[64] bytes_here, leads
    cdef uint64_t suspects
    cdef uint32_t point, small
    cdef Py_ssize_t at = 0, size = end - start, place, copied = 0
    cdef int i
    while at < size:
        # One stretch ahead, because a letter may reach into the next.
        while copied < size and copied <= at + 64:
            memcpy(bytes_here, start + copied, 64)
            for i in range(64):
                bytes_here[i] += 32 * (<uint8_t>(bytes_here[i] - 65) < 26)
            memcpy(copy + copied, bytes_here, 64)
            copied += 64
        for i in range(64):
            leads[i] = may_start_capital(start[at + i], start[at + i + 1])
        suspects = positions_of(leads, 1)
        while suspects and (place := at + lowest_bit(suspects)) < size:
            suspects &= suspects - 1
            point = code_point(start + place)
            if point >= CASED_POINTS or small_letters[point] == UNCHANGED:
                continue
            if small_letters[point] == UNKNOWN:
                small_letters[point] = look_up(point, character_size(start[place]))
            small = small_letters[point]
            if small == IRREGULAR:
                out.size += place
                return start + place
            if small != UNCHANGED:
                memcpy(copy + place, &small, character_size(start[place]))
        at += 64
    out.size += size
    return end


cdef inline uint8_t may_start_capital(uint8_t first, uint8_t second) noexcept:
    """Rules out the common small Cyrillic letters, and the scripts from Hebrew to Thai and CJK."""
    return (
        (first >= 0xC3)
        & ((first != 0xD0) | (second < 0xB0))
        & ((first != 0xD1) | (second >= 0xA0))
        & (<uint8_t>(first - 0xD6) > 0xE0 - 0xD6)
        & (<uint8_t>(first - 0xE3) > 0xE9 - 0xE3)
    )


@cython.final
cdef class Lowercaser:
    def __cinit__(self):
        self.text, self.out = Buffer(), Buffer()

    def __call__(self, bytes text not None):
        load_block(self.text, text)
        self.out.size = 0
        append_lowered(self.out, self.text.data, self.text.size)
        return self.out.take()
