"""A cheap test of which lines may need which repair. It may flag too many, but never too few."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from preproc.native.machine cimport lowest_bit, positions_of
from preproc.native._characters cimport end_of_line, load_block
from preproc.native._words cimport Buffer, character_size, code_point

# As in repairer.py.
cdef enum:
    MOJIBAKE = 1
    SPACES = 16
    LISTED = 0x10000


# What a character says of damage. `doubts` are the repairs that it calls for by itself. The other
# fields have a bit for each code page in which its byte would start a UTF-8 character of two
# bytes or of more, or would continue one.
cdef struct Symptoms:
    uint16_t doubts, starts_short, starts_long, continues


cdef Buffer block = Buffer()


cdef inline Symptoms symptoms_at(const Symptoms* table, const uint8_t* at) noexcept:
    cdef uint32_t point = code_point(at)
    return table[point if point < LISTED else ord("a")]


cdef inline bint is_lost(const uint8_t* at) noexcept:
    """Whether this is what becomes of a no-break space, or of a byte that the code page lacks."""
    return at[0] == 32 or at[0] == 63 or code_point(at) == 0xFFFD


cdef inline uint8_t doubts_at(const Symptoms* table, const uint8_t* at) noexcept:
    cdef Symptoms symptoms = symptoms_at(table, at), second
    if not symptoms.starts_short | symptoms.starts_long:
        return symptoms.doubts
    cdef Py_UCS4 point = code_point(at)
    at += character_size(at[0])
    second = symptoms_at(table, at)
    # ftfy restores a lost second byte after these letters.
    if symptoms.starts_short & second.continues or (point in "ÂÃÅÎÐÙ" and is_lost(at)):
        return symptoms.doubts | MOJIBAKE
    if symptoms.starts_long & second.continues:
        at += character_size(at[0])
        if symptoms.starts_long & symptoms_at(table, at).continues or is_lost(at):
            return symptoms.doubts | MOJIBAKE
    return symptoms.doubts


def find_suspects(bytes text not None, bytes table not None, uint8_t damages, bint squeezes):
    """Each suspect line's number, start and end, and which of the `damages` it may have."""
    if len(table) != LISTED * sizeof(Symptoms):
        raise ValueError("the table of symptoms has the wrong size")
    load_block(block, text)
    cdef const Symptoms* rows = <const Symptoms*><const char*>table
    cdef const uint8_t* start = block.data
    cdef const uint8_t* end
    cdef const uint8_t* at
    cdef uint8_t[64] flags
    cdef uint64_t positions
    cdef uint8_t doubts, first
    cdef Py_ssize_t line = 0, i
    suspects = []
    while start < block.data + block.size:
        end, at = end_of_line(start, block.data + block.size), start
        doubts = SPACES * (squeezes and end > start and (start[0] == 32 or (end - 1)[0] == 32))
        while at < end:
            for i in range(64):
                first = at[i]
                flags[i] = (
                    (first < 32) | (first == 38) | (first == 60) | (first == 127) | (first >= 0xC0)
                    | (first == 32) & (at[i + 1] == 32) & <uint8_t>squeezes
                )
            positions = positions_of(flags, 1)
            if end - at < 64:
                positions &= (1ULL << end - at) - 1
            while positions:
                doubts |= doubts_at(rows, at + lowest_bit(positions))
                positions &= positions - 1
            at += 64
        if doubts & damages:
            suspects.append((line, start - block.data, end - block.data, doubts & damages))
        start, line = end + 1, line + 1
    return suspects
