"""Applying merges to one word.

A round merges every occurrence of the best-ranked pair, from the left. With dropout, each round
has one random draw for each pair of neighbours, as in subword-nmt. A draw is computed from its
number, so only those that matter are made.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t
from libc.string cimport memchr, memcmp, memset

from preproc.native.machine cimport GOLDEN, count_bits, highest_bit, lowest_bit
from preproc.native._words cimport (
    Entry, Word, append, append_word, character_size, code_point, find, reserve, word_at,
)

cdef enum:
    NO_RANK = 0x7FFFFFFF
    # In words of up to so many characters, scanning all pairs in each round beats a heap.
    LONGEST_SHORT = 61

cdef extern from *:
    const uint64_t NO_KEY "UINT64_MAX"


cdef inline uint64_t below(uint64_t bits, int at) noexcept:
    """The bits below this one."""
    return bits & ((1ULL << at) - 1)


cdef inline int above(uint64_t bits, int at) noexcept:
    """The first set bit after this one."""
    return at + 1 + lowest_bit(bits >> (at + 1))


cdef inline uint64_t least(const uint64_t* keys, int count) noexcept:
    """`count` is a multiple of 16. Four short chains of comparisons finish before one long one."""
    cdef uint64_t a = NO_KEY, b = NO_KEY, c = NO_KEY, d = NO_KEY
    cdef const uint64_t* end = keys + count
    cdef int i
    while keys < end:
        for i in range(4):
            a, b = min(a, keys[i]), min(b, keys[i + 4])
            c, d = min(c, keys[i + 8]), min(d, keys[i + 12])
        keys += 16
    return min(min(a, b), min(c, d))


cdef inline bint is_other(uint64_t slot, uint64_t difference) noexcept:
    """Whether a hash slot is taken, and by another key. It needs no branch."""
    return min(slot, difference) != 0


cdef inline bint ends_word(const uint8_t* start, Py_ssize_t size) noexcept:
    return size >= 4 and memcmp(start + size - 4, b"</w>", 4) == 0


cdef int push(Buffer heap, uint64_t value) except -1:
    reserve(heap, 8)
    cdef uint64_t* values = <uint64_t*>heap.data
    cdef Py_ssize_t at = heap.size >> 3
    heap.size += 8
    while at and values[(at - 1) >> 1] > value:
        values[at] = values[(at - 1) >> 1]
        at = (at - 1) >> 1
    values[at] = value
    return 0


cdef uint64_t pop(Buffer heap) noexcept:
    cdef uint64_t* values = <uint64_t*>heap.data
    heap.size -= 8
    cdef Py_ssize_t count = heap.size >> 3, at = 0, child
    cdef uint64_t least = values[0], moved = values[count]
    while (child := 2 * at + 1) < count:
        child += child + 1 < count and values[child + 1] < values[child]
        if values[child] >= moved:
            break
        values[at] = values[child]
        at = child
    values[at] = moved
    return least


cdef Py_ssize_t living_before(const Link* links, Py_ssize_t index) noexcept:
    """How many pieces before this one have not been merged away."""
    cdef Py_ssize_t total = 0
    while index:
        total += links[index - 1].living
        index &= index - 1
    return total


cdef void bury(Link* links, Py_ssize_t index, Py_ssize_t count) noexcept:
    """Take a piece that was merged away out of the Fenwick tree."""
    while index < count:
        links[index].living -= 1
        index |= index + 1


@cython.final
cdef class Merges:
    def __init__(self, bytes merges not None, bint separate_end, double dropout, bint reversible):
        """`merges` has `left right` lines. With `reversible`, `halves` is filled, to undo them."""
        self.symbols, self.halves, self.slots, self.key = Table(), Table(), Buffer(), Buffer()
        self.ranked, self.pieces, self.links = Buffer(), Buffer(), Buffer()
        self.heap, self.later = Buffer(), Buffer()
        self.separate_end, self.dropout = separate_end, dropout
        cdef Py_ssize_t rank = merges.count(b"\n")
        if rank >> 28:
            raise MemoryError
        self.mask = (1ULL << (3 * rank + 1).bit_length()) - 1
        self.number_mask = (1ULL << int(rank).bit_length()) - 1
        reserve(self.slots, (self.mask + 1ULL) * sizeof(uint32_t))
        memset(self.slots.data, 0, (self.mask + 1ULL) * sizeof(uint32_t))
        reserve(self.ranked, (rank + 1) * sizeof(Merge))
        cdef Merge* ranked = <Merge*>self.ranked.data
        ranked[0] = Merge(0, NO_RANK, 0)

        cdef Buffer text = Buffer(), joined = Buffer()
        append(text, <const char*>merges, len(merges))
        cdef const uint8_t* end = text.data + text.size
        cdef const uint8_t* line
        cdef const uint8_t* space
        cdef int32_t left, right
        cdef uint64_t pair
        cdef uint32_t* slot
        cdef Word word
        cdef Entry* half
        # From the worst merge to the best, so that the first of two equal ones wins.
        for rank in range(rank - 1, -1, -1):
            end -= 1
            line = end
            while line > text.data and (line - 1)[0] != 10:
                line -= 1
            space = <const uint8_t*>memchr(line, 32, end - line)
            if not space or space == line or space + 1 == end:
                raise ValueError("a merge must be two symbols")
            left, right = self.intern(line, space - line), self.intern(space + 1, end - space - 1)
            joined.size = 0
            append(joined, line, space - line)
            append(joined, space + 1, end - space - 1)
            pair = <uint64_t>left << 32 | right
            slot = self.slot_of(pair)
            if reversible and not slot[0] and (
                ends_word(space + 1, end - space - 1) or not ends_word(joined.data, joined.size)
            ):
                word = word_at(joined.data, joined.size)
                half = find(self.halves, word)
                if not half:
                    half = self.halves.add(word, 0, NULL, 0)
                half.number = space - line
            ranked[rank + 1] = Merge(pair, rank, self.intern(joined.data, joined.size))
            slot[0] = <uint32_t>(pair * GOLDEN >> 16) & ~self.number_mask | (rank + 1)
            end = line

        cdef bytes character
        for point in range(0x800):
            character = chr(point).encode()
            joined.size = 0
            append(joined, <const char*>character, len(character))
            self.common[0][point] = self.look_up(self.symbols, joined.data, joined.size, False)
            self.common[1][point] = self.look_up(self.symbols, joined.data, joined.size, True)

    cdef int32_t intern(self, const uint8_t* start, Py_ssize_t size) except -1:
        cdef Word word = word_at(start, size)
        cdef Entry* entry = find(self.symbols, word)
        if not entry:
            entry = self.symbols.add(word, self.symbols.count + 1, NULL, 0)
        return entry.number

    cdef int look_up(self, Table table, const uint8_t* start, size_t size, bint final) except -1:
        """The number of these bytes, with `</w>` after them if `final`; or 0."""
        if final:
            self.key.size = 0
            append_word(self.key, start, size)
            append(self.key, b"</w>", 4)
            start, size = self.key.data, self.key.size
        cdef Entry* entry = find(table, word_at(start, size))
        return entry.number if entry else 0

    cdef inline uint32_t* slot_of(self, uint64_t pair) noexcept:
        cdef uint32_t at = pair * GOLDEN >> 37 & self.mask, tag = pair * GOLDEN >> 16
        cdef uint32_t* slots = <uint32_t*>self.slots.data
        cdef const Merge* ranked = <Merge*>self.ranked.data
        # The first step takes no branch, and a second is rare.
        at = (at + is_other(slots[at], (slots[at] ^ tag) & ~self.number_mask)) & self.mask
        while is_other(slots[at], ranked[slots[at] & self.number_mask].pair ^ pair):
            at = (at + 1) & self.mask
        return slots + at

    cdef inline Merge* merge_of(self, int32_t left, int32_t right) noexcept:
        cdef uint32_t slot = self.slot_of(<uint64_t>left << 32 | right)[0]
        return <Merge*>self.ranked.data + (slot & self.number_mask)

    cdef inline bint survives(self, Py_ssize_t index) noexcept:
        """Whether dropout spares this round's pair at `index`. SplitMix64, as in draws.py."""
        cdef uint64_t bits = self.draws + (index + 1) * GOLDEN
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
        return <int64_t>((bits ^ bits >> 31) >> 11) * (1.0 / (1LL << 53)) > self.dropout

    cdef Py_ssize_t segment(self, const uint8_t* word, Py_ssize_t size) except -1:
        """Return the number of subwords. `pieces` holds them, then one that starts at `size`."""
        self.pieces.size = 0
        reserve(self.pieces, (size + 2) * sizeof(Piece))
        cdef Piece* pieces = <Piece*>self.pieces.data
        cdef Py_ssize_t count = 0, at = 0, width
        cdef bint final
        while at < size:
            width = min(character_size(word[at]), size - at)
            final = at + width == size and not self.separate_end
            if word[at] < 0xE0:
                pieces[count].symbol = self.common[final][code_point(word + at)]
            else:
                pieces[count].symbol = self.look_up(self.symbols, word + at, width, final)
            pieces[count].start = at
            count, at = count + 1, at + width
        if count > 1:
            if self.separate_end:
                pieces[count] = Piece(self.look_up(self.symbols, word, 0, True), size)
                count += 1
            if count <= LONGEST_SHORT:
                count = self.merge_short(pieces, count)
            else:
                count = self.merge_long(pieces, count)
            count -= pieces[count - 1].start == size
        pieces[count].start = size
        return count

    cdef Py_ssize_t merge_short(self, Piece* pieces, Py_ssize_t count) except -1:
        """Merge with bit masks for sets of pieces, so that there are few branches to mispredict."""
        # Piece i lies at i + 1, between two that merge with nothing.
        cdef int32_t[64] symbols, joined
        # For the pair that starts at each piece: its rank in the high bits, then its position.
        cdef uint64_t[64] keys
        cdef uint64_t living = (4ULL << count) - 1, at_round_start, stale, best, rank
        cdef int at, left, right, lanes = (count + 16) & ~15
        cdef const Merge* merge
        memset(keys, 0xFF, 16 * 8)
        if lanes > 16:
            memset(keys, 0xFF, sizeof(keys))
        symbols[0] = symbols[count + 1] = 0
        for at in range(count):
            symbols[at + 1] = pieces[at].symbol
        for at in range(1, count):
            merge = self.merge_of(symbols[at], symbols[at + 1])
            keys[at], joined[at] = <uint64_t>merge.rank << 6 | at, merge.symbol
        best = least(keys, lanes)
        while True:
            at_round_start, stale, rank = living, 0, NO_RANK
            while best >> 6 < NO_RANK and best >> 6 <= rank:
                at = best & 63
                keys[at] = NO_KEY
                stale |= 1ULL << at
                if not self.dropout or self.survives(count_bits(below(at_round_start, at)) - 1):
                    left, right = highest_bit(below(living, at)), above(living, at)
                    symbols[at], rank = joined[at], best >> 6
                    keys[left] = keys[right] = NO_KEY
                    stale |= 1ULL << left
                    living ^= 1ULL << right
                best = least(keys, lanes)
            self.draws += (count_bits(at_round_start) - 3) * GOLDEN
            if living == at_round_start:
                break
            stale &= living
            while stale:
                at = lowest_bit(stale)
                stale &= stale - 1
                merge = self.merge_of(symbols[at], symbols[above(living, at)])
                keys[at], joined[at] = <uint64_t>merge.rank << 6 | at, merge.symbol
                best = min(best, keys[at])
        living, count = below(living, count + 1) >> 1, 0
        while living:
            pieces[count].start = pieces[lowest_bit(living)].start
            living, count = living & (living - 1), count + 1
        return count

    cdef Py_ssize_t merge_long(self, Piece* pieces, Py_ssize_t count) except -1:
        """Merge by a heap of `rank << 32 | position`. Pairs made in a round wait for the next."""
        self.links.size = self.heap.size = self.later.size = 0
        reserve(self.links, (count + 1) * sizeof(Link))
        cdef Link* links = <Link*>self.links.data
        cdef Py_ssize_t i, left, right, living = count, merged
        for i in range(count):
            links[i] = Link(i - 1, i + 1, (i + 1) & -(i + 1))
            if i:
                self.offer(pieces, i - 1, i)
        cdef uint64_t top, rank = 0
        cdef Merge* merge
        while True:
            PyErr_CheckSignals()
            for i in range(self.later.size >> 3):
                push(self.heap, (<uint64_t*>self.later.data)[i])
            self.later.size, merged = 0, 0
            while self.heap.size and not (merged and (<uint64_t*>self.heap.data)[0] >> 32 != rank):
                top = pop(self.heap)
                left, rank = top & 0xFFFFFFFFULL, top >> 32
                right = links[left].next
                if not 0 <= right < count:
                    continue
                merge = self.merge_of(pieces[left].symbol, pieces[right].symbol)
                if not merge.pair or <uint64_t>merge.rank != rank:
                    continue
                # All of this round's merges so far lie to the left.
                if self.dropout and not self.survives(living_before(links, left) + merged):
                    append(self.later, &top, 8)
                    continue
                pieces[left].symbol = merge.symbol
                links[left].next = links[right].next
                links[links[right].next].previous = left
                links[right].next = -1
                merged += 1
                if self.dropout:
                    bury(links, right, count)
                if left:
                    self.offer(pieces, links[left].previous, left)
                if links[left].next < count:
                    self.offer(pieces, left, links[left].next)
            self.draws += (living - 1) * GOLDEN
            living -= merged
            if not merged:
                break
        left = 0
        for i in range(living):
            pieces[i] = pieces[left]
            left = links[left].next
        return living

    cdef int offer(self, Piece* pieces, int32_t left, int32_t right) except -1:
        """Queue the merge of these two pieces for the next round, if they have one."""
        cdef Merge* merge = self.merge_of(pieces[left].symbol, pieces[right].symbol)
        cdef uint64_t candidate = <uint64_t>merge.rank << 32 | left
        if merge.pair:
            append(self.later, &candidate, 8)
        return 0
