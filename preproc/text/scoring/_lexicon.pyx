"""Which terms translate each other, and how well the terms of a pair explain each other.

A term's evidence is a likelihood ratio: the pair is a translation, against the sides being
unrelated. It is the share of the term's occurrences that nothing explained, plus how much more
often than by chance it was linked to each term of the other side. So a rare term gives no
evidence, and a well-known one whose partner is missing speaks against the pair.

Learning takes a pair's own links out of the counts before it looks at that pair, since rare terms
would otherwise explain their own line, right or wrong. Counts are whole numbers of UNITs, so that
taking them out is exact.
"""

cimport cython
from libc.math cimport expf, logf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from preproc.native.machine cimport GOLDEN, fold, lowest_bit, positions_of, prefetch
from preproc.text.cleaning._tokens cimport NAME
from preproc.text.scoring._terms cimport Term

import numpy as np

cdef enum:
    # The most terms of a side. Of a longer pair, the same share of each side is aligned.
    LONGEST = 192
    UNIT = 64
    ID_BITS = 18
    # A stored link has the hash of its two terms, and then their count.
    COUNT_BITS = 28
    WAYS = 4
    FEWEST_BITS = 14

cdef uint64_t COUNT_MASK = (1ULL << COUNT_BITS) - 1

cdef extern from *:
    """
    /* A term is believed in step with its count: by half at this one. */
    #define PRIOR_COUNT 3.0f
    /* Most names that were never seen are copied, or spelled by their sound. */
    #define NAMES_COPIED 0.7f
    #define LEAST_UNEXPLAINED 0.03f
    /* Links are likelier near the diagonal, and never ruled out. */
    #define DIAGONAL_SLOPE 8.0f
    #define OFF_DIAGONAL 0.05f
    /* Equal stems count as seen together this often. Equal sounds are this many times chance. */
    #define SAME_STEM_COUNT 1.5f
    #define SAME_SOUND_RATIO 20.0f
    /* The weight of a link between two terms that nothing explains, by which new ones start. */
    #define NEW_LINK 2.0f
    /* What is left of a pair's weight in learning when it looks wrong. */
    #define LEAST_WEIGHT 0.3f
    /* One lucky term must not carry a pair. */
    #define MOST_EVIDENCE 3.0f

    /* Most cells have no link, and a branch on that would mostly be guessed wrong. */
    typedef uint32_t Ways __attribute__((vector_size(16), aligned(4)));
    static inline uint32_t count_in(const uint32_t *bucket, uint32_t tag) {
        Ways hits = (Ways)(((const Ways *)bucket)[0] == tag) & ((const Ways *)bucket)[1];
        uint64_t halves[2];
        memcpy(halves, &hits, 16);
        halves[0] |= halves[1];
        return (uint32_t)(halves[0] | halves[0] >> 32);
    }
    """
    uint32_t count_in(const uint32_t* bucket, uint32_t tag)
    const float PRIOR_COUNT, NAMES_COPIED, LEAST_UNEXPLAINED, DIAGONAL_SLOPE, OFF_DIAGONAL
    const float SAME_STEM_COUNT, SAME_SOUND_RATIO, NEW_LINK, LEAST_WEIGHT, MOST_EVIDENCE


cdef struct Sentence:
    const Term* terms
    int size


# A link lies in the bucket that its hash starts with. Any way whose count is 0 is free.
cdef struct Bucket:
    uint32_t tags[WAYS]
    uint32_t counts[WAYS]


cdef struct TermCount:
    int32_t seen
    int32_t explained


# As in features.py. Evidence is in nats.
cdef struct SideAlignment:
    float terms, evidence, unshared_evidence, against, worst_stretch, first_half
    float found, expected, lone_names, unknown


# Scratch space for the current pair. A cell is a source term with a target term, and lies in the
# source term's row. `rising` and `falling` are factors of a cell's nearness to the diagonal.
cdef struct Workspace:
    uint64_t hashes[2][LONGEST]
    uint32_t stems[2][LONGEST]
    uint32_t sounds[2][LONGEST]
    float seen[2][LONGEST]
    float inverse[2][LONGEST]
    float unexplained[2][LONGEST]
    float rising[2][LONGEST]
    float falling[2][LONGEST]
    float support[2][LONGEST]
    int32_t copies[2][LONGEST]
    float nearness[LONGEST * LONGEST]
    float strength[LONGEST * LONGEST]


cdef Workspace work


@cython.final
cdef class Pairs:
    """The terms of both sides, as `terms.Terms`."""

    cdef const int64_t[::1] source, target, source_starts, target_starts
    cdef readonly Py_ssize_t count

    def __cinit__(self, source, target):
        self.source, self.source_starts = source.terms.view(np.int64), source.starts
        self.target, self.target_starts = target.terms.view(np.int64), target.starts
        self.count = len(source.starts) - 1
        if len(target.starts) != len(source.starts):
            raise ValueError("the sides of a block differ in length")

    cdef bint take(self, Py_ssize_t at, Sentence* pair) noexcept:
        """Point `pair` at the sides of pair number `at`. Return whether both have a term."""
        cdef int64_t rows = self.source_starts[at + 1] - self.source_starts[at]
        cdef int64_t columns = self.target_starts[at + 1] - self.target_starts[at]
        cdef int64_t most = max(rows, columns, LONGEST)
        pair[0].size = (rows * LONGEST + most - 1) // most
        pair[1].size = (columns * LONGEST + most - 1) // most
        if not (rows and columns):
            return False
        pair[0].terms = <const Term*>&self.source[self.source_starts[at]]
        pair[1].terms = <const Term*>&self.target[self.target_starts[at]]
        return True

    def fingerprints(self):
        """A hash of each pair, the same for pairs that differ only in numbers, case or endings."""
        result = np.zeros(self.count, np.uint64)
        cdef uint64_t[::1] view = result
        cdef Sentence[2] pair
        cdef Py_ssize_t at
        cdef Term term
        cdef int side
        for at in range(self.count):
            for side in range(2 * self.take(at, pair)):
                for term in pair[side].terms[:pair[side].size]:
                    view[at] = fold(view[at] ^ term.stem ^ 0xA0761D6478BD642FULL, GOLDEN)
                view[at] += pair[side].size
        return result

    def cells(self):
        """The bytes that learning takes for each pair: one each for the pair, a term and a cell."""
        result = np.zeros(self.count, np.int64)
        cdef int64_t[::1] view = result
        cdef Sentence[2] pair
        cdef Py_ssize_t at
        for at in range(self.count):
            if self.take(at, pair):
                view[at] = (pair[0].size + 1) * (pair[1].size + 1)
        return result


cdef inline uint32_t id_of(Term term) noexcept:
    return term.stem >> 32 - ID_BITS


cdef inline uint64_t hash_of(int side, Term term) noexcept:
    """A term's hash. That of a link is the exclusive or of its two terms' hashes."""
    return fold((<uint64_t>side << 32 | id_of(term)) ^ 0xA0761D6478BD642FULL, GOLDEN) * GOLDEN


@cython.final
cdef class Lexicon:
    """A hash table of how often two terms were linked, and the counts of the terms."""

    cdef object table
    cdef Bucket* buckets
    cdef int32_t[:, :, ::1] term_counts
    cdef Py_ssize_t used
    cdef int bits
    cdef double total

    def __cinit__(self, links=None, term_counts=None):
        """Restore a lexicon from the results of `links` and `counts`, or start an empty one."""
        counts = np.zeros((2, 1 << ID_BITS, 2), np.int32)
        if term_counts is not None:
            counts[:] = term_counts.reshape(counts.shape)
        self.term_counts = counts
        self.total = np.sqrt(counts[:, :, 0].sum(axis=1, dtype=np.float64).prod()) / UNIT
        links = np.zeros(0, np.uint64) if links is None else links
        self.fill(links, max(len(links).bit_length(), FEWEST_BITS))

    def links(self, least=UNIT // 8):
        """The links of at least this count. The strongest come first, as `fill` may drop some."""
        tags, counts = self.table[:, 0], self.table[:, 1]
        places = np.nonzero(counts >= least)
        hashes = places[0].astype(np.uint64) >> np.uint64(self.bits - 4) << np.uint64(32)
        links = (hashes | tags[places]) << np.uint64(COUNT_BITS) | counts[places]
        return links[np.argsort(~counts[places], kind="stable")] if least > 1 else links

    def counts(self):
        return np.asarray(self.term_counts)

    cdef int fill(self, const uint64_t[::1] links, int bits) except -1:
        """Make a new table of 2**bits buckets with these links, less any whose bucket is full."""
        cdef Py_ssize_t at
        # A bucket that starts at a multiple of its size lies in one cache line.
        memory = np.zeros((1 + (1 << bits)) * 2 * WAYS, np.uint32)
        memory = memory[-memory.ctypes.data % sizeof(Bucket) // 4:][:(1 << bits) * 2 * WAYS]
        cdef uint32_t[::1] view = memory
        self.table, self.buckets = memory.reshape(-1, 2, WAYS), <Bucket*>&view[0]
        self.bits, self.used = bits, 0
        for at in range(len(links)):
            self.change(links[at], links[at] & COUNT_MASK)
        return 0

    cdef inline bint change(self, uint64_t link, int32_t by) noexcept:
        """Add to the link's count. Return whether its bucket had room for it."""
        cdef Bucket* bucket = self.buckets + (link >> 64 - self.bits)
        cdef uint32_t tag = <uint32_t>(link >> COUNT_BITS)
        cdef int way, match = WAYS, free = WAYS
        for way in range(WAYS):
            match = way if bucket.tags[way] == tag else match
            free = free if bucket.counts[way] else way
        way = match if match < WAYS else free
        if way == WAYS:
            return False
        self.used += (bucket.counts[way] + by != 0) - (bucket.counts[way] != 0)
        bucket.tags[way] = tag
        bucket.counts[way] += by
        return True

    cdef inline TermCount* count_of(self, int side, Term term) noexcept:
        return <TermCount*>&self.term_counts[side, id_of(term), 0]

    def describe(self, Pairs pairs not None, const uint8_t[::1] wanted not None):
        """A `SideAlignment` for each side of each pair. A pair that is not `wanted` gets zeros."""
        if len(wanted) != pairs.count:
            raise ValueError("each pair needs one flag")
        result = np.zeros((pairs.count, 2, sizeof(SideAlignment) // 4), np.float32)
        cdef float[:, :, ::1] view = result
        cdef Sentence[2] pair
        cdef Py_ssize_t at
        for at in range(pairs.count):
            if wanted[at] and pairs.take(at, pair):
                self.weigh(pair)
                summarize(pair, <SideAlignment*>&view[at, 0, 0])
        return result

    def learn(self, Pairs pairs not None, int rounds):
        """Learn the links. Return what `describe` would give each pair, had it been left out."""
        cdef const int64_t[::1] starts = np.cumsum(np.append(0, pairs.cells()))
        cdef uint8_t[::1] all_links = np.zeros(starts[pairs.count] + 64, np.uint8)
        result = np.zeros((pairs.count, 2, sizeof(SideAlignment) // 4), np.float32)
        cdef float[:, :, ::1] view = result
        cdef Sentence[2] pair
        cdef uint8_t* links
        cdef Py_ssize_t at
        cdef int turn
        self.total = (<double>len(pairs.source) * len(pairs.target)) ** 0.5
        # The first turn counts the terms, and the last one only looks.
        for turn in range(-1, rounds + 1):
            for at in range(pairs.count):
                if not pairs.take(at, pair):
                    continue
                links = &all_links[starts[at]]
                if turn < 0:
                    links[0] = UNIT
                else:
                    self.add(pair, links, -1)
                    self.weigh(pair)
                    if turn < rounds:
                        relink(pair, links, turn >= 2)
                    else:
                        summarize(pair, <SideAlignment*>&view[at, 0, 0])
                self.add(pair, links, 1)
                if at % 1024 == 0:
                    check_signals()
        return result

    cdef int add(self, const Sentence* pair, uint8_t* links, int sign) except -1:
        """Add a pair's links to the counts, or take them out if `sign` is -1."""
        cdef int i, j, side, start, weight = links[0], columns = pair[1].size
        cdef uint64_t linked
        cdef TermCount* count
        # With a link for each bucket, under one in two hundred finds its bucket full.
        if self.used >> self.bits:
            self.fill(self.links(1), self.bits + 1)
        links += 1
        for side in range(2):
            for i in range(pair[side].size):
                work.hashes[side][i] = hash_of(side, pair[side].terms[i])
                count = self.count_of(side, pair[side].terms[i])
                count.seen += sign * weight
                count.explained += sign * links[i]
            links += pair[side].size
        for i in range(pair[0].size):
            for start in range(0, columns, 64):
                linked = ~positions_of(links + start, 0) & ~0ULL >> max(start + 64 - columns, 0)
                while linked:
                    j, linked = start + lowest_bit(linked), linked & linked - 1
                    if not self.change(work.hashes[0][i] ^ work.hashes[1][j], sign * links[j]):
                        links[j] = 0
            links += columns
        return 0

    cdef void look_up(self, const Sentence* pair) noexcept:
        """Fill in what is known of each term, and put each cell's count into `strength`."""
        cdef int i, j, side, columns = pair[1].size
        cdef TermCount count
        cdef Term term
        cdef float trust, rising, step
        cdef float* strength
        cdef uint64_t link, row, next_row
        cdef const Bucket* buckets = self.buckets
        cdef int shift = 64 - self.bits
        for side in range(2):
            for i in range(pair[side].size):
                prefetch(self.count_of(side, pair[side].terms[i]))
        for side in range(2):
            step = expf(DIAGONAL_SLOPE / pair[side].size)
            rising = sqrtf(step)
            for i in range(pair[side].size):
                term = pair[side].terms[i]
                count = self.count_of(side, term)[0]
                work.hashes[side][i], work.stems[side][i] = hash_of(side, term), term.stem
                # A term without a sound gets a value that no term of the other side has.
                work.sounds[side][i] = term.sound or 0x10000 + side
                work.seen[side][i] = count.seen / <float>UNIT
                work.inverse[side][i] = 1 / (work.seen[side][i] + PRIOR_COUNT)
                trust = count.explained / <float>UNIT
                trust += PRIOR_COUNT * NAMES_COPIED * (term.kind == NAME)
                work.unexplained[side][i] = (
                    1 - (1 - LEAST_UNEXPLAINED) * trust * work.inverse[side][i]
                )
                work.rising[side][i], work.falling[side][i] = rising, 1 / rising
                work.support[side][i] = work.copies[side][i] = 0
                rising *= step
        for i in range(pair[0].size):
            row, next_row = work.hashes[0][i], work.hashes[0][min(i + 2, pair[0].size - 1)]
            strength = work.strength + i * columns
            for j in range(columns):
                prefetch(buckets + ((next_row ^ work.hashes[1][j]) >> shift))
                link = row ^ work.hashes[1][j]
                strength[j] = <int32_t>count_in(
                    buckets[link >> shift].tags, <uint32_t>(link >> COUNT_BITS)
                )

    cdef void weigh(self, const Sentence* pair) noexcept:
        """Turn each cell's count into its part of both terms' likelihood ratios."""
        cdef int i, j, rows = pair[0].size, columns = pair[1].size, same, copies
        cdef float count, ratio, before, after, total = 0
        cdef float rising, falling, inverse, unexplained
        cdef uint32_t stem, sound
        # The rows are local, so that the compiler knows that they overlap nothing.
        cdef float[LONGEST] strength, nearness
        self.look_up(pair)
        for i in range(rows):
            rising, falling = work.rising[0][i], work.falling[0][i]
            for j in range(columns):
                before, after = rising * work.falling[1][j], falling * work.rising[1][j]
                nearness[j] = OFF_DIAGONAL + (before if before < after else after)
            total += sum_of(nearness, columns)
            memcpy(work.nearness + i * columns, nearness, 4 * columns)
        # Nearness then has the mean of one over a sentence's length.
        cdef float scale = sqrtf(rows * columns) / total
        for i in range(rows * columns):
            work.nearness[i] *= scale
        for i in range(rows):
            stem, sound, copies = work.stems[0][i], work.sounds[0][i], 0
            inverse, unexplained = self.total * work.inverse[0][i], work.unexplained[0][i]
            for j in range(columns):
                same, count = stem == work.stems[1][j], work.strength[i * columns + j] / UNIT
                # A link that was seen less than once is mostly chance.
                ratio = count * count / (count + <float>0.5) + SAME_STEM_COUNT * same
                ratio *= inverse * work.inverse[1][j]
                ratio += (
                    SAME_SOUND_RATIO * <int>((sound == work.sounds[1][j]) & (1 - same))
                    * (unexplained + work.unexplained[1][j])
                )
                strength[j] = ratio * work.nearness[i * columns + j]
                work.support[1][j] += strength[j]
                work.copies[1][j] |= same
                copies |= same
            work.support[0][i], work.copies[0][i] = sum_of(strength, columns), copies
            memcpy(work.strength + i * columns, strength, 4 * columns)


cdef extern from "Python.h":
    int check_signals "PyErr_CheckSignals"() except -1


cdef inline float sum_of(const float* values, int count) noexcept:
    """The sum, taken in four lanes, since the compiler may not reorder it by itself."""
    cdef float[4] lanes = [0, 0, 0, 0]
    cdef int at, lane
    for at in range(0, count - 3, 4):
        for lane in range(4):
            lanes[lane] += values[at + lane]
    for at in range(count & ~3, count):
        lanes[0] += values[at]
    return lanes[0] + lanes[1] + lanes[2] + lanes[3]


cdef void relink(const Sentence* pair, uint8_t* links, bint doubts) noexcept:
    """Write the new links of the pair in `work`. With `doubts`, a bad pair counts less."""
    cdef int i, j, side, rows = pair[0].size, columns = pair[1].size
    cdef float[2][LONGEST] rivals
    cdef float support, unexplained, share, evidence = 0, weight = UNIT
    cdef float* strength
    for side in range(2 * doubts):
        for i in range(pair[side].size):
            evidence += logf(work.unexplained[side][i] + work.support[side][i])
    if doubts:
        weight *= LEAST_WEIGHT + (1 - LEAST_WEIGHT) / (1 + expf(-0.3 * evidence))
    links[0] = <uint8_t>(weight + 0.5)
    links += 1
    for side in range(2):
        for i in range(pair[side].size):
            support, unexplained = work.support[side][i], work.unexplained[side][i]
            # Support of the size that chance gives explains nothing.
            share = 1 - unexplained / (unexplained + support) * (1 + support / (2 + support))
            links[i] = <uint8_t>(weight * max(share, 0) + 0.5)
            rivals[side][i] = unexplained
        links += pair[side].size
    for i in range(rows):
        strength, unexplained = work.strength + i * columns, NEW_LINK * work.unexplained[0][i]
        for j in range(columns):
            strength[j] += work.nearness[i * columns + j] * unexplained * work.unexplained[1][j]
            rivals[1][j] += strength[j]
        rivals[0][i] += sum_of(strength, columns)
    # A link competes with all others of its row and its column.
    for i in range(rows):
        strength = work.strength + i * columns
        for j in range(columns):
            strength[j] *= weight / (rivals[0][i] + rivals[1][j] - strength[j])
        for j in range(columns):
            links[i * columns + j] = <uint8_t>(<int>(strength[j] + <float>0.5) * (strength[j] >= 1))


cdef void summarize(const Sentence* pair, SideAlignment* sides) noexcept:
    """Add up the `SideAlignment` of both sides of the pair in `work`."""
    cdef int i, side
    cdef float support, unexplained, evidence, stretch
    cdef SideAlignment* out
    for side in range(2):
        out, stretch = sides + side, 0
        out.terms = pair[side].size
        for i in range(pair[side].size):
            support, unexplained = work.support[side][i], work.unexplained[side][i]
            evidence = min(logf(unexplained + support), MOST_EVIDENCE)
            out.evidence += evidence
            out.against += min(evidence, 0)
            out.first_half += evidence * min(1, max(0, out.terms / 2 - i))
            stretch = min(0, stretch + evidence)
            out.worst_stretch = min(out.worst_stretch, stretch)
            out.found += support / (unexplained + support)
            out.expected += 1 - unexplained
            if not work.copies[side][i]:
                out.unshared_evidence += evidence
                out.unknown += work.seen[side][i] < 0.25
                out.lone_names += (
                    (pair[side].terms[i].kind == NAME) & (work.seen[side][i] < 3) & (support < 1)
                )
