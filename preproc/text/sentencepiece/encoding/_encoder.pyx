"""Lines to pieces or ids. Where the model allows it, most words are one look-up and one copy.

A word's pieces alone are not enough to cache. The library settles a near tie by how the line's
running score rounds, so an entry also has its pieces' scores, which keep that sum exact, and the
largest sum under which its pieces are certain. Beyond that, the word is segmented afresh.
"""

cimport cython
from libc.math cimport fabsf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy

from preproc.native.machine cimport load64
from preproc.native._characters cimport end_of_line, pad
from preproc.native._words cimport (
    FIRST_BYTES, Buffer, Entry, Scanner, Table, Word, append, append_byte, append_word, ends_line,
    find, reserve, value_of,
)
from preproc.text.sentencepiece._model cimport UNIGRAM, WORD, Model
from preproc.text.sentencepiece._normalizer cimport Normalizer
from preproc.text.sentencepiece.encoding._segmenter cimport Segmenter, Token

from preproc.errors import LineError
from preproc.text.sentencepiece.encoding._merger import MergeSegmenter
from preproc.text.sentencepiece.encoding._segmenter import WordSegmenter
from preproc.text.sentencepiece.encoding._viterbi import UnigramSegmenter

cdef enum:
    # In bytes. A longer word is a phrase of an unspaced script, which seldom comes again.
    LONGEST_WORD = 48


# Packed into a cache entry's `number`. The entry's value is the text to write, then the scores.
cdef struct Summary:
    float safe_score
    uint16_t text_size
    uint16_t scores


cdef inline float summed(float score, const uint8_t* steps, int count) noexcept:
    """Add floats in their order. Most words have up to four, and adding a 0 saves a branch."""
    cdef uint64_t[2] words
    cdef float[4] four
    cdef int i
    while True:
        memcpy(words, steps, 16)
        for i in range(2):
            words[i] &= load64(<const uint8_t*>&FIRST_BYTES[4 * min(count, 4)][i])
        memcpy(four, words, 16)
        score = score + four[0] + four[1] + four[2] + four[3]
        if count <= 4:
            return score
        steps, count = steps + 16, count - 4


@cython.final
cdef class Encoder:
    cdef Model model
    cdef Normalizer normalizer
    cdef Segmenter segmenter
    cdef bint writes_ids
    cdef bint word_by_word
    cdef uint64_t stream
    cdef Table cache
    cdef Scanner scanner
    cdef Buffer normalized
    cdef Buffer value
    cdef Buffer out

    def __init__(self, Model model not None, bint ids, double alpha, stream, with_ids):
        """An `alpha` above 0 samples, and avoids the pieces that are not `with_ids`, if any are."""
        self.model, self.writes_ids, self.stream = model, ids, stream
        cdef int32_t id
        avoided = bytearray(model.count)
        for id in range(model.count if with_ids else 0):
            avoided[id] = model.pieces[id].text[:model.pieces[id].size] not in with_ids
        self.normalizer = Normalizer(model)
        kind = {UNIGRAM: UnigramSegmenter, WORD: WordSegmenter}.get(model.algorithm, MergeSegmenter)
        self.segmenter = kind(model, alpha, bytes(avoided))
        self.word_by_word = (
            self.segmenter.word_by_word
            and model.normalizer.marks_spaces
            and not (alpha or model.normalizer.dummy_suffix or self.normalizer.matches_spaces)
            and not self.normalizer.breaks_lines
        )
        self.cache, self.scanner = Table(), Scanner()
        self.normalized, self.value, self.out = Buffer(), Buffer(), Buffer()

    @property
    def caches_words(self):
        return self.word_by_word

    def __call__(self, bytes text not None, uint64_t first_line):
        self.scanner.load(text)
        self.out.size = 0
        if self.word_by_word:
            self.write_words()
        else:
            self.write_lines(first_line)
        return self.out.take()

    cdef int write_lines(self, uint64_t first_line) except -1:
        cdef uint64_t number = first_line
        cdef const uint8_t* line = self.scanner.text.data
        cdef const uint8_t* last = line + self.scanner.text.size
        cdef const uint8_t* end
        cdef Py_ssize_t line_out
        while line < last:
            end, line_out = end_of_line(line, last), self.out.size
            # The same as `line_state` in draws.py.
            self.segmenter.draws = (self.stream + number) * 0xD1342543DE82EF95ULL
            self.write_line(line, end)
            if self.normalizer.breaks_lines and memchr(
                self.out.data + line_out, 10, self.out.size - line_out
            ):
                problem = "the model's normalizer puts a line end into this line"
                raise LineError(number - first_line, problem)
            self.out.size -= self.out.size > line_out
            append_byte(self.out, 10)
            line, number = end + 1, number + 1
        return 0

    cdef int write_words(self) except -1:
        cdef Scanner scanner = self.scanner
        cdef Table cache = self.cache
        cdef Buffer out = self.out
        cdef const uint8_t* line = scanner.text.data
        cdef Py_ssize_t line_out = 0
        cdef bint squeezes = self.model.normalizer.squeezes_spaces
        cdef bint dummy_prefix = self.model.normalizer.dummy_prefix
        # Whether the line's words so far are each normalized alone as they are in the line.
        cdef bint separable = True
        cdef bint sums_scores = self.model.algorithm == UNIGRAM
        cdef float score = 0
        cdef Summary summary
        cdef Word word
        cdef Entry* entry
        cdef int count, i
        while count := scanner.next_batch(cache):
            for i in range(count):
                word = scanner.words[i]
                if not word.size:
                    separable &= squeezes
                else:
                    summary.safe_score = 0
                    if word.size <= LONGEST_WORD and (dummy_prefix or out.size > line_out):
                        entry = find(cache, word)
                        if not entry:
                            entry = self.learn(word)
                        memcpy(&summary, &entry.number, sizeof(Summary))
                    if fabsf(score) < summary.safe_score:
                        append_word(out, value_of(entry), summary.text_size)
                        if sums_scores:
                            score = summed(
                                score, value_of(entry) + summary.text_size, summary.scores
                            )
                    elif separable:
                        separable = self.write_word(
                            word, dummy_prefix or out.size > line_out, score, out
                        )
                        score = self.segmenter.score
                if ends_line(word):
                    if not separable:
                        out.size = line_out
                        self.write_line(line, word.start + word.size)
                    out.size -= out.size > line_out
                    append_byte(out, 10)
                    line, line_out = word.start + word.size + 1, out.size
                    separable, score = True, 0
        return 0

    cdef Entry* learn(self, Word word) except NULL:
        """Segment a new word, and cache the result."""
        cdef Segmenter segmenter = self.segmenter
        cdef Summary summary = Summary(0, 0, 0)
        cdef int64_t number
        cdef Py_ssize_t i
        self.value.size = 0
        if self.write_word(word, True, 0, self.value) and not self.value.size >> 16:
            summary = Summary(segmenter.safe_score, self.value.size, 0)
            if self.model.algorithm == UNIGRAM:
                summary.scores = segmenter.count
                summary.safe_score *= not segmenter.count >> 16
            for i in range(summary.scores):
                append(self.value, &segmenter.tokens[i].score, sizeof(float))
        memcpy(&number, &summary, sizeof(Summary))
        return self.cache.cache(word, number, self.value)

    cdef bint write_word(self, Word word, bint marked, float score, Buffer out) except -1:
        """Append a word's tokens, or return false if they depend on the rest of the line."""
        self.normalized.size = 0
        if marked:
            append(self.normalized, b"\xe2\x96\x81", 3)
        if not self.normalizer.write_word(word.start, word.start + word.size, self.normalized):
            return False
        self.segmenter.score = score
        self.segmenter.segment(self.normalized.data, self.normalized.size)
        self.write_tokens(out)
        return True

    cdef int write_line(self, const uint8_t* line, const uint8_t* end) except -1:
        self.normalized.size = 0
        self.normalizer.write_line(line, end, self.normalized)
        pad(self.normalized)
        self.segmenter.score = 0
        if self.segmenter.alpha:
            self.segmenter.sample(self.normalized.data, self.normalized.size)
        else:
            self.segmenter.segment(self.normalized.data, self.normalized.size)
        return self.write_tokens(self.out)

    cdef int write_tokens(self, Buffer out) except -1:
        """Append the segmenter's tokens, each followed by a space."""
        cdef const Token* token = self.segmenter.tokens
        cdef const Token* last = token + self.segmenter.count - 1
        cdef const uint8_t* text = self.normalized.data
        cdef uint32_t start = 0
        cdef int32_t id
        while token <= last:
            if token.id < 0 and self.model.byte_fallback:
                while start < token.end:
                    id, start = self.model.byte_ids[text[start]], start + 1
                    self.write_piece(id, self.model.pieces[id].text, 6, out)
            elif token.id >= 0 or token == last or token[1].id >= 0:  # else the unknown run goes on
                id = token.id if token.id >= 0 else self.model.unknown_id
                self.write_piece(id, text + start, token.end - start, out)
                start = token.end
            token += 1
        return 0

    cdef inline int write_piece(
        self, uint32_t id, const uint8_t* text, Py_ssize_t size, Buffer out
    ) except -1:
        cdef uint32_t rest = id
        if not self.writes_ids:
            append_word(out, text, size)
            return append_byte(out, 32)
        reserve(out, 10)
        out.size += 1
        while rest := rest // 10:
            out.size += 1
        cdef uint8_t* digit = out.data + out.size - 1
        digit[0] = 48 + id % 10
        while id := id // 10:
            digit -= 1
            digit[0] = 48 + id % 10
        return append_byte(out, 32)
