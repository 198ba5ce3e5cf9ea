"""A model's own normalizer: its table of rules, then its options for spaces.

The table is a trie over bytes, stored as a double array of 32-bit units. A unit has its byte in
bits 0 to 7, in bit 8 whether a rule ends there, and from bit 10 on the XOR distance to its
children, times 256 if bit 9 is set. Child 0 is a leaf: bit 31, and its replacement's place.
"""

cimport cython
from libc.string cimport strlen

from preproc.native._words cimport append, append_byte, character_size, reserve
from preproc.text.sentencepiece._model cimport USER_DEFINED, Model, is_space_mark

cdef enum:
    RULE_ENDS = 1 << 8
    # The library takes the longest of so many rules that start at one place.
    MOST_MATCHES = 32
    # Values of `stays_before`.
    NEVER = 0
    ASCII = 0x80
    ALWAYS = 0x100


cdef inline uint32_t distance_of(uint32_t unit) noexcept:
    return (unit >> 10) << (8 if unit & 1 << 9 else 0)


cdef inline bint continues_character(uint8_t byte) noexcept:
    return byte & 0xC0 == 0x80


@cython.final
cdef class Normalizer:
    def __init__(self, Model model not None, bint undo=False):
        """Take the model's normalizer, or with `undo` its denormalizer, which must exist."""
        self.rules = model.denormalizer if undo else model.normalizer
        cdef bytes table = self.rules.table
        if table:
            self.unit_count = int.from_bytes(table[:4], "little") // 4
            self.units = <const uint8_t*>table + 4
            self.replacements = self.units + 4 * <size_t>self.unit_count
            self.replacements_size = <const uint8_t*>table + len(table) - self.replacements
            self.breaks_lines = b"\n" in self.replacements[:self.replacements_size]

        cdef uint32_t base, after, unit
        cdef int byte, second, id
        for byte in range(256):
            base = distance_of(self.unit_at(0))
            unit = self.follow(&base, byte)
            self.stays_before[byte] = ALWAYS if not unit else NEVER
            # NFKC has a rule for nearly every letter, but only with an accent after it.
            if unit and byte < ASCII and not unit & RULE_ENDS:
                self.stays_before[byte] = ASCII
                for second in range(ASCII):
                    after = base
                    if self.follow(&after, second):
                        self.stays_before[byte] = NEVER
        if not undo:
            self.symbols = Trie(model, True)
            for id in range(model.count):
                if model.pieces[id].kind == USER_DEFINED:
                    self.starts_symbol[model.pieces[id].text[0]] = True
                    self.stays_before[model.pieces[id].text[0]] = NEVER
        self.matches_spaces = self.stays_before[32] != ALWAYS
        self.stays_before[32] = NEVER

    cdef inline uint32_t unit_at(self, uint32_t place) noexcept:
        """The unit at an index. Beyond the table, that is a leaf which points nowhere."""
        if place >= self.unit_count:
            return 0xFFFFFFFFU
        cdef const uint8_t* at = self.units + 4 * <size_t>place
        return at[0] | at[1] << 8 | at[2] << 16 | <uint32_t>at[3] << 24

    cdef inline uint32_t follow(self, uint32_t* base, uint8_t byte) noexcept:
        """Move `base` to the children of one child, and return its unit, or 0 if there is none."""
        cdef uint32_t unit = self.unit_at(base[0] ^ byte)
        if unit & 0x800000FFU != byte:
            return 0
        base[0] ^= byte ^ distance_of(unit)
        return unit | 1

    cdef inline Replacement replacement_at(self, const uint8_t* at, const uint8_t* end) noexcept:
        cdef Py_ssize_t size = 0, longest = 0, place = 0
        if self.starts_symbol[at[0]]:
            size = self.symbols.longest_match(at, end, &self.unfinished)
            if size:
                return Replacement(at, size, size)
        cdef uint32_t base = distance_of(self.unit_at(0)), unit
        cdef int matches = 0
        while matches < MOST_MATCHES:
            if at + size == end:
                self.unfinished |= self.follow(&base, 32) != 0
                break
            unit = self.follow(&base, at[size])
            if not unit:
                break
            size += 1
            if unit & RULE_ENDS:
                longest, place, matches = size, self.unit_at(base) & 0x7FFFFFFF, matches + 1
        # Only a damaged table has rules that cut a character.
        if longest and place < self.replacements_size and not (
            continues_character(self.replacements[place])
            or (at + longest < end and continues_character(at[longest]))
        ):
            size = strlen(<const char*>self.replacements + place)
            return Replacement(self.replacements + place, size, longest)
        size = min(character_size(at[0]), end - at)
        return Replacement(at, size, size)

    cdef inline int write_space(self, Buffer out) except -1:
        if self.rules.marks_spaces:
            return append(out, b"\xe2\x96\x81", 3)
        return append_byte(out, 32)

    cdef int write_text(self, const uint8_t* at, const uint8_t* end, Buffer out) except -1:
        """Append text that follows a space or starts a line."""
        cdef bint squeezes = self.rules.squeezes_spaces, after_space = squeezes
        cdef const int* stays_before = self.stays_before
        cdef const uint8_t* start
        cdef uint8_t* to
        cdef Replacement found
        cdef Py_ssize_t i
        while at < end:
            reserve(out, end - at)
            start, to = at, out.data + out.size
            while at < end and at[1] < stays_before[at[0]]:
                to[0] = at[0]
                at, to = at + 1, to + 1
            out.size += at - start
            after_space &= at == start
            if at == end:
                break
            if at[0] == 32 and not self.matches_spaces:
                if not after_space:
                    self.write_space(out)
                at, after_space = at + 1, squeezes
                continue
            if continues_character(at[0]):  # a damaged table has a rule that starts with it
                append_byte(out, at[0])
                at += 1
                continue
            found = self.replacement_at(at, end)
            at += found.replaced
            i = 0
            while after_space and i < found.size and found.text[i] == 32:
                i += 1
            while i < found.size:
                after_space = found.text[i] == 32
                if after_space:
                    self.write_space(out)
                else:
                    append_byte(out, found.text[i])
                i += 1
            after_space &= squeezes
        return 0

    cdef int write_line(self, const uint8_t* at, const uint8_t* end, Buffer out) except -1:
        cdef Py_ssize_t start = out.size
        cdef Replacement found
        while self.rules.squeezes_spaces and at < end:
            found = self.replacement_at(at, end)
            if found.size != 1 or found.text[0] != 32:
                break
            at += found.replaced
        if at == end:
            return 0
        if self.rules.dummy_prefix:
            self.write_space(out)
        self.write_text(at, end, out)
        if self.rules.squeezes_spaces and self.rules.marks_spaces:
            while out.size >= start + 3 and is_space_mark(out.data + out.size - 3):
                out.size -= 3
        elif self.rules.squeezes_spaces:
            while out.size > start and out.data[out.size - 1] == 32:
                out.size -= 1
        if self.rules.dummy_suffix:
            self.write_space(out)
        return 0

    cdef bint write_word(self, const uint8_t* at, const uint8_t* end, Buffer out) except -1:
        """Append a word, and return whether the result is independent of its neighbours."""
        cdef Py_ssize_t start = out.size
        self.unfinished = False
        self.write_text(at, end, out)
        if self.unfinished or out.size == start:
            return False
        return out.size < start + 3 or not is_space_mark(out.data + out.size - 3)
