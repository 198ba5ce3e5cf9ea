"""Fingerprints of lines, and a set of them that takes at most 14 bytes for each, even as it grows.

The set is cut into shards that grow one at a time, so that no large table is ever held twice.
A fingerprint's shard and its slot's content make 76 bits.
"""

cimport cython
from cpython.buffer cimport PyBUF_READ
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from preproc.native.machine cimport fold, load64, prefetch
from preproc.native._characters cimport end_of_line, load_block
from preproc.native._words cimport FIRST_BYTES, Buffer, append

cdef enum:
    SHARDS = 1 << 12
    FETCH_AHEAD = 16


cdef struct HashState:
    uint64_t shard
    uint64_t key


# Packed into the bytes that the set needs, since a cluster's workers send one for each pair.
cdef packed struct Fingerprint:
    uint16_t shard
    uint64_t key


cdef struct Shard:
    uint64_t* slots  # 0 marks an empty slot
    uint32_t size
    uint32_t count


cdef Buffer block = Buffer(), out = Buffer()


cdef inline void absorb(HashState* state, uint64_t first, uint64_t second) noexcept:
    """Mix 16 bytes into the hash. Each half takes in all of them, and the other's old value."""
    cdef uint64_t shard = state.shard, key = state.key
    state.shard = key + fold(first ^ 0xA0761D6478BD642FULL, second ^ shard)
    state.key = shard ^ fold(second ^ 0xE7037ED1A0B428DBULL, first ^ key)


cdef inline void absorb_line(HashState* state, const uint8_t* at, Py_ssize_t size) noexcept:
    cdef Py_ssize_t rest = size
    while rest > 16:
        absorb(state, load64(at), load64(at + 8))
        at += 16
        rest -= 16
    absorb(state, load64(at) & FIRST_BYTES[rest][0], load64(at + 8) & FIRST_BYTES[rest][1])
    absorb(state, size, 0x8EBC6AF09C88C6E3ULL)


def squeezed(bytes text not None):
    """The block with each run of spaces and tabs as one space, and none at a line's ends."""
    cdef const uint8_t* at = text
    cdef Py_ssize_t size = len(text), i, written = 0
    cdef uint8_t is_uneven = size and (at[0] <= 32 or at[size - 1] != 10)
    cdef bint is_parted = False
    # Most blocks need nothing, and the compiler vectorizes this test.
    for i in range(1, size):
        is_uneven |= (at[i] == 9) | ((at[i] <= 32) & (at[i - 1] <= 32))
    if not is_uneven:
        return text
    cdef bytearray result = bytearray(size)
    cdef uint8_t* to = result
    for i in range(size):
        if at[i] == 32 or at[i] == 9:
            is_parted = written and to[written - 1] != 10
            continue
        if is_parted and at[i] != 10:
            to[written] = 32
            written += 1
        to[written] = at[i]
        written += 1
        is_parted = False
    return <bytes>to[:written]


def fingerprints_of(texts):
    """A packed `Fingerprint` for each pair, given a block for each side."""
    cdef HashState fresh = HashState(0x9E3779B97F4A7C15ULL, 0xD1342543DE82EF95ULL)
    cdef const uint8_t* at
    cdef const uint8_t* stop
    cdef Py_ssize_t done, count
    cdef HashState state
    cdef Fingerprint entry
    out.size = 0
    for text in texts:
        load_block(block, <bytes?>text)
        at, done = block.data, 0
        while at < block.data + block.size:
            stop = end_of_line(at, block.data + block.size)
            if done == out.size:
                append(out, &fresh, sizeof(HashState))
            absorb_line(<HashState*>(out.data + done), at, stop - at)
            at, done = stop + 1, done + sizeof(HashState)
    count = out.size // sizeof(HashState)
    for done in range(count):
        memcpy(&state, out.data + done * sizeof(state), sizeof(state))
        entry.shard, entry.key = state.shard % SHARDS, state.key
        memcpy(out.data + done * sizeof(entry), &entry, sizeof(entry))
    out.size = count * sizeof(entry)
    return out.take()


cdef inline uint64_t* home(const Shard* shard, uint64_t key) noexcept:
    """The slot at which the search for a key begins."""
    return shard.slots + ((key >> 32) * shard.size >> 32)


cdef inline uint64_t* slot_for(const Shard* shard, uint64_t key) noexcept:
    """The key's slot, or the empty one that it would take. The shard must have such a slot."""
    cdef uint64_t* slot = home(shard, key)
    while slot[0] and slot[0] != key:
        slot = slot + 1 if slot + 1 < shard.slots + shard.size else shard.slots
    return slot


cdef inline bint insert(Shard* shard, uint64_t key) noexcept:
    """Put the key into a shard that has room for it. Return whether it is new."""
    cdef uint64_t* slot = slot_for(shard, key)
    if slot[0]:
        return False
    slot[0] = key
    shard.count += 1
    return True


cdef inline int add(Shard* shard, uint64_t key, uint32_t first_size) except -1:
    """`insert`, after growing the shard if need be. An unused shard gets `first_size` slots."""
    # One slot at least stays empty, where a search for an unknown key ends.
    if 5 * <uint64_t>shard.count >= 4 * <uint64_t>shard.size or shard.count + 1 == shard.size:
        grow(shard, shard.size + shard.size // 4 + 4 if shard.size else first_size)
    return insert(shard, key)


cdef int grow(Shard* shard, uint32_t size) except -1:
    cdef Shard larger = Shard(NULL, max(size, 4), 0)
    cdef uint64_t key
    if not shard.size >> 31:
        larger.slots = <uint64_t*>calloc(larger.size, 8)
    if not larger.slots:
        raise MemoryError
    for key in shard.slots[:shard.size]:
        if key:
            insert(&larger, key)
    free(shard.slots)
    shard[0] = larger
    return 0


cdef object view_of(Shard shard):
    return PyMemoryView_FromMemory(<char*>shard.slots, 8LL * shard.size, PyBUF_READ)


@cython.final
cdef class Seen:
    """The compiled twin of `duplicates.Seen`."""

    cdef Shard[SHARDS] shards

    def __dealloc__(self):
        for i in range(SHARDS):
            free(self.shards[i].slots)

    def __reduce_ex__(self, protocol):
        """Protocol 5 writes the shards from where they lie, so a checkpoint needs no memory."""
        from pickle import PickleBuffer

        wrap = PickleBuffer if protocol >= 5 else bytes
        used = [i for i in range(SHARDS) if self.shards[i].size]
        return Seen, (), {i: wrap(view_of(self.shards[i])) for i in used}

    def __setstate__(self, dict state not None):
        cdef uint64_t key
        cdef bytes slots
        cdef size_t index
        for index, buffer in state.items():
            slots = bytes(buffer)  # Dask sends buffers beside the pickle, as memoryviews
            for at in range(0, len(slots) - 7, 8):
                memcpy(&key, <const char*>slots + <Py_ssize_t>at, 8)
                if key:
                    add(self.shards + index % SHARDS, key, len(slots) // 8)

    def mark(
        self,
        bytes fingerprints not None,
        bytearray verdicts not None,
        uint8_t verdict,
        bint remembers,
    ):
        cdef Py_ssize_t count = len(verdicts), i
        if len(fingerprints) != count * <Py_ssize_t>sizeof(Fingerprint):
            raise ValueError("each line needs one fingerprint")
        cdef const uint8_t* packed = fingerprints
        cdef uint8_t* marks = verdicts
        cdef Fingerprint entry
        cdef Shard* shard
        for i in range(count):
            memcpy(&entry, packed + min(i + FETCH_AHEAD, count - 1) * sizeof(entry), sizeof(entry))
            prefetch(home(self.shards + entry.shard % SHARDS, entry.key))
            if marks[i]:
                continue
            memcpy(&entry, packed + i * sizeof(entry), sizeof(entry))
            shard = self.shards + entry.shard % SHARDS
            if remembers:
                if not add(shard, entry.key or 1, 4):
                    marks[i] = verdict
            elif shard.count and slot_for(shard, entry.key or 1)[0]:
                marks[i] = verdict
