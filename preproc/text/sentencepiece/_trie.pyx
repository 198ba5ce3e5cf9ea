"""Building the trie that _trie.pxd describes."""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from preproc.native._words cimport append, character_size, code_point, reserve
from preproc.text.sentencepiece._model cimport UNUSED, USER_DEFINED, Piece, is_text

cdef enum:
    CODE_POINTS = 1 << 21
    # The library takes the longest of so many user-defined symbols that start at one place.
    MOST_MATCHES = 64
    # After this many failed tries, the gaps before are left to nodes with a single child.
    PATIENCE = 32

# The parents of a free slot and of the root.
cdef uint32_t FREE = 0xFFFFFFFFU
cdef uint32_t NOBODY = 0xFFFFFFFEU


# A piece on its way down the trie. The members below one node form a list, which ends at member 0.
cdef struct Member:
    const uint8_t* rest
    const uint8_t* end
    int32_t id
    uint32_t next


cdef struct Branch:
    uint32_t node
    uint32_t first_member


@cython.final
cdef class CodePointTable:
    """An array with an entry for each code point. Its zeros cost no memory until written."""

    def __cinit__(self, size_t entry_size):
        self.data = calloc(CODE_POINTS, entry_size)
        if not self.data:
            raise MemoryError

    def __dealloc__(self):
        free(self.data)


cdef inline float score_of(const Piece* piece) noexcept:
    if piece.kind == USER_DEFINED:
        # Above any probability, and higher for one symbol than for its parts.
        return 0.1 * (piece.size - 1)
    return -INFINITY if piece.kind == UNUSED else piece.score


@cython.final
cdef class Trie:
    def __init__(self, Model model not None, bint symbols_only):
        """A trie of the model's text pieces, or of its user-defined symbols alone."""
        self.node_memory, self.code_memory = Buffer(), CodePointTable(sizeof(uint32_t))
        self.nodes.codes = <uint32_t*>self.code_memory.data
        self.extend(2)
        self.nodes.slots[ROOT].parent = NOBODY
        cdef Buffer members = Buffer()
        cdef Member member = Member(NULL, NULL, -1, 0)
        append(members, &member, sizeof(Member))
        cdef uint32_t alphabet = 0, listed = 0
        cdef const Piece* piece
        cdef const uint8_t* at
        cdef int32_t id
        for id in range(model.count):
            piece = model.pieces + id
            if piece.text[0] and (piece.kind == USER_DEFINED if symbols_only else is_text(piece)):
                member, listed = Member(piece.text, piece.text + piece.size, id, listed), listed + 1
                append(members, &member, sizeof(Member))
                at = member.rest
                while at < member.end:
                    if not self.nodes.codes[code_point(at)]:
                        self.nodes.codes[code_point(at)] = alphabet = alphabet + 1
                    at += character_size(at[0])
        self.build(model, members, alphabet)

    cdef int build(self, Model model, Buffer members, uint32_t alphabet) except -1:
        """Build depth first, so that the nodes of a piece's ending share cache lines."""
        cdef Buffer waiting = Buffer(), scratch = Buffer()
        reserve(scratch, 2 * (alphabet + 1) * sizeof(uint32_t))
        # By code, the first member that goes on with it; and the codes that have one.
        cdef uint32_t* lists = <uint32_t*>memset(scratch.data, 0, (alphabet + 1) * sizeof(uint32_t))
        cdef uint32_t* codes = lists + alphabet + 1
        cdef Branch child, branch = Branch(ROOT, members.size // sizeof(Member) - 1)
        cdef uint32_t number, following, code, count
        cdef Member* member
        cdef Node* node
        append(waiting, &branch, sizeof(Branch))
        while waiting.size:
            waiting.size -= sizeof(Branch)
            branch = (<Branch*>(waiting.data + waiting.size))[0]
            node, number, count = self.nodes.slots + branch.node, branch.first_member, 0
            while number:
                member = <Member*>members.data + number
                following = member.next
                if member.rest < member.end:
                    code = self.nodes.codes[code_point(member.rest)]
                    member.rest += character_size(member.rest[0])
                    codes[count] = code
                    count += not lists[code]
                    member.next, lists[code] = lists[code], number
                elif node.id >= 0:
                    raise ValueError(f"piece {max(node.id, member.id)} is there twice")
                else:
                    node.id, node.score = member.id, score_of(model.pieces + member.id)
                number = following
            if count:
                self.place(branch.node, codes, count)
            for code in codes[:count]:
                child = Branch(self.nodes.slots[branch.node].base + code, lists[code])
                append(waiting, &child, sizeof(Branch))
                lists[code] = 0
        return 0

    cdef inline int extend(self, size_t slots) except -1:
        """Add free slots, until there are this many."""
        cdef Node empty = Node(0, FREE, -INFINITY, -1)
        if slots >> 30:
            raise MemoryError
        while <size_t>self.node_memory.size < slots * sizeof(Node):
            append(self.node_memory, &empty, sizeof(Node))
        self.nodes.slots = <Node*>self.node_memory.data
        self.nodes.last = self.node_memory.size // sizeof(Node) - 1
        return 0

    cdef int place(self, uint32_t parent, const uint32_t* codes, uint32_t count) except -1:
        """Give the parent a base at which all these children find a free slot."""
        cdef uint32_t least = codes[0], most = codes[0], code, tries = 0
        for code in codes[:count]:
            least, most = min(least, code), max(most, code)
        while self.nodes.slots[self.first_free].parent != FREE:
            self.first_free += 1
        cdef uint32_t at = self.first_free if count == 1 else max(self.first_free, self.first_roomy)
        while True:
            self.extend(<size_t>at + most - least + 2)
            for code in codes[:count]:
                if self.nodes.slots[at + code - least].parent != FREE:
                    break
            else:
                break
            at, tries = at + 1, tries + 1
        if tries > PATIENCE:
            self.first_roomy = at - PATIENCE
        self.nodes.slots[parent].base = at - least  # it may wrap, and then wraps back
        for code in codes[:count]:
            self.nodes.slots[at + code - least].parent = parent
        return 0

    cdef Py_ssize_t longest_match(
        self, const uint8_t* start, const uint8_t* end, bint* unfinished
    ) noexcept:
        """The longest match's bytes. `unfinished` is set if a space could continue a match."""
        cdef const uint8_t* at = start
        cdef Py_ssize_t longest = 0
        cdef uint32_t node = ROOT
        cdef int matches = 0
        while at < end and matches < MOST_MATCHES:
            node = child_of(self.nodes, node, code_point(at))
            if not node:
                return longest
            at += character_size(at[0])
            if self.nodes.slots[node].id >= 0:
                longest, matches = at - start, matches + 1
        if child_of(self.nodes, node, 32):
            unfinished[0] = True
        return longest
