"""A term is what the lexicon aligns: a word's stem, a mark, or some syllables."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t

# The kind of a syllable that follows another. The other kinds are those of tokens.
cdef enum:
    LATER_SYLLABLE = 5


cdef struct Term:
    uint32_t stem
    uint16_t sound
    uint8_t kind
    uint8_t size
