"""Counting the words of each line: for filters/length.py, and for the report's histograms."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp

from preproc.native.machine cimport count_bits, lowest_bit, positions_of
from preproc.native._characters cimport CharacterSet, class_of, flatten_spaces, load_block
from preproc.native._words cimport Buffer, append, character_size

# As in native/classes.py.
cdef enum:
    SPACED_LETTER = 1
    INVISIBLE = 2
    DIVIDER = 3
    WORD = 240


# A line's place and size in its block, in bytes, and its measures.
cdef struct Line:
    uint32_t start
    uint32_t size
    uint32_t words
    int32_t longest_word  # in characters; -1 unless the line has unspaced text


@cython.final
cdef class MeasuredBlock:
    """A block with all its whitespace turned into spaces, and its lines."""

    cdef Buffer text, index
    cdef Line* lines
    cdef Py_ssize_t count
    cdef bytes original

    def __cinit__(self):
        self.text, self.index = Buffer(), Buffer()

    cdef int load(self, bytes text) except -1:
        load_block(self.text, text)
        flatten_spaces(self.text)
        cdef uint64_t ends, separators, starts, before, after_separator = 1
        cdef Py_ssize_t at, end
        cdef Line line = Line(0, 0, 0, -1)
        self.index.size = 0
        for at in range(0, self.text.size, 64):
            ends = positions_of(self.text.data + at, 10)
            separators = ends | positions_of(self.text.data + at, 32)
            starts = ~separators & (separators << 1 | after_separator)
            after_separator = separators >> 63
            while ends:
                end, before = at + lowest_bit(ends), ends ^ (ends - 1)
                line.words += count_bits(starts & before)
                line.size = <uint32_t>(end - line.start)
                append(self.index, &line, sizeof(Line))
                line = Line(<uint32_t>(end + 1), 0, 0, -1)
                starts &= ~before
                ends &= ends - 1
            line.words += count_bits(starts)
        self.lines, self.count = <Line*>self.index.data, self.index.size // sizeof(Line)
        self.original = text
        return 0

    cdef void measure_unspaced(self, CharacterSet lengths) noexcept:
        """Measure again each line that has a byte which may start an unspaced character."""
        cdef uint8_t[64] flags
        cdef const uint8_t* text = self.text.data
        cdef Line* line = self.lines
        cdef uint8_t first, second
        cdef uint64_t suspects
        cdef Py_ssize_t at = 0, i
        while at < self.text.size:
            for i in range(64):
                first, second = text[at + i], text[at + i + 1]
                flags[i] = (
                    (first == 0xE0) & (second >= 0xB8)
                    | (first == 0xE1) & (second < 0xB0)
                    | (first == 0xE2) & (second >= 0xBA)
                    | (first >= 0xE3) & (<uint8_t>(first - 0xEB) > 2)  # EB to ED is Hangul
                )
            if suspects := positions_of(flags, 1):
                while line.start + line.size < at + lowest_bit(suspects):
                    line += 1
                measure_line(line, text, lengths)
                at = line.start + line.size
            else:
                at += 64

    cdef inline const uint8_t* as_read(self, Line line) noexcept:
        """The line with its original whitespace."""
        return <const uint8_t*>self.original + line.start

    cdef int32_t longest_word(self, Line line) noexcept:
        cdef int32_t longest = 0, characters = 0
        cdef uint8_t byte
        if line.longest_word >= 0:
            return line.longest_word
        for byte in (self.text.data + line.start)[:line.size]:
            characters = (characters + (byte & 0xC0 != 0x80)) * (byte != 32)
            longest = max(longest, characters)
        return longest

    cdef bint has_word_over(self, Line line, int64_t limit) noexcept:
        cdef const uint8_t* at = self.text.data + line.start
        cdef const uint8_t* end = at + line.size
        cdef const uint8_t* last
        cdef int64_t characters
        if line.longest_word >= 0:
            return line.longest_word > limit
        # A word starts at `at`. Any space within the limit clears all that lies before it.
        while end - at > limit:
            last = at + limit
            while last >= at and last[0] != 32:
                last -= 1
            if last < at:
                characters, last = 0, at
                while last < end and last[0] != 32:
                    characters += last[0] & 0xC0 != 0x80
                    last += 1
                if characters > limit:
                    return True
            at = last + 1
        return False


cdef void measure_line(Line* line, const uint8_t* text, CharacterSet lengths) noexcept:
    """Set the line's words and longest word, as `scripts.length_of` gives them.

    `total` and `token` count in fractions of a word, of which WORD make one. A run is a stretch of
    a token outside the unspaced scripts.
    """
    cdef const uint8_t* at = text + line.start
    cdef const uint8_t* end = at + line.size
    cdef int64_t total = 0, token
    cdef int32_t run, longest = 0
    cdef bint run_counted, unspaced = False
    cdef uint8_t kind
    while at < end:
        if at[0] == 32:
            at += 1
            continue
        token = run = run_counted = 0
        while at < end and at[0] != 32:
            kind = class_of(lengths, at)
            at += character_size(at[0])
            if kind < INVISIBLE:
                token += WORD * (kind == SPACED_LETTER and not run_counted)
                run_counted |= kind == SPACED_LETTER
                run += 1
                longest = max(longest, run)
            else:
                token += kind * (kind != DIVIDER)
                unspaced |= kind >= DIVIDER
                run = run_counted = 0
        total += token if token else WORD * (kind != DIVIDER)
    if unspaced:
        line.words, line.longest_word = max(1, (total + WORD // 2) // WORD), longest


# Kept between calls, since fresh buffers for each block would cost their page faults.
cdef MeasuredBlock first_side = MeasuredBlock(), second_side = MeasuredBlock()


cdef MeasuredBlock load_sides(texts):
    """Load `first_side`, and return the last side, which may be the same."""
    if len(texts) not in (1, 2) or None in texts:
        raise ValueError("a corpus has one side or two")
    first_side.load(texts[0])
    if len(texts) == 1:
        return first_side
    second_side.load(texts[1])
    if second_side.count != first_side.count:
        raise ValueError("the sides of a block differ in length")
    return second_side


cdef int64_t limit_of(limit) except -1:
    """An upper limit, where 0 stands for none."""
    return min(limit or 1 << 40, 1 << 40)


@cython.final
cdef class LengthKernel:
    """The rules of `LengthFilter`. `lengths` is the table of unspaced scripts, or None."""

    cdef int64_t min_words, max_words, max_word_length
    cdef double ratio
    cdef bint identical
    cdef CharacterSet lengths
    cdef uint8_t empty, too_short, too_long, uneven, long_word, same

    def __cinit__(self, settings, bint drops_identical, bytes lengths):
        self.lengths = None if lengths is None else CharacterSet(lengths)
        self.min_words, self.max_words = min(settings.min, 1 << 40), limit_of(settings.max)
        self.max_word_length, self.identical = limit_of(settings.max_word_length), drops_identical
        self.ratio = settings.ratio or INFINITY

    def mark(self, texts, bytearray verdicts not None, reasons):
        """Give a verdict to each kept pair that breaks a rule. `reasons` names them, from 1."""
        names = "empty", "too-short", "too-long", "ratio", "long-word", "identical"
        self.empty, self.too_short, self.too_long, self.uneven, self.long_word, self.same = [
            reasons.index(name) + 1 if name in reasons else 0 for name in names
        ]
        cdef MeasuredBlock last = load_sides(texts)
        cdef uint8_t* marks = verdicts
        cdef Py_ssize_t i
        if len(verdicts) != last.count:
            raise ValueError("each pair needs one verdict")
        if self.lengths is not None:
            first_side.measure_unspaced(self.lengths)
            if last is not first_side:
                last.measure_unspaced(self.lengths)
        for i in range(last.count):
            if not marks[i]:
                marks[i] = self.verdict(first_side, last, i)

    def last_lengths(self, int sides, bint with_longest):
        """Three int32 for each pair of the last `mark`: each side's words, and the longest word."""
        cdef MeasuredBlock last = second_side if sides > 1 else first_side
        cdef Buffer lengths = Buffer()
        cdef int32_t[3] row = [0, 0, 0]
        cdef Py_ssize_t i
        for i in range(min(first_side.count, last.count)):
            row[0], row[1] = first_side.lines[i].words, last.lines[i].words
            if with_longest:
                row[2] = max(
                    first_side.longest_word(first_side.lines[i]), last.longest_word(last.lines[i])
                )
            append(lengths, row, sizeof(row))
        return lengths.take()

    cdef inline int verdict(self, MeasuredBlock first, MeasuredBlock last, Py_ssize_t at) except -1:
        cdef Line source = first.lines[at], target = last.lines[at]
        cdef int64_t fewest = min(source.words, target.words)
        cdef int64_t most = max(source.words, target.words)
        cdef bint pair = first is not last
        if fewest < self.min_words:
            return self.too_short if fewest else self.empty
        if most > self.max_words:
            return self.too_long
        if most and <double>most / fewest > self.ratio:  # infinite for an empty side
            return self.uneven
        if first.has_word_over(source, self.max_word_length) or (
            pair and last.has_word_over(target, self.max_word_length)
        ):
            return self.long_word
        if pair and self.identical and most and source.size == target.size:
            if not memcmp(first.as_read(source), last.as_read(target), source.size):
                return self.same
        return 0


def measure(texts, unsigned short longest, ratio_edges):
    """Histograms of the lengths and of their ratio: see `histograms` in stages/survey.py."""
    cdef MeasuredBlock last = load_sides(texts)
    sides = [first_side, last][:len(texts)]
    histograms = [histogram(side, longest) for side in sides]
    cdef Buffer edges = Buffer()
    cdef double edge, ratio
    for edge in ratio_edges:
        append(edges, &edge, sizeof(double))
    cdef Py_ssize_t size = edges.size // sizeof(double), i, j, place
    cdef Buffer bins = zeros(size + 1)
    for i in range(last.count if last is not first_side else 0):
        if first_side.lines[i].words and last.lines[i].words:
            ratio, place = <double>first_side.lines[i].words / last.lines[i].words, 0
            for j in range(size):
                place += (<double*>edges.data)[j] <= ratio
            (<int64_t*>bins.data)[place] += 1
    return histograms, as_list(bins)


cdef list histogram(MeasuredBlock side, uint32_t longest):
    cdef Buffer bins = zeros(longest + 1)
    cdef Py_ssize_t i
    for i in range(side.count):
        (<int64_t*>bins.data)[min(side.lines[i].words, longest)] += 1
    return as_list(bins)


cdef Buffer zeros(Py_ssize_t count):
    cdef Buffer bins = Buffer()
    cdef int64_t zero = 0
    for _ in range(count):
        append(bins, &zero, sizeof(zero))
    return bins


cdef list as_list(Buffer bins):
    return [(<int64_t*>bins.data)[i] for i in range(bins.size // 8)]
