"""The measures of the content rules, and lines without their case, spaces and punctuation."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from preproc.native._characters cimport load_block
from preproc.native._letters cimport DIGIT, IGNORED, PUNCTUATION, Letter, Letters, letter_at
from preproc.native._words cimport Buffer, append, append_byte
from preproc.text.cleaning._tokens cimport (
    NUMBER, SIGN, Agreement, Token, TokenBlock, TokenLine, check_sides, compare,
)

import numpy as np

# The rows of the result, as in content.py.
cdef enum:
    SCRIPT, LETTERS, REPEATS, COPIED, NUMBERS, MEASURES

cdef enum:
    # Tokens in the longest phrase whose repetition is found. Thai has several for a word.
    LONGEST_PHRASE = 32


cdef Buffer block = Buffer(), out = Buffer(), words = Buffer()
cdef Letters letters = Letters()


def measure(sides, scripts, bint counts_repeats):
    """By measure and line. `scripts` has, for each side, a bit for each script that it may use."""
    cdef TokenBlock source = sides[0], target = sides[len(sides) - 1], side
    check_sides(source, target)
    result = np.zeros((MEASURES, source.count))
    result[SCRIPT] = result[LETTERS] = 1
    cdef double[:, ::1] view = result
    cdef uint64_t[2] allowed = [scripts[0], scripts[len(sides) - 1]]
    cdef bint is_pair = source is not target
    cdef Agreement agreement
    cdef TokenLine own
    cdef Py_ssize_t line
    cdef double copied, total
    cdef int which
    for line in range(source.count):
        copied = total = 0
        if is_pair:
            agreement = compare(source, target, line)
            view[NUMBERS, line] = min(agreement.lone_numbers[0], agreement.lone_numbers[1])
        for which in range(1 + is_pair):
            side = target if which else source
            own, total = side.lines[line], total + side.lines[line].letters
            view[SCRIPT, line] = min(
                view[SCRIPT, line], script_share(side, own, allowed[which], is_pair)
            )
            if own.size:
                view[LETTERS, line] = min(view[LETTERS, line], <double>own.letters / own.size)
            if counts_repeats:
                view[REPEATS, line] = max(view[REPEATS, line], most_repeats(side, own))
            copied += copied_letters(side, own) if is_pair else 0
        view[COPIED, line] = copied / total if total else 0
    return result


cdef double script_share(TokenBlock side, TokenLine line, uint64_t allowed, bint is_pair) noexcept:
    """A word that both sides have is a name, which may be in any script, unless all are."""
    cdef double right = 0, wrong = 0, names = 0
    cdef Token token
    cdef uint32_t at
    for at in range(line.first_token, line.first_token + line.tokens):
        token = side.tokens[at]
        if token.kind <= NUMBER or not token.script:
            continue
        if allowed >> token.script & 1:
            right += token.size
        elif is_pair and side.shared[at]:
            names += token.size
        else:
            wrong += token.size
    return right / (right + wrong) if right else not wrong + names


cdef double copied_letters(TokenBlock side, TokenLine line) noexcept:
    cdef double copied = 0
    cdef uint32_t at
    for at in range(line.first_token, line.first_token + line.tokens):
        copied += side.tokens[at].size * (side.tokens[at].kind > NUMBER and side.shared[at])
    return copied


cdef int most_repeats(TokenBlock side, TokenLine line) except -1:
    """How often one phrase comes in a row, whatever marks lie between."""
    cdef Token token
    cdef uint32_t word
    words.size = 0
    for token in (side.tokens + line.first_token)[:line.tokens]:
        if token.kind != SIGN:
            word = token.word + token.zeros
            append(words, &word, 4)
    cdef const uint32_t* hashes = <const uint32_t*>words.data
    cdef int count = words.size // 4, most = 1, phrase = 1, run, longest, at
    while phrase <= LONGEST_PHRASE and phrase * (most + 1) <= count:
        run = longest = 0
        for at in range(phrase, count):
            run = (run + 1) * (hashes[at] == hashes[at - phrase])
            longest = max(longest, run)
        most, phrase = max(most, longest // phrase + 1), phrase + 1
    return most


def loosened(bytes text not None):
    """The block in small letters, digits and symbols, for comparing. It need not be UTF-8."""
    load_block(block, text)
    cdef const uint8_t* at = block.data
    cdef const uint8_t* start = at
    cdef Py_ssize_t before = 0
    cdef Letter letter
    cdef bint after_digit = False, parted = False
    out.size = 0
    while at < block.data + block.size:
        if at[0] == 10:
            # A line of marks alone would equal every other such line.
            if out.size == before:
                append(out, start, at - start)
            append_byte(out, 10)
            start, before, after_digit = at + 1, out.size, False
        letter = letter_at(letters, at)
        if letter.kind > PUNCTUATION or (letter.kind == IGNORED and is_accent(letter.folded)):
            # 3.5 is not 35.
            if letter.kind == DIGIT and after_digit and parted:
                append_byte(out, 46)
            append_point(letter.folded)
            after_digit, parted = letter.kind == DIGIT, False
        parted |= letter.kind == PUNCTUATION
        # Whatever the bytes, no line end may be stepped over.
        at += 1
        while at[0] & 0xC0 == 0x80:
            at += 1
    return out.take()


cdef inline bint is_accent(uint32_t point) noexcept:
    return 0x300 <= point < 0x2000 or 0x3000 <= point < 0xFE00


cdef inline int append_point(uint32_t point) except -1:
    if point >= 0x80:
        append_byte(out, 0x80 | point >> 14)
        append_byte(out, 0x80 | point >> 7 & 0x7F)
    return append_byte(out, point if point < 0x80 else 0x80 | point & 0x7F)
