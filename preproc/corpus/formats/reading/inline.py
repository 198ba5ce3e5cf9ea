"""What TMX and XLIFF share: units with a text for each language, and inline codes in the texts."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence

from preproc.corpus.formats.interface import Findings, PairBatch, ReadRequest, Shard
from preproc.corpus.formats.reading.markup import ESCAPE, XmlReader, unescaped
from preproc.corpus.formats.reading.names import LanguageChoice, folded
from preproc.corpus.formats.reading.units import UnitCollector
from preproc.errors import PreprocError

# Codes: elements that hold the original's formatting. Others, such as <g>, hold text.
CODES = {"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec"}
# The type of a code that holds the hexadecimal number of a character which XML forbids.
CHARACTER_CODE = "x-preproc-character"
BREAK_TYPES = {"lb", "x-lb", "xlf:lb", "x-br", "x-html-br", "x-tab"}
# A line break or a tab: in HTML, in RTF or a program's string, and in memoQ.
BREAK_CODE = re.compile(
    r"""\s*(</?br\b[^<>]*>|\{?\\(line|par|tab|n|r\\n|t) ?\}?|<mq:ch val=["']\s+["'] ?/>)\s*""",
    re.IGNORECASE,
)
# Stands for a break code until it is known whether it parts two words.
BREAK = f"{ESCAPE}break;"
BREAKS = re.compile(f"(?:{BREAK})+")
CODE_POINT = re.compile("0*(10|[0-9a-f])?[0-9a-f]{1,4}", re.IGNORECASE)


class UnitReader(XmlReader):
    """Gathers texts without their codes. A subclass handles the structure around the texts."""

    def __init__(self, shard: Shard, request: ReadRequest, findings: Findings) -> None:
        super().__init__(shard.files[0], request, findings)
        for name, column in (*request.columns.items(), *request.extra_columns.items()):
            if isinstance(column, int):
                raise PreprocError(f"{self.file} has no numbered columns; give a name for {name}")
        self.units = UnitCollector(shard, request, "unit")
        self.languages = LanguageChoice(self.file, request, findings)
        # How many units were read.
        self.count = 0
        # The text that is being read, and the depth of its element.
        self.text: list[str] | None = None
        self._text_depth = 0
        # The content, depth and type of the open code within that text.
        self._code: list[str] = []
        self._code_depth = 0
        self._code_type = ""

    def batches(self) -> Iterator[PairBatch]:
        yield from map(self.units.take, self.parse())
        yield self.units.take(1)

    @abstractmethod
    def start_structure(self, tag: str, attributes: dict[str, str]) -> None:
        """Handle a start tag outside any text."""

    @abstractmethod
    def end_structure(self, tag: str) -> None:
        """Handle an end tag outside any text."""

    def start_inline(self, tag: str, attributes: dict[str, str]) -> None:
        """Handle a start tag within a text, unless it is a code's."""

    def end_inline(self, tag: str) -> None:
        """Handle an end tag within a text, unless it is a code's."""

    def stands_for_break(self, attributes: dict[str, str]) -> bool:
        """Whether a code whose content is stored elsewhere is a line break or a tab."""
        return False

    def start_text(self) -> list[str]:
        """Return a list that will receive the text of the element that is starting."""
        self.text, self._text_depth = [], len(self.tags)
        self.collect(self.text)
        return self.text

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if self.text is None:
            self.start_structure(tag, attributes)
        elif self._code_depth:
            return
        elif tag in CODES or (tag == "mrk" and _is_deletion(attributes)):
            types = (attributes.get(key) for key in ("subType", "ctype", "type"))
            self._code, self._code_depth = [], len(self.tags)
            is_break = self.stands_for_break(attributes)
            self._code_type = "lb" if is_break else next(filter(None, types), "")
            self.collect(self._code)
        elif tag == "cp":
            self.text.append(self._character(attributes.get("hex", "")))
        else:
            self.start_inline(tag, attributes)

    def end(self, tag: str) -> None:
        if self.text is None:
            self.end_structure(tag)
        elif self._code_depth == len(self.tags):
            self.collect(self.text)
            self._code_depth, code = 0, "".join(self._code)
            if self._code_type == CHARACTER_CODE:
                self.text.append(self._character(code))
            elif self._code_type in BREAK_TYPES or BREAK_CODE.fullmatch(code):
                self.text.append(BREAK)
        elif self._text_depth == len(self.tags):
            self.collect(None)
            self.text = None
        elif not self._code_depth:
            self.end_inline(tag)

    def add_unit(
        self,
        names: tuple[str, ...],
        texts: Sequence[list[str] | None],
        values: Mapping[str, Sequence[str]],
    ) -> bool:
        """Add a unit, and return whether it has every wanted language.

        `names` and `texts` are its language tags and their texts. `values` has its attributes and
        properties, whole or in pieces, from which the extra columns come.
        """
        places = self.languages.places(names)
        if (first := places[0]) is not None and first in places[1:]:
            raise self.error(f"{names[first]} cannot be both languages")
        row = [None if at is None or (text := texts[at]) is None else plain(text) for at in places]
        if self.request.extra_columns:
            values = {folded(key): value for key, value in values.items()}
        for name, key in self.request.extra_columns.items():
            row.append(plain(values.get(folded(str(key)), [])))
            if folded(str(key)) in values and name not in self.findings.extra_found:
                self.findings.extra_found.append(name)
        self.count += 1
        self.units.add(self.count, row)
        return None not in row

    def _character(self, number: str) -> str:
        """The character with this hexadecimal number, escaped in case it is half a pair."""
        if not CODE_POINT.fullmatch(number):
            raise self.error(f"{number!r} is the number of no character")
        return f"{ESCAPE}{code};" if (code := int(number, 16)) <= 0xFFFF else chr(code)


def _is_deletion(attributes: dict[str, str]) -> bool:
    """Whether a <mrk> is a tracked deletion of Trados or memoQ."""
    kind = attributes.get("mtype", "")
    return (
        kind in ("x-sdl-deleted", "x-sdl-feedback-deleted") or attributes.get("mq:tctype") == "del"
    )


def plain(pieces: Sequence[str]) -> str:
    """The pieces joined, with breaks and escaped characters resolved."""
    text = "".join(pieces)
    return unescaped(BREAKS.sub(_space_if_needed, text)) if ESCAPE in text else text


def _space_if_needed(match: re.Match[str]) -> str:
    text, (start, end) = match.string, match.span()
    before, after = text[max(start - 1, 0) : start], text[end : end + 1]
    return " " if before.strip() and after.strip() else ""
