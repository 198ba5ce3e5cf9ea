"""Cutting text into units, the stretches that a piece may lie within. units.py has the rules."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from preproc.native.machine cimport GOLDEN, fold, lowest_bit
from preproc.native._characters cimport end_of_line, load_block, pad
from preproc.native._words cimport (
    Buffer, Entry, append_byte, append_word, character_size, code_point, first_entry, key_of,
    next_entry, word_at,
)
from preproc.text.sentencepiece._model cimport Model
from preproc.text.sentencepiece._normalizer cimport Normalizer
from preproc.text.sentencepiece.learning._seeds cimport LONGEST_UNIT
from preproc.text.sentencepiece._trie cimport CodePointTable
from preproc.text.vocabulary._counts cimport Counts

cdef enum:
    # The character classes of units.py. A class up to ALONE ends a unit. Each script's classes
    # follow, and are odd for unspaced characters.
    UNSEEN = 0
    STARTS = 1
    LEFT_OUT = 2
    ALONE = 3
    INHERITS = 4
    JOINS_ANY = 5


@cython.final
cdef class UnitCutter:
    cdef Normalizer normalizer
    cdef object class_of
    cdef CodePointTable classes
    cdef Buffer block
    cdef Buffer line
    cdef Buffer words
    cdef list phrases
    cdef uint64_t draws

    def __init__(self, Model model not None, class_of, int levels):
        """`class_of` is called once for each character. No unit holds a symbol of the model."""
        self.normalizer, self.class_of = Normalizer(model), class_of
        self.classes = CodePointTable(sizeof(uint16_t))
        self.block, self.line, self.words = Buffer(), Buffer(), Buffer()
        self.phrases = [Buffer() for _ in range(max(levels, 1))]

    def __call__(self, bytes text not None, uint64_t first_line):
        """Return the words, and each level's phrases, as one line each with spaces between."""
        load_block(self.block, text)
        cdef const uint8_t* at = self.block.data
        cdef const uint8_t* end
        cdef Buffer units
        while at < self.block.data + self.block.size:
            end = end_of_line(at, self.block.data + self.block.size)
            self.line.size, self.draws = 0, first_line << 24
            self.normalizer.write_line(at, end, self.line)
            pad(self.line)
            self.cut(self.line.data, self.line.data + self.line.size)
            at, first_line = end + 1, first_line + 1
        for units in [self.words, *self.phrases]:
            append_byte(units, 10)
        return self.words.take(), [units.take() for units in self.phrases]

    cdef int cut(self, const uint8_t* at, const uint8_t* end) except -1:
        cdef uint16_t* classes = <uint16_t*>self.classes.data
        cdef const bint* starts_symbol = self.normalizer.starts_symbol
        cdef const uint8_t* start = at
        cdef int script = UNSEEN, length = 0, kind
        cdef bint is_phrase = False, unfinished
        cdef Py_ssize_t size
        cdef uint32_t point
        while at < end:
            # The bulk of most text: ASCII that goes on in the same script.
            while (
                at[0] < 0x80 and classes[at[0]] == script and script and length < LONGEST_UNIT
                and not starts_symbol[at[0]]
            ):
                at, length = at + 1, length + 1
            if at == end:
                break
            kind, size = LEFT_OUT, 0
            if starts_symbol[at[0]]:
                size = self.normalizer.symbols.longest_match(at, end, &unfinished)
            if not size:
                point, size = code_point(at), character_size(at[0])
                if not classes[point]:
                    classes[point] = self.class_of(chr(point))
                kind = classes[point]
            if length == LONGEST_UNIT or kind <= ALONE or (
                kind > JOINS_ANY and script and kind >> 1 != script >> 1
            ):
                self.write(start, at, is_phrase or length == LONGEST_UNIT)
                start, script, length, is_phrase = at, UNSEEN, 0, False
            at, length = at + size, length + 1
            if kind > JOINS_ANY:
                script, is_phrase = kind, is_phrase | kind & 1
            elif kind == JOINS_ANY:
                script = UNSEEN
            elif kind == ALONE or kind == LEFT_OUT:
                if kind == ALONE:
                    self.write(start, at, False)
                start, length = at, 0
        return self.write(start, end, is_phrase)

    cdef inline int write(self, const uint8_t* start, const uint8_t* end, bint is_phrase) except -1:
        """Append a unit to the words, or to the phrases of a level that is drawn at random."""
        cdef Buffer out = self.words
        cdef uint64_t bits
        if is_phrase:
            # Each level gets half as many phrases as the one below it.
            self.draws += 1
            bits = fold(fold(self.draws, GOLDEN) ^ 0xA0761D6478BD642FULL, GOLDEN)
            out = self.phrases[lowest_bit(bits | 1ULL << (len(self.phrases) - 1))]
        append_word(out, start, end - start)
        return append_byte(out, 32)


def count_characters(Counts units not None):
    """By character, how often it occurs in the text that the units stand for."""
    cdef CodePointTable table = CodePointTable(sizeof(int64_t))
    cdef int64_t* counts = <int64_t*>table.data
    cdef const Entry* entry = first_entry(units.table)
    cdef const uint8_t* at
    cdef uint32_t point
    cdef set seen = set()
    for _ in range(units.table.count):
        at = key_of(entry)
        while at < key_of(entry) + entry.key_size:
            point, at = code_point(at), at + character_size(at[0])
            if not counts[point]:
                seen.add(point)
            counts[point] += entry.number
        entry = next_entry(entry)
    return {chr(point): counts[point] for point in seen}


def within_alphabet(Counts units not None, alphabet):
    """The units, cut at the characters that the alphabet lacks, and without those."""
    cdef CodePointTable table = CodePointTable(1)
    cdef uint8_t* known = <uint8_t*>table.data
    for character in alphabet:
        known[ord(character)] = True
    cdef Counts kept = Counts()
    cdef const Entry* entry = first_entry(units.table)
    cdef const uint8_t* start
    cdef const uint8_t* at
    cdef const uint8_t* end
    for _ in range(units.table.count):
        at, end = key_of(entry), key_of(entry) + entry.key_size
        while at < end and entry.number:
            start = at
            while at < end and known[code_point(at)]:
                at += character_size(at[0])
            if at > start:
                kept.count(word_at(start, at - start), entry.number)
            at += character_size(at[0])
        entry = next_entry(entry)
    return kept


def add_weighted(Counts total not None, Counts part not None, int64_t weight):
    cdef const Entry* entry = first_entry(part.table)
    for _ in range(part.table.count):
        total.count(word_at(key_of(entry), entry.key_size), weight * entry.number)
        entry = next_entry(entry)


def bytes_held(Counts units not None):
    return units.table.entries.size
