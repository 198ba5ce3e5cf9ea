"""BPE on lines of UTF-8: most words are one look-up and one copy."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr, memcmp

from preproc.native._words cimport (
    Buffer, Entry, Scanner, Table, Word, append, append_byte, append_word, character_size,
    ends_line, find, value_of, word_at,
)
from preproc.text.bpe._merges cimport Merges, Piece


# A range of a word's bytes, and whether it ends the word.
cdef struct Part:
    Py_ssize_t start
    Py_ssize_t end
    bint final


cdef inline bint is_margin(uint8_t byte) noexcept:
    return byte == 32 or byte == 13


@cython.final
cdef class Segmenter:
    cdef Merges merges
    cdef Buffer separator
    cdef Table vocabulary
    cdef object isolate
    cdef object mend
    cdef bytes ambiguous_ending
    cdef bint only_known
    # Whether the word at hand may have a subword that is neither known nor a letter.
    cdef bint has_unknown
    cdef uint64_t stream
    cdef Table cache
    cdef Scanner scanner
    cdef Buffer out
    cdef Buffer subwords
    cdef Buffer segment
    cdef Buffer key
    cdef Buffer parts

    def __init__(self, Merges merges not None, options, isolate, mend, stream):
        """`isolate` is `Glossaries.marked` or None, `mend` a `Mender`, and `stream` the seed."""
        cdef bytes separator = options.separator.encode()
        self.merges, self.isolate, self.mend, self.stream = merges, isolate, mend, stream
        self.ambiguous_ending = options.ambiguous_ending.encode()
        self.only_known = options.only_known
        self.vocabulary, self.cache, self.scanner = Table(), Table(), Scanner()
        self.separator, self.out, self.subwords = Buffer(), Buffer(), Buffer()
        self.segment, self.key, self.parts = Buffer(), Buffer(), Buffer()
        append(self.separator, <const char*>separator, len(separator))
        for subword in options.vocabulary:
            self.vocabulary.put(subword, 1)

    def __call__(self, bytes text not None, uint64_t first_line):
        self.scanner.load(text)
        self.out.size = 0
        if self.merges.dropout:
            self.line_by_line(first_line)
        else:
            self.word_by_word()
        return self.out.take()

    cdef int word_by_word(self) except -1:
        """Segment the block from the cache of words. A line with margins is written again."""
        cdef Scanner scanner = self.scanner
        cdef Table cache = self.cache
        cdef Buffer out = self.out
        cdef const uint8_t* line = scanner.text.data
        cdef const uint8_t* end
        cdef Py_ssize_t line_out = 0
        cdef Word word
        cdef Entry* entry
        cdef int count, i
        while count := scanner.next_batch(cache):
            for i in range(count):
                word = scanner.words[i]
                if word.size:
                    entry = find(cache, word)
                    if not entry:
                        entry = self.cache_word(word)
                    append_word(out, value_of(entry), entry.value_size)
                if ends_line(word):
                    end = word.start + word.size
                    if line == end or is_margin(line[0]) or is_margin((end - 1)[0]):
                        out.size = line_out
                        self.write_line(line, end)
                    else:
                        out.data[out.size - 1] = 10
                    line, line_out = end + 1, out.size
        return 0

    cdef int line_by_line(self, uint64_t number) except -1:
        """Segment the block with dropout, which is seeded by each line's number."""
        cdef const uint8_t* line = self.scanner.text.data
        cdef const uint8_t* last = line + self.scanner.text.size
        cdef const uint8_t* end
        while line < last:
            end = <const uint8_t*>memchr(line, 10, last - line)
            # The same as `line_state` in draws.py.
            self.merges.draws = (self.stream + number) * 0xD1342543DE82EF95ULL
            self.write_line(line, end)
            line, number = end + 1, number + 1
        return 0

    cdef int write_line(self, const uint8_t* line, const uint8_t* line_end) except -1:
        """Spaces and CRs at the margins stay, and runs of spaces within collapse."""
        cdef const uint8_t* at = line
        cdef const uint8_t* end = line_end
        cdef const uint8_t* start
        cdef Word word
        cdef Entry* entry
        while at < end and is_margin(at[0]):
            at += 1
        while at < end and is_margin((end - 1)[0]):
            end -= 1
        append(self.out, line, at - line)
        while at < end:
            start = at
            while at < end and at[0] != 32:
                at += 1
            if self.merges.dropout:
                self.write_word(start, at - start, self.out)
            else:
                word = word_at(start, at - start)
                entry = find(self.cache, word)
                if not entry:
                    entry = self.cache_word(word)
                append_word(self.out, value_of(entry), entry.value_size)
            self.out.size -= at == end
            while at < end and at[0] == 32:
                at += 1
        return append(self.out, end, line_end + 1 - end)

    cdef Entry* cache_word(self, Word word) except NULL:
        """Segment a new word, and cache the result."""
        self.subwords.size = 0
        self.write_word(word.start, word.size, self.subwords)
        return self.cache.cache(word, 0, self.subwords)

    cdef int write_word(self, const uint8_t* word, Py_ssize_t size, Buffer out) except -1:
        """Append the subwords, and a space after the last."""
        cdef bytes segment
        cdef Py_ssize_t start = out.size
        segments = None if self.isolate is None else self.isolate(word[:size])
        self.has_unknown = segments is not None
        if not segments:
            self.write_segment(word, size, out)
        else:
            for segment, in_glossary in segments:
                self.segment.size = 0
                append(self.segment, <const char*>segment, len(segment))
                if in_glossary:
                    self.write_subword(self.segment.data, self.segment.size, out)
                else:
                    self.write_segment(self.segment.data, self.segment.size, out)
        out.size -= self.separator.size + 1
        if self.only_known and self.has_unknown or self.ends_ambiguously(word, size):
            segment = self.mend(out.data[start:out.size])
            out.size = start
            append(out, <const char*>segment, len(segment))
        return append_byte(out, 32)

    cdef inline bint ends_ambiguously(self, const uint8_t* word, Py_ssize_t size):
        cdef Py_ssize_t count = len(self.ambiguous_ending)
        cdef const uint8_t* ending = self.ambiguous_ending
        if not 0 < count <= size or word[size - 1] != ending[count - 1]:
            return False
        return memcmp(word + size - count, ending, count) == 0

    cdef int write_segment(self, const uint8_t* word, Py_ssize_t size, Buffer out) except -1:
        if size <= character_size(word[0]):
            return self.write_subword(word, size, out)
        cdef Py_ssize_t count = self.merges.segment(word, size), i
        cdef const Piece* pieces = <Piece*>self.merges.pieces.data
        cdef Part part
        for i in range(count):
            part = Part(pieces[i].start, pieces[i + 1].start, i == count - 1)
            if self.vocabulary.count:
                self.write_known(word, part, out)
            else:
                self.write_subword(word + part.start, part.end - part.start, out)
        return 0

    cdef int write_known(self, const uint8_t* word, Part part, Buffer out) except -1:
        """Undo merges until each part is in the vocabulary, or cannot be split."""
        cdef Py_ssize_t size, left
        cdef Part right
        self.parts.size = 0
        while True:
            size = part.end - part.start
            self.key.size = 0
            append_word(self.key, word + part.start, size)
            if not part.final:
                append_word(self.key, self.separator.data, self.separator.size)
            left = 0
            if not find(self.vocabulary, word_at(self.key.data, self.key.size)):
                left = self.merges.look_up(self.merges.halves, word + part.start, size, part.final)
                self.has_unknown |= not left and size != character_size(word[part.start])
            if left:
                right = Part(part.start + left, part.end, part.final)
                append(self.parts, &right, sizeof(Part))
                part = Part(part.start, part.start + left, False)
                continue
            self.write_subword(word + part.start, size, out)
            if not self.parts.size:
                return 0
            self.parts.size -= sizeof(Part)
            part = (<Part*>(self.parts.data + self.parts.size))[0]

    cdef inline int write_subword(self, const uint8_t* start, size_t size, Buffer out) except -1:
        append_word(out, start, size)
        append_word(out, self.separator.data, self.separator.size)
        return append_byte(out, 32)
