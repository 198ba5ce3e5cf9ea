"""Scoring lines with py3langid's model: an automaton finds byte n-grams, each with its weights."""

cimport cython
from libc.math cimport log1pf
from libc.stdint cimport int16_t, int32_t, uint8_t, uint32_t

from preproc.native.machine cimport prefetch
from preproc.native._words cimport Buffer, append


@cython.final
cdef class NaiveBayes:
    cdef const uint32_t[::1] moves  # the next state, by row and byte
    cdef const int32_t[:, ::1] states  # by state: its row of `moves`, and its feature or -1
    cdef const int16_t[:, ::1] weights  # by feature and language
    cdef uint32_t[::1] counts  # by feature, in the present line
    cdef Buffer present  # the distinct features of the present line

    def __cinit__(self, moves, states, weights):
        self.moves, self.states, self.weights = moves, states, weights
        rows, features = states.T
        if moves.max() >= len(states) or features.max() >= len(weights) or not (
            0 <= rows.min() <= rows.max() < len(moves) // 256
        ):
            raise ValueError("the tables of the model do not fit together")
        self.counts = memoryview(bytearray(4 * len(weights))).cast("I")
        self.present = Buffer()

    def add_weights(self, list lines not None, float[:, ::1] sums not None):
        """Add to each line's row the weights of its features, times log(1 + count)."""
        cdef Py_ssize_t languages = self.weights.shape[1], index, i, language
        cdef const int32_t* features
        cdef const int16_t* weights
        cdef float* row
        cdef float factor
        if sums.shape[0] != len(lines) or sums.shape[1] != languages:
            raise ValueError("each line needs a sum for each language")
        for index in range(len(lines)):
            self.count_features(<bytes?>lines[index])
            features, row = <const int32_t*>self.present.data, &sums[index, 0]
            for i in range(self.present.size // 4):
                weights, factor = &self.weights[features[i], 0], log1pf(self.counts[features[i]])
                self.counts[features[i]] = 0
                for language in range(languages):
                    row[language] += factor * weights[language]

    cdef int count_features(self, bytes line) except -1:
        cdef const uint8_t* text = line
        cdef Py_ssize_t at, ahead
        cdef uint32_t state = 0
        cdef int32_t feature
        self.present.size = 0
        for at in range(len(line)):
            state = self.moves[<Py_ssize_t>self.states[state, 0] * 256 + text[at]]
            feature = self.states[state, 1]
            if feature >= 0:
                self.counts[feature] += 1
                if self.counts[feature] == 1:
                    append(self.present, &feature, 4)
                    for ahead in range(0, self.weights.shape[1], 32):
                        prefetch(&self.weights[feature, ahead])
        return 0
