"""Tokens to fairseq's ids."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from preproc.native._words cimport (
    Buffer, Entry, Scanner, Table, Word, append, ends_line, find, reserve,
)


cdef bint may_hold_whitespace(Word word) noexcept:
    cdef uint8_t byte
    for byte in word.start[:word.size]:
        if byte < 32 or byte == 0xC2 or 0xE1 <= byte <= 0xE3:
            return True
    return False


@cython.final
cdef class Encoder:
    cdef dict ids
    cdef uint32_t end_id, unknown_id
    cdef int id_bytes
    cdef bint spaces_only
    cdef Table table
    cdef Scanner scanner
    cdef Buffer encoded
    cdef Buffer lengths

    def __init__(self, dict ids not None, end_id, unknown_id, id_bytes, spaces_only=False):
        """`ids` maps tokens to ids. Any whitespace ends a token, or with `spaces_only` a space."""
        self.spaces_only = spaces_only
        self.ids, self.end_id, self.unknown_id, self.id_bytes = ids, end_id, unknown_id, id_bytes
        self.table, self.scanner = Table(), Scanner()
        self.encoded, self.lengths = Buffer(), Buffer()
        for token, number in ids.items():
            if token.split(" " if spaces_only else None) == [token]:
                self.table.put(token.encode(), number)

    def __call__(self, bytes text not None):
        """Return the ids, each line's length as an int32, and the number of unknown tokens."""
        cdef Scanner scanner = self.scanner
        scanner.load(text)
        self.encoded.size = self.lengths.size = 0
        reserve(self.encoded, 4 * len(text))  # no id comes from less than one byte
        cdef uint32_t* ids = <uint32_t*>self.encoded.data
        cdef Py_ssize_t total = 0, line_start = 0, unknown = 0, i
        cdef int32_t length
        cdef int count
        cdef Word word
        cdef Entry* entry
        while count := scanner.next_batch(self.table):
            for i in range(count):
                word = scanner.words[i]
                entry = find(self.table, word)
                if entry:
                    ids[total] = entry.number
                    total += 1
                elif not self.spaces_only and may_hold_whitespace(word):
                    for token in word.start[:word.size].decode().split():
                        ids[total] = self.ids.get(token, self.unknown_id)
                        total += 1
                elif word.size:
                    ids[total] = self.unknown_id
                    total += 1
                if ends_line(word):
                    ids[total] = self.end_id
                    total += 1
                    length, line_start = total - line_start, total
                    append(self.lengths, &length, 4)
        for i in range(total):
            unknown += ids[i] == self.unknown_id
        self.encoded.size = 4 * total
        if self.id_bytes == 2:
            return narrowed(ids, total), self.lengths.take(), unknown
        return self.encoded.take(), self.lengths.take(), unknown


cdef bytes narrowed(const uint32_t* ids, Py_ssize_t count):
    cdef Buffer short_ids = Buffer()
    reserve(short_ids, 2 * count)
    cdef uint16_t* to = <uint16_t*>short_ids.data
    cdef Py_ssize_t i
    for i in range(count):
        to[i] = ids[i]
    short_ids.size = 2 * count
    return short_ids.take()
