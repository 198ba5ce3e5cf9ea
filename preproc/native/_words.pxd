"""The parts that every kernel is built from: a buffer, a table of words, and a word scanner.

Hashing, comparing and copying work on whole machine words, and may read up to SLACK bytes past a
word. So a word must lie in a Buffer, which always has that much to spare.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from preproc.native.machine cimport GOLDEN, fold, load64

cdef extern from *:
    """
    #define HASH_MASK(n) ((n) >= 8 ? ~0ULL : (n) <= 0 ? 0 : (1ULL << 8 * ((n) & 7)) - 1)
    #define HASH_ROW(n) {HASH_MASK(n), HASH_MASK(n - 8)}
    static const uint64_t FIRST_BYTES[17][2] = {
        HASH_ROW(0), HASH_ROW(1), HASH_ROW(2), HASH_ROW(3), HASH_ROW(4), HASH_ROW(5), HASH_ROW(6),
        HASH_ROW(7), HASH_ROW(8), HASH_ROW(9), HASH_ROW(10), HASH_ROW(11), HASH_ROW(12),
        HASH_ROW(13), HASH_ROW(14), HASH_ROW(15), HASH_ROW(16)};
    """
    # Row n is a mask that keeps the first n of 16 bytes.
    const uint64_t FIRST_BYTES[17][2]

cdef enum:
    SLACK = 96
    BATCH_WORDS = 192
    # Longer words hardly repeat, and would push the others out of a cache.
    LONGEST_CACHED = 96


@cython.final
cdef class Buffer:
    cdef uint8_t* data
    cdef Py_ssize_t size
    cdef Py_ssize_t capacity

    cdef int grow(self, Py_ssize_t extra) except -1
    cdef bytes take(self)


cdef inline int reserve(Buffer buffer, Py_ssize_t extra) except -1:
    if buffer.size + extra > buffer.capacity:
        buffer.grow(extra)
    return 0


cdef inline int append(Buffer buffer, const void* data, Py_ssize_t size) except -1:
    reserve(buffer, size)
    memcpy(buffer.data + buffer.size, data, size)
    buffer.size += size
    return 0


cdef inline int append_word(Buffer buffer, const uint8_t* word, Py_ssize_t size) except -1:
    """A faster `append` for a word that lies in another Buffer. At least 32 bytes are copied."""
    reserve(buffer, size)
    memcpy(buffer.data + buffer.size, word, 32)
    if size > 32:
        memcpy(buffer.data + buffer.size, word, size)
    buffer.size += size
    return 0


cdef inline int append_byte(Buffer buffer, uint8_t byte) except -1:
    reserve(buffer, 1)
    buffer.data[buffer.size] = byte
    buffer.size += 1
    return 0


cdef inline int character_size(uint8_t lead) noexcept:
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


cdef inline uint32_t code_point(const uint8_t* at) noexcept:
    """Decode one character. Even invalid UTF-8 gives less than 2 ** 21."""
    if at[0] < 0xC0:
        return at[0]
    if at[0] < 0xE0:
        return (at[0] & 31) << 6 | at[1] & 63
    if at[0] < 0xF0:
        return (at[0] & 15) << 12 | (at[1] & 63) << 6 | at[2] & 63
    return (at[0] & 7) << 18 | (at[1] & 63) << 12 | (at[2] & 63) << 6 | at[3] & 63


cdef struct Word:
    const uint8_t* start
    uint32_t size
    uint32_t hash


cdef inline Word word_at(const uint8_t* start, Py_ssize_t size) noexcept:
    cdef uint64_t state = GOLDEN + size
    cdef const uint8_t* at = start
    cdef Py_ssize_t rest = size
    while rest > 16:
        state = fold(load64(at) ^ 0xA0761D6478BD642FULL, load64(at + 8) ^ state)
        at += 16
        rest -= 16
    state = fold(
        (load64(at) & FIRST_BYTES[rest][0]) ^ 0xE7037ED1A0B428DBULL,
        (load64(at + 8) & FIRST_BYTES[rest][1]) ^ state,
    )
    cdef Word word
    word.start = start
    word.size = <uint32_t>size
    word.hash = <uint32_t>(state ^ (state >> 32))
    return word


# An entry is followed by its key, then its value, then padding to a multiple of 8.
cdef struct Entry:
    int64_t number
    uint32_t key_size
    uint32_t value_size


cdef struct Slot:
    uint32_t hash
    uint32_t place  # the entry's offset, in units of 8 bytes; 0 in an empty slot


cdef inline uint8_t* key_of(const Entry* entry) noexcept:
    return <uint8_t*>(entry + 1)


cdef inline uint8_t* value_of(const Entry* entry) noexcept:
    return key_of(entry) + entry.key_size


cdef inline Py_ssize_t entry_size(const Entry* entry) noexcept:
    return (sizeof(Entry) + <Py_ssize_t>entry.key_size + entry.value_size + 7) & ~7


# A hash table from words to entries. These lie in first-seen order, so frequent words share cache
# lines. Adding an entry may move them all, so no pointer to one outlives `add` or `cache`.
@cython.final
cdef class Table:
    cdef Buffer entries
    cdef Buffer index
    cdef Slot* slots
    cdef uint32_t mask
    cdef Py_ssize_t count

    cdef Entry* add(self, Word word, int64_t number, const void* value, size_t size) except NULL
    cdef Entry* cache(self, Word word, int64_t number, Buffer value) except NULL
    cdef int put(self, bytes key, int64_t number) except -1
    cdef int clear(self) except -1
    cdef int resize(self, Py_ssize_t slots) except -1


cdef inline Entry* entry_at(Table table, Slot slot) noexcept:
    return <Entry*>(table.entries.data + 8 * <size_t>slot.place)


cdef inline Entry* first_entry(Table table) noexcept:
    return <Entry*>(table.entries.data + 8)


cdef inline Entry* next_entry(const Entry* entry) noexcept:
    return <Entry*>(<uint8_t*>entry + entry_size(entry))


cdef inline Entry* find(Table table, Word word) noexcept:
    cdef uint32_t at = word.hash & table.mask
    cdef const uint64_t* first = FIRST_BYTES[word.size if word.size < 16 else 16]
    cdef Entry* entry
    cdef const uint8_t* key
    while table.slots[at].place:
        if table.slots[at].hash == word.hash:
            entry = entry_at(table, table.slots[at])
            key = key_of(entry)
            if not (
                (entry.key_size ^ word.size)
                | (load64(key) ^ load64(word.start)) & first[0]
                | (load64(key + 8) ^ load64(word.start + 8)) & first[1]
            ) and (word.size <= 16 or same_tail(key, word.start, word.size)):
                return entry
        at = (at + 1) & table.mask
    return NULL


cdef inline bint same_tail(const uint8_t* one, const uint8_t* other, Py_ssize_t size) noexcept:
    """Whether two words of `size` bytes, whose first 16 are equal, are equal in the rest too."""
    if size > 32:
        return memcmp(one + 16, other + 16, size - 16) == 0
    return not (
        (load64(one + size - 16) ^ load64(other + size - 16))
        | (load64(one + size - 8) ^ load64(other + size - 8))
    )


# Cuts a block into words at spaces and LFs, a batch of words at a time. The byte after a word is
# the separator that ended it. Two separators in a row give an empty word.
@cython.final
cdef class Scanner:
    cdef Buffer text
    cdef Py_ssize_t scanned
    cdef const uint8_t* word_start
    cdef Word words[BATCH_WORDS + 64]

    cdef int load(self, bytes text) except -1
    cdef int next_batch(self, Table table) noexcept


cdef inline bint ends_line(Word word) noexcept:
    return word.start[word.size] == 10
