"""Cutting normalized text into a model's pieces, by each of the four algorithms."""

cimport cython
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, exp, fabsf, log
from libc.string cimport memcpy

from preproc.native._words cimport character_size, code_point, reserve
from preproc.text.sentencepiece._model cimport (
    BPE, NORMAL, UNIGRAM, UNUSED, USER_DEFINED, WORD, Piece, is_space_mark, is_text,
)
from preproc.text.sentencepiece._trie cimport ROOT, Nodes, child_of

cdef enum:
    SPACE_MARK = 0x2581
    # Follows the last character. No piece has it, so every walk ends there.
    NO_CHARACTER = 0x1FFFFF
    # An unknown character scores this much below the worst piece.
    UNKNOWN_PENALTY = 10
    # The library starts its running score again from 0 beyond this.
    LARGEST_SCORE = 100_000
    # Off the log weight of a piece that a sample should avoid.
    AVOIDANCE = 10_000
    # The library splits an unused piece no deeper.
    DEEPEST_SPLIT = 100

cdef uint64_t NO_MERGE = 0xFFFFFFFFFFFFFFFFULL


cdef Segmenter segmenter_of(Model model, double alpha, bytes avoided):
    if model.algorithm == UNIGRAM:
        return UnigramSegmenter(model, alpha, avoided)
    if model.algorithm == WORD:
        return WordSegmenter(model, alpha, avoided)
    return MergeSegmenter(model, alpha, avoided)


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
        cdef int32_t id = self.trie.ids[child_of(self.trie.nodes, ROOT, SPACE_MARK)]
        self.word_by_word = id >= 0 and model.pieces[id].kind != UNUSED
        for id in range(model.count):
            if is_text(model.pieces + id) and spans_a_space(model.pieces + id):
                self.word_by_word = False

    cdef Py_ssize_t decode(self, const uint8_t* text, Py_ssize_t size) except -1:
        """Return the number of characters, with room for as many tokens."""
        if size >> 31:
            raise MemoryError
        reserve(self.characters, (size + 1) * sizeof(uint32_t))
        reserve(self.offsets, (size + 1) * sizeof(uint32_t))
        cdef uint32_t* characters = <uint32_t*>self.characters.data
        cdef uint32_t* offsets = <uint32_t*>self.offsets.data
        cdef Py_ssize_t count = 0, at = 0
        while at < size:
            characters[count], offsets[count] = code_point(text + at), at
            count, at = count + 1, at + character_size(text[at])
        characters[count], offsets[count] = NO_CHARACTER, size
        reserve(self.token_memory, count * sizeof(Token))
        self.tokens, self.count = <Token*>self.token_memory.data, 0
        return count

    cdef int segment(self, const uint8_t* text, Py_ssize_t size) except -1:
        raise NotImplementedError

    cdef int sample(self, const uint8_t* text, Py_ssize_t size) except -1:
        raise NotImplementedError


# The paths that end before one character.
cdef struct Paths:
    float best
    float second
    uint32_t node  # of the chosen path's last piece; ROOT for an unknown character


# Their weights sum to `total * exp(largest)`.
cdef struct Weights:
    double largest
    double total


cdef inline void offer(Paths* paths, float score, uint32_t node) noexcept:
    """A later path wins only if it is better. Written so that it compiles without branches."""
    cdef float best = paths.best
    cdef float loser = score if score < best else best
    paths.node ^= (paths.node ^ node) & -<uint32_t>(score > best)
    paths.best = score if score > best else best
    paths.second = loser if loser > paths.second else paths.second


@cython.final
cdef class UnigramSegmenter(Segmenter):
    """The likeliest path. Sums are float32 and in the library's order, as rounding settles ties."""

    cdef float unknown_score
    cdef float largest_step
    cdef Buffer paths
    cdef Buffer weights

    def __init__(self, Model model not None, double alpha, bytes avoided not None):
        Segmenter.__init__(self, model, alpha, avoided)
        self.paths, self.weights = Buffer(), Buffer()
        cdef float worst = FLT_MAX
        cdef const Piece* piece
        cdef int32_t id
        for id in range(model.count):
            piece = model.pieces + id
            if piece.kind == NORMAL:
                worst = min(worst, piece.score)
                self.largest_step = max(self.largest_step, fabsf(piece.score))
            elif piece.kind == USER_DEFINED:
                self.largest_step = max(self.largest_step, <float>piece.size)
        self.unknown_score = worst - UNKNOWN_PENALTY
        self.largest_step = max(self.largest_step, fabsf(self.unknown_score))

    cdef Paths* no_paths(self, Py_ssize_t length) except NULL:
        reserve(self.paths, (length + 1) * sizeof(Paths))
        cdef Paths* paths = <Paths*>self.paths.data
        cdef Py_ssize_t i
        for i in range(length + 1):
            paths[i] = Paths(-INFINITY, -INFINITY, ROOT)
        return paths

    cdef int segment(self, const uint8_t* text, Py_ssize_t size) except -1:
        cdef Py_ssize_t length = self.decode(text, size), start, end
        cdef const uint32_t* characters = <uint32_t*>self.characters.data
        cdef Paths* paths = self.no_paths(length)
        cdef Nodes nodes = self.trie.nodes
        cdef uint32_t node
        cdef float before, largest = 0
        paths[0].best = self.score
        for start in range(length):
            before = paths[start].best
            largest = max(largest, fabsf(before))
            if fabsf(before) > LARGEST_SCORE:
                for end in range(start, min(start + 8000, length) + 1):  # no piece is longer
                    paths[end].best -= before
                before = 0
            end = start + 1
            node = child_of(nodes, ROOT, characters[start])
            if nodes.slots[node].score == -INFINITY:
                offer(paths + end, before + self.unknown_score, ROOT)
            while node:
                offer(paths + end, before + nodes.slots[node].score, node)
                node = child_of(nodes, node, characters[end])
                end += 1
        self.score = paths[length].best
        # From another score, each of two paths rounds at most `length` times, by 2 ** -24 of its
        # size. The bound is twice as strict as that needs.
        cdef double margin = self.trace_back(length)
        cdef double reach = <double>largest + 2 * self.largest_step
        self.safe_score = min(margin * (1 << 22) / (length + 1), <double>LARGEST_SCORE) - 2 * reach
        return 0

    cdef float trace_back(self, Py_ssize_t length) noexcept:
        """List the chosen path's tokens, and return its narrowest win."""
        cdef const Paths* paths = <Paths*>self.paths.data
        cdef const uint32_t* offsets = <uint32_t*>self.offsets.data
        cdef Token* token = self.tokens + length
        cdef Py_ssize_t end = length
        cdef float margin = INFINITY
        cdef uint32_t node
        while end:
            margin, node = min(margin, paths[end].best - paths[end].second), paths[end].node
            token -= 1
            token[0] = Token(offsets[end], self.trie.ids[node], self.trie.nodes.slots[node].score)
            if node:
                end -= self.model.pieces[token.id].characters
            else:
                token.score, end = self.unknown_score, end - 1
        self.tokens, self.count = token, self.tokens + length - token
        return margin

    cdef int sample(self, const uint8_t* text, Py_ssize_t size) except -1:
        """Draw a path in proportion to its probability to the power of alpha."""
        cdef Py_ssize_t length = self.decode(text, size), start, end
        cdef const uint32_t* characters = <uint32_t*>self.characters.data
        cdef const uint8_t* avoided = self.avoided
        cdef Paths* paths = self.no_paths(length)
        reserve(self.weights, (length + 1) * sizeof(Weights))
        cdef Weights* weights = <Weights*>self.weights.data
        cdef Nodes nodes = self.trie.nodes
        cdef uint32_t node
        cdef double before = 0, step
        for end in range(length + 1):
            weights[end] = Weights(0, 0)
        for start in range(length):
            if start:
                before = weights[start].largest + log(weights[start].total)
            end = start + 1
            node = child_of(nodes, ROOT, characters[start])
            if nodes.slots[node].score == -INFINITY:
                step = self.alpha * self.unknown_score - AVOIDANCE
                if self.takes_over(weights + end, before + step):
                    paths[end].node = ROOT
            while node:
                if nodes.slots[node].score != -INFINITY:
                    step = self.alpha * nodes.slots[node].score
                    step -= AVOIDANCE * avoided[self.trie.ids[node]]
                    if self.takes_over(weights + end, before + step):
                        paths[end].node = node
                node = child_of(nodes, node, characters[end])
                end += 1
        self.trace_back(length)
        return 0

    cdef inline bint takes_over(self, Weights* weights, double log_weight) noexcept:
        """Add paths to those that end at one place, and draw whether the choice moves to them."""
        cdef double weight = 1
        if not weights.total:
            weights[0] = Weights(log_weight, 1)
            return True
        if log_weight > weights.largest:
            weights.total *= exp(weights.largest - log_weight)
            weights.largest = log_weight
        else:
            weight = exp(log_weight - weights.largest)
        weights.total += weight
        return draw(self) * weights.total < weight


# What starts at one character, while pieces are merged.
cdef struct Symbol:
    uint32_t node
    uint32_t joined  # the node of it and the next symbol together
    uint32_t previous
    uint32_t next
    bint frozen


@cython.final
cdef class MergeSegmenter(Segmenter):
    """BPE: of the neighbours that spell a piece, those with the best score merge, leftmost first.

    A character model is the same without merges.
    """

    cdef Trie user_defined
    cdef Buffer symbols
    # A tournament tree over the symbols. A leaf is its merge's rank above its place.
    cdef Buffer tree
    cdef Py_ssize_t leaves
    # By id: the characters in the left half of the piece, as it was last offered.
    cdef Buffer left_halves

    def __init__(self, Model model not None, double alpha, bytes avoided not None):
        Segmenter.__init__(self, model, alpha, avoided)
        self.symbols, self.tree, self.left_halves = Buffer(), Buffer(), Buffer()
        reserve(self.left_halves, model.count * sizeof(uint32_t))
        cdef int32_t id
        for id in range(model.count):
            if model.pieces[id].kind == USER_DEFINED and self.user_defined is None:
                self.user_defined = Trie(model, True)
            # An unused piece is split as its last occurrence in the line was merged.
            if model.pieces[id].kind == UNUSED and model.pieces[id].characters > 1:
                self.word_by_word = False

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
        cdef int32_t id = self.trie.ids[symbols[left].joined]
        if id < 0:
            return NO_MERGE
        (<uint32_t*>self.left_halves.data)[id] = right - left
        # Ranks follow the score's bits, so 0 comes before -0, as in the library.
        memcpy(&bits, &self.model.pieces[id].score, 4)
        return <uint64_t>(bits if bits >> 31 else 0x7FFFFFFF - bits) << 32 | left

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
        cdef int32_t id = self.trie.ids[node]
        cdef uint32_t middle
        cdef int kind = self.model.pieces[id].kind if id >= 0 else NORMAL
        if id >= 0 and depth <= DEEPEST_SPLIT:
            if end - start == 1:
                id = -1 if kind == UNUSED else id
            elif kind == UNUSED or (kind == NORMAL and (<const uint8_t*>self.avoided)[id]):
                middle = start + (<uint32_t*>self.left_halves.data)[id]
                self.add_tokens(start, middle, self.walk(ROOT, start, middle), depth + 1)
                self.add_tokens(middle, end, self.walk(ROOT, middle, end), depth + 1)
                return
        self.tokens[self.count] = Token((<uint32_t*>self.offsets.data)[end], id, 0)
        self.count += 1


@cython.final
cdef class WordSegmenter(Segmenter):
    """Each word with the mark before it is one piece, or unknown."""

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
            id = self.trie.ids[node]
            if id >= 0 and self.model.pieces[id].kind == UNUSED:
                id = -1
            self.tokens[self.count] = Token((<uint32_t*>self.offsets.data)[end], id, 0)
            self.count += 1
        return 0
