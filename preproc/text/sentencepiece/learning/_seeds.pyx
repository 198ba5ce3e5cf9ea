"""The candidates that unigram learning starts from: the substrings that cover the most text.

All places of the text are sorted by what follows them, a character at a time. Each group of places
that share a substring then gives its count, and rare groups are never sorted any deeper.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from preproc.native.machine cimport prefetch
from preproc.native._words cimport (
    Entry, append, character_size, code_point, first_entry, key_of, next_entry, reserve,
)
from preproc.text.sentencepiece._trie cimport CodePointTable
from preproc.text.vocabulary._counts cimport Counts

cdef enum:
    LOOK_AHEAD = 16

# The rank of a substring that always follows the same character, as a share of its coverage. The
# longer one will nearly always do better, so it is only needed to fill a large vocabulary.
cdef double SHADOWED = 1 / 64.0
# So many occurrences of a substring are put down to chance.
cdef double CHANCE = 1.5


cdef struct Occurrence:
    uint32_t place
    float count


# The occurrences of one substring, which lie together once they are sorted.
cdef struct Group:
    uint32_t first
    uint32_t end
    uint32_t length
    float count
    float rank


cdef struct Bucket:
    double count
    uint32_t size
    uint32_t next_free


cdef void* zeros(Buffer buffer, size_t size) except NULL:
    reserve(buffer, size)
    buffer.size = size
    return memset(buffer.data, 0, size)


cdef double kth_largest(double* values, Py_ssize_t count, Py_ssize_t k) noexcept:
    """The k-th largest value, counting from 1. The values get reordered."""
    cdef Py_ssize_t low = 0, high = count - 1, left, right
    cdef double pivot
    while low < high:
        pivot, left, right = values[(low + high) // 2], low, high
        while left <= right:
            while values[left] > pivot:
                left += 1
            while values[right] < pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if k - 1 <= right:
            high = right
        elif k - 1 >= left:
            low = left
        else:
            break
    return values[k - 1]


@cython.final
cdef class Lattice:
    def __init__(self, Counts units not None, alphabet, Py_ssize_t seeds, uint32_t longest_piece):
        """Find `seeds` candidates in the units, which must have only the alphabet's characters."""
        self.alphabet = ["", *alphabet]
        self.units, self.text = Buffer(), Buffer()
        self.longest, self.candidates = Buffer(), Buffer()
        cdef CodePointTable by_code_point = CodePointTable(sizeof(uint32_t))
        cdef uint32_t* numbers = <uint32_t*>by_code_point.data
        for number, character in enumerate(alphabet, 1):
            numbers[ord(character)] = number
        if units.table.entries.size >> 31:  # places have 32 bits
            raise MemoryError
        reserve(self.text, units.table.entries.size * sizeof(uint32_t))
        cdef uint32_t* text = <uint32_t*>self.text.data
        cdef const Entry* entry = first_entry(units.table)
        cdef const uint8_t* at
        cdef Py_ssize_t place = 1
        cdef Unit unit
        text[0] = 0
        for _ in range(units.table.count):
            at, unit = key_of(entry), Unit(0, entry.number)
            while at < key_of(entry) + entry.key_size:
                text[place + unit.length] = numbers[code_point(at)]
                if not text[place + unit.length]:
                    raise ValueError("a unit has a character that the alphabet lacks")
                at, unit.length = at + character_size(at[0]), unit.length + 1
            place += unit.length + 1
            text[place - 1] = 0
            append(self.units, &unit, sizeof(Unit))
            entry = next_entry(entry)
        self.text.size = place * sizeof(uint32_t)
        SeedSearch(self, max(seeds, 1), longest_piece).run()


@cython.final
cdef class SeedSearch:
    cdef Lattice lattice
    cdef const uint32_t* text
    cdef Py_ssize_t wanted
    cdef uint32_t longest_piece
    # No seed below this rank will be among the wanted.
    cdef float least_rank
    cdef Buffer occurrences
    cdef Buffer waiting
    # The groups chosen so far. Each comes before the seeds that it is a prefix of.
    cdef Buffer seeds
    # For splitting one group: a bucket for each character, and which are in use.
    cdef Buffer buckets
    cdef Buffer used
    cdef Buffer keys
    cdef Buffer moved

    def __init__(self, Lattice lattice not None, Py_ssize_t wanted, uint32_t longest_piece):
        self.lattice, self.wanted, self.longest_piece = lattice, wanted, longest_piece
        self.text = <uint32_t*>lattice.text.data
        self.occurrences, self.waiting, self.seeds = Buffer(), Buffer(), Buffer()
        self.buckets, self.used, self.keys, self.moved = Buffer(), Buffer(), Buffer(), Buffer()
        zeros(self.buckets, len(lattice.alphabet) * sizeof(Bucket))
        reserve(self.used, (len(lattice.alphabet) + 1) * sizeof(uint32_t))

    cdef int run(self) except -1:
        cdef Group group
        cdef Py_ssize_t next_trim = 2 * self.wanted
        self.group_by_character()
        while self.waiting.size:
            self.waiting.size -= sizeof(Group)
            group = (<Group*>(self.waiting.data + self.waiting.size))[0]
            if group.end - group.first > 1000:
                PyErr_CheckSignals()
            if group.count * self.longest_piece >= self.least_rank:
                self.split(group)
            if self.seeds.size // <Py_ssize_t>sizeof(Group) > next_trim:
                next_trim = self.trim() + self.wanted // 2
        self.trim()
        return self.link()

    cdef int group_by_character(self) except -1:
        cdef Lattice lattice = self.lattice
        cdef Py_ssize_t characters = len(lattice.alphabet), number
        cdef Bucket* buckets = <Bucket*>self.buckets.data
        cdef uint32_t places = lattice.text.size // sizeof(uint32_t), place, total = 0
        cdef const Unit* unit = <Unit*>lattice.units.data - 1
        cdef Bucket* bucket
        cdef Group group
        for place in range(places):
            buckets[self.text[place]].size += 1
        for number in range(1, characters):
            buckets[number].next_free, total = total, total + buckets[number].size
        reserve(self.occurrences, (<size_t>total + LOOK_AHEAD) * sizeof(Occurrence))
        cdef Occurrence* occurrences = <Occurrence*>self.occurrences.data
        memset(occurrences + total, 0, LOOK_AHEAD * sizeof(Occurrence))
        for place in range(places):
            if not self.text[place]:
                unit += 1
                continue
            bucket = buckets + self.text[place]
            occurrences[bucket.next_free] = Occurrence(place, unit.count)
            bucket.next_free += 1
            bucket.count += unit.count
        cdef Candidate* candidates = <Candidate*>zeros(
            lattice.candidates, characters * sizeof(Candidate)
        )
        for number in range(1, characters):
            bucket = buckets + number
            candidates[number] = Candidate(0, bucket.count, 0, 1, 0)
            group = Group(bucket.next_free - bucket.size, bucket.next_free, 1, bucket.count, 0)
            if bucket.size:
                append(self.waiting, &group, sizeof(Group))
        memset(buckets, 0, self.buckets.size)
        return 0

    cdef int split(self, Group group) except -1:
        """Offer the group's substring if it goes on in several ways, or ends a unit."""
        cdef Occurrence* occurrences = <Occurrence*>self.occurrences.data + group.first
        cdef const uint32_t* text = self.text
        cdef uint32_t size = group.end - group.first, i, key
        cdef uint32_t before = text[occurrences[0].place - 1], varied = not before
        if size == 1:
            while text[occurrences[0].place + group.length]:
                group.length += 1
            return self.offer(group, varied) if group.length <= self.longest_piece else 0

        reserve(self.keys, <size_t>size * sizeof(uint32_t))
        cdef uint32_t* keys = <uint32_t*>self.keys.data
        cdef uint32_t* used = <uint32_t*>self.used.data
        cdef Bucket* buckets = <Bucket*>self.buckets.data
        cdef uint32_t kinds = 0, first = 0
        for i in range(size):
            prefetch(text + occurrences[i + LOOK_AHEAD].place + group.length)
            keys[i] = key = text[occurrences[i].place + group.length]
            varied |= text[occurrences[i].place - 1] ^ before
            used[kinds] = key
            kinds += not buckets[key].size
            buckets[key].size += 1
            buckets[key].count += occurrences[i].count
        if kinds > 1 or not used[0]:
            self.offer(group, varied)

        cdef Group longer
        cdef Bucket* bucket
        for i in range(kinds):
            bucket = buckets + used[i]
            bucket.next_free, first = first, first + bucket.size
            longer = Group(
                group.first + bucket.next_free, group.first + first, group.length + 1,
                bucket.count, 0,
            )
            if used[i] and longer.length <= self.longest_piece and longer.count >= 2:
                append(self.waiting, &longer, sizeof(Group))
            bucket.size, bucket.count = 0, 0
        if kinds == 1:
            return 0
        reserve(self.moved, <size_t>size * sizeof(Occurrence))
        cdef Occurrence* moved = <Occurrence*>self.moved.data
        for i in range(size):
            moved[buckets[keys[i]].next_free] = occurrences[i]
            buckets[keys[i]].next_free += 1
        memcpy(occurrences, moved, <size_t>size * sizeof(Occurrence))
        return 0

    cdef inline int offer(self, Group group, bint varied_before) except -1:
        group.rank = (group.count - CHANCE) * group.length * (1 if varied_before else SHADOWED)
        if group.length > 1 and group.count >= 2 and group.rank >= self.least_rank:
            append(self.seeds, &group, sizeof(Group))
        return 0

    cdef Py_ssize_t trim(self) except -1:
        """Keep the wanted number of seeds and all that tie with the last. Return how many."""
        cdef Group* seeds = <Group*>self.seeds.data
        cdef Py_ssize_t count = self.seeds.size // sizeof(Group), kept = 0, i
        if count <= self.wanted:
            return count
        cdef Buffer ranks = Buffer()
        reserve(ranks, count * sizeof(double))
        for i in range(count):
            (<double*>ranks.data)[i] = seeds[i].rank
        self.least_rank = kth_largest(<double*>ranks.data, count, self.wanted)
        for i in range(count):
            seeds[kept] = seeds[i]
            kept += seeds[i].rank >= self.least_rank
        self.seeds.size = kept * sizeof(Group)
        return kept

    cdef int link(self) except -1:
        """Make the seeds candidates, and give each place its longest one."""
        cdef Lattice lattice = self.lattice
        cdef const Group* seed = <Group*>self.seeds.data
        cdef Occurrence* occurrences = <Occurrence*>self.occurrences.data
        cdef Py_ssize_t places = lattice.text.size // sizeof(uint32_t), i
        cdef Py_ssize_t total = places - 1 - lattice.units.size // sizeof(Unit)
        self.keys = self.moved = None
        # The counts are used up, so each occurrence holds its longest seed in their place.
        cdef uint32_t* owners = <uint32_t*>occurrences + 1
        for i in range(total):
            owners[2 * i] = 0
        cdef uint32_t number = len(lattice.alphabet), place
        cdef Candidate candidate
        while seed < <Group*>(self.seeds.data + self.seeds.size):
            place = occurrences[seed.first].place
            candidate = Candidate(
                0, seed.rank, owners[2 * <size_t>seed.first] or self.text[place], seed.length, place
            )
            append(lattice.candidates, &candidate, sizeof(Candidate))
            for i in range(seed.first, seed.end):
                owners[2 * i] = number
            seed, number = seed + 1, number + 1
        append(lattice.longest, self.text, lattice.text.size)
        memset(lattice.longest.data + lattice.longest.size, 0, LOOK_AHEAD * sizeof(uint32_t))
        for i in range(total):
            if owners[2 * i]:
                (<uint32_t*>lattice.longest.data)[occurrences[i].place] = owners[2 * i]
        return 0
