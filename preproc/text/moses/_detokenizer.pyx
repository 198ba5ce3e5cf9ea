"""The Moses detokenizer on UTF-8. It decides for each token whether a space goes before it."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memchr, memcmp, memmove

from preproc.native._characters cimport CharacterSet, flatten_spaces, holds, pad, previous_character
from preproc.native._words cimport (
    Buffer, Entry, Scanner, Table, Word, append_byte, append_word, character_size, code_point,
    ends_line, find, word_at,
)

cdef enum:
    JOINS_LEFT = 1
    JOINS_RIGHT = 2
    ALWAYS_SPACED = 4  # even after a token that joins the next
    # What a character can be part of. A token is of a kind if all its characters are.
    OPENING = 1
    CLOSING = 2
    QUOTE = 4
    CURLY = 8
    DIGIT = 16
    LOW_QUOTE = 0x201E
    HIGH_QUOTE = 0x201C
    EN_DASH = 0x2013
    LONGEST_ENTITY = 6
    MOST_QUOTES = 4096


cdef inline const uint8_t* skip_spaces(const uint8_t* at) noexcept:
    while at[0] == 32:
        at += 1
    return at


cdef inline bint is_separator(uint8_t byte) noexcept:
    return byte == 32 or byte == 10


cdef inline bint is_only(Word token, uint32_t point) noexcept:
    return code_point(token.start) == point and <int>token.size == character_size(token.start[0])


cdef inline const uint8_t* last_of(Word token) noexcept:
    return previous_character(token.start + token.size, token.start)


cdef void join_hyphens(Buffer text) noexcept:
    """Turn `well @-@ known` into `well-known`, in place."""
    cdef const uint8_t* at = text.data
    cdef const uint8_t* end = at + text.size
    cdef const uint8_t* sign
    cdef uint8_t* out = text.data
    while sign := <const uint8_t*>memchr(at, b"@", end - at):
        memmove(out, at, sign - at)
        out += sign - at
        if (out == text.data or is_separator((out - 1)[0])) and (
            sign[1] == b"-" and sign[2] == b"@" and is_separator(sign[3])
        ):
            while out > text.data and (out - 1)[0] == 32:
                out -= 1
            out[0], at = b"-", skip_spaces(sign + 3)
        else:
            out[0], at = b"@", sign + 1
        out += 1
    close_up(text, out, at)


cdef void close_up(Buffer text, uint8_t* out, const uint8_t* rest) noexcept:
    """End an edit in place: move the unread `rest` of the text back to `out`."""
    if out != rest:
        memmove(out, rest, text.data + text.size - rest)
        text.size -= rest - out
        pad(text)


@cython.final
cdef class Detokenizer:
    cdef bint english, french, elides, czech, joins_cjk
    cdef CharacterSet alphabetic, opening, cjk
    cdef uint8_t[128] ascii_kinds
    cdef Table entities
    cdef Scanner scanner
    cdef Buffer out
    # The kinds of quote that the line has opened. Most lines need only the flag for `"`.
    cdef Table quotes
    cdef int64_t double_quote_open
    cdef int64_t line  # an entry of `quotes` is open if it holds this number
    # The line's last two tokens, which are empty at its start.
    cdef Word previous, before_previous
    cdef bint dash_follows

    def __cinit__(self, str language, dict entities not None, alphabetic, opening, cjk):
        self.english, self.french, self.czech = language == "en", language == "fr", language == "cs"
        self.elides, self.joins_cjk = language in ("fr", "it", "ga"), language != "ko"
        self.alphabetic, self.opening = CharacterSet(alphabetic), CharacterSet(opening)
        self.cjk = CharacterSet(cjk)
        self.scanner, self.out, self.quotes, self.entities = Scanner(), Buffer(), Table(), Table()
        for entity, character in entities.items():
            self.entities.put(entity.encode(), ord(character))
        cdef uint8_t[4] byte = [0, 0, 0, 0]
        for byte[0] in range(33, 128):
            self.ascii_kinds[byte[0]] = (
                OPENING * holds(self.opening, byte)
                | CLOSING * (byte[0] in b",.?!:;\\%}])")
                | QUOTE * (byte[0] in b"'\"`")
                | DIGIT * (self.czech and byte[0] in b"0123456789")
            )

    def __call__(self, bytes text not None):
        cdef Scanner scanner = self.scanner
        cdef Buffer out = self.out
        scanner.load(text)
        flatten_spaces(scanner.text)
        join_hyphens(scanner.text)
        if self.entities.count:
            self.unescape(scanner.text)
        out.size = 0
        self.start_line()
        cdef Word token
        cdef int count, i, joins, tight, joined = JOINS_RIGHT
        while count := scanner.next_batch(self.quotes):
            for i in range(count):
                token = scanner.words[i]
                if token.size:
                    joins = self.joins(token)
                    append_byte(out, 32)
                    tight = joins & JOINS_LEFT | joined & JOINS_RIGHT
                    out.size -= (tight != 0) & (joins != ALWAYS_SPACED)
                    append_word(out, token.start, token.size)
                    self.before_previous, self.previous, joined = self.previous, token, joins
                if ends_line(token):
                    append_byte(out, 10)
                    joined = JOINS_RIGHT
                    self.start_line()
        return out.take()

    cdef int start_line(self) except -1:
        self.line += 1
        self.previous.size = self.before_previous.size = 0
        self.dash_follows = False
        if self.quotes.count > MOST_QUOTES:
            self.quotes = Table()
        return 0

    cdef void unescape(self, Buffer text) noexcept:
        cdef const uint8_t* at = text.data
        cdef const uint8_t* sign
        cdef const uint8_t* last
        cdef uint8_t* out = text.data
        cdef Entry* entity
        while sign := <const uint8_t*>memchr(at, b"&", text.data + text.size - at):
            memmove(out, at, sign - at)
            out += sign - at
            last = <const uint8_t*>memchr(sign, b";", LONGEST_ENTITY)
            entity = find(self.entities, word_at(sign, last + 1 - sign)) if last else NULL
            out[0] = entity.number if entity else sign[0]
            at = (last if entity else sign) + 1
            out += 1
        close_up(text, out, at)

    cdef inline int kind_of(self, Word token) noexcept:
        cdef const uint8_t* at = token.start
        cdef int kind = OPENING | CLOSING | QUOTE | CURLY | DIGIT
        while kind and at < token.start + token.size:
            if at[0] < 128:
                kind &= self.ascii_kinds[at[0]]
            elif code_point(at) in (LOW_QUOTE, HIGH_QUOTE):
                kind &= QUOTE | CURLY
            else:
                kind &= OPENING * holds(self.opening, at)
            at += character_size(at[0])
        return kind

    cdef inline int joins(self, Word token) except -1:
        """The sides on which the token has no space, as JOINS_ flags, or ALWAYS_SPACED."""
        cdef const uint8_t* end = token.start + token.size
        cdef bint first = not self.previous.size
        if self.dash_follows:
            self.dash_follows = False
            return JOINS_LEFT | JOINS_RIGHT
        if token.start[0] >= 0xE1 and self.joins_cjk and holds(self.cjk, token.start):
            return JOINS_LEFT * (not first and holds(self.cjk, last_of(self.previous)))
        cdef int kind = self.kind_of(token)
        cdef bint elided = (end - 1)[0] == b"'"
        if not kind and token.start[0] != b"'" and not elided:
            return 0
        if kind & OPENING:
            return JOINS_RIGHT
        if kind & CLOSING:
            if self.french and not first and token.size == 1 and token.start[0] in b"?!:;\\%":
                return ALWAYS_SPACED
            return JOINS_LEFT
        if kind & QUOTE:
            return self.joins_quote(token, kind)
        if kind & DIGIT:
            return JOINS_LEFT * self.follows_decimal_point()
        if self.english and token.start[0] == b"'":
            return JOINS_LEFT * holds(self.alphabetic, token.start + 1)
        if elided and holds(self.alphabetic, previous_character(end - 1, token.start)):
            if self.czech:
                self.dash_follows = starts_czech_suffix(skip_spaces(end))
            return JOINS_RIGHT * (self.elides and holds(self.alphabetic, skip_spaces(end)))
        return 0

    cdef bint follows_decimal_point(self) noexcept:
        return (
            self.before_previous.size
            and self.kind_of(self.before_previous) & DIGIT
            and (is_only(self.previous, b".") or is_only(self.previous, b","))
        )

    cdef int joins_quote(self, Word token, int kind) except -1:
        cdef int64_t* opened = &self.double_quote_open
        cdef Entry* entry
        if not kind & CURLY and not is_only(token, b'"'):
            entry = find(self.quotes, token)
            opened = &(entry if entry else self.quotes.add(token, 0, NULL, 0)).number
        cdef bint closes = opened[0] == self.line
        if self.czech and kind & CURLY and token.size == 3:
            closes = is_only(token, HIGH_QUOTE)
        elif self.english and is_only(token, b"'") and self.previous.size:
            closes = closes or last_of(self.previous)[0] == b"s"  # the Joneses' house
        opened[0] = 0 if closes else self.line
        return JOINS_LEFT if closes else JOINS_RIGHT


cdef bint starts_czech_suffix(const uint8_t* at) noexcept:
    """Whether a dash follows, and then `li` or `mail...` in any case."""
    cdef uint8_t[4] letters
    cdef int i
    if code_point(at) not in (45, EN_DASH) or at[character_size(at[0])] != 32:
        return False
    at = skip_spaces(at + character_size(at[0]))
    for i in range(4):
        letters[i] = at[i] | 32
    if memcmp(letters, b"li", 2) == 0:
        return is_separator(at[2])
    return memcmp(letters, b"mail", 4) == 0
