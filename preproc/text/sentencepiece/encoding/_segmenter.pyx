"""What the four algorithms share in cutting normalized text, and the word algorithm."""

cimport cython
from libc.math cimport INFINITY

from preproc.native._words cimport character_size, code_point, reserve
from preproc.text.sentencepiece._model cimport UNUSED, Piece, is_space_mark, is_text
from preproc.text.sentencepiece._trie cimport ROOT, child_of

cdef enum:
    SPACE_MARK = 0x2581
    # Follows the last character. No piece has it, so every walk ends there.
    NO_CHARACTER = 0x1FFFFF


cdef bint spans_a_space(const Piece* piece) noexcept:
    """Whether the piece has a space mark after another character."""
    cdef const uint8_t* at = piece.text
    cdef const uint8_t* end = at + piece.size
    while at < end and is_space_mark(at):
        at += 3
    while at < end and not is_space_mark(at):
        at += 1
    return at < end


cdef class Segmenter:
    def __init__(self, Model model not None, double alpha, bytes avoided not None):
        if len(avoided) != model.count:
            raise ValueError("`avoided` needs a byte for each piece")
        self.model, self.trie, self.alpha, self.avoided = model, Trie(model, False), alpha, avoided
        self.characters, self.offsets, self.token_memory = Buffer(), Buffer(), Buffer()
        self.safe_score = INFINITY
        # Without a piece for the mark, a run of unknown text may go on into the next word.
        cdef int32_t id = self.trie.nodes.slots[child_of(self.trie.nodes, ROOT, SPACE_MARK)].id
        self.word_by_word = id >= 0 and model.pieces[id].kind != UNUSED
        for id in range(model.count):
            if is_text(model.pieces + id) and spans_a_space(model.pieces + id):
                self.word_by_word = False

    cdef Py_ssize_t decode(self, const uint8_t* text, Py_ssize_t size) except -1:
        """Fill `characters` and `offsets`, reserve a token for each, and return their number."""
        if size >> 31:
            raise MemoryError
        reserve(self.characters, (size + 2) * sizeof(uint32_t))
        reserve(self.offsets, (size + 1) * sizeof(uint32_t))
        cdef uint32_t* characters = <uint32_t*>self.characters.data
        cdef uint32_t* offsets = <uint32_t*>self.offsets.data
        cdef Py_ssize_t count = 0, at = 0
        while at < size:
            characters[count], offsets[count] = code_point(text + at), at
            count, at = count + 1, at + character_size(text[at])
        characters[count], offsets[count] = NO_CHARACTER, size
        characters[count + 1] = NO_CHARACTER  # a walk looks one step ahead
        reserve(self.token_memory, count * sizeof(Token))
        self.tokens, self.count = <Token*>self.token_memory.data, 0
        return count

    cdef int segment(self, const uint8_t* text, Py_ssize_t size) except -1:
        raise NotImplementedError

    cdef int sample(self, const uint8_t* text, Py_ssize_t size) except -1:
        raise NotImplementedError


@cython.final
cdef class WordSegmenter(Segmenter):
    """A word model: each word, with the ▁ before it, is one piece or else unknown."""

    def __init__(self, Model model not None, double alpha, bytes avoided not None):
        Segmenter.__init__(self, model, alpha, avoided)
        self.word_by_word = False  # unknown words in a row are one token

    cdef int segment(self, const uint8_t* text, Py_ssize_t size) except -1:
        cdef Py_ssize_t length = self.decode(text, size), end = 0
        cdef const uint32_t* characters = <uint32_t*>self.characters.data
        cdef uint32_t node
        cdef int32_t id
        while end < length:
            node, end = child_of(self.trie.nodes, ROOT, characters[end]), end + 1
            while end < length and characters[end] != SPACE_MARK:
                node, end = node and child_of(self.trie.nodes, node, characters[end]), end + 1
            id = self.trie.nodes.slots[node].id
            if id >= 0 and self.model.pieces[id].kind == UNUSED:
                id = -1
            self.tokens[self.count] = Token((<uint32_t*>self.offsets.data)[end], id, 0)
            self.count += 1
        return 0
