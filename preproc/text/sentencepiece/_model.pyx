"""Reading a model file, which is a protocol buffer. A fault in it raises `ValueError`.

The protobuf library takes longer to import and to hand over the pieces than a typical job runs.
"""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.math cimport isfinite
from libc.stdint cimport uint64_t
from libc.string cimport memchr, memcpy, memset

from preproc.native.machine cimport load64
from preproc.native._words cimport SLACK, Entry, Word, append, find, word_at

cdef enum:
    # A field's tag is its number times 8, plus one of these.
    VARINT = 0
    FIXED_64 = 1
    SIZED = 2
    FIXED_32 = 5


cdef struct Field:
    uint64_t tag
    uint64_t number  # the value, or the size of what `data` points to
    const uint8_t* data


cdef inline const uint8_t* read_varint(
    const uint8_t* at, const uint8_t* end, uint64_t* number
) except NULL:
    cdef int shift = 0
    number[0] = 0
    while at < end and shift < 70:
        number[0] |= <uint64_t>(at[0] & 127) << shift
        at, shift = at + 1, shift + 7
        if (at - 1)[0] < 128:
            return at
    raise ValueError("it is cut off, or in another format")


cdef inline const uint8_t* read_field(
    const uint8_t* at, const uint8_t* end, Field* field
) except NULL:
    """Return where the next field starts."""
    at = read_varint(at, end, &field.tag)
    cdef int form = field.tag & 7
    if field.tag < 8 or form not in (VARINT, FIXED_64, SIZED, FIXED_32):
        raise ValueError("it is in another format")
    if form == VARINT:
        return read_varint(at, end, &field.number)
    if form == SIZED:
        at = read_varint(at, end, &field.number)
    else:
        field.number = 8 if form == FIXED_64 else 4
    if field.number > <uint64_t>(end - at):
        raise ValueError("it is cut off, or in another format")
    field.data = at
    return at + field.number


cdef int read_settings(Field message, dict settings) except -1:
    """Store a message's fields in `settings`, keyed by their number and `int` or `bytes`."""
    cdef const uint8_t* at = message.data
    cdef Field field
    while at < message.data + message.number:
        at = read_field(at, message.data + message.number, &field)
        if field.tag & 7 == VARINT:
            settings[field.tag >> 3, int] = field.number
        elif field.tag & 7 == SIZED:
            settings[field.tag >> 3, bytes] = field.data[:field.number]
    return 0


cdef int check_text(const uint8_t* text, Py_ssize_t size) except -1:
    try:
        PyUnicode_DecodeUTF8(<const char*>text, size, NULL)
    except UnicodeDecodeError:
        raise ValueError("some of its text is not valid UTF-8") from None
    return 0


@cython.final
cdef class NormalizerRules:
    def __init__(self, dict settings not None, bint space_is_suffix):
        self.table = settings.get((2, bytes), b"")
        cdef bint dummy = settings.get((3, int), True)
        self.dummy_prefix = dummy and not space_is_suffix
        self.dummy_suffix = dummy and space_is_suffix
        self.squeezes_spaces = settings.get((4, int), True)
        self.marks_spaces = settings.get((5, int), True)
        if self.table:
            size = int.from_bytes(self.table[:4], "little")
            replacements = self.table[4 + size:]
            if not size or size % 1024 or not replacements.endswith(b"\0"):
                raise ValueError("its normalizer's table is damaged")
            check_text(replacements, len(replacements))


@cython.final
cdef class Model:
    def __init__(self, bytes content not None):
        if len(content) >> 31:
            raise ValueError("it is larger than 2 GiB")
        self.content, self.listing = Buffer(), Buffer()
        append(self.content, <const char*>content, len(content))
        memset(self.content.data + self.content.size, 0, SLACK)
        cdef const uint8_t* at = self.content.data
        cdef const uint8_t* end = at + self.content.size
        cdef Field field
        cdef dict trainer = {}, normalizer = {}, denormalizer = {}
        cdef dict messages = {2: trainer, 3: normalizer, 5: denormalizer}
        while at < end:
            at = read_field(at, end, &field)
            if field.tag == 1 << 3 | SIZED:
                self.read_piece(field.data, field.data + field.number)
            elif field.tag & 7 == SIZED and field.tag >> 3 in messages:
                read_settings(field, messages[field.tag >> 3])
        self.pieces, self.count = <Piece*>self.listing.data, self.listing.size // sizeof(Piece)

        algorithm = trainer.get((3, int))
        self.algorithm = algorithm if algorithm in (BPE, WORD, CHAR) else UNIGRAM
        self.byte_fallback = trainer.get((35, int), False)
        self.unknown_surface = trainer.get((44, bytes), " \u2047 ".encode())
        check_text(self.unknown_surface, len(self.unknown_surface))
        self.normalizer = NormalizerRules(normalizer, trainer.get((24, int), False))
        if denormalizer.get((2, bytes)):
            self.denormalizer = NormalizerRules(denormalizer, False)
        self.check_pieces()

    def checked_algorithm(self):
        """The algorithm's name, after a check for duplicate pieces, which `__init__` skips."""
        self.ids_by_piece()
        return ("unigram", "bpe", "word", "char")[self.algorithm - UNIGRAM]

    cdef int read_piece(self, const uint8_t* at, const uint8_t* end) except -1:
        cdef Piece piece = Piece(at, 0, 0, 0, NORMAL)
        cdef Field field
        cdef uint32_t bits
        while at < end:
            at = read_field(at, end, &field)
            if field.tag == 1 << 3 | SIZED:
                piece.text, piece.size = field.data, field.number
            elif field.tag == 2 << 3 | FIXED_32:
                bits = <uint32_t>load64(field.data)
                memcpy(&piece.score, &bits, 4)
            elif field.tag == 3 << 3 | VARINT and NORMAL <= <int32_t>field.number <= BYTE:
                piece.kind = <int32_t>field.number
        cdef uint8_t byte, seen = 0
        for byte in piece.text[:piece.size]:
            piece.characters += byte & 0xC0 != 0x80
            seen |= byte
        if seen & 0x80:
            check_text(piece.text, piece.size)
        return append(self.listing, &piece, sizeof(Piece))

    cdef int check_pieces(self) except -1:
        cdef dict missing_bytes = {b"<0x%02X>" % byte: byte for byte in range(256)}
        cdef Piece* piece
        cdef int32_t id
        self.unknown_id = -1
        for id in range(self.count):
            piece = self.pieces + id
            if piece.size == 1 and not piece.text[0] and self.byte_fallback:
                piece.kind = UNUSED  # some converters write a NUL beside <0x00>
            if not 0 < piece.size <= LONGEST_PIECE:
                raise ValueError(f"piece {id} is empty, or too long")
            if memchr(piece.text, 0, piece.size) and (piece.size > 1 or piece.kind != UNUSED):
                raise ValueError(f"piece {id} holds a NUL")
            if self.algorithm == UNIGRAM and not isfinite(piece.score):
                raise ValueError(f"piece {id} has no finite score")
            if piece.kind == UNKNOWN:
                if self.unknown_id >= 0:
                    raise ValueError("it has two unknown pieces")
                self.unknown_id = id
            elif piece.kind == BYTE:
                if not self.byte_fallback or piece.text[:piece.size] not in missing_bytes:
                    raise ValueError(f"piece {id} is no byte that the model needs")
                self.byte_ids[<int>missing_bytes.pop(piece.text[:piece.size])] = id
        if self.byte_fallback and missing_bytes:
            raise ValueError("it lacks some of the 256 bytes")
        if self.unknown_id < 0 and not self.byte_fallback:
            raise ValueError("it has no unknown piece")
        return 0

    cdef Table ids_by_piece(self):
        """The ids. Of a special piece and a text piece spelled alike, the special wins."""
        cdef Table table = Table()
        cdef Word word
        cdef Entry* entry
        cdef int32_t id
        for id in range(self.count):
            word = word_at(self.pieces[id].text, self.pieces[id].size)
            if not word.start[0]:
                continue
            entry = find(table, word)
            if not entry:
                table.add(word, id, NULL, 0)
            elif is_text(self.pieces + entry.number) == is_text(self.pieces + id):
                raise ValueError(f"piece {id} is there twice")
            elif not is_text(self.pieces + id):
                entry.number = id
        return table
