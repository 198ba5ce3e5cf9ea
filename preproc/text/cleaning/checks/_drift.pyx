"""The likeliest course of a corpus through its states: in step, shifted, or unrelated.

This is Viterbi's search. Since every change of state comes from the best state, a path is a chain
of the few moments at which the best one was new, and no table of the lines is needed.
"""

cimport cython
from libc.math cimport logf
from libc.stdint cimport int64_t

# As in drift.py. The state REACH is in step, and the last one unrelated.
cdef enum:
    REACH = 8
    UNRELATED = 2 * REACH + 1
    STATES = UNRELATED + 1


@cython.final
cdef class Course:
    cdef float[STATES] scores
    cdef int64_t[STATES] starts
    cdef Py_ssize_t[STATES] parents
    # Each stretch that was once the best: its state, its first line and the stretch before it.
    cdef list stretches
    cdef int64_t best_start
    cdef int best
    cdef float change_cost

    def __cinit__(self, float change_cost):
        self.change_cost, self.best, self.stretches = change_cost, REACH, [(REACH, 0, -1)]
        for state in range(STATES):
            self.scores[state], self.parents[state] = -change_cost * (state != REACH), -1

    def advance(
        self,
        const float[::1] source not None,
        const float[::1] target not None,
        const float[::1] in_step,
        const int64_t[::1] numbers not None,
        float correlation,
    ):
        """Take more lines: their sizes as standard scores, and their line `numbers`.

        `target` has REACH more sizes at each end. Each state gains evidence against unrelated
        sides: from the sizes, or for the state that is in step, from `in_step` unless that is None.
        """
        cdef Py_ssize_t count = len(source), line
        evidence_count = count if in_step is None else len(in_step)
        if not count == evidence_count == len(numbers) == len(target) - 2 * REACH:
            raise ValueError("the sides of a window differ in length")
        cdef float[STATES] evidence
        cdef float rest = 1 - correlation * correlation, one, other, value, top
        cdef float base = -0.5 * logf(rest), scale = correlation / rest
        cdef int state
        evidence[UNRELATED] = 0
        for line in range(count):
            one = source[line]
            for state in range(UNRELATED):
                # The log-ratio of a bivariate normal density to that of independent sizes.
                other = target[line + state]
                value = one * other - <float>0.5 * correlation * (one * one + other * other)
                value = base + scale * value
                evidence[state] = -1.5 if value < -1.5 else 2 if value > 2 else value
            if in_step is not None:
                evidence[REACH] = in_step[line]
            # Without this favour, a state as good as this one would in time get ahead by chance.
            evidence[REACH] += 0.1
            top = self.scores[self.best]
            for state in range(STATES):
                value = self.scores[state] - top
                if value < -self.change_cost:
                    value = -self.change_cost
                    self.starts[state], self.parents[state] = numbers[line], len(self.stretches) - 1
                # A shift backwards begins with the source lines whose targets are missing.
                if numbers[line] - self.starts[state] >= REACH - state:
                    value += evidence[state]
                self.scores[state] = value
            self.note_best()

    cdef inline int note_best(self) except -1:
        cdef int state, best = self.best
        for state in range(STATES):
            if self.scores[state] > self.scores[best]:
                best = state
        if best != self.best or self.starts[best] != self.best_start:
            self.best, self.best_start = best, self.starts[best]
            self.stretches.append((best, self.best_start, self.parents[best]))
        return 0

    def path(self, end):
        """Each stretch's state, first line and end, from the last to the first."""
        at, path = len(self.stretches) - 1, []
        while at >= 0:
            state, start, at = self.stretches[at]
            path.append((state, start, end))
            end = start
        return path
