"""Reading a run of ordinary TMX units: those whose text is on one line, with at most simple codes.

The caller has expat check that the run is well-formed, so this kernel checks no syntax.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr, memcmp, strlen

from preproc.native._words cimport Buffer, append, append_byte

cdef enum:
    MOST_SIDES = 2
    MOST_HIGHLIGHTS = 100

# Kept between calls, since fresh buffers would cost their page faults.
cdef list columns = [Buffer() for _ in range(MOST_SIDES)]


def read_units(bytes text not None, Py_ssize_t start, dict sides_of_tags not None, int sides,
               Py_ssize_t limit):
    """Return where the run ends, a 1 for each unit that lacks a side, and the sides' lines."""
    if not (0 <= start <= len(text) and 0 < sides <= MOST_SIDES):
        raise ValueError("no such place in the text")
    cdef UnitScanner scanner = UnitScanner()
    cdef const uint8_t* base = text
    cdef Py_ssize_t[MOST_SIDES] sizes = [0, 0]
    cdef bytearray lacking = bytearray()
    cdef int side
    scanner.at, scanner.end = base + start, base + len(text)
    scanner.sides_of_tags, scanner.sides, scanner.limit = sides_of_tags, sides, limit
    for side in range(sides):
        (<Buffer>columns[side]).size = 0
    while scanner.read_unit():
        start = scanner.at - base
        lacking.append(scanner.lacks_side)
        for side in range(sides):
            sizes[side] = (<Buffer>columns[side]).size
    for side in range(sides):
        (<Buffer>columns[side]).size = sizes[side]
    return start, lacking, [(<Buffer>columns[side]).take() for side in range(sides)]


cdef bint may_stand_for_text(const uint8_t* at, const uint8_t* end) noexcept:
    """Whether a code could be one that the parser knows: a break, or a character."""
    cdef uint8_t first, second
    while at + 2 < end:
        first, second = at[0] | 32, at[1] | 32
        if (first == b"b" and second == b"r") or (first == b"l" and second == b"b"):
            return True
        if not memcmp(at, b"&#", 2) or not memcmp(at, b"x-p", 3) or not memcmp(at, b"x-t", 3):
            return True
        if (at[0] == b"\\" and second in b"lptnr") or (first == b"m" and second == b"q"):
            return True
        at += 1
    return False


@cython.final
cdef class UnitScanner:
    """Steps through units. Each method returns false where it meets anything not ordinary."""

    cdef const uint8_t* at
    cdef const uint8_t* end
    cdef dict sides_of_tags
    cdef int sides
    cdef Py_ssize_t limit
    # The last start tag's language, and whether it closed itself.
    cdef bytes language
    cdef bint is_empty
    # Whether the last unit lacks a wanted language.
    cdef bint lacks_side

    cdef int read_unit(self) except -1:
        cdef int side, found = 0
        cdef Buffer column
        if not (self.start_tag(b"<tu", False) and self.skip_notes()):
            return False
        while self.start_tag(b"<tuv", True):
            side = self.sides_of_tags.get(self.language, -1)
            if side < 0 or not (self.skip_notes() and self.start_tag(b"<seg", False)):
                return False
            column = None
            if side < self.sides and not found >> side & 1:
                found |= 1 << side
                column = <Buffer>columns[side]
            if not (self.read_segment(column) and self.skip_notes() and self.take(b"</tuv>")):
                return False
        self.lacks_side = found != (1 << self.sides) - 1
        for side in range(self.sides):
            append_byte(<Buffer>columns[side], 10)
        return self.skip_notes() and self.take(b"</tu>")

    cdef int read_segment(self, Buffer column) except -1:
        """Append a segment's text to the column, or skip it if that is None."""
        cdef const uint8_t* start = self.at
        cdef const uint8_t* tag
        cdef int highlights = 0
        while self.skip_text() if column is None else self.copy_text(column):
            if self.take(b"</seg>"):
                return self.at - start <= self.limit
            tag = self.at
            if self.start_tag(b"<hi", False):
                highlights += 1
            elif not (
                self.take(b"</hi>")
                or self.skip_code(b"<bpt", b"</bpt>")
                or self.skip_code(b"<ept", b"</ept>")
                or self.skip_code(b"<ph", b"</ph>")
                or self.skip_code(b"<it", b"</it>")
                or self.skip_code(b"<ut", b"</ut>")
            ):
                break
            if highlights > MOST_HIGHLIGHTS or may_stand_for_text(tag, self.at):
                break
        return False

    cdef int skip_code(self, const char* start, const char* end) except -1:
        cdef const uint8_t* before = self.at
        if self.any_start_tag(start, False):
            if self.is_empty or (self.skip_text() and self.take(end)):
                return True
        self.at = before
        return False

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
        cdef const uint8_t* before = self.at
        if not self.any_start_tag(start, wants_language):
            return False
        if self.is_empty:
            self.at = before
        return not self.is_empty

    cdef int any_start_tag(self, const char* start, bint wants_language) except -1:
        """Step over a tag that begins with `start`. On failure, skip only whitespace."""
        cdef const uint8_t* close
        cdef bint is_language
        self.skip_space()
        cdef const uint8_t* before = self.at
        if wants_language:
            self.language = None
        if self.take(start) and self.at < self.end and self.at[0] in b">/ \t\r\n":
            while True:
                self.skip_space()
                self.is_empty = self.take(b"/>")
                if self.is_empty or self.take(b">"):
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
        if not self.skip_text():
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
        return True

    cdef int copy_reference(self, Buffer column) except -1:
        """Append an entity's character. A `<` follows somewhere, which bounds the scan."""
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
