"""Reading a run of ordinary TMX units: those with every language, and plain text on one line.

The caller has expat check that the run is well-formed, so this only finds its way in it.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr, memcmp, strlen

from preproc.native._words cimport Buffer, append, append_byte

cdef enum:
    MOST_SIDES = 2

# Kept between calls, since fresh buffers would cost their page faults.
cdef list columns = [Buffer() for _ in range(MOST_SIDES)]


def read_units(bytes text not None, Py_ssize_t start, dict sides_of_tags not None, int sides,
               Py_ssize_t limit):
    """Return where the run ends, how many units it has, and the lines of each side."""
    if not (0 <= start <= len(text) and 0 < sides <= MOST_SIDES):
        raise ValueError("no such place in the text")
    cdef UnitScanner scanner = UnitScanner()
    cdef const uint8_t* base = text
    cdef Py_ssize_t[MOST_SIDES] sizes = [0, 0]
    cdef Py_ssize_t count = 0
    cdef int side
    scanner.at, scanner.end = base + start, base + len(text)
    scanner.sides_of_tags, scanner.sides, scanner.limit = sides_of_tags, sides, limit
    for side in range(sides):
        (<Buffer>columns[side]).size = 0
    while scanner.read_unit():
        start, count = scanner.at - base, count + 1
        for side in range(sides):
            sizes[side] = (<Buffer>columns[side]).size
    for side in range(sides):
        (<Buffer>columns[side]).size = sizes[side]
    return start, count, [(<Buffer>columns[side]).take() for side in range(sides)]


@cython.final
cdef class UnitScanner:
    """Each method returns false at whatever is not ordinary."""

    cdef const uint8_t* at
    cdef const uint8_t* end
    cdef dict sides_of_tags
    cdef int sides
    cdef Py_ssize_t limit
    # Of the last tag.
    cdef bytes language

    cdef int read_unit(self) except -1:
        cdef int side, found = 0
        if not (self.start_tag(b"<tu", False) and self.skip_notes()):
            return False
        while self.start_tag(b"<tuv", True):
            side = self.sides_of_tags.get(self.language, -1)
            if side < 0 or not (self.skip_notes() and self.start_tag(b"<seg", False)):
                return False
            if side < self.sides and not found >> side & 1:
                found |= 1 << side
                if not self.copy_text(<Buffer>columns[side]):
                    return False
            elif not self.skip_text():
                return False
            if not (self.take(b"</seg>") and self.skip_notes() and self.take(b"</tuv>")):
                return False
        return found == (1 << self.sides) - 1 and self.skip_notes() and self.take(b"</tu>")

    cdef int skip_notes(self) except -1:
        while True:
            if self.start_tag(b"<prop", False):
                if not (self.skip_text() and self.take(b"</prop>")):
                    return False
            elif self.start_tag(b"<note", False):
                if not (self.skip_text() and self.take(b"</note>")):
                    return False
            else:
                return True

    cdef int start_tag(self, const char* start, bint wants_language) except -1:
        """On failure, only whitespace is passed."""
        cdef const uint8_t* close
        cdef bint is_language
        self.skip_space()
        cdef const uint8_t* before = self.at
        if wants_language:
            self.language = None
        if self.take(start) and self.at < self.end and self.at[0] in b"> \t\r\n":
            while True:
                self.skip_space()
                if self.take(b">"):
                    return True
                is_language = wants_language and (
                    self.take(b"xml:lang=") or (self.language is None and self.take(b"lang="))
                )
                while self.at < self.end and self.at[0] not in b"\"'<>":
                    self.at += 1
                if self.at == self.end or self.at[0] in b"<>":
                    break
                close = <const uint8_t*>memchr(self.at + 1, self.at[0], self.end - self.at - 1)
                if not close:
                    break
                if is_language:
                    self.language = self.at[1:close - self.at]
                self.at = close + 1
        self.at = before
        return False

    cdef int copy_text(self, Buffer column) except -1:
        cdef const uint8_t* start = self.at
        cdef const uint8_t* reference
        cdef uint8_t byte, is_unusual = 0
        if not self.skip_text() or self.at - start > self.limit:
            return False
        cdef const uint8_t* stop = self.at
        for byte in start[:stop - start]:
            is_unusual |= (byte == 10) | (byte == 13)
        if is_unusual:
            return False
        while True:
            reference = <const uint8_t*>memchr(start, 38, stop - start)
            append(column, start, (reference if reference else stop) - start)
            if not reference:
                break
            self.at = reference + 1
            if not self.copy_reference(column):
                return False
            start = self.at
        self.at = stop
        append_byte(column, 10)
        return True

    cdef int copy_reference(self, Buffer column) except -1:
        """A `<` follows it somewhere, so the scan stays within the text."""
        cdef uint32_t code = 0, base = 10
        cdef bytes character
        if self.take(b"#"):
            if self.take(b"x"):
                base = 16
            while code < 0x110000 and self.at[0] in b"0123456789abcdefABCDEF":
                code = code * base + (self.at[0] & 15) + (9 if self.at[0] > 64 else 0)
                self.at += 1
            if not (self.take(b";") and 32 <= code < 0x110000) or 0xD800 <= code <= 0xDFFF:
                return False
            character = chr(code).encode()
            append(column, <const char*>character, len(character))
            return True
        code = (
            38 if self.take(b"amp;") else 60 if self.take(b"lt;") else 62 if self.take(b"gt;")
            else 34 if self.take(b"quot;") else 39 if self.take(b"apos;") else 0
        )
        append_byte(column, code)
        return code != 0

    cdef inline bint skip_text(self) noexcept:
        cdef const uint8_t* tag = <const uint8_t*>memchr(self.at, 60, self.end - self.at)
        if tag:
            self.at = tag
        return tag != NULL

    cdef inline void skip_space(self) noexcept:
        while self.at < self.end and self.at[0] in b" \t\r\n":
            self.at += 1

    cdef inline bint take(self, const char* expected) noexcept:
        cdef Py_ssize_t size = strlen(expected)
        if self.end - self.at < size or memcmp(self.at, expected, size):
            return False
        self.at += size
        return True
