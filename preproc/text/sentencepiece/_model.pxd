cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from preproc.native._words cimport Buffer, Table

cdef enum:
    # The library's limit, in bytes.
    LONGEST_PIECE = 7999

# The numbers of both enums are those of the model file.
cdef enum:
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6

cdef enum:
    UNIGRAM = 1
    BPE = 2
    WORD = 3
    CHAR = 4


cdef struct Piece:
    const uint8_t* text
    uint32_t size
    uint32_t characters
    float score
    int kind


@cython.final
cdef class NormalizerRules:
    cdef bytes table
    cdef bint dummy_prefix
    cdef bint dummy_suffix
    cdef bint squeezes_spaces
    cdef bint marks_spaces


@cython.final
cdef class Model:
    cdef Buffer content
    cdef Buffer listing
    cdef Piece* pieces
    cdef int32_t count
    cdef int algorithm
    cdef int32_t unknown_id  # -1 in a model that has only byte fallback
    cdef bytes unknown_surface
    cdef bint byte_fallback
    cdef int32_t byte_ids[256]
    cdef NormalizerRules normalizer
    cdef NormalizerRules denormalizer  # or None

    cdef int read_piece(self, const uint8_t* at, const uint8_t* end) except -1
    cdef int check_pieces(self) except -1
    cdef Table ids_by_piece(self)


cdef inline bint is_text(const Piece* piece) noexcept:
    """Whether the piece stands for its own characters."""
    return piece.kind == NORMAL or piece.kind == USER_DEFINED or piece.kind == UNUSED


cdef inline bint is_space_mark(const uint8_t* at) noexcept:
    return at[0] == 0xE2 and at[1] == 0x96 and at[2] == 0x81
