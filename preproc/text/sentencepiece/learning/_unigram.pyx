"""Learning a unigram model: rounds of expectation maximization, each of which drops candidates.

Sums over paths are plain products, with no logarithm. So that none underflows, a candidate's
weight is its probability times a constant for each character, which all paths of a unit share.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from preproc.native.machine cimport prefetch
from preproc.native._words cimport Buffer, reserve
from preproc.text.sentencepiece.learning._seeds cimport (
    LONGEST_UNIT, Candidate, Lattice, Unit, kth_largest,
)

# Subtracted from each count, as under a sparse prior. It lets rare candidates fade.
cdef double DISCOUNT = 0.5
# So many occurrences of a candidate are put down to chance, and not expected in new text.
cdef double CHANCE = 1.5
# What a nat of likelihood is worth, in pieces saved.
cdef double LIKELIHOOD_WEIGHT = 0.02

cdef enum:
    # With these, a unit's total weight lies between e ** -600 and e ** 650.
    LOG_SCALE = 10
    LEAST_LOG_PROBABILITY = -20


cdef struct Edge:
    uint32_t candidate
    unsigned short start
    unsigned short end


@cython.final
cdef class UnigramLearner:
    cdef Lattice lattice
    cdef Candidate* candidates
    cdef Py_ssize_t count
    cdef Py_ssize_t first_seed
    cdef Buffer score_memory
    cdef double* scores

    def __init__(self, Lattice lattice not None):
        self.lattice, self.first_seed = lattice, len(lattice.alphabet)
        self.candidates = <Candidate*>lattice.candidates.data
        self.count = lattice.candidates.size // sizeof(Candidate)
        self.score_memory = Buffer()
        reserve(self.score_memory, self.count * sizeof(double))
        self.scores = <double*>self.score_memory.data
        self.maximize()

    def __len__(self):
        """The number of pieces that are left, the characters included."""
        return self.count - 1

    def estimate(self, double sharpness):
        """One round of expectation maximization, with probabilities to this power, up to 1."""
        cdef const Unit* unit = <Unit*>self.lattice.units.data
        cdef const Unit* last = <Unit*>(self.lattice.units.data + self.lattice.units.size)
        cdef const uint32_t* longest = <uint32_t*>self.lattice.longest.data + 1
        cdef Py_ssize_t number
        cdef Candidate* candidate
        cdef double score
        for number in range(1, self.count):
            candidate = self.candidates + number
            score = sharpness * max(self.scores[number], <double>LEAST_LOG_PROBABILITY)
            candidate.weight, candidate.count = exp(score + LOG_SCALE * candidate.length), 0
        while unit < last:
            if unit.length > LONGEST_UNIT:
                raise ValueError("a unit is too long")
            if not (last - unit) & 0xFFFF:
                PyErr_CheckSignals()
            self.expect(longest, unit[0])
            longest, unit = longest + unit.length + 1, unit + 1
        self.maximize()

    cdef inline void expect(self, const uint32_t* longest, Unit unit) noexcept:
        """Add how often each candidate is expected in the unit, by backward and forward sums."""
        cdef Candidate* candidates = self.candidates
        cdef Edge[LONGEST_UNIT * LONGEST_UNIT] edges
        cdef double[LONGEST_UNIT + 1] before, after
        cdef Edge* edge = edges
        cdef double total, reaching
        cdef uint32_t number, end
        cdef int start
        before[unit.length], after[unit.length] = 0, 1
        for start in range(<int>unit.length - 1, -1, -1):
            prefetch(candidates + longest[start + 16])
            number, total = longest[start], 0
            while number:
                end = start + candidates[number].length
                total += candidates[number].weight * after[end]
                edge[0] = Edge(number, start, end)
                number, edge = candidates[number].prefix, edge + 1
            before[start], after[start] = 0, total
        before[0] = 1
        cdef double share = unit.count / after[0]
        while edge > edges:
            edge -= 1
            reaching = before[edge.start] * candidates[edge.candidate].weight
            before[edge.end] += reaching
            candidates[edge.candidate].count += reaching * after[edge.end] * share

    cdef void maximize(self) noexcept:
        cdef double total = 1, count
        cdef Py_ssize_t number
        for number in range(1, self.count):
            total += self.candidates[number].count
        for number in range(1, self.count):
            count = self.candidates[number].count
            count = count - DISCOUNT if count > 2 * DISCOUNT else count * count / (4 * DISCOUNT)
            self.scores[number] = log(max(count, 0.01) / total)

    cdef double loss_without(self, uint32_t number) noexcept:
        """How many more pieces new text needs if the candidate's best split takes its place."""
        cdef const Candidate* candidates = self.candidates
        cdef Candidate whole = candidates[number]
        cdef const uint32_t* longest = <uint32_t*>self.lattice.longest.data + whole.place
        cdef double[LONGEST_UNIT + 1] best
        cdef uint32_t[LONGEST_UNIT + 1] first
        cdef uint32_t part, end
        cdef int start
        best[whole.length] = 0
        for start in range(<int>whole.length - 1, -1, -1):
            part = longest[start] if start else whole.prefix
            best[start] = -INFINITY
            while part:
                end = start + candidates[part].length
                if end <= whole.length and self.scores[part] + best[end] > best[start]:
                    best[start], first[start] = self.scores[part] + best[end], part
                part = candidates[part].prefix
        cdef double loss = LIKELIHOOD_WEIGHT * (self.scores[number] - best[0]) - 1
        start = 0
        while start < <int>whole.length:
            start, loss = start + candidates[first[start]].length, loss + 1
        return max(whole.count - CHANCE, whole.count * 0.01) * loss

    def prune(self, Py_ssize_t size):
        """Keep the characters, and the most useful candidates up to `size` pieces."""
        cdef Py_ssize_t seeds = self.count - self.first_seed, number
        cdef Py_ssize_t room = size + 1 - self.first_seed
        if room >= seeds:
            return
        cdef Buffer memory = Buffer()
        reserve(memory, 2 * seeds * sizeof(double) + self.count * sizeof(uint32_t))
        cdef double* losses = <double*>memory.data
        cdef uint32_t* new_numbers = <uint32_t*>(losses + 2 * seeds)
        for number in range(seeds):
            losses[number] = self.loss_without(self.first_seed + number)
        memcpy(losses + seeds, losses, seeds * sizeof(double))
        cdef double least = kth_largest(losses + seeds, seeds, room) if room > 0 else INFINITY
        for number in range(seeds):
            room -= losses[number] > least

        # A dropped candidate's places go to its longest prefix that stays.
        cdef Py_ssize_t kept = self.first_seed
        cdef Candidate candidate
        cdef double loss
        for number in range(self.first_seed):
            new_numbers[number] = number
        for number in range(self.first_seed, self.count):
            candidate, loss = self.candidates[number], losses[number - self.first_seed]
            new_numbers[number] = candidate.prefix = new_numbers[candidate.prefix]
            if loss > least or (loss == least and room > 0):
                room -= loss == least
                self.candidates[kept], self.scores[kept] = candidate, self.scores[number]
                new_numbers[number], kept = kept, kept + 1
        self.count = kept
        cdef uint32_t* longest = <uint32_t*>self.lattice.longest.data
        for number in range(self.lattice.longest.size // <Py_ssize_t>sizeof(uint32_t)):
            longest[number] = new_numbers[longest[number]]

    def pieces(self):
        """The remaining pieces, each with its log probability."""
        cdef const uint32_t* text = <uint32_t*>self.lattice.text.data
        cdef list alphabet = self.lattice.alphabet, spelled = alphabet[1:]
        cdef Py_ssize_t number, place, first
        for number in range(self.first_seed, self.count):
            first = self.candidates[number].place
            spelled.append("".join([
                alphabet[text[place]]
                for place in range(first, first + self.candidates[number].length)
            ]))
        return [(spelled[number - 1], self.scores[number]) for number in range(1, self.count)]
