"""Cutting normalized text by a BPE model, or by a character model, which has no merges."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from preproc.native._words cimport Buffer, reserve
from preproc.text.sentencepiece._model cimport BPE, NORMAL, UNUSED, USER_DEFINED, Model
from preproc.text.sentencepiece.encoding._segmenter cimport Segmenter, Token, draw
from preproc.text.sentencepiece._trie cimport ROOT, Node, Nodes, Trie, child_of

cdef enum:
    # The library splits an unused piece no deeper.
    DEEPEST_SPLIT = 100

cdef uint64_t NO_MERGE = 0xFFFFFFFFFFFFFFFFULL


# What starts at one character, while pieces are merged.
cdef struct Symbol:
    uint32_t node
    uint32_t joined  # the trie node of this symbol and the next together
    uint32_t previous
    uint32_t next
    bint frozen


@cython.final
cdef class MergeSegmenter(Segmenter):
    """BPE: again and again, merge the two neighbours that spell the best piece, leftmost first."""

    cdef Trie user_defined
    cdef Buffer symbols
    # A tournament tree over the symbols. A leaf is its merge's `rank << 32 | place`.
    cdef Buffer tree
    cdef Py_ssize_t leaves
    # Whether some merged pieces are split again.
    cdef bint splits
    # If so, by id: the characters in the left half of the piece, as it was last offered.
    cdef Buffer left_halves

    def __init__(self, Model model not None, double alpha, bytes avoided not None):
        Segmenter.__init__(self, model, alpha, avoided)
        self.symbols, self.tree, self.left_halves = Buffer(), Buffer(), Buffer()
        reserve(self.left_halves, model.count * sizeof(uint32_t))
        self.splits = any(avoided)
        cdef int32_t id
        for id in range(model.count):
            if model.pieces[id].kind == USER_DEFINED and self.user_defined is None:
                self.user_defined = Trie(model, True)
            # An unused piece is split as its last occurrence in the line was merged.
            if model.pieces[id].kind == UNUSED:
                self.splits = True
                self.word_by_word &= model.pieces[id].characters == 1
        # A merge has the score in the file, whatever the type of its piece.
        cdef Node* node
        cdef uint32_t slot
        for slot in range(self.trie.nodes.last):
            node = self.trie.nodes.slots + slot
            if node.id >= 0:
                node.score = model.pieces[node.id].score

    cdef int segment(self, const uint8_t* text, Py_ssize_t size) except -1:
        cdef Py_ssize_t length = self.decode(text, size), start = 0
        if not length:
            return 0
        cdef Symbol* symbols = self.first_symbols(text, length)
        if self.model.algorithm == BPE:
            self.merge(symbols, length)
        while start < length:
            self.add_tokens(start, symbols[start].next, symbols[start].node, 0)
            start = symbols[start].next
        return 0

    cdef int sample(self, const uint8_t* text, Py_ssize_t size) except -1:
        return self.segment(text, size)

    cdef inline uint32_t walk(self, uint32_t node, Py_ssize_t start, Py_ssize_t end) noexcept:
        cdef const uint32_t* characters = <uint32_t*>self.characters.data
        cdef Nodes nodes = self.trie.nodes
        node = child_of(nodes, node, characters[start])
        while node and (start := start + 1) < end:
            node = child_of(nodes, node, characters[start])
        return node

    cdef Symbol* first_symbols(self, const uint8_t* text, Py_ssize_t length) except NULL:
        reserve(self.symbols, (length + 1) * sizeof(Symbol))
        cdef Symbol* symbols = <Symbol*>self.symbols.data
        cdef const uint32_t* offsets = <uint32_t*>self.offsets.data
        cdef Py_ssize_t start = 0, previous = 0, end, matched = 0
        cdef bint unfinished
        while start < length:
            end = start + 1
            if self.user_defined is not None:
                matched = self.user_defined.longest_match(
                    text + offsets[start], text + offsets[length], &unfinished
                )
                while offsets[end] < offsets[start] + matched:
                    end += 1
            symbols[start] = Symbol(self.walk(ROOT, start, end), ROOT, previous, end, matched > 0)
            previous, start = start, end
        symbols[length].frozen = True
        return symbols

    cdef inline uint64_t merge_at(self, Symbol* symbols, uint32_t left) noexcept:
        """The leaf for the merge of a symbol with the next."""
        cdef uint32_t right = symbols[left].next, bits
        if not symbols[left].node or symbols[left].frozen or symbols[right].frozen:
            return NO_MERGE
        symbols[left].joined = self.walk(symbols[left].node, right, symbols[right].next)
        cdef const Node* joined = self.trie.nodes.slots + symbols[left].joined
        if self.splits and joined.id >= 0:
            (<uint32_t*>self.left_halves.data)[joined.id] = right - left
        # Ranks follow the score's bits, so 0 comes before -0, as in the library.
        memcpy(&bits, &joined.score, 4)
        bits = bits if bits >> 31 else 0x7FFFFFFF - bits
        return <uint64_t>bits << 32 | left | -<uint64_t>(joined.id < 0)

    cdef inline void set_leaf(self, size_t place, uint64_t leaf) noexcept:
        cdef uint64_t* tree = <uint64_t*>self.tree.data
        place += self.leaves
        tree[place] = leaf
        while place > 1:
            leaf = min(leaf, tree[place ^ 1])
            place >>= 1
            tree[place] = leaf

    cdef int merge(self, Symbol* symbols, Py_ssize_t length) except -1:
        self.leaves = 8
        while self.leaves < length:
            self.leaves *= 2
        reserve(self.tree, 2 * self.leaves * sizeof(uint64_t))
        cdef uint64_t* tree = <uint64_t*>self.tree.data
        cdef Py_ssize_t i
        cdef uint32_t left = 0, right
        for i in range(self.leaves, 2 * self.leaves):
            tree[i] = NO_MERGE
        while left < length:
            tree[self.leaves + left] = self.merge_at(symbols, left)
            left = symbols[left].next
        for i in range(self.leaves - 1, 0, -1):
            tree[i] = min(tree[2 * i], tree[2 * i + 1])

        while tree[1] != NO_MERGE:
            left = <uint32_t>tree[1]
            if self.alpha and draw(self) < self.alpha:
                self.set_leaf(left, NO_MERGE)
                continue
            right = symbols[left].next
            symbols[left].node, symbols[left].next = symbols[left].joined, symbols[right].next
            symbols[symbols[right].next].previous = left
            self.set_leaf(right, NO_MERGE)
            if left:
                self.set_leaf(
                    symbols[left].previous, self.merge_at(symbols, symbols[left].previous)
                )
            self.set_leaf(left, self.merge_at(symbols, left))
        return 0

    cdef void add_tokens(self, uint32_t start, uint32_t end, uint32_t node, int depth) noexcept:
        cdef int32_t id = self.trie.nodes.slots[node].id
        cdef uint32_t middle
        cdef int kind
        if self.splits and id >= 0 and depth <= DEEPEST_SPLIT:
            kind = self.model.pieces[id].kind
            if end - start == 1:
                id = -1 if kind == UNUSED else id
            elif kind == UNUSED or (kind == NORMAL and (<const uint8_t*>self.avoided)[id]):
                middle = start + (<uint32_t*>self.left_halves.data)[id]
                self.add_tokens(start, middle, self.walk(ROOT, start, middle), depth + 1)
                self.add_tokens(middle, end, self.walk(ROOT, middle, end), depth + 1)
                return
        self.tokens[self.count] = Token((<uint32_t*>self.offsets.data)[end], id, 0)
        self.count += 1
