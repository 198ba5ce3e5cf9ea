"""The parts that every kernel is built from. They are described in _words.pxd."""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memset
from posix.stdlib cimport posix_memalign

from preproc.native.machine cimport (
    allocation_size, lowest_bit, positions_of, prefer_large_pages, prefetch,
)

cdef enum:
    LARGE_PAGE = 2 << 20
    FIRST_SLOTS = 1 << 10
    # A cache that reaches either bound starts again: the frequent words are back at once.
    CACHE_BYTES = 31 << 20
    CACHE_WORDS = 580_000


@cython.final
cdef class Buffer:
    def __cinit__(self):
        self.grow(0)

    def __dealloc__(self):
        free(self.data)

    cdef int grow(self, Py_ssize_t extra) except -1:
        cdef size_t size = allocation_size(self.size + extra + SLACK)
        cdef void* data = NULL
        if posix_memalign(&data, LARGE_PAGE if size >= LARGE_PAGE else 64, size):
            raise MemoryError
        prefer_large_pages(data, size)
        if self.size:
            memcpy(data, self.data, self.size)
        free(self.data)
        self.data = <uint8_t*>data
        self.capacity = size - SLACK
        return 0

    cdef bytes take(self):
        """Return the content, and empty the buffer."""
        cdef bytes content = self.data[:self.size]
        self.size = 0
        return content


@cython.final
cdef class Table:
    """A hash table from a word to an `Entry`: a number and some bytes, as its kernel chooses."""

    def __cinit__(self):
        self.entries = Buffer()
        reserve(self.entries, 8)
        self.entries.size = 8  # so that no entry has place 0
        self.index = Buffer()
        self.resize(FIRST_SLOTS)

    cdef Entry* add(self, Word word, int64_t number, const void* value, size_t size) except NULL:
        """Add a word that `find` did not find."""
        if size >> 32 or self.entries.size >> 35 or self.count >> 30:
            raise MemoryError
        # Kept emptier while small, so that most look-ups end at their first slot.
        if self.count * (2 if self.mask >> 19 else 4) > self.mask + (self.mask >> 3):
            self.resize((2 if self.mask >> 19 else 4) * (<Py_ssize_t>self.mask + 1))
        if self.entries.capacity < CACHE_BYTES and self.entries.size > LARGE_PAGE // 4:
            # Pages cost nothing until they are touched, and one step saves copying again and again.
            reserve(self.entries, CACHE_BYTES - self.entries.size)
        reserve(self.entries, sizeof(Entry) + word.size + size + 8)
        cdef Entry* entry = <Entry*>(self.entries.data + self.entries.size)
        entry.number = number
        entry.key_size = word.size
        entry.value_size = <uint32_t>size
        memcpy(key_of(entry), word.start, word.size)
        if size:
            memcpy(value_of(entry), value, size)
        cdef uint32_t at = word.hash & self.mask
        while self.slots[at].place:
            at = (at + 1) & self.mask
        self.slots[at] = Slot(word.hash, <uint32_t>(self.entries.size >> 3))
        self.entries.size += entry_size(entry)
        self.count += 1
        return entry

    cdef Entry* cache(self, Word word, int64_t number, Buffer value) except NULL:
        """Like `add`, in bounded memory. The entry is only good until the next call."""
        if self.entries.size > CACHE_BYTES or self.count > CACHE_WORDS:
            self.clear()
        if word.size <= LONGEST_CACHED:
            return self.add(word, number, value.data, value.size)
        if value.size >> 32:
            raise MemoryError
        reserve(self.entries, sizeof(Entry) + value.size)
        cdef Entry* unlisted = <Entry*>(self.entries.data + self.entries.size)
        unlisted[0] = Entry(number, 0, <uint32_t>value.size)
        memcpy(value_of(unlisted), value.data, value.size)
        return unlisted

    cdef int put(self, bytes key, int64_t number) except -1:
        """Set a key's number, from Python."""
        cdef Buffer padded = Buffer()
        append(padded, <const char*>key, len(key))
        cdef Word word = word_at(padded.data, padded.size)
        cdef Entry* entry = find(self, word)
        if entry:
            entry.number = number
        else:
            self.add(word, number, NULL, 0)
        return 0

    cdef int clear(self) except -1:
        memset(self.slots, 0, self.index.size)
        self.entries.size = 8
        self.count = 0
        return 0

    cdef int resize(self, Py_ssize_t slots) except -1:
        cdef Buffer index = Buffer()
        # The index is never read past its end, so it may use the slack and stay a power of two.
        reserve(index, slots * sizeof(Slot) - SLACK)
        index.size = slots * sizeof(Slot)
        memset(index.data, 0, index.size)
        cdef Slot* moved = <Slot*>index.data
        cdef uint32_t mask = <uint32_t>(slots - 1), at
        cdef Py_ssize_t old
        for old in range(self.index.size // <Py_ssize_t>sizeof(Slot)):
            if self.slots[old].place:
                at = self.slots[old].hash & mask
                while moved[at].place:
                    at = (at + 1) & mask
                moved[at] = self.slots[old]
        self.index, self.slots, self.mask = index, moved, mask
        return 0


@cython.final
cdef class Scanner:
    def __cinit__(self):
        self.text = Buffer()

    cdef int load(self, bytes text) except -1:
        if len(text) >> 31:
            raise ValueError("a block must be smaller than 2 GiB")
        if text and not text.endswith(b"\n"):
            raise ValueError("a block must end in LF")
        self.text.size = 0
        append(self.text, <const char*>text, len(text))
        memset(self.text.data + self.text.size, 0, SLACK)
        self.scanned = 0
        self.word_start = self.text.data
        return 0

    cdef int next_batch(self, Table table) noexcept:
        """Fill `words` and return their number, or 0 at the end.

        Their slots and entries are fetched meanwhile, so the misses of a batch overlap.
        """
        cdef const uint8_t* at = self.text.data + self.scanned
        cdef const uint8_t* end = self.text.data + self.text.size
        cdef const uint8_t* start = self.word_start
        cdef const uint8_t* separator
        cdef const uint8_t* entry
        cdef const uint8_t* entries = table.entries.data
        cdef const Slot* slots = table.slots
        cdef const Slot* slot
        cdef uint32_t mask = table.mask
        cdef uint64_t separators
        cdef Word word
        cdef int count = 0, i
        while count < BATCH_WORDS and at < end:
            separators = positions_of(at, 32) | positions_of(at, 10)
            while separators:
                separator = at + lowest_bit(separators)
                separators &= separators - 1
                word = word_at(start, separator - start)
                prefetch(slots + (word.hash & mask))
                self.words[count] = word
                count += 1
                start = separator + 1
            at += 64
        self.scanned, self.word_start = at - self.text.data, start
        for i in range(count):
            word = self.words[i]
            slot = slots + (word.hash & mask)
            slot = slots + ((word.hash + (slot.hash != word.hash)) & mask)
            entry = entries + 8 * <size_t>slot.place
            prefetch(entry)
            prefetch(entry + 63)
        return count
