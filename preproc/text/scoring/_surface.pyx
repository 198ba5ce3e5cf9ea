"""What the scorer reads off a pair's tokens: terms, trigrams, and the counts of `SideCounts`."""

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memset

from preproc.native.machine cimport prefetch
from preproc.text.cleaning._tokens cimport (
    NAME, NUMBER, SIGN, SYLLABLE, TRIGRAM_BITS, WORD, Agreement, Token, TokenBlock, TokenLine,
    check_sides, compare, mixed,
)
from preproc.text.scoring._terms cimport LATER_SYLLABLE, Term

import numpy as np

cdef enum:
    # The columns of a table of trigrams. trigrams.py describes them.
    COLUMNS = 4
    AGAINST_OTHER_SIDE = 2

# How a line ends, if not in a word, a number or some other mark.
cdef enum:
    PERIOD = 3
    QUESTION = 4
    EXCLAMATION = 5


# As in features.py.
cdef struct SideCounts:
    float size, letters, words, opening, ending, sentences
    float copied_words, copied_names, lone_names, lone_signs, other_side_words
    float lone_numbers, lone_digits, paired_numbers
    float trigrams, unshared_trigrams
    float sums[COLUMNS]
    float unshared_sums[COLUMNS]


def terms_of(TokenBlock block not None):
    """Each term as 64 bits, and where each line's terms start. Numbers are left out."""
    terms = np.zeros(block.token_buffer.size // sizeof(Token) + 1, np.int64)
    starts = np.zeros(block.count + 1, np.int64)
    cdef int64_t[::1] term_view = terms, start_view = starts
    cdef Term* out = <Term*>&term_view[0]
    cdef Py_ssize_t line, count = 0
    cdef Token token
    cdef bint joins
    for line in range(block.count):
        joins = False
        for token in (block.tokens + block.lines[line].first_token)[:block.lines[line].tokens]:
            if token.kind != NUMBER:
                joins &= token.kind == SYLLABLE
                out[count] = Term(
                    token.stem, token.sound, LATER_SYLLABLE if joins else token.kind, token.size
                )
                count += 1
            joins = token.kind == SYLLABLE
        start_view[line + 1] = count
    return terms[:count], starts


def trigrams_of(TokenBlock block not None):
    """The hashes of the block's trigrams, and where each line's trigrams start."""
    trigrams = np.frombuffer(block.trigram_buffer.data[:block.trigram_buffer.size], np.uint32)
    starts = [block.lines[line].first_trigram for line in range(block.count)]
    return trigrams, np.array([*starts, len(trigrams)])


def count_pairs(TokenBlock source, TokenBlock target, const float[:, :, ::1] tables not None):
    """A `SideCounts` for each pair and side."""
    check_sides(source, target)
    if tables.shape[0] != 2 or tables.shape[1] != 1 << TRIGRAM_BITS or tables.shape[2] != COLUMNS:
        raise ValueError("the tables of trigrams have the wrong shape")
    counts = np.zeros((source.count, 2, sizeof(SideCounts) // 4), np.float32)
    cdef float[:, :, ::1] view = counts
    cdef Agreement agreement
    cdef SideCounts* out
    cdef Py_ssize_t line
    cdef int side
    for line in range(source.count):
        agreement, out = compare(source, target, line), <SideCounts*>&view[line, 0, 0]
        count_side(source, line, &tables[0, 0, 0], out)
        count_side(target, line, &tables[1, 0, 0], out + 1)
        for side in range(2):
            out[side].lone_numbers = agreement.lone_numbers[side]
            out[side].lone_digits = agreement.lone_digits[side]
            out[side].paired_numbers = agreement.paired_numbers
    return counts


cdef inline int mark_of(Token token) noexcept:
    if token.kind != SIGN:
        return min(token.kind, WORD)
    if token.word == mixed(ord(".")):
        return PERIOD
    if token.word == mixed(ord("?")):
        return QUESTION
    return EXCLAMATION if token.word == mixed(ord("!")) else SIGN


cdef inline bint is_light(Token token) noexcept:
    """Whether the token is a mark that translators add and drop freely."""
    return (
        token.word == mixed(ord(",")) or token.word == mixed(ord("."))
        or token.word == mixed(ord("-")) or token.word == mixed(ord("'"))
        or token.word == mixed(ord('"'))
    )


cdef void count_side(
    TokenBlock block, Py_ssize_t number, const float* table, SideCounts* out
) noexcept:
    cdef TokenLine line = block.lines[number]
    cdef uint32_t i, at = line.first_trigram
    cdef int column
    cdef float[COLUMNS] sums
    cdef float trigrams
    cdef Token token
    cdef int shared, is_name, after_sentence = False
    if line.tokens:
        for i in range(at, block.tokens[line.first_token + line.tokens - 1].trigrams_end):
            prefetch(table + COLUMNS * block.trigrams[i])
    out.size, out.letters = line.size, line.letters
    for i in range(line.first_token, line.first_token + line.tokens):
        token, shared = block.tokens[i], block.shared[i]
        if token.kind == SIGN:
            if not (shared or is_light(token)):
                out.lone_signs += 1
            # A quotation mark or a bracket may follow a sentence's own end.
            if mark_of(token) != SIGN or not after_sentence:
                out.ending = mark_of(token)
            after_sentence = out.ending >= PERIOD
            continue
        if after_sentence:
            out.sentences += (token.kind == SYLLABLE) | (token.kind == NAME) & token.follows_space
        out.ending, after_sentence = mark_of(token), False
        if not out.opening:
            out.opening = token.kind
        if token.kind == NUMBER:
            continue
        memset(sums, 0, sizeof(sums))
        trigrams = token.trigrams_end - at
        while at < token.trigrams_end:
            for column in range(COLUMNS):
                sums[column] += table[COLUMNS * block.trigrams[at] + column]
            at += 1
        out.words += 1
        out.trigrams += trigrams
        out.unshared_trigrams += trigrams * (1 - shared)
        for column in range(COLUMNS):
            out.sums[column] += sums[column]
            out.unshared_sums[column] += sums[column] * (1 - shared)
        is_name = token.kind == NAME
        out.copied_names += token.size * (shared & is_name)
        out.copied_words += token.size * (shared & ~is_name)
        out.lone_names += ~shared & is_name & (out.words > 1)
        out.other_side_words += token.size * (sums[AGAINST_OTHER_SIDE] < -0.5 * trigrams)
