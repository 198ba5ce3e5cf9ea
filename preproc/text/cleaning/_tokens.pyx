"""Cutting lines into tokens, and finding those that both sides have. See _tokens.pxd."""

cimport cython
from libc.string cimport memset

from preproc.native._characters cimport end_of_line, load_block
from preproc.native._letters cimport (
    CAPITAL, DIGIT, IGNORED, MARK, SPACE, UNSPACED, Letter, read_letter,
)
from preproc.native._words cimport append, reserve

from preproc.native.scan import is_utf8

cdef enum:
    # Only this much of a line is compared, which bounds the work on each pair.
    MOST_TOKENS = 4000
    MOST_NUMBERS = 64
    WORD_SLOTS = 1 << 13
    DEVANAGARI = 0x900


@cython.final
cdef class TokenBlock:
    def __cinit__(self):
        self.letters = Letters()
        self.text, self.token_buffer, self.line_buffer = Buffer(), Buffer(), Buffer()
        self.trigram_buffer, self.shared_buffer = Buffer(), Buffer()

    cpdef load(self, bytes text):
        self.count = self.token_buffer.size = self.line_buffer.size = self.trigram_buffer.size = 0
        # A character that is cut short would swallow the line's end.
        if not is_utf8(<bytes?>text):
            raise ValueError("a block must be UTF-8")
        load_block(self.text, text)
        cdef const uint8_t* at = self.text.data
        cdef const uint8_t* end = at + self.text.size
        cdef const uint8_t* stop
        while at < end:
            stop = end_of_line(at, end)
            self.read_line(at, stop)
            at = stop + 1
        reserve(self.shared_buffer, self.token_buffer.size // sizeof(Token))
        self.tokens, self.lines = <Token*>self.token_buffer.data, <TokenLine*>self.line_buffer.data
        self.trigrams, self.shared = <uint32_t*>self.trigram_buffer.data, self.shared_buffer.data
        self.count = self.line_buffer.size // sizeof(TokenLine)

    cdef int read_line(self, const uint8_t* at, const uint8_t* end) except -1:
        reserve(self.trigram_buffer, 8 * (end - at))
        reserve(self.token_buffer, sizeof(Token) * (end - at))
        cdef const Letter* rows = self.letters.rows
        cdef Token* first = <Token*>(self.token_buffer.data + self.token_buffer.size)
        cdef Token* token = first
        cdef uint32_t* trigrams = <uint32_t*>self.trigram_buffer.data
        cdef uint32_t* trigram = trigrams + self.trigram_buffer.size // 4
        cdef TokenLine line = TokenLine(
            self.token_buffer.size // sizeof(Token), 0, trigram - trigrams, 0, 0, 0
        )
        cdef const uint8_t* start
        cdef Letter letter
        cdef bint after_space = True
        while at < end:
            start = at
            letter = read_letter(rows, &at)
            if letter.kind <= IGNORED:
                after_space |= letter.kind == SPACE
                continue
            token[0] = Token(0, 0, 0, 0, letter.script, SIGN, 1, 0, after_space)
            if letter.kind >= MARK:
                at = read_word(rows, letter, at, token, &line, &trigram)
            elif letter.kind == DIGIT:
                at = read_number(rows, start, token, &line)
            else:
                token.word = token.stem = mixed(letter.base)
                line.size += 1
            token.trigrams_end = trigram - trigrams
            token, after_space = token + 1, False
        line.tokens = token - first
        self.token_buffer.size += line.tokens * sizeof(Token)
        self.trigram_buffer.size = 4 * (trigram - trigrams)
        return append(self.line_buffer, &line, sizeof(line))


cdef inline const uint8_t* read_word(
    const Letter* rows,
    Letter letter,
    const uint8_t* at,
    Token* token,
    TokenLine* line,
    uint32_t** trigrams,
) noexcept:
    """Fill in the token of a word, and return its end. `at` is just after its first `letter`."""
    cdef bint is_syllable = letter.kind == UNSPACED
    cdef uint8_t last_kind = MARK if is_syllable else CAPITAL
    cdef uint32_t* trigram = trigrams[0]
    cdef const uint8_t* end = at
    cdef uint64_t state = 0, stem = 0, last = 0
    cdef uint32_t size = 0, sound = 0, is_new
    token.kind = SYLLABLE if is_syllable else NAME if letter.kind == CAPITAL else WORD
    line.counts_in_myriads |= letter.base >= DEVANAGARI
    while True:
        # Without branches, which would be guessed wrong in every word.
        state = (state + letter.base) * 0xD1342543DE82EF95ULL
        stem ^= (stem ^ state) & -<uint64_t>(size < 4)
        size += letter.weight
        is_new = (letter.sound != 0) & (letter.sound != sound & 7) & (sound < 1 << 9)
        sound = sound << 3 * is_new | letter.sound * is_new
        # A heavy letter says as much as a trigram by itself.
        last = (last << 21 * letter.weight | letter.folded) & ~(1ULL << 63)
        trigram[0] = mixed(last) >> 32 - TRIGRAM_BITS
        trigram += 1
        end = at
        letter = read_letter(rows, &at)
        while letter.kind == IGNORED:
            end = at
            letter = read_letter(rows, &at)
        if not MARK <= letter.kind <= last_kind:
            break
    trigram[0] = mixed(last << 22) >> 32 - TRIGRAM_BITS
    trigrams[0] = trigram + (not is_syllable)
    token.word, token.stem = mixed(state), mixed(stem)
    token.sound, token.size = sound * (sound >= 1 << 6), min(size, 255)
    line.size += size
    line.letters += size
    return end


cdef const uint8_t* read_number(
    const Letter* rows, const uint8_t* at, Token* token, TokenLine* line
) noexcept:
    cdef uint32_t value = 0, digits = 0, zeros = 0, read = 0
    cdef const uint8_t* end = at
    cdef Letter letter = read_letter(rows, &at)
    cdef bint is_grouped = False
    while letter.kind == DIGIT:
        if letter.base != 48:
            value = shifted(value, zeros + 1) + letter.base - 48
            digits, zeros = digits + zeros + 1, 0
        elif digits:
            zeros += 1
        end, read = at, read + 1
        letter = read_letter(rows, &at)
        # A mark or a space before exactly three digits groups thousands.
        if letter.base in (32, 39, 44, 46, 0x66C) and (read <= 3 or is_grouped):
            if digits_at(rows, at) == 3:
                letter, is_grouped = read_letter(rows, &at), True
    token.kind, token.word = NUMBER, value
    token.size, token.zeros = min(digits, 255), min(zeros, 255)
    line.size += read
    return end


cdef inline uint32_t shifted(uint32_t value, uint32_t digits) noexcept:
    """Append zeros to a number. Digits that overflow are lost, which makes the value a hash."""
    for _ in range(min(digits, <uint32_t>9)):
        value *= 10
    return value


cdef int digits_at(const Letter* rows, const uint8_t* at) noexcept:
    """How many digits follow, counted up to four."""
    cdef int digits = 0
    while digits < 4 and read_letter(rows, &at).kind == DIGIT:
        digits += 1
    return digits


cdef int check_sides(TokenBlock source, TokenBlock target) except -1:
    if source is None or target is None or source.count != target.count:
        raise ValueError("the sides of a block differ in length")
    return 0


# A set of one line's words. A slot counts only if it has that line's stamp.
cdef uint32_t[WORD_SLOTS] slot_words
cdef uint64_t[WORD_SLOTS] slot_stamps
cdef uint64_t stamp = 0


cdef inline uint32_t slot_of(uint32_t word) noexcept:
    cdef uint32_t at = word % WORD_SLOTS
    while slot_stamps[at] == stamp and slot_words[at] != word:
        at = (at + 1) % WORD_SLOTS
    return at


cdef void mark_shared(TokenBlock side, TokenBlock other, Py_ssize_t line) noexcept:
    global stamp
    cdef TokenLine ours = side.lines[line], theirs = other.lines[line]
    cdef uint32_t i, at
    stamp += 1
    theirs.tokens = min(theirs.tokens, <uint32_t>MOST_TOKENS)
    for i in range(theirs.first_token, theirs.first_token + theirs.tokens):
        at = slot_of(other.tokens[i].word)
        slot_words[at], slot_stamps[at] = other.tokens[i].word, stamp
    for i in range(ours.first_token, ours.first_token + ours.tokens):
        side.shared[i] = slot_stamps[slot_of(side.tokens[i].word)] == stamp


cdef struct Number:
    uint32_t digits
    # If it is a part of a decimal, the digits of both parts; else 0.
    uint32_t decimal
    int size, zeros


cdef int list_numbers(TokenBlock side, Py_ssize_t line, Number* numbers) noexcept:
    """Fill `numbers` with the line's, and return their count. Zero is left out, as 5.00 is 5."""
    cdef const Token* tokens = side.tokens + side.lines[line].first_token
    cdef int count = 0
    cdef uint32_t i
    for i in range(side.lines[line].tokens):
        if tokens[i].kind == NUMBER and tokens[i].size and count < MOST_NUMBERS:
            numbers[count] = Number(tokens[i].word, 0, tokens[i].size, tokens[i].zeros)
            if i >= 2 and is_decimal(tokens + i - 2):
                numbers[count].decimal = numbers[count - 1].decimal = tokens[i].word + shifted(
                    tokens[i - 2].word, tokens[i - 2].zeros + tokens[i].size
                )
            count += 1
    return count


cdef inline bint is_decimal(const Token* three) noexcept:
    return (
        three[0].kind == NUMBER and three[0].size
        and not (three[1].follows_space or three[2].follows_space)
        and (three[1].word == mixed(ord(".")) or three[1].word == mixed(ord(",")))
    )


cdef inline bint same_number(Number one, Number other, bint any_scale) noexcept:
    """Whether two numbers may be equal, given that "million" or the like may stand for zeros."""
    cdef int zeros = abs(one.zeros - other.zeros)
    if one.digits == other.digits and (any_scale or not zeros or zeros >= 3):
        return True
    return (one.decimal or other.decimal) and (
        (one.decimal or one.digits) == (other.decimal or other.digits)
    )


cdef Agreement compare(TokenBlock source, TokenBlock target, Py_ssize_t line) noexcept:
    """Set both sides' `shared` for one pair, and return how well their numbers agree."""
    cdef Number[2][MOST_NUMBERS] numbers
    cdef int[2] counts
    cdef Agreement agreement
    cdef bint any_scale = (
        source.lines[line].counts_in_myriads | target.lines[line].counts_in_myriads
    )
    cdef int side, i, j
    mark_shared(source, target, line)
    mark_shared(target, source, line)
    memset(&agreement, 0, sizeof(agreement))
    counts[0] = list_numbers(source, line, numbers[0])
    counts[1] = list_numbers(target, line, numbers[1])
    for side in range(2):
        for i in range(counts[side]):
            for j in range(counts[1 - side]):
                if same_number(numbers[side][i], numbers[1 - side][j], any_scale):
                    agreement.paired_numbers += side
                    break
            else:
                agreement.lone_numbers[side] += 1
                agreement.lone_digits[side] += numbers[side][i].size
    return agreement
