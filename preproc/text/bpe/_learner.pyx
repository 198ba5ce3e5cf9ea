# cython: wraparound=True
"""Exact greedy BPE, in time that is linear in the merges made within words.

All words lie in one array, a cell for each character, with an empty cell between two words. A
subword's symbol is in its first cell. Its second and last cells hold its negated length, which
leads to either neighbour in one step. Each pair lists the cells where it has occurred, so a merge
visits only those, and checks there that the pair still stands.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memchr, memcpy, memset

from preproc.native.machine cimport prefetch
from preproc.text.vocabulary._counts cimport Counts
from preproc.native._words cimport (
    Buffer, Entry, append, character_size, code_point, first_entry, key_of, next_entry, reserve,
)
from preproc.text.bpe._pairs cimport Pair, Pairs, home_of, pair_of, slot_of

cdef enum:
    LOOK_AHEAD = 16
    MOST_CELLS = 1 << 30


cdef struct Cell:
    int32_t symbol
    int32_t weight  # the word's count, or the negated index of one too large for this


# How often, and in how many places, the current merge had one neighbouring symbol on one side.
cdef struct Change:
    int64_t weight
    uint32_t places
    uint32_t next_place


# One place at which the current merge had a neighbour.
cdef struct Sighting:
    uint32_t change  # twice the neighbour, plus 1 on the right
    uint32_t place


cdef int rising(const void* one, const void* other) noexcept nogil:
    return (<const int32_t*>one)[0] - (<const int32_t*>other)[0]


cdef inline int32_t length_from(const Cell* cell) noexcept:
    """A subword's length in cells, from its second or last cell. 1 if it has only one."""
    return max(1, -cell.symbol)


@cython.final
cdef class Learner:
    cdef Pairs pairs
    cdef int64_t min_frequency
    cdef bytes word_end
    cdef Py_ssize_t longest
    cdef Buffer cells
    cdef Buffer large_weights
    cdef Buffer places
    cdef Buffer changes
    cdef Buffer changed
    cdef Buffer sightings

    def __init__(self, Counts counts not None, min_frequency, word_end=b"</w>", longest=0):
        """`word_end` follows a word's last character. `longest` limits merges, in characters."""
        self.word_end, self.longest = word_end, longest
        self.pairs, self.cells, self.large_weights = Pairs(), Buffer(), Buffer()
        self.places, self.changes, self.changed = Buffer(), Buffer(), Buffer()
        self.sightings = Buffer()
        self.min_frequency = min(max(min_frequency, 1), 1 << 62)
        cdef bint counts_only_fall = self.lay_out(counts)
        self.list_pairs()
        self.pairs.floor = self.min_frequency if counts_only_fall else 0

    cdef bint lay_out(self, Counts counts) except -1:
        """Fill the cells. Return false if a word spells `</w>`, so a symbol may be made twice."""
        cdef const Entry* entry = first_entry(counts.table)
        cdef Py_ssize_t total = 1
        for _ in range(counts.table.count):
            total += entry.key_size + 1
            entry = next_entry(entry)
        if total > MOST_CELLS:
            raise MemoryError
        reserve(self.cells, (total + 1) * sizeof(Cell))
        reserve(self.places, 2 * total * sizeof(uint32_t))
        append(self.large_weights, &total, 8)  # index 0 has no negation, so it is not used

        cdef Buffer known = Buffer()  # each code point's symbol within a word and at its end
        reserve(known, 8 << 16)
        memset(known.data, 0, 8 << 16)
        cdef int32_t* symbols = <int32_t*>known.data
        cdef Cell* cell = <Cell*>self.cells.data
        cdef const uint8_t* at
        cdef const uint8_t* end
        cdef int32_t weight, symbol
        cdef uint32_t index
        cdef int width
        cdef bint plain = True
        cdef bytes name
        cell[0] = Cell(0, 0)
        cell += 1
        entry = first_entry(counts.table)
        for _ in range(counts.table.count):
            PyErr_CheckSignals()
            at, end = key_of(entry), key_of(entry) + entry.key_size
            if not entry.number or memchr(at, 13, end - at):
                end = at
            if memchr(at, b"<", end - at):
                plain &= b"</w>" not in at[:end - at]
            weight = entry.number
            if entry.number >> 31:
                weight = -(self.large_weights.size >> 3)
                append(self.large_weights, &entry.number, 8)
            while at < end:
                width = min(character_size(at[0]), end - at)
                index = 2 * code_point(at) + (at + width == end)
                symbol = 0 if index >> 17 else symbols[index]
                if not symbol:
                    name = at[:width] + (self.word_end if at + width == end else b"")
                    symbol = self.pairs.intern(<const char*>name, len(name))
                    if not index >> 17:
                        symbols[index] = symbol
                cell[0] = Cell(symbol, weight)
                cell, at = cell + 1, at + width
            cell[0] = Cell(0, 0)
            cell += 1
            entry = next_entry(entry)
        self.cells.size = <uint8_t*>cell - self.cells.data
        return plain

    cdef int list_pairs(self) except -1:
        """Count the pairs of neighbouring characters, and list each one's places."""
        cdef const Cell* cells = <Cell*>self.cells.data
        cdef uint32_t count = self.cells.size // sizeof(Cell), place, total = 0
        cdef Pairs pairs = self.pairs
        cdef Pair* pair
        for place in range(1, count - 1):
            if not place & 0xFFFFF:
                PyErr_CheckSignals()
            if cells[place].symbol and cells[place + 1].symbol:
                pair = pairs.claim(pair_of(cells[place].symbol, cells[place + 1].symbol))
                pair.count += self.weight_of(cells + place)
                pair.place_count += 1
        pair = <Pair*>pairs.table.data
        while pair < <Pair*>(pairs.table.data + pairs.table.size):
            if pair.symbols:
                pair.first_place, total = total, total + pair.place_count
                pair.place_count = 0
                pairs.offer(pair)
            pair += 1
        self.places.size = total * sizeof(uint32_t)
        cdef uint32_t* places = <uint32_t*>self.places.data
        for place in range(1, count - 1):
            if not place & 0xFFFFF:
                PyErr_CheckSignals()
            if cells[place].symbol and cells[place + 1].symbol:
                pair = slot_of(pairs, pair_of(cells[place].symbol, cells[place + 1].symbol))
                places[pair.first_place + pair.place_count] = place
                pair.place_count += 1
        return 0

    cdef inline int64_t weight_of(self, const Cell* cell) noexcept:
        if cell.weight < 0:
            return (<int64_t*>self.large_weights.data)[-cell.weight]
        return cell.weight

    def learn(self, merges):
        """Make up to this many more merges, and return their lines."""
        cdef list lines = []
        cdef Pair* best
        cdef int32_t left, right, joined
        cdef bytes name
        while len(lines) < merges:
            PyErr_CheckSignals()
            best = self.pairs.take_best()
            if not best or best.count < self.min_frequency:
                break
            left, right = best.symbols >> 32, <uint32_t>best.symbols
            name = self.pairs.name(left) + self.pairs.name(right)
            if 0 < self.longest < len(name) and self.longest < len(name.decode()):
                best.count = 0
                continue
            lines.append(self.pairs.name(left) + b" " + self.pairs.name(right) + b"\n")
            joined = self.pairs.intern(<const char*>name, len(name))
            self.merge(best, left, right, joined)
            self.recount(left, right, joined)
        return lines

    cdef int merge(self, Pair* pair, int32_t left, int32_t right, int32_t joined) except -1:
        """Rewrite the cells, and sum up what changed for each neighbouring symbol."""
        cdef Py_ssize_t needed = 2 * self.pairs.names.count * sizeof(Change) - self.changes.size
        reserve(self.changes, needed)
        memset(self.changes.data + self.changes.size, 0, needed)
        self.changes.size += needed
        self.sightings.size = self.changed.size = 0
        reserve(self.sightings, 2 * sizeof(Sighting) * <Py_ssize_t>pair.place_count)
        reserve(self.changed, 2 * self.pairs.names.count * sizeof(uint32_t))

        cdef Cell* cells = <Cell*>self.cells.data
        cdef const uint32_t* places = <uint32_t*>self.places.data + pair.first_place
        cdef Cell* first
        cdef Cell* second
        cdef Cell* before
        cdef Cell* after
        cdef int64_t weight
        cdef uint32_t i, count = pair.place_count
        for i in range(min(count, <uint32_t>LOOK_AHEAD)):
            prefetch(cells + places[i])
        for i in range(count):
            if i + LOOK_AHEAD < count:
                prefetch(cells + places[i + LOOK_AHEAD] - 2)
                prefetch(cells + places[i + LOOK_AHEAD] + 4)
            first = cells + places[i]
            if first.symbol != left:
                continue
            second = first + length_from(first + 1)
            if second.symbol != right:
                continue
            before, after = first - length_from(first - 1), second + length_from(second + 1)
            weight = self.weight_of(first)
            if before.symbol:
                self.sight(2 * before.symbol, before - cells, weight)
            if after.symbol:
                self.sight(2 * after.symbol + 1, places[i], weight)
            first.symbol = joined
            first[1].symbol = second.symbol = after[-1].symbol = first - after
        return 0

    cdef inline void sight(self, uint32_t index, uint32_t place, int64_t weight) noexcept:
        """Record a neighbour of the merge at one place. `index` is as `Sighting.change`."""
        cdef Change* change = <Change*>self.changes.data + index
        (<uint32_t*>(self.changed.data + self.changed.size))[0] = index
        self.changed.size += sizeof(uint32_t) * (not change.places)
        change.weight += weight
        change.places += 1
        (<Sighting*>(self.sightings.data + self.sightings.size))[0] = Sighting(index, place)
        self.sightings.size += sizeof(Sighting)

    cdef int recount(self, int32_t left, int32_t right, int32_t joined) except -1:
        """Move each neighbour's weight from its old pair to its new one, and list the places."""
        cdef Pairs pairs = self.pairs
        cdef Change* changes = <Change*>self.changes.data
        cdef const uint32_t* changed = <uint32_t*>self.changed.data
        cdef Py_ssize_t count = self.changed.size // sizeof(uint32_t), i
        cdef Change* change
        cdef Pair* pair
        if (self.places.size + self.sightings.size) >> 34:
            raise MemoryError
        reserve(self.places, self.sightings.size // 2)
        cdef uint32_t place = self.places.size // sizeof(uint32_t)
        for i in range(count):
            change = changes + changed[i]
            change.next_place, place = place, place + change.places
            prefetch(home_of(pairs, beside(changed[i], joined, joined)))
            prefetch(home_of(pairs, beside(changed[i], left, right)))
        self.places.size = <Py_ssize_t>place * sizeof(uint32_t)
        cdef const Sighting* sighting = <Sighting*>self.sightings.data
        while sighting < <Sighting*>(self.sightings.data + self.sightings.size):
            change = changes + sighting.change
            (<uint32_t*>self.places.data)[change.next_place] = sighting.place
            change.next_place += 1
            sighting += 1

        # New pairs first: in `a b a b`, the second merge takes back a pair that the first made.
        for i in range(count):
            change = changes + changed[i]
            if change.weight >= pairs.floor:
                pair = pairs.claim(beside(changed[i], joined, joined))
                pair.count += change.weight
                self.extend(pair, change.next_place - change.places, change.places)
                pairs.offer(pair)
        for i in range(count):
            change = changes + changed[i]
            pair = slot_of(pairs, beside(changed[i], left, right))
            pair.count -= change.weight * (pair.symbols != 0)
            change[0] = Change(0, 0, 0)
        slot_of(pairs, pair_of(left, right)).count = 0
        return 0

    cdef int extend(self, Pair* pair, uint32_t first, uint32_t count) except -1:
        """Add this run of `places` to the pair's, keeping them in rising order."""
        cdef uint32_t* places
        cdef uint32_t start = self.places.size // sizeof(uint32_t)
        if pair.place_count:
            reserve(self.places, (<Py_ssize_t>pair.place_count + count) * sizeof(uint32_t))
            places = <uint32_t*>self.places.data
            memcpy(places + start, places + first, count * sizeof(uint32_t))
            memcpy(places + start + count, places + pair.first_place, 4 * <size_t>pair.place_count)
            first, count = start, count + pair.place_count
            qsort(places + start, count, sizeof(uint32_t), rising)
            self.places.size += count * sizeof(uint32_t)
        pair.first_place, pair.place_count = first, count
        return 0


cdef inline uint64_t beside(uint32_t change, int32_t to_its_right, int32_t to_its_left) noexcept:
    """The pair that a neighbour forms with the symbol on the merge's side of it."""
    return pair_of(to_its_left, change >> 1) if change & 1 else pair_of(change >> 1, to_its_right)
