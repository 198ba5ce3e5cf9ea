"""Cutting lines into tokens, and finding those that both sides have. See _tokens.pxd."""

cimport cython
from libc.string cimport memset

from preproc.native._characters cimport end_of_line, load_block
from preproc.native._letters cimport (
    CAPITAL, DIGIT, IGNORED, MARK, SPACE, UNSPACED, Letter, letter_at,
)
from preproc.native._words cimport append, character_size, reserve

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
        load_block(self.text, <bytes?>text)
        cdef const uint8_t* at = self.text.data
        cdef const uint8_t* end = at + self.text.size
        while at < end:
            at = self.read_line(at, end_of_line(at, end))
        reserve(self.shared_buffer, self.token_buffer.size // sizeof(Token))
        self.tokens, self.lines = <Token*>self.token_buffer.data, <TokenLine*>self.line_buffer.data
        self.trigrams, self.shared = <uint32_t*>self.trigram_buffer.data, self.shared_buffer.data
        self.count = self.line_buffer.size // sizeof(TokenLine)

    cdef const uint8_t* read_line(self, const uint8_t* at, const uint8_t* end) except NULL:
        cdef TokenLine line = TokenLine(
            self.token_buffer.size // sizeof(Token), 0, self.trigram_buffer.size // 4, 0, 0, 0
        )
        cdef Token token
        cdef Letter letter
        cdef bint after_space = True
        reserve(self.trigram_buffer, 8 * (end - at))
        while at < end:
            letter = letter_at(self.letters, at)
            if letter.kind <= IGNORED:
                after_space |= letter.kind == SPACE
                at += character_size(at[0])
                continue
            token = Token(0, 0, 0, 0, 0, SIGN, 1, 0, after_space)
            if letter.kind >= MARK:
                at = self.read_word(at, &token, &line)
            elif letter.kind == DIGIT:
                at = self.read_number(at, &token, &line)
            else:
                token.word = token.stem = mixed(letter.base)
                at += character_size(at[0])
                line.size += 1
            token.trigrams_end = self.trigram_buffer.size // 4
            append(self.token_buffer, &token, sizeof(token))
            line.tokens += 1
            after_space = False
        append(self.line_buffer, &line, sizeof(line))
        return end + 1

    cdef const uint8_t* read_word(self, const uint8_t* at, Token* token, TokenLine* line) noexcept:
        cdef Letter letter = letter_at(self.letters, at)
        cdef bint is_syllable = letter.kind == UNSPACED
        cdef uint32_t* trigram = <uint32_t*>(self.trigram_buffer.data + self.trigram_buffer.size)
        cdef uint64_t state = 0, stem = 0, last = 0
        cdef uint32_t size = 0, sound = 0
        cdef uint8_t last_kind = MARK if is_syllable else CAPITAL
        token.kind = SYLLABLE if is_syllable else NAME if letter.kind == CAPITAL else WORD
        token.script = letter.script
        line.counts_in_myriads |= letter.base >= DEVANAGARI
        while True:
            if letter.kind != IGNORED:
                state = (state + letter.base) * 0xD1342543DE82EF95ULL
                stem = state if size < 4 else stem
                size += letter.weight
                if letter.sound and letter.sound != sound & 7 and sound < 1 << 9:
                    sound = sound << 3 | letter.sound
                # A heavy letter says as much as a trigram by itself.
                last = (last << 21 * letter.weight | letter.folded) & ~(1ULL << 63)
                trigram[0] = mixed(last) >> 32 - TRIGRAM_BITS
                trigram += 1
            at += character_size(at[0])
            letter = letter_at(self.letters, at)
            if letter.kind != IGNORED and not MARK <= letter.kind <= last_kind:
                break
        if not is_syllable:
            trigram[0] = mixed(last << 22) >> 32 - TRIGRAM_BITS
            trigram += 1
        self.trigram_buffer.size = <uint8_t*>trigram - self.trigram_buffer.data
        token.word, token.stem = mixed(state), mixed(stem)
        token.sound, token.size = sound if sound >= 1 << 6 else 0, min(size, 255)
        line.size += size
        line.letters += size
        return at

    cdef const uint8_t* read_number(
        self, const uint8_t* at, Token* token, TokenLine* line
    ) noexcept:
        cdef uint64_t value = 0
        cdef uint32_t digits = 0, zeros = 0, read = 0
        cdef const uint8_t* ahead
        cdef Letter letter = letter_at(self.letters, at)
        cdef bint is_grouped = False
        while letter.kind == DIGIT:
            if letter.base != 48:
                value = (value + zeros * 64 + letter.base) * 0xD1342543DE82EF95ULL
                digits, zeros = digits + zeros + 1, 0
            elif digits:
                zeros += 1
            read += 1
            at += character_size(at[0])
            letter = letter_at(self.letters, at)
            if letter.kind != DIGIT and at[0] != 10 and (read <= 3 or is_grouped):
                # A mark or a space before exactly three digits groups thousands.
                ahead = at + character_size(at[0])
                if letter.base in (32, 39, 44, 46, 0x66C) and digits_at(self.letters, ahead) == 3:
                    at, is_grouped = ahead, True
                    letter = letter_at(self.letters, at)
        token.kind, token.word = NUMBER, mixed(value)
        token.size, token.zeros = min(digits, 255), min(zeros, 255)
        line.size += read
        return at


cdef int digits_at(Letters letters, const uint8_t* at) noexcept:
    """Counted up to four."""
    cdef int digits = 0
    while digits < 4 and letter_at(letters, at).kind == DIGIT:
        at += character_size(at[0])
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
    cdef TokenLine own = side.lines[line], theirs = other.lines[line]
    cdef uint32_t i, at
    stamp += 1
    theirs.tokens = min(theirs.tokens, <uint32_t>MOST_TOKENS)
    for i in range(theirs.first_token, theirs.first_token + theirs.tokens):
        at = slot_of(other.tokens[i].word)
        slot_words[at], slot_stamps[at] = other.tokens[i].word, stamp
    for i in range(own.first_token, own.first_token + own.tokens):
        side.shared[i] = slot_stamps[slot_of(side.tokens[i].word)] == stamp


cdef int list_numbers(TokenBlock side, Py_ssize_t line, const Token** numbers) noexcept:
    """Zero is left out, since 5.00 is 5."""
    cdef const Token* tokens = side.tokens + side.lines[line].first_token
    cdef int count = 0
    cdef uint32_t i
    for i in range(side.lines[line].tokens):
        if tokens[i].kind == NUMBER and tokens[i].size and count < MOST_NUMBERS:
            numbers[count] = tokens + i
            count += 1
    return count


cdef inline bint same_number(const Token* one, const Token* other, bint any_scale) noexcept:
    """Words such as "million" stand for three zeros or more."""
    cdef int zeros = abs(one.zeros - other.zeros)
    return one.word == other.word and (any_scale or not zeros or zeros >= 3)


cdef Agreement compare(TokenBlock source, TokenBlock target, Py_ssize_t line) noexcept:
    cdef const Token* numbers[2][MOST_NUMBERS]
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
