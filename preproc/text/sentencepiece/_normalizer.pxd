cimport cython
from libc.stdint cimport uint8_t, uint32_t

from preproc.native._words cimport Buffer
from preproc.text.sentencepiece._model cimport NormalizerRules
from preproc.text.sentencepiece._trie cimport Trie


cdef struct Replacement:
    const uint8_t* text
    Py_ssize_t size
    Py_ssize_t replaced  # bytes of the input


@cython.final
cdef class Normalizer:
    cdef NormalizerRules rules
    # The user-defined symbols, which no rule changes.
    cdef Trie symbols
    # The rules' double array, and the strings that its leaves point into.
    cdef const uint8_t* units
    cdef uint32_t unit_count
    cdef const uint8_t* replacements
    cdef Py_ssize_t replacements_size
    # By a byte's value: no rule starts at it if the next byte is below this number.
    cdef int stays_before[256]
    cdef bint starts_symbol[256]
    # Whether a rule or a symbol starts with a space.
    cdef bint matches_spaces
    # Whether a rule writes an LF.
    cdef bint breaks_lines
    # Whether a rule or a symbol could have gone on with a space after the last text.
    cdef bint unfinished

    cdef uint32_t unit_at(self, uint32_t place) noexcept
    cdef uint32_t follow(self, uint32_t* base, uint8_t byte) noexcept
    cdef Replacement replacement_at(self, const uint8_t* at, const uint8_t* end) noexcept
    cdef int write_space(self, Buffer out) except -1
    cdef int write_text(self, const uint8_t* at, const uint8_t* end, Buffer out) except -1
    cdef int write_line(self, const uint8_t* at, const uint8_t* end, Buffer out) except -1
    cdef bint write_word(self, const uint8_t* at, const uint8_t* end, Buffer out) except -1
