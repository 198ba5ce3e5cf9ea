"""Lines of pieces or ids to text."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memchr

from preproc.native._words cimport (
    Buffer, Entry, Scanner, Table, Word, append, append_byte, append_word, character_size,
    code_point, ends_line, find,
)
from preproc.text.sentencepiece._model cimport (
    BYTE, UNKNOWN, Model, Piece, is_space_mark, is_text,
)
from preproc.text.sentencepiece._normalizer cimport Normalizer

from preproc.errors import LineError


# What an id stands for.
cdef struct Surface:
    uint32_t start  # in `texts`
    uint32_t size
    int kind
    bint starts_with_mark


cdef int append_unmarked(Buffer out, const uint8_t* at, Py_ssize_t size) except -1:
    cdef const uint8_t* end = at + size
    while at < end:
        if is_space_mark(at):
            append_byte(out, 32)
            at += 3
        else:
            append_byte(out, at[0])
            at += 1
    return 0


cdef int valid_size(const uint8_t* at, const uint8_t* end) noexcept:
    """The bytes of the character here, or 0 if it is not valid UTF-8."""
    cdef int size = character_size(at[0]), i
    if 0x80 <= at[0] < 0xC2 or at[0] > 0xF4 or size > end - at:
        return 0
    for i in range(1, size):
        if at[i] & 0xC0 != 0x80:
            return 0
    cdef uint32_t point = code_point(at)
    if size == 3 and (point < 0x800 or 0xD800 <= point <= 0xDFFF):
        return 0
    return 0 if size == 4 and not 0x10000 <= point <= 0x10FFFF else size


@cython.final
cdef class Decoder:
    cdef Model model
    cdef Normalizer denormalizer
    cdef bint reads_ids
    cdef bint unmarks_unknown
    cdef Table ids
    cdef Buffer surfaces
    cdef Buffer texts
    cdef Scanner scanner
    cdef Buffer waiting_bytes
    cdef Buffer line
    cdef Buffer out

    def __init__(self, Model model not None, bint ids, bint unmarks_unknown):
        self.model, self.reads_ids, self.unmarks_unknown = model, ids, unmarks_unknown
        self.ids = Table() if ids else model.ids_by_piece()
        if model.denormalizer is not None:
            self.denormalizer = Normalizer(model, undo=True)
        self.surfaces, self.texts, self.scanner = Buffer(), Buffer(), Scanner()
        self.waiting_bytes, self.line, self.out = Buffer(), Buffer(), Buffer()
        cdef const Piece* piece
        cdef Surface surface
        cdef int32_t id
        for id in range(model.count):
            piece = model.pieces + id
            surface = Surface(self.texts.size, 0, piece.kind, is_space_mark(piece.text))
            if piece.kind == BYTE:
                append_byte(self.texts, int(piece.text[3:5], 16))
            elif piece.kind == UNKNOWN:
                append(self.texts, <const char*>model.unknown_surface, len(model.unknown_surface))
            elif is_text(piece):
                append_unmarked(self.texts, piece.text, piece.size)
            surface.size = self.texts.size - surface.start
            surface.starts_with_mark &= is_text(piece) or piece.kind == UNKNOWN
            append(self.surfaces, &surface, sizeof(Surface))

    def __call__(self, bytes text not None, first_line):
        cdef Scanner scanner = self.scanner
        cdef Buffer line = self.line
        cdef bint squeezes = self.model.normalizer.squeezes_spaces
        cdef bint drops_marks = (
            squeezes or self.model.normalizer.dummy_prefix or self.model.normalizer.dummy_suffix
        )
        # Whether a mark at the start of the line would be dropped.
        cdef bint dropping = drops_marks
        cdef const Surface* surface
        cdef Py_ssize_t lines = 0, dropped
        cdef Word word
        cdef int32_t id
        cdef int count, i
        scanner.load(text)
        self.out.size = line.size = self.waiting_bytes.size = 0
        while count := scanner.next_batch(self.ids):
            for i in range(count):
                word = scanner.words[i]
                if word.size:
                    id = self.id_of(word, lines)
                    surface = <Surface*>self.surfaces.data + max(id, 0)
                    if id >= 0 and surface.kind == BYTE:
                        append_byte(self.waiting_bytes, self.texts.data[surface.start])
                    elif id < 0:
                        self.write_unknown(word)
                    else:
                        if self.waiting_bytes.size:
                            self.write_bytes()
                        dropped = 0
                        if not line.size and dropping and surface.starts_with_mark:
                            dropped, dropping = surface.kind != UNKNOWN, squeezes
                        append_word(
                            line, self.texts.data + surface.start + dropped, surface.size - dropped
                        )
                if ends_line(word):
                    self.end_line()
                    lines, dropping = lines + 1, drops_marks
        return self.out.take()

    cdef inline int32_t id_of(self, Word word, Py_ssize_t line) except -2:
        """The token's id, or -1 for a piece that the model lacks."""
        cdef Entry* entry
        if not self.reads_ids:
            entry = find(self.ids, word)
            return entry.number if entry else -1
        cdef int64_t id = 0
        cdef uint8_t digit
        for digit in word.start[:word.size]:
            id = 10 * id + digit - 48
            if not 48 <= digit <= 57 or id >= self.model.count:
                shown = word.start[:word.size].decode()[:60]
                raise LineError(line, f"{shown!r} is no id from 0 to {self.model.count - 1}")
        return id

    cdef int write_unknown(self, Word word) except -1:
        self.write_bytes()
        if self.unmarks_unknown:
            return append_unmarked(self.line, word.start, word.size)
        return append_word(self.line, word.start, word.size)

    cdef int write_bytes(self) except -1:
        cdef const uint8_t* at = self.waiting_bytes.data
        cdef const uint8_t* end = at + self.waiting_bytes.size
        cdef int size
        while at < end:
            size = valid_size(at, end)
            if size:
                append(self.line, at, size)
            else:
                append(self.line, b"\xef\xbf\xbd", 3)
            at += max(size, 1)
        self.waiting_bytes.size = 0
        return 0

    cdef int end_line(self) except -1:
        cdef Buffer out = self.out, line = self.line
        cdef Py_ssize_t start = out.size
        self.write_bytes()
        if self.denormalizer is None:
            append(out, line.data, line.size)
        else:
            self.denormalizer.write_line(line.data, line.data + line.size, out)
        line.size = 0
        # Pieces can spell a line end, which would shift the lines that follow.
        cdef uint8_t* found
        while found := <uint8_t*>memchr(out.data + start, 10, out.size - start):
            found[0], start = 32, found - out.data
        return append_byte(out, 10)
