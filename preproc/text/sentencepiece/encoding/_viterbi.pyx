"""Cutting normalized text by a unigram model: the likeliest path through its pieces, or a draw."""

cimport cython
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, exp, fabsf, log
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from preproc.native.machine cimport prefetch
from preproc.native._words cimport Buffer, reserve
from preproc.text.sentencepiece._model cimport LONGEST_PIECE, NORMAL, USER_DEFINED, Model, Piece
from preproc.text.sentencepiece.encoding._segmenter cimport Segmenter, Token, draw
from preproc.text.sentencepiece._trie cimport ROOT, Node, Nodes, child_of, slot_of

cdef enum:
    # An unknown character scores this much below the worst piece.
    UNKNOWN_PENALTY = 10
    # The library starts its running score again from 0 beyond this.
    LARGEST_SCORE = 100_000
    # Subtracted from the log weight of a piece that a sample should avoid.
    AVOIDANCE = 10_000
    # So many characters have their pieces looked up together.
    WINDOW = 128


# A piece at its place in the text.
cdef struct Edge:
    uint32_t start
    uint32_t node  # ROOT for an unknown character
    uint32_t end
    float score


# The next step of a walk through the trie.
cdef struct Walk:
    uint32_t start
    uint32_t parent
    uint32_t slot


# The paths that end before one character.
cdef struct Paths:
    float best
    float second
    uint64_t last  # the chosen path's last piece: `node << 32 | start`


# The weights of those paths sum to `total * exp(largest)`.
cdef struct Weights:
    double largest
    double total


cdef inline uint64_t choice_of(const Edge* edge) noexcept:
    return <uint64_t>edge.node << 32 | edge.start


cdef inline void offer(Paths* paths, float score, uint64_t last) noexcept:
    """A later path wins only if it is better. Written so that it compiles without branches."""
    cdef float best = paths.best
    cdef float loser = score if score < best else best
    paths.last ^= (paths.last ^ last) & -<uint64_t>(score > best)
    paths.best = score if score > best else best
    paths.second = loser if loser > paths.second else paths.second


@cython.final
cdef class UnigramSegmenter(Segmenter):
    """The likeliest path. Sums are float32 and in the library's order, as rounding settles ties."""

    cdef float unknown_score
    cdef float largest_step
    cdef Buffer found
    cdef Buffer edges
    cdef Buffer paths
    cdef Buffer weights

    def __init__(self, Model model not None, double alpha, bytes avoided not None):
        Segmenter.__init__(self, model, alpha, avoided)
        self.found, self.edges, self.paths, self.weights = Buffer(), Buffer(), Buffer(), Buffer()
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
            paths[i] = Paths(-INFINITY, -INFINITY, <uint32_t>(i - 1))
        return paths

    cdef Py_ssize_t find_edges(self, uint32_t first, Py_ssize_t length) except -1:
        """Fill `edges` with the pieces that start in one window, by start. Return their number.

        All walks take each step together, so that their cache misses overlap, and no branch
        depends on what a step finds.
        """
        cdef const uint32_t* characters = <uint32_t*>self.characters.data
        cdef Nodes nodes = self.trie.nodes
        cdef Walk[WINDOW] walks
        cdef uint32_t[WINDOW + 1] places
        cdef int starts = min(length - first, <Py_ssize_t>WINDOW), walking = 0, going_on, i
        cdef uint32_t start, at, steps = 1
        cdef Py_ssize_t total = starts, number
        cdef bint is_there, is_edge
        self.found.size = 0
        reserve(self.found, starts * sizeof(Edge))
        cdef Edge* found = <Edge*>self.found.data
        for i in range(starts):
            start = first + i
            at = child_of(nodes, ROOT, characters[start])
            found[i], places[i + 1] = Edge(start, at, start + 1, nodes.slots[at].score), 1
            if found[i].score == -INFINITY:
                found[i].node, found[i].score = ROOT, self.unknown_score
            walks[walking] = Walk(start, at, slot_of(nodes, at, characters[start + 1]))
            prefetch(nodes.slots + walks[walking].slot)
            walking += at != ROOT
        while walking:
            self.found.size = total * sizeof(Edge)
            reserve(self.found, walking * sizeof(Edge))
            found, going_on, steps = <Edge*>self.found.data, 0, steps + 1
            for i in range(walking):
                start, at = walks[i].start, walks[i].slot
                is_there = nodes.slots[at].parent == walks[i].parent
                is_edge = is_there & (nodes.slots[at].score > -INFINITY)
                found[total] = Edge(start, at, start + steps, nodes.slots[at].score)
                total += is_edge
                places[start - first + 1] += is_edge
                at &= -<uint32_t>is_there
                walks[going_on] = Walk(start, at, slot_of(nodes, at, characters[start + steps]))
                prefetch(nodes.slots + walks[going_on].slot)
                going_on += is_there
            walking = going_on

        reserve(self.edges, total * sizeof(Edge))
        cdef Edge* edges = <Edge*>self.edges.data
        places[0] = 0
        for i in range(starts):
            places[i + 1] += places[i]
        for number in range(total):
            edges[places[found[number].start - first]] = found[number]
            places[found[number].start - first] += 1
        return total

    cdef int segment(self, const uint8_t* text, Py_ssize_t size) except -1:
        cdef Py_ssize_t length = self.decode(text, size), window, count, end
        cdef Paths* paths = self.no_paths(length)
        cdef const Edge* edge
        cdef float before, largest = 0
        paths[0].best = self.score
        for window in range((length + WINDOW - 1) // WINDOW):
            count, edge = self.find_edges(window * WINDOW, length), <Edge*>self.edges.data
            for _ in range(count):
                before = paths[edge.start].best
                largest = max(largest, fabsf(before))
                if fabsf(before) > LARGEST_SCORE:
                    for end in range(edge.start, min(edge.start + LONGEST_PIECE, length) + 1):
                        paths[end].best -= before
                    before = 0
                offer(paths + edge.end, before + edge.score, choice_of(edge))
                edge += 1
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
        cdef const Node* slots = self.trie.nodes.slots
        cdef Token* token = self.tokens + length
        cdef Py_ssize_t end = length
        cdef float margin = INFINITY
        cdef uint32_t node
        while end:
            margin, node = min(margin, paths[end].best - paths[end].second), paths[end].last >> 32
            token -= 1
            token[0] = Token(offsets[end], slots[node].id, slots[node].score)
            if not node:
                token.score = self.unknown_score
            end = <uint32_t>paths[end].last
        self.tokens, self.count = token, self.tokens + length - token
        return margin

    cdef int sample(self, const uint8_t* text, Py_ssize_t size) except -1:
        """Draw a path in proportion to its probability to the power of alpha."""
        cdef Py_ssize_t length = self.decode(text, size), window, count, end
        cdef const uint8_t* avoided = self.avoided
        cdef Paths* paths = self.no_paths(length)
        reserve(self.weights, (length + 1) * sizeof(Weights))
        cdef Weights* weights = <Weights*>self.weights.data
        cdef const Edge* edge
        cdef uint32_t start = 0
        cdef double before = 0, step
        for end in range(length + 1):
            weights[end] = Weights(0, 0)
        for window in range((length + WINDOW - 1) // WINDOW):
            count, edge = self.find_edges(window * WINDOW, length), <Edge*>self.edges.data
            for _ in range(count):
                if edge.start != start:
                    start = edge.start
                    before = weights[start].largest + log(weights[start].total)
                step = self.alpha * edge.score
                step -= AVOIDANCE * (not edge.node or avoided[self.trie.nodes.slots[edge.node].id])
                if self.takes_over(weights + edge.end, before + step):
                    paths[edge.end].last = choice_of(edge)
                edge += 1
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
