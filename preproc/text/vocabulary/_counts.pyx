"""Word counts in first-seen order, with no Python object for a word."""

cimport cython
from cpython.buffer cimport PyBUF_READ
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport uint8_t
from libc.stdlib cimport qsort
from libc.string cimport memset

from preproc.native.machine cimport prefetch
from preproc.native._words cimport (
    SLACK, Buffer, Entry, append, append_byte, append_word, entry_at, entry_size, find,
    first_entry, key_of, next_entry, reserve, word_at,
)

cdef enum:
    # Nearly all words are rarer than this, and are ordered by a counting sort.
    RARE = 1024
    MERGE_BATCH = 64


cdef int more_frequent(const void* one, const void* other) noexcept nogil:
    cdef const Entry* a = (<Entry**>one)[0]
    cdef const Entry* b = (<Entry**>other)[0]
    if a.number != b.number:
        return -1 if a.number > b.number else 1
    return -1 if a < b else 1


cdef int append_number(Buffer out, int64_t number) except -1:
    if number >= 10:
        append_number(out, number // 10)
    return append_byte(out, 48 + number % 10)


@cython.final
cdef class Counts:
    def __cinit__(self):
        self.table = Table()
        self.scanner = Scanner()

    def __len__(self):
        return self.table.count

    def __reduce_ex__(self, protocol):
        from pickle import PickleBuffer

        # A checkpoint is written straight from the table.
        return Counts, (), PickleBuffer(self.in_place()) if protocol >= 5 else self.packed()

    def __setstate__(self, bytes packed):
        self.add_packed(packed)

    cdef inline int count(self, Word word, int64_t times) except -1:
        cdef Entry* entry = find(self.table, word)
        if entry:
            entry.number += times
        else:
            self.table.add(word, times, NULL, 0)
        return 0

    def add_text(self, bytes text not None):
        cdef Scanner scanner = self.scanner
        cdef int count, i
        scanner.load(text)
        while count := scanner.next_batch(self.table):
            for i in range(count):
                if scanner.words[i].size:
                    self.count(scanner.words[i], 1)

    def add(self, bytes word not None, int64_t times):
        if times < 0 or not word or len(word) >> 31:
            raise ValueError("a word cannot be empty, nor its count negative")
        cdef Buffer padded = self.scanner.text
        padded.size = 0
        append(padded, <const char*>word, len(word))
        self.count(word_at(padded.data, padded.size), times)

    cdef in_place(self):
        """A view of the entries' memory, with its slack, that is valid until the next change."""
        cdef Buffer entries = self.table.entries
        memset(entries.data + entries.size, 0, SLACK)
        cdef char* start = <char*>first_entry(self.table)
        return PyMemoryView_FromMemory(start, entries.size - 8 + SLACK, PyBUF_READ)

    def packed(self):
        return bytes(self.in_place())

    def add_packed(self, bytes packed not None):
        cdef const uint8_t* at = packed
        cdef const uint8_t* end = at + len(packed) - SLACK
        cdef const Entry* entry
        cdef Word[MERGE_BATCH] words
        cdef Table table = self.table
        cdef int count, i
        while at < end:
            count = 0
            while count < MERGE_BATCH and at < end:
                entry = <const Entry*>at
                if entry_size(entry) > end - at or entry.number < 0 or not entry.key_size:
                    raise ValueError("damaged word counts")
                words[count] = word_at(key_of(entry), entry.key_size)
                prefetch(table.slots + (words[count].hash & table.mask))
                at += entry_size(entry)
                count += 1
            for i in range(count):
                prefetch(entry_at(table, table.slots[words[i].hash & table.mask]))
            for i in range(count):
                self.count(words[i], (<const Entry*>words[i].start - 1).number)

    def clear(self):
        self.table.clear()

    def items(self):
        cdef const Entry* entry = first_entry(self.table)
        cdef list found = []
        for _ in range(self.table.count):
            found.append((key_of(entry)[:entry.key_size], entry.number))
            entry = next_entry(entry)
        return found

    def listing(self, int64_t min_count=0, Py_ssize_t size=-1):
        cdef Buffer order = Buffer(), out = Buffer()
        cdef Py_ssize_t count = self.table.count, place = 0, i
        reserve(order, count * sizeof(Entry*))
        cdef Entry** ranked = <Entry**>order.data
        cdef Py_ssize_t[RARE + 1] places
        memset(places, 0, sizeof(places))
        cdef Entry* entry = first_entry(self.table)
        for _ in range(count):
            places[min(entry.number, RARE)] += 1
            entry = next_entry(entry)
        for i in range(RARE, -1, -1):
            places[i], place = place, place + places[i]
        entry = first_entry(self.table)
        for _ in range(count):
            ranked[places[min(entry.number, RARE)]] = entry
            places[min(entry.number, RARE)] += 1
            entry = next_entry(entry)
        qsort(ranked, places[RARE], sizeof(Entry*), more_frequent)

        reserve(out, self.table.entries.size)
        for i in range(count if size < 0 else min(count, size)):
            entry = ranked[i]
            if entry.number < min_count:
                break
            append_word(out, key_of(entry), entry.key_size)
            append_byte(out, 32)
            append_number(out, entry.number)
            append_byte(out, 10)
        return out.take()
