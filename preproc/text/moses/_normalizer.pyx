"""The Moses normalizer on UTF-8: finds where a rule may apply, and caches what happens there.

The rules name only punctuation, spaces, single digits and a few letters, and see at most one
character more on each side. So a run of those is rewritten alike wherever it stands, and such
runs repeat.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from preproc.native.machine cimport lowest_bit, positions_of
from preproc.native._characters cimport (
    CharacterSet, class_of, end_of_line, holds, load_block, previous_character, space_size,
)
from preproc.native._words cimport (
    Buffer, Entry, Table, Word, append, append_byte, append_word, character_size, code_point, find,
    value_of, word_at,
)

cdef enum:
    # Stands for whatever is beside a run within its line.
    OTHER = 120
    # As in classes.py. The characters of unspaced scripts have higher numbers.
    DIVIDER = 3

# As in non_printing.py.
cdef enum:
    DELETE, SPACE, KEEP, KEEP_BESIDE_UNSPACED, KEEP_WITH_RIGHT_TO_LEFT

# Kept between calls, since a fresh buffer for each block would cost its page faults.
cdef Buffer block = Buffer(), out = Buffer()


cdef inline uint64_t suspects_at(const uint8_t* at, uint8_t wide) noexcept:
    """A mask of the suspect places in 64 bytes. A rule only changes runs that hold one."""
    cdef uint8_t[64] flags
    cdef uint8_t first, second
    cdef int i
    for i in range(64):
        first, second = at[i], at[i + 1]
        flags[i] = (
            (first == 13) | (first | 1 == b")") | (first == b"`") | (first == b'"')
            | (first == b"'") & (second == b"'")
            | (first == b" ") & ((second == b" ") | (second == b"%") | (second | 1 == b";"))
            | (first == 0xC2) | (first == 0xE2)
            | wide & ((first == 0xE3) & (second == 0x80) | (first == 0xEF))
        )
    return positions_of(flags, 1)


@cython.final
cdef class Normalizer:
    cdef object apply
    cdef CharacterSet named
    cdef CharacterSet digits
    cdef bint wide
    cdef Table cache
    cdef Buffer text, out, key, value

    def __cinit__(self, apply, bytes named not None, bytes digits not None, bint wide):
        """`apply` runs the rules on a string, and `named` is the set of characters that they name.

        With `wide`, they replace CJK punctuation too.
        """
        self.apply, self.wide = apply, wide
        self.named, self.digits = CharacterSet(named), CharacterSet(digits)
        self.cache = Table()
        self.text, self.out, self.key, self.value = Buffer(), Buffer(), Buffer(), Buffer()

    def __call__(self, bytes text not None):
        load_block(self.text, text)
        self.out.size = 0
        cdef const uint8_t* at = self.text.data
        cdef const uint8_t* done = at
        cdef const uint8_t* end = at + self.text.size
        cdef const uint8_t* suspect
        cdef const uint8_t* start
        cdef uint64_t suspects
        while at < end:
            suspects = suspects_at(at, self.wide)
            while suspects:
                suspect = at + lowest_bit(suspects)
                suspects &= suspects - 1
                if suspect >= done and holds(self.named, suspect):
                    start = self.run_start(suspect, done)
                    append(self.out, done, start - done)
                    done = self.run_end(suspect, end)
                    self.rewrite(start, done)
            at += 64
        append(self.out, done, end - done)
        return self.out.take()

    cdef inline bint continues(self, const uint8_t* at, bint* at_digit) noexcept:
        """Whether the run goes on here. No rule spans two digits, so it ends between them."""
        cdef bint beside_digit = at_digit[0]
        at_digit[0] = not holds(self.named, at)
        return not at_digit[0] or (not beside_digit and holds(self.digits, at))

    cdef const uint8_t* run_start(self, const uint8_t* at, const uint8_t* first) noexcept:
        cdef bint at_digit = False
        while at > first and self.continues(previous_character(at, first), &at_digit):
            at = previous_character(at, first)
        return at

    cdef const uint8_t* run_end(self, const uint8_t* at, const uint8_t* end) noexcept:
        cdef bint at_digit = False
        while at < end and self.continues(at, &at_digit):
            at += character_size(at[0])
        return min(at, end)

    cdef int rewrite(self, const uint8_t* start, const uint8_t* end) except -1:
        """Append the run as the rules leave it, which also depends on the line ends beside it."""
        self.key.size = 0
        append_byte(self.key, 10 if start == self.text.data or (start - 1)[0] == 10 else OTHER)
        append_word(self.key, start, end - start)
        append_byte(self.key, 10 if end[0] == 10 else OTHER)
        cdef Word key = word_at(self.key.data, self.key.size)
        cdef Entry* entry = find(self.cache, key)
        cdef bytes result
        if not entry:
            run = self.key.data[:self.key.size].decode()
            result = self.apply(run)[1:].removesuffix(run[len(run) - 1]).encode()
            self.value.size = 0
            append(self.value, <const char*>result, len(result))
            entry = self.cache.cache(key, 0, self.value)
        return append_word(self.out, value_of(entry), entry.value_size)


def strip_lines(bytes text not None):
    """`str.strip` for each line."""
    load_block(block, text)
    out.size = 0
    cdef const uint8_t* at = block.data
    cdef const uint8_t* end = at + block.size
    cdef const uint8_t* last
    cdef const uint8_t* line_end
    while at < end:
        last = line_end = end_of_line(at, end)
        while space_size(at):
            at += space_size(at)
        while last > at and space_size(previous_character(last, at)):
            last = previous_character(last, at)
        append(out, at, last - at)
        append_byte(out, 10)
        at = line_end + 1
    return text if out.size == block.size else out.take()


cdef inline uint64_t unusual_at(const uint8_t* at) noexcept:
    """The starts of all characters but printable ASCII and the Latin and Cyrillic letters."""
    cdef uint8_t[64] flags
    cdef int i
    for i in range(64):
        flags[i] = (
            (at[i] < 32) & (at[i] != 10) | (at[i] == 127) | (at[i] == 0xC2)
            | (at[i] >= 0xCD) & (<uint8_t>(at[i] - 0xD0) > 3)
        )
    return positions_of(flags, 1)


cdef bint has_right_to_left(const uint8_t* at, const uint8_t* end) noexcept:
    cdef uint32_t point
    while at < end:
        point = code_point(at)
        if (
            0x590 <= point <= 0x8FF or 0xFB1D <= point <= 0xFDFF or 0xFE70 <= point <= 0xFEFC
            or 0x10800 <= point <= 0x10FFF or 0x1E800 <= point <= 0x1EFFF
        ):
            return True
        at += character_size(at[0])
    return False


@cython.final
cdef class NonPrinting:
    """Deletes each character of category C, puts a space for it, or keeps it."""

    cdef CharacterSet members, lengths
    cdef int usual
    cdef dict exceptions
    # The end of the last line that was searched for right-to-left text, and the result.
    cdef const uint8_t* searched
    cdef bint is_right_to_left

    def __cinit__(
        self, bytes members not None, bytes lengths not None, int usual, dict exceptions not None
    ):
        self.members, self.lengths = CharacterSet(members), CharacterSet(lengths)
        self.usual, self.exceptions = usual, exceptions

    cdef int fate_of(self, const uint8_t* at, const uint8_t* end) except -1:
        cdef int fate = self.exceptions.get(code_point(at), self.usual)
        cdef const uint8_t* start = at
        if fate == KEEP_BESIDE_UNSPACED:
            if at > block.data:
                start = previous_character(at, block.data)
            at += character_size(at[0])
            if class_of(self.lengths, start) > DIVIDER or class_of(self.lengths, at) > DIVIDER:
                return KEEP
            return DELETE
        if fate == KEEP_WITH_RIGHT_TO_LEFT:
            if at >= self.searched:
                while start > block.data and (start - 1)[0] != 10:
                    start -= 1
                self.searched = end_of_line(at, end)
                self.is_right_to_left = has_right_to_left(start, self.searched)
            return KEEP if self.is_right_to_left else DELETE
        return fate

    def __call__(self, bytes text not None):
        load_block(block, text)
        out.size = 0
        cdef const uint8_t* at = block.data
        cdef const uint8_t* done = at
        cdef const uint8_t* end = at + block.size
        cdef const uint8_t* suspect
        cdef uint64_t suspects
        cdef int fate
        self.searched = block.data
        while at < end:
            suspects = unusual_at(at)
            while suspects:
                suspect = at + lowest_bit(suspects)
                suspects &= suspects - 1
                if not (done <= suspect < end and holds(self.members, suspect)):
                    continue
                if (fate := self.fate_of(suspect, end)) != KEEP:
                    append(out, done, suspect - done)
                    if fate == SPACE:
                        append_byte(out, 32)
                    done = min(suspect + character_size(suspect[0]), end)
            at += 64
        if done == block.data:
            return text
        append(out, done, end - done)
        return out.take()
