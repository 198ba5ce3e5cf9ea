from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from preproc.native._words cimport Buffer
from preproc.text.sentencepiece._model cimport Model
from preproc.text.sentencepiece._trie cimport Trie


# One piece of a segmentation. It starts where the one before it ends.
cdef struct Token:
    uint32_t end  # in the text's bytes
    int32_t id  # -1 for unknown text
    float score


cdef class Segmenter:
    cdef Model model
    cdef Trie trie
    # The last text's code points, where each starts, and its tokens.
    cdef Buffer characters
    cdef Buffer offsets
    cdef Buffer token_memory
    cdef Token* tokens
    cdef Py_ssize_t count
    # The line's running score. The result is the same for any score within `safe_score` of 0.
    cdef float score
    cdef float safe_score
    # Whether a word's pieces depend only on the word and that score.
    cdef bint word_by_word
    # For sampling: its parameter, the generator's state, and by id whether to avoid a piece.
    cdef double alpha
    cdef uint64_t draws
    cdef bytes avoided

    cdef Py_ssize_t decode(self, const uint8_t* text, Py_ssize_t size) except -1
    cdef int segment(self, const uint8_t* text, Py_ssize_t size) except -1
    cdef int sample(self, const uint8_t* text, Py_ssize_t size) except -1


cdef inline double draw(Segmenter segmenter) noexcept:
    """The same as `Draws.random` in draws.py."""
    segmenter.draws += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = segmenter.draws
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return <long long>((bits ^ bits >> 31) >> 11) * (1.0 / (1LL << 53))
