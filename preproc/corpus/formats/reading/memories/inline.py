"""What TMX and XLIFF share: units with a text for each language, and inline codes in the texts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import chain

from preproc.corpus.formats.interface import Findings, PairBatch, ReadRequest, Shard
from preproc.corpus.formats.reading.languages.names import LanguageChoice, folded
from preproc.corpus.formats.reading.markup import ESCAPE, XmlReader
from preproc.corpus.formats.reading.memories.codes import UNNAMED, text_of_code
from preproc.corpus.formats.reading.memories.segments import (
    BREAK,
    GAP,
    Code,
    Role,
    Segment,
    plain,
    with_named_variables,
    with_numbered_tags,
)
from preproc.corpus.formats.reading.units import UnitCollector
from preproc.errors import PreprocError

# The elements that hold a code of the original, or stand for one.
CODES: dict[str, Role] = {
    **dict.fromkeys(["bpt", "bx", "sc"], "start"),
    **dict.fromkeys(["ept", "ex", "ec"], "end"),
    **dict.fromkeys(["it", "ph", "ut", "x"], "single"),
}
# The elements that stand for a pair of codes, and hold the text between them.
SPANS = {"g", "hi", "pc"}
# The type of a code that holds the hexadecimal number of a character which XML forbids.
CHARACTER_CODE = "x-preproc-character"
CODE_POINT = re.compile("0*(10|[0-9a-f])?[0-9a-f]{1,4}", re.IGNORECASE)


class UnitReader(XmlReader):
    """Gathers texts with their codes. A subclass's `start` and `end` get the tags outside them."""

    def __init__(self, shard: Shard, request: ReadRequest, findings: Findings) -> None:
        super().__init__(shard.files[0], request, findings)
        for name, column in (*request.columns.items(), *request.extra_columns.items()):
            if isinstance(column, int):
                raise PreprocError(f"{self.file} has no numbered columns; give a name for {name}")
        self.units = UnitCollector(shard, request, "unit")
        self.languages = LanguageChoice(self.file, request, findings)
        # How many units were read.
        self.count = 0
        # For the next batch: how many formatting tags were left out, by unit.
        self.formatting_tags: dict[int, int] = {}
        # Whether a text may have had a code since the last unit. Most have none, which saves work.
        self.has_codes = False
        # The text that is being read, or was read last, and the depth of its element.
        self.text: list[str | Code] = []
        self._text_depth = 0
        # The content, depth and attributes of the open code within that text.
        self._content: list[str] = []
        self._code_depth = 0
        self._attributes: dict[str, str] = {}
        # The codes that will end the open spans.
        self._span_ends: list[Code] = []

    def batches(self) -> Iterator[PairBatch]:
        for share in chain(self.parse(), [1]):
            yield self.units.take(share)._replace(formatting_tags=self.formatting_tags)
            self.formatting_tags = {}

    def start_mark(self, attributes: dict[str, str]) -> None:
        """Handle the start of a <mrk> within a text."""

    def end_mark(self) -> None:
        """Handle the end of a <mrk> within a text."""

    def code(self, tag: str, attributes: dict[str, str], content: str, role: Role) -> Code:
        """The code that an element stands for, by TMX's attributes."""
        type, pair_id = attributes.get("type", ""), attributes.get("i", "")
        text = text_of_code(content, type, is_paired=role != "single" or tag == "it")
        return Code(text, role, pair_id, attributes.get("x", pair_id), type + content)

    def span(self, tag: str, attributes: dict[str, str]) -> tuple[Code, Code]:
        """The codes at the start and the end of a span."""
        return self.code(tag, attributes, "", "start"), self.code(tag, attributes, "", "end")

    def start_text(self) -> list[str | Code]:
        """Return a list that will receive the text of the element that is starting."""
        self.text, self._text_depth = [], len(self.tags)
        self.on_start, self.on_end = self._start_in_text, self._end_in_text
        self.collect(self.text)  # type: ignore[arg-type]
        return self.text

    def _start_in_text(self, tag: str, attributes: dict[str, str]) -> None:
        if self._code_depth:
            if tag == "sub":  # a text of its own, such as a footnote
                self.collect(None)
            elif "val" in attributes:
                self._content.append(_as_memoq_code(tag, attributes))
        elif tag in CODES or (tag == "mrk" and is_deletion(attributes)):
            self._content, self._code_depth, self._attributes = [], len(self.tags), attributes
            self.collect(self._content)
        elif tag in SPANS:
            self.has_codes = True
            start, end = self.span(tag, attributes)
            self.text.append(start)
            self._span_ends.append(end)
        elif tag == "cp":
            self.text.append(self._character(attributes.get("hex", "")))
        elif "val" in attributes:
            self.has_codes = True
            self.text.append(self.code(tag, {}, _as_memoq_code(tag, attributes), "single"))
        elif tag == "mrk":
            self.start_mark(attributes)
        else:
            self._add_if_break(tag)

    def _end_in_text(self, tag: str) -> None:
        if self._text_depth == (depth := len(self.tags)):
            self.on_start, self.on_end = self.start, self.end
            self.collect(None)
        elif self._code_depth == depth:
            self.collect(self.text)  # type: ignore[arg-type]
            self._code_depth, content, self.has_codes = 0, "".join(self._content), True
            if tag == "mrk":
                self.text.append(GAP)
            elif self._attributes.get("type") == CHARACTER_CODE:
                self.text.append(self._character(content))
            else:
                self.text.append(self.code(tag, self._attributes, content, CODES[tag]))
        elif self._code_depth:
            if self._code_depth + 1 == depth:
                self.collect(self._content)
        elif tag in SPANS:
            self.text.append(self._span_ends.pop())
        elif tag == "mrk":
            self.end_mark()
        else:
            self._add_if_break(tag)

    def _add_if_break(self, tag: str) -> None:
        """Some tools leave HTML's elements in a text, where <br/> or <p> parts two words."""
        if text_of_code("", tag) == " ":
            self.text.append(BREAK)

    def add_unit(
        self,
        names: tuple[str, ...],
        texts: Sequence[Segment | None],
        values: Mapping[str, Segment],
        reason: str | None = None,
    ) -> bool:
        """Add a unit, and return whether it has every wanted language.

        `names` and `texts` are its language tags and their texts. `values` has its attributes and
        properties, whole or in pieces, from which the extra columns come. With a `reason`, the
        unit is listed as rejected.
        """
        places = self.languages.places(names)
        if (first := places[0]) is not None and first in places[1:]:
            raise self.error(f"{names[first]} cannot be both languages")
        sides = [None if at is None else texts[at] for at in places]
        is_whole = None not in sides
        self.count += 1
        if self.has_codes:
            row = self._texts_of(sides, is_pair=is_whole and not reason)
        else:
            row = [None if side is None else plain(side) for side in sides]
        if self.request.extra_columns:
            values = {folded(key): value for key, value in values.items()}
        for name, key in self.request.extra_columns.items():
            row.append(plain(values.get(folded(str(key)), [])))
            if folded(str(key)) in values and name not in self.findings.extra_found:
                self.findings.extra_found.append(name)
        if reason:
            self.units.reject(self.count, reason, row)
        else:
            self.units.add(self.count, row)
        return is_whole

    def _texts_of(self, sides: Sequence[Segment | None], *, is_pair: bool) -> list[str | None]:
        """Each side's text. The formatting of a pair is written as tags, or else counted."""
        segments = [side or () for side in sides]
        codes = [code.text for side in segments for code in side if not isinstance(code, str)]
        if UNNAMED in codes:
            segments = with_named_variables(segments)
        if is_pair and self.request.inline != "keep":
            self.formatting_tags[self.count] = codes.count(None)
        elif is_pair and None in codes:
            segments = with_numbered_tags(segments)
        return [None if sides[at] is None else plain(side) for at, side in enumerate(segments)]

    def _character(self, number: str) -> str:
        """The character with this hexadecimal number, escaped in case it is half a pair."""
        if not CODE_POINT.fullmatch(number):
            raise self.error(f"{number!r} is the number of no character")
        return f"{ESCAPE}{code};" if (code := int(number, 16)) <= 0xFFFF else chr(code)


def _as_memoq_code(tag: str, attributes: dict[str, str]) -> str:
    """An element such as <mq:ch>, in the form that it has as a code's content."""
    return f'<{tag} val="{escape(attributes["val"])}"/>'


def is_deletion(attributes: dict[str, str]) -> bool:
    """Whether a <mrk> is a tracked deletion of Trados or memoQ."""
    kind = attributes.get("mtype", "")
    return (
        kind in ("x-sdl-deleted", "x-sdl-feedback-deleted") or attributes.get("mq:tctype") == "del"
    )
