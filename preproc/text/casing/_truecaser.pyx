"""Moses' truecaser on UTF-8: gathering evidence, applying a model, and undoing it."""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy

from preproc.native._characters cimport CharacterSet, flatten_spaces, holds, load_block
from preproc.native._words cimport (
    Buffer, Entry, Scanner, Table, Word, append, append_byte, append_word, character_size,
    code_point, ends_line, find, first_entry, key_of, next_entry, value_of, word_at,
)
from preproc.text.casing._lowercaser cimport append_lowered

cdef extern from "Python.h":
    double PyOS_string_to_double(const char* text, char** end, void* overflow) except? -1.0
    bint Py_UNICODE_ISLOWER(Py_UCS4 character)

# The roles of tokens.
cdef enum:
    PLAIN = 0
    ENDS_SENTENCE = 1
    DELAYS_START = 2
    STAYS_SMALL = 3  # in a headline

# The detruecaser's exceptions, which it adds to a token's role.
cdef enum:
    ROLE = 3
    QUOTE = 4
    EXCLAMATION = 8
    APOSTROPHE = 16
    CLITIC = 32
    COLON = 64

cdef enum:
    TAG = 0xFF  # as in truecaser.py
    DOUBTFUL = 0x1F  # as in truecase_model.py


cdef class SentenceStarts:
    """Passes each token to `convert`, and keeps track of where sentences start."""

    cdef Scanner scanner
    cdef Buffer out, scratch
    cdef Table roles
    cdef Table words  # a subclass's table, whose entries the scanner fetches ahead
    cdef uint8_t[256] starts_role  # whether any token with a role starts with this byte
    cdef bint at_start
    cdef Py_ssize_t place  # of the token in its line

    def __cinit__(self, dict rules not None, *arguments):
        self.scanner, self.out, self.scratch = Scanner(), Buffer(), Buffer()
        self.roles, self.words = Table(), Table()
        self.assign(rules["ends"], ENDS_SENTENCE)
        self.assign(rules["delays"], DELAYS_START)

    cdef int assign(self, list tokens, int role) except -1:
        for token in tokens:
            self.roles.put(token.encode(), role)
            self.starts_role[<uint8_t>token.encode()[0]] = True
        return 0

    def __call__(self, bytes text not None):
        cdef Scanner scanner = self.scanner
        cdef Buffer out = self.out
        cdef Py_ssize_t line_start = 0
        cdef int count, i
        scanner.load(text)
        flatten_spaces(scanner.text)
        self.begin(text)
        out.size = self.place = 0
        self.at_start = True
        while count := scanner.next_batch(self.words):
            for i in range(count):
                if scanner.words[i].size:
                    self.convert(scanner.words[i])
                    self.place += 1
                if ends_line(scanner.words[i]):
                    # Each token is followed by a space, and the last one's becomes the line end.
                    out.size -= out.size > line_start
                    append_byte(out, 10)
                    line_start, self.place, self.at_start = out.size, 0, True
        return out.take()

    cdef int begin(self, bytes text) except -1:
        return 0

    cdef int convert(self, Word token) except -1:
        raise NotImplementedError

    @cython.final
    cdef inline int role_of(self, const uint8_t* token, Py_ssize_t size) noexcept:
        if not self.starts_role[token[0]]:
            return PLAIN
        cdef Entry* entry = find(self.roles, word_at(token, size))
        return entry.number if entry else PLAIN

    @cython.final
    cdef inline void follow(self, int role) noexcept:
        self.at_start = role == ENDS_SENTENCE or (role == DELAYS_START and self.at_start)


@cython.final
cdef class Evidence(SentenceStarts):
    """Keeps the tokens that training counts."""

    cdef CharacterSet cased
    cdef bint first_tokens

    def __cinit__(self, rules, bytes cased not None, bint first_tokens):
        self.cased, self.first_tokens = CharacterSet(cased), first_tokens

    cdef int convert(self, Word token) except -1:
        cdef int role = self.role_of(token.start, token.size)
        if role == DELAYS_START or holds_tag(token):
            return 0
        cdef bint first = self.at_start
        self.at_start = role == ENDS_SENTENCE and not first
        if not self.has_case(token) or (first and not self.first_tokens):
            return 0
        cdef bint certain = not first or Py_UNICODE_ISLOWER(code_point(token.start))
        if certain or self.place == 1:
            append_word(self.out, token.start, token.size)
            if not certain:
                append_byte(self.out, DOUBTFUL)
            append_byte(self.out, 32)
        return 0

    cdef bint has_case(self, Word token) noexcept:
        cdef const uint8_t* at = token.start
        while at < token.start + token.size:
            if holds(self.cased, at):
                return True
            at += character_size(at[0])
        return False


cdef bint holds_tag(Word token) noexcept:
    cdef const uint8_t* end = token.start + token.size
    cdef const uint8_t* opening = <const uint8_t*>memchr(token.start, b"<", token.size)
    return opening and end - opening > 2 and memchr(opening + 2, b">", end - opening - 2)


@cython.final
cdef class Truecaser(SentenceStarts):
    """Gives tokens their commonest case. `words` holds the model's forms, with their counts."""

    cdef Table best  # from a lowercased word to the place of its commonest form in `words`
    cdef bint asr, dotless_i, has_factors
    cdef Buffer turkish

    def __cinit__(self, rules, bytes model not None, bint asr, bint dotless_i):
        self.asr, self.dotless_i, self.best, self.turkish = asr, dotless_i, Table(), Buffer()
        self.read(model)
        cdef Entry* form = first_entry(self.words)
        cdef Entry* rival
        cdef Word lowered
        for _ in range(self.words.count):
            lowered = self.lowered(key_of(form), form.key_size)
            rival = find(self.best, lowered)
            if not rival:
                self.best.add(lowered, <uint8_t*>form - self.words.entries.data, NULL, 0)
            elif form.number > self.form_at(rival).number:
                rival.number = <uint8_t*>form - self.words.entries.data
            form = next_entry(form)

    cdef int read(self, bytes model) except -1:
        cdef Buffer text = Buffer()
        load_block(text, model)
        cdef const uint8_t* at = text.data
        cdef const uint8_t* end = at + text.size
        cdef char* after
        cdef Word form, count
        cdef Entry* entry
        cdef double weight
        cdef int64_t rank
        while (form := next_field(&at, end)).size:
            count = next_field(&at, end)
            weight = PyOS_string_to_double(<const char*>count.start + 1, &after, NULL)
            # The bits of positive doubles are in the order of their values.
            memcpy(&rank, &weight, 8)
            entry = find(self.words, form)
            (entry if entry else self.words.add(form, 0, NULL, 0)).number = rank
        return 0

    cdef inline Entry* form_at(self, const Entry* best) noexcept:
        return <Entry*>(self.words.entries.data + best.number)

    cdef Word lowered(self, const uint8_t* start, Py_ssize_t size) except *:
        self.scratch.size = 0
        if self.dotless_i:
            self.turkish.size = 0
            append_with_turkish_i(self.turkish, start, start + size)
            start, size = self.turkish.data, self.turkish.size
        append_lowered(self.scratch, start, size)
        return word_at(self.scratch.data, self.scratch.size)

    cdef int begin(self, bytes text) except -1:
        self.has_factors = b"|" in text
        return 0

    cdef int convert(self, Word token) except -1:
        cdef Buffer out = self.out
        cdef Py_ssize_t start = out.size
        cdef const uint8_t* factors = NULL
        if token.start[0] == TAG or token.start[0] == b"|":
            append_word(out, token.start, token.size)
            return append_byte(out, 32)
        if self.has_factors:
            factors = <const uint8_t*>memchr(token.start, b"|", token.size)
        if factors:
            self.recase(word_at(token.start, factors - token.start))
            append(out, factors, token.start + token.size - factors)
        else:
            self.recase(token)
        self.follow(self.role_of(out.data + start, out.size - start))
        return append_byte(out, 32)

    cdef inline int recase(self, Word word) except -1:
        if not self.at_start and not self.asr and find(self.words, word):
            return append_word(self.out, word.start, word.size)
        if word.size == 1 and word.start[0] < b"A":  # punctuation has but one form
            return append_byte(self.out, word.start[0])
        cdef Word lowered = self.lowered(word.start, word.size)
        cdef Entry* best = find(self.best, lowered)
        if best:
            return append_word(self.out, key_of(self.form_at(best)), self.form_at(best).key_size)
        if self.asr:
            word = lowered
        return append_word(self.out, word.start, word.size)


cdef int append_with_turkish_i(Buffer out, const uint8_t* at, const uint8_t* end) except -1:
    """I becomes ı, and İ becomes i."""
    while at < end:
        if at[0] == b"I":
            append(out, <const char*>b"\xc4\xb1", 2)
        elif at[0] == 0xC4 and at[1] == 0xB0:
            append_byte(out, b"i")
            at += 1
        else:
            append_byte(out, at[0])
        at += 1
    return 0


cdef Word next_field(const uint8_t** cursor, const uint8_t* end) noexcept:
    """The next field of a model, which is empty at its end."""
    cdef const uint8_t* at = cursor[0]
    while at < end and at[0] in b" \t\n":
        at += 1
    cdef const uint8_t* start = at
    while at < end and at[0] not in b" \t\n":
        at += 1
    cursor[0] = at
    return word_at(start, at - start)


@cython.final
cdef class Detruecaser(SentenceStarts):
    """Capitalizes the starts of sentences, step for step as `_recased` in detruecaser.py."""

    cdef bint headline, quoting
    cdef int previous  # the role of the token before
    cdef object capitalize
    cdef Table capitalized  # what `capitalize` gave

    def __cinit__(self, rules, bint headline, capitalize):
        self.headline, self.capitalize, self.capitalized = headline, capitalize, Table()
        if headline:
            self.assign(rules["small"], STAYS_SMALL)
        self.assign(rules["quotes"], DELAYS_START | QUOTE)
        self.assign(rules["apostrophes"], DELAYS_START | APOSTROPHE)
        self.assign(rules["exclamations"], ENDS_SENTENCE | EXCLAMATION)
        self.assign(rules["colons"], ENDS_SENTENCE | COLON)
        self.assign(rules["clitics"], CLITIC)

    cdef int convert(self, Word token) except -1:
        if not self.place:
            self.previous, self.quoting = PLAIN, False
        cdef int role = self.role_of(token.start, token.size), previous = self.previous
        self.previous = role
        if previous & APOSTROPHE and role & CLITIC:
            append_word(self.out, token.start, token.size)
            return append_byte(self.out, 32)
        if role & QUOTE:
            if self.quoting and previous & EXCLAMATION:
                self.at_start = False
            self.quoting = not self.quoting
        elif previous & COLON and role & ROLE != DELAYS_START:
            self.at_start = False
        if self.at_start or (self.headline and role != STAYS_SMALL):
            self.append_capitalized(token)
        else:
            append_word(self.out, token.start, token.size)
        self.follow(role & ROLE)
        return append_byte(self.out, 32)

    cdef int append_capitalized(self, Word word) except -1:
        cdef Entry* entry = find(self.capitalized, word)
        cdef bytes result
        if not entry:
            result = self.capitalize(word.start[:word.size].decode()).encode()
            self.scratch.size = 0
            append(self.scratch, <const char*>result, len(result))
            entry = self.capitalized.cache(word, 0, self.scratch)
        return append_word(self.out, value_of(entry), entry.value_size)
