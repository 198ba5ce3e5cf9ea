"""Parsing XLIFF a piece at a time, into a tree for each unit."""

import re
from typing import NamedTuple

from preproc.corpus.formats.interface import Findings, ReadRequest
from preproc.corpus.formats.reading.markup import ESCAPE, XmlReader, with_forbidden_hidden
from preproc.corpus.formats.xliff import PO_HEADER, phrase_prefix
from preproc.files.paths import NamedPath
from preproc.filling.interface import Original
from preproc.filling.xliff.elements import Element, Window
from preproc.filling.xliff.units import Inherited

HIDDEN = re.compile(f"{ESCAPE}([0-9a-f]+);")
LINE_END = re.compile(r"\r\n?|\n")
# A character reference or a line end that the next piece may complete.
UNFINISHED = re.compile(r"(?:&#?\w{0,5}|\r)\Z")


class ParsedUnit(NamedTuple):
    element: Element
    inherited: Inherited


class UnitParser(XmlReader):
    """Keeps the file's text in `window`, and adds each complete unit to `units`."""

    format = "xliff"

    def __init__(self, original: Original) -> None:
        request = ReadRequest(languages=(), reading=original.reading)
        super().__init__(NamedPath(original.name, original.name), request, Findings())
        self.window = Window()
        self.units: list[ParsedUnit] = []
        self.root: Element | None = None
        # The prefix of Phrase's attributes, in a file of Phrase.
        self.phrase: str | None = None
        self.line_end = ""
        self._held = ""
        # One for each open element outside a unit.
        self._inherited = [Inherited()]
        # The open unit and its open descendants, and the characters since the last tag.
        self._open: list[Element] = []
        self._characters: list[str] = []

    def add(self, text: str) -> None:
        """Parse the next piece of the file. An empty one ends it."""
        joined = self._held + text
        cut = text and UNFINISHED.search(joined, max(len(joined) - 8, 0))
        self._held = cut[0] if cut else ""
        piece = joined.removesuffix(self._held)
        self.feed(piece.encode())
        if not self.line_end and (line_end := LINE_END.search(piece)):
            self.line_end = line_end[0]
        if not text:
            self.finish()

    def for_parser(self, piece: bytes) -> bytes:
        piece = with_forbidden_hidden(piece, lambda spelling, _: spelling.hex())
        self.window.data += piece
        return piece

    def advice(self, format: str) -> str:
        return "only XLIFF, PO, SRT and WebVTT are translated as files"

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._inherited.append(self._inherited[-1].within(attributes))
        if tag in ("trans-unit", "unit"):
            self.unit_start = self.parser.CurrentByteIndex
            self._open.append(Element(self.window, tag, attributes, self.unit_start))
            self.on_start, self.on_end = self._start_in_unit, self._end_in_unit
            self.collect(self._characters)
        elif not self.tags:
            self.root = Element(self.window, tag, attributes, self.parser.CurrentByteIndex)
            self.phrase = phrase_prefix(attributes)

    def end(self, tag: str) -> None:
        self._inherited.pop()

    def _start_in_unit(self, tag: str, attributes: dict[str, str]) -> None:
        element = Element(self.window, tag, attributes, self.parser.CurrentByteIndex)
        self._add_characters().children.append(element)
        self._open.append(element)

    def _end_in_unit(self, tag: str) -> None:
        element = self._add_characters()
        element.content_end = self.parser.CurrentByteIndex
        self._open.pop()
        if not self._open:
            inherited, self.unit_start = self._inherited.pop(), None
            self.on_start, self.on_end = self.start, self.end
            self.collect(None)
            if element.attributes.get("restype") != PO_HEADER:
                self.units.append(ParsedUnit(element, inherited))

    def _add_characters(self) -> Element:
        """Add the characters since the last tag to the innermost open element, and return that."""
        element = self._open[-1]
        if self._characters:
            element.children.append("".join(self._characters))
            self._characters.clear()
        return element


def revealed(text: str) -> str:
    """The text with the characters that were hidden from the parser, as the file spelled them."""
    return HIDDEN.sub(lambda hidden: bytes.fromhex(hidden[1]).decode(), text)
