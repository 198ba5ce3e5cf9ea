"""The measures of the content filters, and the loose form in which lines are compared."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from preproc.native._characters cimport end_of_line, load_block
from preproc.native._letters cimport DIGIT, IGNORED, PUNCTUATION, Letter, Letters, read_letter
from preproc.native._words cimport Buffer, append, reserve
from preproc.text.cleaning._tokens cimport (
    NAME, NUMBER, SIGN, WORD, Token, TokenBlock, TokenLine, check_sides, compare,
)

import numpy as np

from preproc.native.scan import is_utf8

# The rows of the result, as in filters/content.py.
cdef enum:
    SCRIPT, LETTERS, REPEATS, COPIED, NUMBERS, MEASURES

cdef enum:
    # Tokens in the longest phrase whose repetition is found. Thai has several for a word.
    LONGEST_PHRASE = 32


cdef Buffer block = Buffer(), out = Buffer(), words = Buffer()
cdef Letters letters = Letters()


def measure(sides, scripts, bint counts_repeats):
    """An array with a row for each measure, and a column for each pair of the loaded `sides`.

    `scripts` has a mask for each side, with a bit for each script that it may be written in.
    """
    cdef TokenBlock source = sides[0], target = sides[len(sides) - 1], side
    check_sides(source, target)
    result = np.zeros((MEASURES, source.count))
    result[SCRIPT] = result[LETTERS] = 1
    cdef double[:, ::1] view = result
    cdef uint64_t[2] allowed = [scripts[0], scripts[len(sides) - 1]]
    cdef bint is_pair = source is not target
    cdef TokenLine tokens
    cdef Py_ssize_t line
    cdef double copied, total
    cdef int which
    for line in range(source.count):
        copied = total = 0
        if is_pair:
            compare(source, target, line)
            view[NUMBERS, line] = has_number(source, line) and has_number(target, line)
        for which in range(1 + is_pair):
            side = target if which else source
            tokens, total = side.lines[line], total + side.lines[line].letters
            view[SCRIPT, line] = min(
                view[SCRIPT, line], script_share(side, tokens, allowed[which], is_pair)
            )
            if tokens.size:
                view[LETTERS, line] = min(view[LETTERS, line], <double>tokens.letters / tokens.size)
            if counts_repeats:
                view[REPEATS, line] = max(view[REPEATS, line], most_repeats(side, tokens))
            copied += copied_letters(side, tokens) if is_pair else 0
        view[COPIED, line] = copied / total if total else 0
    return result


cdef bint has_number(TokenBlock side, Py_ssize_t line) noexcept:
    cdef Token token
    for token in (side.tokens + side.lines[line].first_token)[:side.lines[line].tokens]:
        if token.kind == NUMBER:
            return True
    return False


cdef double script_share(TokenBlock side, TokenLine line, uint64_t allowed, bint is_pair) noexcept:
    """The share of the line's letters that are in an allowed script.

    A word with a capital, or on both sides, may be a name and does not count, unless all are such.
    """
    cdef double right = 0, wrong = 0, names = 0
    cdef Token token
    cdef uint32_t at
    for at in range(line.first_token, line.first_token + line.tokens):
        token = side.tokens[at]
        if token.kind <= NUMBER or not token.script:
            continue
        if allowed >> token.script & 1:
            right += token.size
        elif token.kind == NAME or is_pair and side.shared[at]:
            names += token.size
        else:
            wrong += token.size
    return right / (right + wrong) if right else not wrong + names


cdef double copied_letters(TokenBlock side, TokenLine line) noexcept:
    """How many letters the line has in words that the other side has too."""
    cdef double copied = 0
    cdef uint32_t at
    for at in range(line.first_token, line.first_token + line.tokens):
        copied += side.tokens[at].size * ((side.tokens[at].kind > NUMBER) & side.shared[at])
    return copied


cdef int most_repeats(TokenBlock side, TokenLine line) except -1:
    """How often one phrase comes in a row, whatever marks lie between.

    A syllable or a number alone is no phrase, as in 哈哈哈 and 0-0. The lowest bit of a token's
    hash tells: it is set only for a word.
    """
    cdef Token token
    cdef uint32_t word
    words.size = 0
    for token in (side.tokens + line.first_token)[:line.tokens]:
        if token.kind != SIGN:
            word = (token.word + token.zeros) << 1 | (token.kind == WORD or token.kind == NAME)
            append(words, &word, 4)
    cdef const uint32_t* hashes = <const uint32_t*>words.data
    cdef int count = words.size // 4, most = 1, phrase = 1, run, longest, at
    while phrase <= LONGEST_PHRASE and phrase * (most + 1) <= count:
        run = longest = 0
        for at in range(phrase, count):
            run = (run + 1) * ((hashes[at] == hashes[at - phrase]) & (hashes[at] | (phrase > 1)))
            longest = max(longest, run)
        most, phrase = max(most, longest // phrase + 1), phrase + 1
    return most


def loosened(bytes text not None):
    """The block without case, spaces and punctuation, in an encoding that is only for comparing."""
    if not is_utf8(text):
        raise ValueError("a block must be UTF-8")
    load_block(block, text)
    out.size = 0
    reserve(out, 2 * block.size)
    cdef const Letter* rows = letters.rows
    cdef const uint8_t* at = block.data
    cdef const uint8_t* start
    cdef const uint8_t* end
    cdef uint8_t* first
    cdef uint8_t* written = out.data
    cdef Letter letter
    cdef uint8_t before
    while at < block.data + block.size:
        start, end, first, before = at, end_of_line(at, block.data + block.size), written, 0
        while at < end:
            letter = read_letter(rows, &at)
            if letter.kind == PUNCTUATION:
                if letter.base == ord("&"):
                    at += entity_size(at)
                elif has_meaning(rows, letter.base, before, at):
                    written[0] = ord(".") if letter.base >= 0x80 else letter.base
                    written += 1
            elif letter.folded < 0x80 or letter.kind == DIGIT:
                written[0] = letter.base
                written += letter.kind > PUNCTUATION
            elif letter.kind > PUNCTUATION or letter.kind == IGNORED and is_accent(letter.folded):
                written[0], written[1] = 0x80 | letter.folded >> 14, 0x80 | letter.folded >> 7
                written[2] = 0x80 | letter.folded
                written += 3
            before = letter.kind
        # A line of marks alone would equal every other such line.
        if written == first:
            memcpy(written, start, end - start)
            written += end - start
        written[0] = 10
        at, written = end + 1, written + 1
    out.size = written - out.data
    return out.take()


cdef inline bint has_meaning(
    const Letter* rows, uint32_t mark, uint8_t before, const uint8_t* after
) noexcept:
    """Whether a punctuation mark changes the meaning, as in C#, 5%, 3.5 and -5."""
    if mark in (ord("#"), ord("%")):
        return True
    if read_letter(rows, &after).kind != DIGIT:
        return False
    return before == DIGIT or mark == ord("-") and before < DIGIT


cdef inline int entity_size(const uint8_t* at) noexcept:
    """The bytes after the ampersand, if one of Moses' entities goes on at `at`, and else 0."""
    if not (memcmp(at, b"apos;", 5) and memcmp(at, b"quot;", 5)):
        return 5
    return 4 * (not (memcmp(at, b"amp;", 4) and memcmp(at, b"#91;", 4) and memcmp(at, b"#93;", 4)))


cdef inline bint is_accent(uint32_t point) noexcept:
    return 0x300 <= point < 0x2000 or 0x3000 <= point < 0xFE00
