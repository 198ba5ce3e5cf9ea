"""The learner's symbols, its pairs of them, and the heap that gives the best pair."""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memset

from preproc.native._words cimport Entry, Word, append, find, key_of, reserve, word_at

cdef enum:
    # A wide heap has few levels, and each level is a cache miss.
    FAN_OUT = 4


cdef inline Entry* entry_of(Pairs pairs, uint32_t symbol) noexcept:
    return <Entry*>(pairs.names.entries.data + (<Symbol*>pairs.symbols.data)[symbol].entry)


cdef bint sorts_after(Pairs pairs, uint32_t one, uint32_t other) noexcept:
    cdef const Symbol* symbols = <Symbol*>pairs.symbols.data
    if symbols[one].head != symbols[other].head:
        return symbols[one].head > symbols[other].head
    cdef const Entry* a = entry_of(pairs, one)
    cdef const Entry* b = entry_of(pairs, other)
    cdef int order = memcmp(key_of(a), key_of(b), min(a.key_size, b.key_size))
    return order > 0 if order else a.key_size > b.key_size


@cython.final
cdef class Pairs:
    def __init__(self):
        self.names, self.symbols, self.key = Table(), Buffer(), Buffer()
        self.table, self.heap = Buffer(), Buffer()
        self.intern(b"", 0)  # symbol 0 is none
        self.resize(12)

    cdef int32_t intern(self, const void* name, Py_ssize_t size) except -1:
        self.key.size = 0
        append(self.key, name, size)
        cdef Word word = word_at(self.key.data, size)
        cdef Entry* entry = find(self.names, word)
        cdef Symbol symbol = Symbol(0, self.names.entries.size)
        cdef int i
        if not entry:
            entry = self.names.add(word, self.names.count, NULL, 0)
            for i in range(min(size, 8)):
                symbol.head |= <uint64_t>(<const uint8_t*>name)[i] << (56 - 8 * i)
            append(self.symbols, &symbol, sizeof(Symbol))
        return entry.number

    cdef bytes name(self, int32_t symbol):
        cdef const Entry* entry = entry_of(self, symbol)
        return key_of(entry)[:entry.key_size]

    cdef Pair* claim(self, uint64_t symbols) except NULL:
        """Find or add a pair. Adding one may move all, which invalidates earlier pointers."""
        cdef Pair* pair = slot_of(self, symbols)
        if not pair.symbols:
            if 3 * self.used >> (65 - self.shift):
                self.resize(65 - self.shift)
                pair = slot_of(self, symbols)
            pair.symbols = symbols
            self.used += 1
        return pair

    cdef int resize(self, int bits) except -1:
        """Rehash into 2 ** bits slots, without the pairs that have fallen below `floor`."""
        cdef Buffer old = self.table, table = Buffer()
        reserve(table, sizeof(Pair) << bits)
        table.size = sizeof(Pair) << bits
        memset(table.data, 0, table.size)
        self.table, self.shift, self.used = table, 64 - bits, 0
        cdef const Pair* pair = <Pair*>old.data
        while pair < <Pair*>(old.data + old.size):
            if pair.symbols and pair.count >= self.floor:
                slot_of(self, pair.symbols)[0] = pair[0]
                self.used += 1
            pair += 1
        return 0

    cdef inline bint beats(self, Candidate one, Candidate other) noexcept:
        """The greatest count wins, then the greatest left symbol, then the greatest right."""
        if one.count != other.count:
            return one.count > other.count
        if one.symbols >> 32 != other.symbols >> 32:
            return sorts_after(self, one.symbols >> 32, other.symbols >> 32)
        return sorts_after(self, <uint32_t>one.symbols, <uint32_t>other.symbols)

    cdef int offer(self, const Pair* pair) except -1:
        """Put a pair on the heap, whenever its count has risen. `take_best` notices a fall."""
        reserve(self.heap, sizeof(Candidate))
        cdef Candidate* heap = <Candidate*>self.heap.data
        cdef Candidate offered = Candidate(pair.count, pair.symbols)
        cdef size_t at = self.heap.size // sizeof(Candidate)
        self.heap.size += sizeof(Candidate)
        while at and self.beats(offered, heap[(at - 1) // FAN_OUT]):
            heap[at] = heap[(at - 1) // FAN_OUT]
            at = (at - 1) // FAN_OUT
        heap[at] = offered
        return 0

    cdef Pair* take_best(self) except? NULL:
        cdef Candidate* heap
        cdef Candidate top, moved
        cdef size_t count, at, child, other
        cdef Pair* pair
        while self.heap.size:
            self.heap.size -= sizeof(Candidate)
            heap, count = <Candidate*>self.heap.data, self.heap.size // sizeof(Candidate)
            top, moved, at = heap[0], heap[count], 0
            while (child := FAN_OUT * at + 1) < count:
                for other in range(child + 1, min(child + FAN_OUT, count)):
                    if self.beats(heap[other], heap[child]):
                        child = other
                if not self.beats(heap[child], moved):
                    break
                heap[at], at = heap[child], child
            heap[at] = moved

            pair = slot_of(self, top.symbols)
            if pair.count == top.count:
                return pair
            if 0 < pair.count < top.count:
                self.offer(pair)
        return NULL
