"""Building the trie that _trie.pxd describes."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memset

from preproc.native._words cimport character_size, code_point, reserve
from preproc.text.sentencepiece._model cimport UNUSED, USER_DEFINED, Piece, is_text

cdef enum:
    # The library takes the longest of so many user-defined symbols that start at one place.
    MOST_MATCHES = 64


@cython.final
cdef class Trie:
    def __init__(self, Model model not None, bint symbols_only):
        """Of the model's text pieces, or of its user-defined symbols alone."""
        cdef size_t slots = 64
        while not symbols_only and slots < 4 * <size_t>model.count:
            slots *= 2
        while not self.fill(model, symbols_only, slots):
            slots *= 2

    cdef bint fill(self, Model model, bint symbols_only, size_t slots) except -1:
        """Return false if the table gets too full. It cannot grow, as keys hold slot numbers."""
        if slots >> 31:
            raise MemoryError
        self.node_memory, self.id_memory = Buffer(), Buffer()
        reserve(self.node_memory, slots * sizeof(Node))
        reserve(self.id_memory, slots * sizeof(int32_t))
        cdef Nodes nodes = Nodes(<Node*>self.node_memory.data, slots - 1)
        self.nodes, self.ids = nodes, <int32_t*>self.id_memory.data
        memset(nodes.slots, 0, slots * sizeof(Node))
        memset(self.ids, 255, slots * sizeof(int32_t))
        nodes.slots[ROOT] = Node(1, -INFINITY, 0)

        cdef size_t room = slots * 2 // 3
        cdef const Piece* piece
        cdef const uint8_t* at
        cdef uint32_t node, character
        cdef uint64_t key
        cdef int32_t id
        for id in range(model.count):
            piece = model.pieces + id
            if not piece.text[0] or not is_text(piece):
                continue
            if symbols_only and piece.kind != USER_DEFINED:
                continue
            if room < piece.characters:
                return False
            at, node = piece.text, ROOT
            while at < piece.text + piece.size:
                character = code_point(at)
                nodes.slots[node].children |= child_bit(character)
                key = edge_key(node, character)
                node = slot_of(nodes, key)
                if not nodes.slots[node].key:
                    nodes.slots[node] = Node(key, -INFINITY, 0)
                    room -= 1
                at += character_size(at[0])
            if self.ids[node] >= 0:
                raise ValueError(f"piece {id} is there twice")
            self.ids[node] = id
            if piece.kind == USER_DEFINED:
                # Above any probability, and higher for one symbol than for its parts.
                nodes.slots[node].score = 0.1 * (piece.size - 1)
            elif piece.kind != UNUSED:
                nodes.slots[node].score = piece.score
        return True

    cdef Py_ssize_t longest_match(
        self, const uint8_t* start, const uint8_t* end, bint* unfinished
    ) noexcept:
        """In bytes. `unfinished` is set if a space after the text could continue a match."""
        cdef const uint8_t* at = start
        cdef Py_ssize_t longest = 0
        cdef uint32_t node = ROOT
        cdef int matches = 0
        while at < end and matches < MOST_MATCHES:
            node = child_of(self.nodes, node, code_point(at))
            if not node:
                return longest
            at += character_size(at[0])
            if self.ids[node] >= 0:
                longest, matches = at - start, matches + 1
        if child_of(self.nodes, node, 32):
            unfinished[0] = True
        return longest
