# cython: wraparound=True
"""The Moses rules, run in Moses' order on one stretch of text: a word, or a whole line.

The stretch is held as 32-bit characters, each a code point with its classes above it, and ends in
END. Spaces and the marks that the rules look for have no class, so they equal their code points.
"""

cimport cython
from libc.string cimport memcpy

from preproc.native._words cimport (
    Entry, append, append_byte, character_size, code_point, find, reserve, word_at,
)

cdef enum:
    CLASS_SHIFT = 21
    CODE_POINT = (1 << CLASS_SHIFT) - 1
    PAGES = 1 << (CLASS_SHIFT - 8)
    # The bits of classes.py.
    ALNUM = 1 << CLASS_SHIFT
    ALPHA = 2 << CLASS_SHIFT
    LOWER = 8 << CLASS_SHIFT
    WHITESPACE = 16 << CLASS_SHIFT
    SMALL_LETTER = 32 << CLASS_SHIFT
    EXTENDS = 64 << CLASS_SHIFT
    END = 256 << CLASS_SHIFT
    # One of a run of dots, which no rule may take for a period.
    DOTS = 512 << CLASS_SHIFT

cdef enum:
    SPACE = 0x20
    QUOTE = 0x27
    COMMA = 0x2C
    HYPHEN = 0x2D
    PERIOD = 0x2E
    AT_SIGN = 0x40
    BACKTICK = 0x60
    JOINER = 0x200D

# What `decode` saw, so that most passes can be skipped.
cdef enum:
    SAW_COMMA = 256
    SAW_QUOTE = 512
    SAW_NON_ALNUM = 1024
    SAW_TEXT = 2048

cdef enum:
    ALWAYS = 128  # beside STARTS_LOWER and STARTS_DIGIT, in `period_keepers`


cdef inline bint is_symbol(uint32_t character) noexcept:
    return not (
        character & (ALNUM | END)
        or character in (SPACE, QUOTE, COMMA, HYPHEN, PERIOD, BACKTICK)
    )


cdef inline bint is_joiner(uint32_t character) noexcept:
    return character & (CODE_POINT | EXTENDS) == JOINER | EXTENDS


cdef inline bint matches(const Side* side, uint32_t character) noexcept:
    if side.present:
        return character & side.classes != 0
    return not character & (side.classes | END)


cdef inline int starts(uint32_t character) noexcept:
    """The STARTS_ flags of a token that begins with this character."""
    return (
        STARTS_LOWER * (character & LOWER != 0)
        | STARTS_DIGIT * (0x30 <= character & CODE_POINT <= 0x39)
    )


cdef inline uint8_t* encode(uint32_t character, uint8_t* to) noexcept:
    cdef uint32_t point = character & CODE_POINT
    if point < 0x80:
        to[0] = point
        return to + 1
    if point < 0x800:
        to[0], to[1] = 0xC0 | point >> 6, 0x80 | point & 63
        return to + 2
    if point < 0x10000:
        to[0], to[1], to[2] = 0xE0 | point >> 12, 0x80 | point >> 6 & 63, 0x80 | point & 63
        return to + 3
    to[0], to[1] = 0xF0 | point >> 18, 0x80 | point >> 12 & 63
    to[2], to[3] = 0x80 | point >> 6 & 63, 0x80 | point & 63
    return to + 4


cdef int set_side(Side* to, side) except -1:
    to[0] = Side(<uint32_t>side.classes << CLASS_SHIFT, side.present, side.spaced)
    return 0


@cython.final
cdef class TokenRules:
    def __init__(self, bytes classes, prefixes, splits, escapes, inner_mark, split_hyphens, perl):
        if len(classes) < PAGES + 256 * (max(classes[:PAGES]) + 1) or len(splits) > MOST_SPLITS:
            raise ValueError("damaged tokenizer tables")
        self.classes = classes
        self.pages = classes
        self.cells = self.pages + PAGES
        self.prefixes = Table()
        for prefix, numeric_only in prefixes.items():
            self.prefixes.put(prefix.encode(), STARTS_DIGIT if numeric_only else ALWAYS)
        for rule in splits:
            self.splits[self.split_count].mark = ord(rule.mark)
            set_side(&self.splits[self.split_count].left, rule.left)
            set_side(&self.splits[self.split_count].right, rule.right)
            self.split_count += 1
            self.quotes_look_around |= rule.mark == "'" and rule.left.classes != 0
        cdef bytes written
        for point in range(128):
            written = escapes.get(chr(point), chr(point)).encode()[:8]
            memcpy(self.escapes[point], <const char*>written, len(written))
            self.escape_sizes[point] = len(written)
        self.inner_mark = ord(inner_mark) if inner_mark else END
        self.split_hyphens = split_hyphens
        self.perl = perl
        self.text, self.spare, self.prefix = Buffer(), Buffer(), Buffer()

    cdef int apply(self, const uint8_t* start, Py_ssize_t size, int edges, Buffer out) except -1:
        """Append the stretch's tokens, each followed by a space, and return what they depend on.

        `edges` says whether the stretch starts its line (AS_FIRST) and ends it (AS_LAST).
        """
        cdef int saw = self.decode(start, start + size, edges), i
        cdef int flags = saw & WHOLE_LINE
        if not saw & SAW_TEXT and self.perl and edges == AS_LINE:
            # Perl copies a blank line.
            append(out, start, size)
            append_byte(out, SPACE)
            return flags
        if saw & SAW_TEXT and not saw & SAW_NON_ALNUM:
            append(out, start, size)
            append_byte(out, SPACE)
            return starts((<uint32_t*>self.text.data)[not edges & AS_FIRST])

        self.pad()
        for i in range(self.split_count):
            if saw & (SAW_COMMA if self.splits[i].mark == COMMA else SAW_QUOTE):
                self.split(&self.splits[i])
        flags |= self.write(edges & AS_LAST, out)
        if size:
            flags |= AS_FIRST * (start[0] == COMMA) | AS_LAST * (start[size - 1] == COMMA)
            if self.quotes_look_around and start[0] == QUOTE:
                flags |= AS_FIRST | STARTS_QUOTE
            if self.quotes_look_around and start[size - 1] == QUOTE:
                flags |= AS_LAST | STARTS_QUOTE << NEXT_SHIFT
        return flags

    cdef int decode(self, const uint8_t* at, const uint8_t* end, int edges) except -1:
        """Collapse whitespace, then drop control characters, then strip the line's edges."""
        self.text.size = 0
        reserve(self.text, 4 * (end - at + 3))
        cdef uint32_t* first = <uint32_t*>self.text.data
        cdef uint32_t* to = first
        if not edges & AS_FIRST:
            to[0] = SPACE
            to += 1
        cdef const uint8_t* start = at
        cdef const uint8_t* pages = self.pages
        cdef const uint8_t* cells = self.cells
        cdef uint32_t point, character
        cdef int saw = 0
        cdef bint in_space = False
        while at < end:
            point = code_point(at)
            character = point | cells[pages[point >> 8] << 8 | point & 255] << CLASS_SHIFT
            if character & ALNUM:
                saw |= SAW_TEXT
                in_space = False
                to[0] = character
                to += 1
            elif character & WHITESPACE:
                saw |= SAW_NON_ALNUM | WHOLE_LINE * (at == start)
                if not in_space and to > first and not (self.perl and to[-1] == SPACE):
                    to[0] = SPACE
                    to += 1
                in_space = True
            else:
                saw |= SAW_TEXT | SAW_NON_ALNUM
                saw |= SAW_COMMA * (point == COMMA) | SAW_QUOTE * (point == QUOTE)
                saw |= WHOLE_LINE * (point < SPACE)
                in_space = False
                to[0] = character
                to += point >= SPACE
            at += character_size(at[0])
        if edges & AS_LAST:
            while to > first and to[-1] == SPACE:
                to -= 1
        else:
            to[0] = SPACE
            to += 1
        to[0] = END
        self.text.size = 4 * (to - first)
        return saw | WHOLE_LINE * in_space

    cdef int pad(self) except -1:
        """Put spaces around symbols, runs of dots and, on request, hyphens within words."""
        cdef const uint32_t* at = <uint32_t*>self.text.data
        cdef uint32_t* first = self.rewrite(5)
        cdef uint32_t* to = first
        cdef uint32_t character, hyphen = HYPHEN if self.split_hyphens else <uint32_t>END
        while (character := at[0]) != END:
            at += 1
            if character & ALNUM or character == self.inner_mark and at[0] & SMALL_LETTER:
                to[0] = character
            elif is_symbol(character) or character == self.inner_mark:
                to[0], to[1] = SPACE, character
                to += 2
                while at[0] & EXTENDS or is_joiner(to[-1]) and is_symbol(at[0]):
                    to[0] = at[0]
                    to, at = to + 1, at + 1
                to[0] = SPACE
            elif character == PERIOD and at[0] == PERIOD:
                to[0], to[1] = SPACE, PERIOD | DOTS
                to += 2
                while at[0] == PERIOD:
                    to[0] = PERIOD | DOTS
                    to, at = to + 1, at + 1
                to[0] = SPACE
            elif character == hyphen and to > first and to[-1] & at[0] & ALNUM:
                to[0], to[1], to[2], to[3], to[4] = SPACE, AT_SIGN, HYPHEN, AT_SIGN, SPACE
                to += 4
            else:
                to[0] = character
            to += 1
        self.rewritten(to)
        return 0

    cdef int split(self, const Split* rule) except -1:
        """Apply one rule. As in a regex, a character that one match used cannot serve the next."""
        cdef const uint32_t* at = <uint32_t*>self.text.data
        cdef const uint32_t* unused = at
        cdef uint32_t* to = self.rewrite(3)
        while at[0] != END:
            if (
                at[0] == rule.mark
                and at >= unused + (rule.left.classes != 0)
                and (not rule.left.classes or matches(&rule.left, at[-1]))
                and (not rule.right.classes or matches(&rule.right, at[1]))
            ):
                to[0] = SPACE
                to += rule.left.spaced
                to[0], to[1] = rule.mark, SPACE
                to += 1 + rule.right.spaced
                unused = at + 1 + (rule.right.classes != 0)
            else:
                to[0] = at[0]
                to += 1
            at += 1
        self.rewritten(to)
        return 0

    cdef int write(self, bint ends_line, Buffer out) except -1:
        """Decide on each token's final period, and append the tokens, escaped."""
        cdef const uint32_t* at = <uint32_t*>self.text.data
        cdef const uint32_t* token
        cdef const uint32_t* token_end
        cdef const uint32_t* detached
        cdef uint8_t* to
        cdef uint32_t point
        cdef int keepers
        while at[0] == SPACE:
            at += 1
        cdef int flags = starts(at[0])
        while at[0] != END:
            token = at
            while at[0] != SPACE and at[0] != END:
                at += 1
            token_end, detached = at, NULL
            while at[0] == SPACE:
                at += 1
            if token_end - token > 1 and token_end[-1] == PERIOD:
                keepers = self.period_keepers(token, token_end - token - 1)
                if at[0] == END and self.perl:
                    flags |= AS_LAST * (keepers & ALWAYS != 0)
                    keepers *= not ends_line
                if not keepers & (ALWAYS | starts(at[0])):
                    detached = token_end - 1
                    flags |= (keepers << NEXT_SHIFT) * (at[0] == END)
            elif ends_line and at[0] == END and token_end - token > 1:
                if token_end[-2] == PERIOD and token_end[-1] == QUOTE:
                    detached = token_end - 2

            reserve(out, 8 * (token_end - token) + 4)
            to = out.data + out.size
            while token < token_end:
                if detached and token >= detached:
                    to[0] = SPACE
                    to += 1
                point = token[0] & CODE_POINT
                if point < 128:
                    memcpy(to, self.escapes[point], 8)
                    to += self.escape_sizes[point]
                else:
                    to = encode(point, to)
                token += 1
            to[0], to[1] = SPACE, SPACE
            # Moses leaves a space after the apostrophe of a final `.'`.
            out.size = to - out.data + 1 + (detached == token_end - 2)
        return flags

    cdef int period_keepers(self, const uint32_t* token, Py_ssize_t size) except -1:
        """The STARTS_ flags of a next token that keep a period attached to this one, or ALWAYS."""
        self.prefix.size = 0
        reserve(self.prefix, 4 * size)
        cdef uint8_t* to = self.prefix.data
        cdef uint32_t classes = 0
        cdef bint has_period = False
        cdef Py_ssize_t i
        for i in range(size):
            classes |= token[i]
            has_period |= token[i] == PERIOD
            to = encode(token[i], to)
        if has_period and classes & ALPHA:
            return ALWAYS
        cdef Entry* known = find(self.prefixes, word_at(self.prefix.data, to - self.prefix.data))
        return STARTS_LOWER | (known.number if known else 0)

    cdef uint32_t* rewrite(self, Py_ssize_t growth) except NULL:
        """Return the buffer for a pass's new text, which may be `growth` times as long."""
        self.spare.size = 0
        reserve(self.spare, growth * self.text.size + 8)
        return <uint32_t*>self.spare.data

    cdef void rewritten(self, uint32_t* end) noexcept:
        """Make what the pass has written, up to `end`, the text."""
        end[0] = END
        self.spare.size = <uint8_t*>end - self.spare.data
        self.text, self.spare = self.spare, self.text
