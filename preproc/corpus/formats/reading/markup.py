"""Streaming XML and SGML: the text in its declared encoding, and a parser with safe limits."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import chain
from typing import ClassVar
from xml.parsers import expat

from preproc.corpus.formats.interface import Findings, ReadRequest
from preproc.corpus.formats.reading.units import share_read, too_long
from preproc.errors import DamagedInput, LineError, PreprocError
from preproc.files.paths import NamedPath
from preproc.files.reading import encodings
from preproc.files.reading.reader import BLOCK_BYTES
from preproc.files.reading.source import Source, open_sources
from preproc.native.scan import count_lines, is_utf8

DECLARATION = re.compile(rb"""\A\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]{1,40})["']""")
# An entity or a multi-byte character that is cut off at a piece's end.
OPEN_END = re.compile(rb"(&[#\w]{0,12}|[\xc0-\xff][\x80-\xbf]{0,3})\Z")
DEEPEST_ELEMENT = 200
LONGEST_ENTITY = 64
# A unit, with its markup and all its languages, may be this many times the longest line.
LINES_IN_UNIT = 4
# The format for each root element. Any other root is a test set's.
ROOTS = {"tmx": "tmx", "xliff": "xliff", "martif": "tbx", "tbx": "tbx"}

# XML forbids some characters that tools write all the same. They pass the parser as this
# noncharacter, their number and a semicolon.
ESCAPE = "\ufdd0"
FORBIDDEN = re.compile(f"[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff{ESCAPE}]")
MAYBE_FORBIDDEN = re.compile(
    rb"[\0-\x08\x0b\x0c\x0e-\x1f]|\xef\xb7\x90|\xef\xbf[\xbe\xbf]|&#(?:x([0-9a-fA-F]{1,4})|(\d{1,5}));"
)
# Most pieces have no control character and none of these, which is much quicker to find out.
FORBIDDEN_STARTS = b"&#", b"\xef\xb7", b"\xef\xbf"
NO_CONTROLS = b"\t\n\r" + bytes(range(32, 256))
ESCAPED = re.compile(rf"{ESCAPE}(\d{{1,5}});")


def markup_pieces(
    path: NamedPath, request: ReadRequest, findings: Findings
) -> Iterator[tuple[bytes, float]]:
    """The file as pieces of valid UTF-8, cut after a tag if possible, with the share read."""
    with open_sources([path], request.reading) as (source,):
        held, lines = bytearray(), 0
        try:
            encoding, pieces = as_declared(source, request, findings, DECLARATION)
            for piece in chain(filter(None, pieces), [b""]):
                held += piece
                if end := _end_of_piece(held) if piece else len(held):
                    text = bytes(held[:end])
                    del held[:end]
                    if not is_utf8(text):
                        text = encodings.mended(text, encoding, request.reading.on_invalid)
                    lines += count_lines(text)
                    yield text, share_read(source)
        except DamagedInput as error:
            raise LineError(lines, str(error)).located(source.name) from None
        except LineError as error:
            raise error.located(source.name, lines) from None
        source.check_unchanged()


def _end_of_piece(text: bytearray) -> int:
    """The offset after the last tag. Long text without one is cut between two characters."""
    if (end := text.rfind(b">") + 1) or len(text) < BLOCK_BYTES:
        return end
    return open_end.start() if (open_end := OPEN_END.search(text, len(text) - 16)) else len(text)


def as_declared(
    source: Source, request: ReadRequest, findings: Findings, declaration: re.Pattern[bytes]
) -> tuple[str, Iterator[bytes]]:
    """The file's encoding, and its text in UTF-8. A BOM or `--encoding` beats a declaration."""
    head, encoding = next(source.pieces, b""), source.reading.encoding or "utf-8"
    pieces = chain([head], source.pieces)
    declared = declaration.search(head)
    if not declared or source.start or request.reading.encoding or encoding != "utf-8":
        return encoding, pieces
    try:
        named = encodings.canonical_encoding(declared[1].decode())
    except PreprocError:
        problem = f"it declares the unknown encoding {declared[1].decode()}; pass --encoding"
        raise DamagedInput(problem) from None
    if named.startswith(("utf-8", "utf-16", "utf-32")):  # a wide one would not have matched
        return encoding, pieces
    whole = head.rstrip(bytes(range(0x80, 0x100)))  # the last character may be cut off
    if not whole.isascii() and is_utf8(whole):
        findings.warnings.append(
            f"{source.name} declares {named}, but is read as the UTF-8 it holds"
        )
        return encoding, pieces
    return named, encodings.transcoded(pieces, named)


def with_forbidden_hidden(piece: bytes, name: Callable[[bytes, int], object]) -> bytes:
    """Write each character that XML forbids as ESCAPE, `name(spelling, number)` and a semicolon."""

    def hidden(match: re.Match[bytes]) -> bytes:
        spelling, hexadecimal, decimal = match.group(0, 1, 2)
        code = int(hexadecimal, 16) if hexadecimal else int(decimal or ord(spelling.decode()))
        is_forbidden = FORBIDDEN.match(chr(code))
        return f"{ESCAPE}{name(spelling, code)};".encode() if is_forbidden else spelling

    if piece.translate(None, NO_CONTROLS) or any(start in piece for start in FORBIDDEN_STARTS):
        return MAYBE_FORBIDDEN.sub(hidden, piece)
    return piece


def unescaped(text: str) -> str:
    """Restore the forbidden characters that were hidden from the parser behind `ESCAPE`."""
    if ESCAPE not in text:
        return text
    # Java's tools write an emoji as two references, one for each half.
    halves = ESCAPED.sub(lambda match: chr(int(match[1])), text)
    return halves.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


class XmlReader(ABC):
    """A streaming parser that fetches nothing, expands no long entity, and holds one unit."""

    # The name of the format that the subclass reads.
    format: ClassVar[str]
    # The advice for a file that is not well-formed.
    remedy = "mend it, or get the file again"

    def __init__(self, file: NamedPath, request: ReadRequest, findings: Findings) -> None:
        self.file, self.request, self.findings = file, request, findings
        # The open elements, outermost first.
        self.tags: list[str] = []
        # The lines that a subclass has read without the parser.
        self.lines_passed = 0
        self.bytes_fed = 0
        # The offset of the open unit, if there is one.
        self.unit_start: int | None = None
        # The offset up to which the parser has reported.
        self._parsed = 0
        # The root's namespace prefix, such as `xlf:`, which is taken off all tags.
        self._prefix = ""
        self._text: list[str] | None = None
        # The handlers of start and end tags, which a subclass may exchange for a while.
        self.on_start: Callable[[str, dict[str, str]], None] = self.start
        self.on_end: Callable[[str], None] = self.end
        self.parser = parser = expat.ParserCreate("utf-8", intern=None)
        parser.buffer_text = parser.specified_attributes = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = lambda tag: self.on_end(self.tags.pop())
        parser.EntityDeclHandler = self._check_entity
        parser.SkippedEntityHandler = self._add_entity
        # This sends undeclared entities to `_add_entity`, where they would be errors.
        parser.UseForeignDTD(True)

    @abstractmethod
    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """Handle a start tag. Here and in `end`, `self.tags` has only the enclosing elements."""

    @abstractmethod
    def end(self, tag: str) -> None:
        """Handle an end tag."""

    def parse(self) -> Iterator[float]:
        """Parse the whole file, and yield the share that is read after each piece."""
        for piece, share in markup_pieces(self.file, self.request, self.findings):
            self.feed(piece)
            yield share
        self.finish()

    def finish(self) -> None:
        """Refuse a file that is empty or cut short."""
        if not self.bytes_fed:
            raise PreprocError(f"{self.file} is empty")
        self._parse(b"", is_last=True)

    def collect(self, text: list[str] | None) -> None:
        """From now on, append character data to this list, or drop it if that is None."""
        self._text = text
        self.parser.CharacterDataHandler = None if text is None else text.append

    def feed(self, piece: bytes) -> None:
        """Parse one piece, and refuse a unit, a tag or a text that has grown too long."""
        piece = self.for_parser(piece)
        self.bytes_fed += len(piece)
        self._parse(piece, is_last=False)
        self._parsed = max(self._parsed, self.parser.CurrentByteIndex)
        limit = self.request.reading.max_line_bytes
        held = self.bytes_fed - (self._parsed if self.unit_start is None else self.unit_start)
        if (
            held > LINES_IN_UNIT * max(limit, BLOCK_BYTES)
            or sum(map(len, self._text or ())) > limit
        ):
            raise self.error(too_long(limit))

    def for_parser(self, piece: bytes) -> bytes:
        """The piece as the parser gets it, and as its offsets count it."""
        return with_forbidden_hidden(piece, lambda _, code: code)

    def error(self, problem: str) -> PreprocError:
        line = self.parser.CurrentLineNumber + self.lines_passed
        return PreprocError(f"{self.file}, line {line}: {problem}")

    def _parse(self, piece: bytes, *, is_last: bool) -> None:
        try:
            self.parser.Parse(piece, is_last)
        except expat.ExpatError as error:
            if is_last and self.tags:
                raise self.error(
                    f"<{self.tags[-1]}> is not closed; is the file cut short?"
                ) from None
            raise self.error(f"{expat.ErrorString(error.code)}; {self.remedy}") from None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self.tags:
            self._check_root(tag)
        elif len(self.tags) > DEEPEST_ELEMENT:
            raise self.error(f"elements are nested more than {DEEPEST_ELEMENT} deep")
        self.on_start(tag := tag.removeprefix(self._prefix).lower(), attributes)
        self.tags.append(tag)

    def _check_root(self, tag: str) -> None:
        name = tag.rpartition(":")[2]
        self._prefix = tag.removesuffix(name)
        if (format := ROOTS.get(name.lower(), "xml")) != self.format:
            raise self.error(
                f"the file starts with <{tag}>, so it is no {self.format}; {self.advice(format)}"
            )

    def advice(self, format: str) -> str:
        """What to do with a file that turns out to have this other format."""
        return f"try {self.request.hint('format', format)}"

    def _check_entity(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if is_parameter or value is None or len(value) > LONGEST_ENTITY or {*value} & {*"&<"}:
            raise self.error(
                f"the entity {name} is refused, as it is not just a few characters; "
                "write its text in its place"
            )

    def _add_entity(self, name: str, is_parameter: bool) -> None:
        """Resolve an undeclared entity as HTML's, which files that rely on a DTD mostly mean."""
        from html.entities import html5

        if self._text is not None:
            if f"{name};" not in html5:
                raise self.error(f"the entity &{name}; is not defined; write its text in its place")
            self._text.append(html5[f"{name};"])
