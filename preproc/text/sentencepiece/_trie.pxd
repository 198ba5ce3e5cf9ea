"""Pieces by their characters. A node is a slot of one hash table, keyed by parent and character.

A step takes a whole character, so Chinese and Thai cost no more than English.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from preproc.native.machine cimport GOLDEN
from preproc.native._words cimport Buffer
from preproc.text.sentencepiece._model cimport Model

cdef enum:
    # No step leads to the root, so it also stands for no node.
    ROOT = 0


cdef struct Node:
    uint64_t key  # 0 in an empty slot
    float score  # minus infinity where no usable piece ends
    uint32_t children  # a bit for each one's character, which saves most failing look-ups


# What a walk needs, to be copied into registers.
cdef struct Nodes:
    Node* slots
    uint32_t mask


@cython.final
cdef class Trie:
    cdef Buffer node_memory
    cdef Buffer id_memory
    cdef Nodes nodes
    cdef int32_t* ids  # by node; -1 where no piece ends

    cdef bint fill(self, Model model, bint symbols_only, size_t slots) except -1
    cdef Py_ssize_t longest_match(
        self, const uint8_t* start, const uint8_t* end, bint* unfinished
    ) noexcept


cdef inline uint64_t edge_key(uint32_t node, uint32_t character) noexcept:
    return <uint64_t>node << 22 | 1 << 21 | character


cdef inline uint32_t child_bit(uint32_t character) noexcept:
    return 1U << (character & 31)


cdef inline uint32_t slot_of(Nodes nodes, uint64_t key) noexcept:
    """The edge's node, or the empty slot where it would go."""
    cdef uint32_t at = (key * GOLDEN) >> 34 & nodes.mask
    while nodes.slots[at].key != key and nodes.slots[at].key:
        at = (at + 1) & nodes.mask
    return at


cdef inline uint32_t child_of(Nodes nodes, uint32_t node, uint32_t character) noexcept:
    if not nodes.slots[node].children & child_bit(character):
        return ROOT
    node = slot_of(nodes, edge_key(node, character))
    return node if nodes.slots[node].key else ROOT
