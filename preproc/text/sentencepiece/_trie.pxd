"""Pieces by their characters, as a double array: a child lies at its parent's base plus its code.

A step takes a whole character, so Chinese and Thai cost no more than English.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from preproc.native._words cimport Buffer
from preproc.text.sentencepiece._model cimport Model

cdef enum:
    # No step leads to the root, so it also stands for no node.
    ROOT = 0


cdef struct Node:
    uint32_t base
    uint32_t parent
    float score  # minus infinity where no usable piece ends
    int32_t id  # -1 where no piece ends


# What a walk needs, to be copied into registers.
cdef struct Nodes:
    Node* slots
    uint32_t last  # a slot that is always free
    # By code point: from 1 for the characters of pieces, and 0 for all others.
    uint32_t* codes


@cython.final
cdef class CodePointTable:
    cdef void* data


@cython.final
cdef class Trie:
    cdef Buffer node_memory
    cdef CodePointTable code_memory
    cdef Nodes nodes
    # While it is built: where the search for free slots starts, for one child and for several.
    cdef uint32_t first_free
    cdef uint32_t first_roomy

    cdef int build(self, Model model, Buffer members, uint32_t alphabet) except -1
    cdef int extend(self, size_t slots) except -1
    cdef int place(self, uint32_t parent, const uint32_t* codes, uint32_t count) except -1
    cdef Py_ssize_t longest_match(
        self, const uint8_t* start, const uint8_t* end, bint* unfinished
    ) noexcept


cdef inline uint32_t slot_of(Nodes nodes, uint32_t node, uint32_t character) noexcept:
    """The slot that holds the node's child for this character, if it has such a child."""
    return min(<uint32_t>(nodes.slots[node].base + nodes.codes[character]), nodes.last)


cdef inline uint32_t child_of(Nodes nodes, uint32_t node, uint32_t character) noexcept:
    cdef uint32_t at = slot_of(nodes, node, character)
    return at if nodes.slots[at].parent == node else ROOT
