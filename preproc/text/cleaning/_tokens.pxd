"""Lines as the scorer and the content filters see them: hashed words, numbers and marks."""

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from preproc.native._letters cimport Letters
from preproc.native._words cimport Buffer

# A token's kind. A SIGN is punctuation or a symbol, and a NAME a word that starts with a capital.
# In an unspaced script, each letter with its combining marks is a SYLLABLE.
cdef enum:
    SIGN, NUMBER, WORD, NAME, SYLLABLE

cdef enum:
    TRIGRAM_BITS = 18


# `word` and `stem` are hashes, which ignore case and accents.
cdef struct Token:
    uint32_t word  # the whole word; for a number, its digits without the zeros at both ends
    uint32_t stem  # the first four letters
    uint32_t trigrams_end  # where the token's letter trigrams end in `TokenBlock.trigrams`
    uint16_t sound  # the first consonants, alike in all alphabets; 0 if they are too few
    uint8_t script  # the first letter's `Letter.script`
    uint8_t kind
    uint8_t size  # the length in Latin letters; for a number, the digits in `word`
    uint8_t zeros  # how many zeros a number ends in
    uint8_t follows_space


cdef struct TokenLine:
    uint32_t first_token
    uint32_t tokens
    uint32_t first_trigram
    uint32_t size  # the length in Latin letters, without spaces
    uint32_t letters  # the part of `size` that lies in words
    uint32_t counts_in_myriads  # whether the script may count in other units: 500万 is 5 million


# How well the numbers in the two sides of a pair agree.
cdef struct Agreement:
    int lone_numbers[2]  # for each side, the count of its numbers that the other side lacks
    int lone_digits[2]  # the digits in those numbers
    int paired_numbers  # the count of the target's numbers that the source has too


# One side of a block, as tokens. `count` is its number of lines.
@cython.final
cdef class TokenBlock:
    cdef Letters letters
    cdef Buffer text, token_buffer, line_buffer, trigram_buffer, shared_buffer
    cdef Token* tokens
    cdef TokenLine* lines
    cdef uint32_t* trigrams
    # For each token, whether the other side has it too. `compare` sets these.
    cdef uint8_t* shared
    cdef readonly Py_ssize_t count

    cpdef load(self, bytes text)
    cdef int read_line(self, const uint8_t* at, const uint8_t* end) except -1


cdef inline uint32_t mixed(uint64_t bits) noexcept:
    bits = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL
    return <uint32_t>(bits >> 32)


cdef int check_sides(TokenBlock source, TokenBlock target) except -1
cdef Agreement compare(TokenBlock source, TokenBlock target, Py_ssize_t line) noexcept
