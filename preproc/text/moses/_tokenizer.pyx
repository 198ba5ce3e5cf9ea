"""The Moses tokenizer on UTF-8: the rules of _rules.pyx, and a cache that applies them by word.

A word's tokens depend on little else, and each entry's flags say on what. Where a word is bound
up with its neighbours in some rarer way, the rules run on its whole line instead.
"""

cimport cython
from libc.stdint cimport uint8_t

from preproc.native._words cimport (
    Buffer, Entry, Scanner, Table, Word, append, append_byte, append_word, ends_line, find,
    value_of, word_at,
)
from preproc.text.moses._rules cimport (
    AS_FIRST, AS_LAST, AS_LINE, NEXT_SHIFT, STARTS_DIGIT, STARTS_LOWER, STARTS_QUOTE, WHOLE_LINE,
    TokenRules,
)


@cython.final
cdef class CachedTokenizer:
    cdef TokenRules rules
    cdef Table cache
    cdef Scanner scanner
    cdef Buffer out
    cdef Buffer tokens
    cdef Buffer key

    def __init__(self, TokenRules rules not None):
        self.rules = rules
        self.cache = Table()
        self.scanner = Scanner()
        self.out = Buffer()
        self.tokens = Buffer()
        self.key = Buffer()

    def __call__(self, bytes text not None):
        cdef Scanner scanner = self.scanner
        cdef Table cache = self.cache
        cdef Buffer out = self.out
        scanner.load(text)
        out.size = 0

        cdef const uint8_t* line = scanner.text.data
        cdef Py_ssize_t line_out = 0, previous_out = 0
        cdef Word word, previous = word_at(line, 0)
        cdef Entry* entry
        # `watched` holds the flags that need attention in the next word.
        cdef int flags = 0, watched = WHOLE_LINE | AS_FIRST, count, i
        cdef bint whole_line = False
        while count := scanner.next_batch(cache):
            for i in range(count):
                word = scanner.words[i]
                if word.size:
                    entry = find(cache, word)
                    if not entry:
                        entry = self.render(word, word, 0)
                    if entry.number & watched:
                        flags = entry.number & watched
                        if flags & (WHOLE_LINE | STARTS_QUOTE):
                            whole_line = True
                        elif flags & AS_FIRST:
                            entry = self.at_edge(word, AS_FIRST)
                        elif flags & (STARTS_LOWER | STARTS_DIGIT):
                            # The period that was split off before ends no sentence after all.
                            out.size -= 1
                            out.data[out.size - 2] = b"."
                            out.data[out.size - 1] = b" "
                    flags = entry.number
                    watched = flags >> NEXT_SHIFT | WHOLE_LINE
                    previous, previous_out = word, out.size
                    append_word(out, value_of(entry), entry.value_size)
                if ends_line(word):
                    if whole_line or out.size == line_out:
                        out.size = line_out
                        self.rules.apply(line, word.start + word.size - line, AS_LINE, out)
                    elif flags & AS_LAST:
                        flags = AS_LINE if previous_out == line_out else AS_LAST
                        entry = self.at_edge(previous, flags)
                        out.size = previous_out
                        append_word(out, value_of(entry), entry.value_size)
                    # Each token is followed by a space, and the last one's becomes the line end.
                    out.size -= out.size > line_out
                    append_byte(out, 10)
                    line, line_out = word.start + word.size + 1, out.size
                    watched, whole_line = WHOLE_LINE | AS_FIRST, False
        return out.take()

    cdef Entry* at_edge(self, Word word, int edges) except NULL:
        """A word at the start or end of its line is cached with a byte that UTF-8 never uses."""
        self.key.size = 0
        append(self.key, word.start, word.size)
        append_byte(self.key, 0xF8 | (edges & AS_FIRST != 0) | 2 * (edges & AS_LAST != 0))
        cdef Word key = word_at(self.key.data, self.key.size)
        cdef Entry* entry = find(self.cache, key)
        return entry if entry else self.render(word, key, edges)

    cdef Entry* render(self, Word word, Word key, int edges) except NULL:
        """Run the rules on a word, and cache its tokens and flags under `key`."""
        self.tokens.size = 0
        cdef int flags = self.rules.apply(word.start, word.size, edges, self.tokens)
        return self.cache.cache(key, flags, self.tokens)
