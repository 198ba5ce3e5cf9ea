"""The detokenizer for the `unicode` dialect on UTF-8, step for step as spacing_reference.py."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr, memcmp

from preproc.native._characters cimport CharacterSet, flatten_spaces, holds, previous_character
from preproc.native._words cimport (
    Buffer, Entry, Scanner, Table, Word, append, append_byte, append_word, character_size,
    code_point, ends_line, find,
)

cdef extern from "Python.h":
    bint Py_UNICODE_ISALNUM(Py_UCS4 character)
    bint Py_UNICODE_ISDECIMAL(Py_UCS4 character)
    bint Py_UNICODE_ISLOWER(Py_UCS4 character)
    bint Py_UNICODE_ISUPPER(Py_UCS4 character)

# As in spacing.py.
cdef enum:
    LEFT = 1
    RIGHT = 2
    BOTH = 3
    IN_NUMBER = 4
    BEFORE_NUMBER = 8
    IN_ABBREVIATION = 16
    BEFORE_ENDING = 32
    IN_ADDRESS = 64
    WIDE = 128
    QUOTE = 256
    OPENS = 512
    CLOSES = 1024
    NESTS = 2048
    APOSTROPHE = 4096
    IN_WORDS = 8192
    WORD = 1 << 14
    ENDS_WHEN_DOUBLED = 1 << 15
    FAMILY = 1 << 16
    FAMILIES = 4
    PLACED = (
        IN_NUMBER | BEFORE_NUMBER | IN_ABBREVIATION | BEFORE_ENDING | IN_ADDRESS | ENDS_WHEN_DOUBLED
    )

cdef enum:
    LEFT_SINGLE = 0x2018
    RIGHT_SINGLE = 0x2019
    RIGHT_DOUBLE = 0x201D
    ALEF = 0x5D0
    TAV = 0x5EA


cdef struct Token:
    Word word
    uint32_t first
    uint32_t last
    bint single  # one character
    int role


# What lies beyond each end of a line. Its other fields are zero.
cdef Token NOTHING
NOTHING.word.start, NOTHING.first, NOTHING.last = b" ", 32, 32

# Kept between calls, since a fresh buffer for each block would cost its page faults.
cdef Buffer plain = Buffer()


@cython.final
cdef class Joiner:
    cdef Table roles, cues_before, cues_second_after, cues_after
    cdef bint words_have_roles
    cdef CharacterSet han_and_kana
    cdef Scanner scanner
    cdef Buffer out, line

    def __cinit__(self, dict roles not None, cues, han_and_kana):
        if not all(0 <= role < FAMILY * FAMILIES for role in roles.values()):
            raise ValueError("a role names no family of quotes")
        self.roles, self.words_have_roles = role_table(roles), any(key[1:] for key in roles)
        self.cues_before, self.cues_second_after, self.cues_after = map(role_table, cues)
        self.han_and_kana = CharacterSet(han_and_kana)
        self.scanner, self.out, self.line = Scanner(), Buffer(), Buffer()

    def __call__(self, bytes text not None):
        cdef Scanner scanner = self.scanner
        cdef Token token
        cdef int count, i
        scanner.load(text)
        flatten_spaces(scanner.text)
        self.out.size = self.line.size = 0
        append(self.line, &NOTHING, sizeof(Token))
        while count := scanner.next_batch(self.roles):
            for i in range(count):
                if scanner.words[i].size:
                    token = self.token_of(scanner.words[i])
                    append(self.line, &token, sizeof(Token))
                if ends_line(scanner.words[i]):
                    append(self.line, &NOTHING, sizeof(Token))
                    self.join(<Token*>self.line.data, self.line.size // sizeof(Token) - 1)
                    self.line.size = sizeof(Token)
        return self.out.take()

    cdef inline Token token_of(self, Word word) noexcept:
        cdef const uint8_t* last = previous_character(word.start + word.size, word.start)
        cdef Token token
        cdef Entry* entry
        token.word, token.first, token.last = word, code_point(word.start), code_point(last)
        token.single = last == word.start
        entry = find(self.roles, word) if token.single or self.words_have_roles else NULL
        if entry:
            token.role = entry.number
        elif token.single:
            token.role = WORD * Py_UNICODE_ISALNUM(token.first)
        elif token.first == b"." and not holds_other(word.start, word.size, b"."):
            token.role = LEFT
        else:
            token.role = WORD | LEFT * (token.first == b"'") | RIGHT * (token.last == b"'")
        return token

    cdef int join(self, Token* tokens, Py_ssize_t end) except -1:
        """The line's tokens lie from 1 to before `end`, with NOTHING on either side."""
        cdef Py_ssize_t at
        cdef int seen = 0
        for at in range(1, end):
            if tokens[at].role & PLACED:
                place(tokens + at)
            seen |= tokens[at].role
        if seen & APOSTROPHE:
            self.find_apostrophes(tokens, end)
        if seen & QUOTE:
            pair_quotes(tokens, end)
        for at in range(1, end):
            append_byte(self.out, 32)
            self.out.size -= at == 1 or self.is_tight(tokens + at - 1, tokens + at)
            append_word(self.out, tokens[at].word.start, tokens[at].word.size)
        return append_byte(self.out, 10)

    cdef inline bint is_tight(self, const Token* left, const Token* right) noexcept:
        if left.role & (RIGHT | WIDE) or right.role & (LEFT | WIDE):
            return True
        cdef const uint8_t* start = left.word.start
        return (
            not right.role & WORD
            and holds(self.han_and_kana, previous_character(start + left.word.size, start))
        ) or (not left.role & WORD and holds(self.han_and_kana, right.word.start))

    cdef void find_apostrophes(self, Token* tokens, Py_ssize_t end) noexcept:
        cdef bint quoting = False, lettered, usual
        cdef Token* before
        cdef Token* after
        cdef Py_ssize_t at
        cdef int cued
        for at in range(1, end):
            before, after = tokens + at - 1, tokens + at + 1
            if tokens[at].role & APOSTROPHE and before.role & after.role & WORD:
                lettered = takes_apostrophes(before.last) and takes_apostrophes(after.first)
                usual = tokens[at].role & IN_WORDS or (
                    tokens[at].first == RIGHT_SINGLE and before.single
                )
                if cued := self.cued_role(tokens + at):
                    tokens[at].role = cued
                elif lettered and usual and not quoting:
                    tokens[at].role = BOTH
            if tokens[at].role & QUOTE and tokens[at].first in (LEFT_SINGLE, RIGHT_SINGLE):
                quoting = tokens[at].first == LEFT_SINGLE

    cdef int cued_role(self, const Token* mark) noexcept:
        """The mark lies between words, so a token or NOTHING is second after it."""
        cdef Entry* cue = find(self.cues_before, (mark - 1).word)
        if not cue and (mark + 2).word.size:
            cue = find(self.cues_second_after, (mark + 2).word)
        if not cue:
            cue = find(self.cues_after, (mark + 1).word)
        return cue.number & BOTH if cue else 0


def unescaped(dict escapes not None, bytes text not None):
    """`entities.unescape` in one pass. `escapes` has each character's entity, in bytes."""
    cdef const uint8_t* done = text
    cdef const uint8_t* at = done
    cdef const uint8_t* end = done + len(text)
    cdef bytes character, entity
    plain.size = 0
    while (at := <const uint8_t*>memchr(at, b"&", end - at)) != NULL:
        for character, entity in escapes.items():
            if 0 < len(entity) <= end - at and not memcmp(at, <const char*>entity, len(entity)):
                append(plain, done, at - done)
                append(plain, <const char*>character, len(character))
                at = done = at + len(entity)
                break
        else:
            at += 1
    append(plain, done, end - done)
    return plain.take()


def role_table(dict roles not None):
    cdef Table table = Table()
    for token, role in roles.items():
        table.put(token.encode(), role)
    return table


cdef inline bint holds_other(const uint8_t* start, Py_ssize_t size, uint8_t byte) noexcept:
    cdef Py_ssize_t at
    for at in range(size):
        if start[at] != byte:
            return True
    return False


cdef bint has_inner_dot(Word word) noexcept:
    cdef Py_ssize_t at
    for at in range(character_size(word.start[0]), <Py_ssize_t>word.size - 1):
        if word.start[at] == b".":
            return True
    return False


cdef inline bint takes_apostrophes(uint32_t letter) noexcept:
    return (
        Py_UNICODE_ISLOWER(letter) or Py_UNICODE_ISUPPER(letter) or Py_UNICODE_ISDECIMAL(letter)
        or ALEF <= letter <= TAV
    )


cdef void place(Token* token) noexcept:
    """Settle the role of a mark that joins its neighbours only in some places."""
    cdef const Token* after = token + 1
    cdef bint after_digit = Py_UNICODE_ISDECIMAL((token - 1).last)
    cdef bint before_digit = Py_UNICODE_ISDECIMAL(after.first)
    cdef bint abbreviated = after_digit or Py_UNICODE_ISUPPER((token - 1).last)
    cdef bint before_capital = after.single and Py_UNICODE_ISUPPER(after.first)
    if (
        (token.role & IN_NUMBER and after_digit and before_digit)
        or (token.role & IN_ABBREVIATION and abbreviated and before_capital)
        or (token.role & BEFORE_ENDING and abbreviated and Py_UNICODE_ISLOWER(after.first))
        or (token.role & IN_ADDRESS and has_inner_dot(after.word))
    ):
        token.role = BOTH
    elif token.role & ENDS_WHEN_DOUBLED and (token - 1).single and (token - 1).last == token.last:
        token.role = LEFT
    elif token.role & BEFORE_NUMBER and before_digit:
        token.role = RIGHT


cdef void pair_quotes(Token* tokens, Py_ssize_t end) noexcept:
    cdef Py_ssize_t[FAMILIES] remaining = [0, 0, 0, 0]
    cdef uint32_t[FAMILIES] opened = [0, 0, 0, 0]
    cdef const Token* before
    cdef const Token* after
    cdef Py_ssize_t at
    cdef uint32_t quote
    cdef int role, family
    cdef bint closes, after_mark, before_dots
    for at in range(1, end):
        remaining[tokens[at].role // FAMILY] += tokens[at].role & QUOTE != 0
    for at in range(1, end):
        role, quote = tokens[at].role, tokens[at].first
        if not role & QUOTE:
            continue
        before, after, family = tokens + at - 1, tokens + at + 1, role // FAMILY
        after_mark = before.single and before.first in (b",", b".", b"!", b"?")
        before_dots = after.first == b"." and after.word.start[1] == b"."
        if at == 1 or role & OPENS or (role & NESTS and opened[family] == quote):
            closes = False
        elif opened[family] or at + 1 == end or (after.role & LEFT and not before_dots):
            closes = True
        elif remaining[family] % 2:
            closes = role & CLOSES or (after_mark and Py_UNICODE_ISLOWER(after.first))
            closes = closes or (quote == b"'" and before.last == b"s")
        else:
            closes = after_mark and quote in (RIGHT_DOUBLE, RIGHT_SINGLE)
        remaining[family] -= 1
        opened[family] = 0 if closes else quote
        tokens[at].role = LEFT if closes else RIGHT
