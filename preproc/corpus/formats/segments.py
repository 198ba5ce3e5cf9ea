"""The segments of WMT's and IWSLT's test sets. These files are small, and are read whole."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

from preproc import messages
from preproc.errors import LineError, PreprocError
from preproc.files.options import ReadOptions
from preproc.files.reader import parse_file
from preproc.text.languages import closest_name, known_language
from preproc.text.lines import join_lines

_SEG_TAG = re.compile(r"<(/?)seg(?=[\s/>])([^<>]*)>", re.IGNORECASE)
_ID = re.compile(r"""\sid\s*=\s*["']?([^\s"'/]*)""", re.IGNORECASE)


class _Segment(NamedTuple):
    id: str
    text: str


def read_sides(files: Mapping[str, Path], format: str, reading: ReadOptions) -> list[bytes]:
    """For each language, a line for each segment."""
    paths = [*files.values()]
    shared = len(set(paths)) < len(paths)
    sides = [_read(path, format, language, reading, shared) for language, path in files.items()]
    if len(set(map(len, sides))) > 1:
        told = map("{} has {} segments".format, paths, map(len, sides))
        raise PreprocError(f"{' but '.join(told)}; the sides of a corpus must match")
    for number, segments in enumerate(zip(*sides, strict=True), 1):
        if len({segment.id for segment in segments} - {""}) > 1:
            told = map("{0.id!r} in {1}".format, segments, paths)
            messages.warn(
                f"segment {number} has the id {' but '.join(told)}; they are paired in their "
                "order, so check that the sides match"
            )
            break
    return [join_lines(_one_line(segment.text) for segment in side) for side in sides]


def _read(
    path: Path, format: str, language: str, reading: ReadOptions, shared: bool
) -> list[_Segment]:
    """A `shared` file holds the other language as well."""

    def parse(text: bytes) -> list[_Segment]:
        return _sgml(text.decode()) if format == "sgml" else _Xml(language, shared).parse(text)

    if not (segments := parse_file(path, parse, reading)):
        raise PreprocError(f"{path} has no <seg> elements in {language}; check its format")
    return segments


def _one_line(text: str) -> str:
    return " ".join(filter(None, (line.strip(" \t\r") for line in text.split("\n"))))


def _sgml(text: str) -> list[_Segment]:
    """As in the usual scripts and sacreBLEU, a segment's text is taken as it is written."""
    segments, start, id = [], None, ""
    for tag in _SEG_TAG.finditer(text):
        if bool(tag[1]) == (start is None):
            problem = "</seg> has no <seg>" if tag[1] else "the <seg> before this one has no </seg>"
            raise LineError(text.count("\n", 0, tag.start()), problem)
        if not tag[1]:
            id = found[1] if (found := _ID.search(tag[2])) else ""
        if tag[1] or tag[2].endswith("/"):
            segments.append(_Segment(id, "" if start is None else text[start : tag.start()]))
            start = None
        else:
            start = tag.end()
    if start is not None:
        raise LineError(text.count("\n", 0, start), "<seg> has no </seg>; is the file cut short?")
    return segments


class _Xml:
    """Reads a file of one language, or WMT's files since 2021, which hold both.

    There, each document's first <src> or <ref> in the language counts, and its variety if it can.
    """

    def __init__(self, language: str, shared: bool) -> None:
        self._shared = shared
        self._language = language
        self._segments: list[_Segment] = []
        self._id = ""
        self._text: list[str] | None = None
        # Where the next segment goes, if anywhere.
        self._into: list[_Segment] | None = self._segments
        # The present document's, by their `lang`.
        self._sides: dict[str, list[_Segment]] = {}
        # The reader has made it UTF-8, whatever the declaration says.
        self._parser = expat.ParserCreate("utf-8")
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._characters

    def parse(self, text: bytes) -> list[_Segment]:
        try:
            self._parser.Parse(text, True)
        except expat.ExpatError as error:
            advice = 'if it is not strict XML, set format = "sgml"'
            problem = f"{expat.ErrorString(error.code)}; {advice}"
            raise LineError(error.lineno - 1, problem) from None
        return self._segments + (self._chosen_side() or [])

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("src", "ref"):
            name = attributes.get("lang", "")
            self._into = None if name in self._sides else self._sides.setdefault(name, [])
        elif tag in ("hyp", "supplemental"):
            self._into = None
        elif tag == "seg" and self._into is not None:
            if self._shared and not self._sides:
                problem = "this file is in one language; name a file for each"
                raise LineError(self._parser.CurrentLineNumber - 1, problem)
            self._id, self._text = attributes.get("id", ""), []

    def _end(self, tag: str) -> None:
        if tag == "seg" and self._text is not None and self._into is not None:
            self._into.append(_Segment(self._id, "".join(self._text)))
            self._text = None
        elif tag == "doc" and self._sides:
            if (side := self._chosen_side()) is None:
                problem = f"the document that ends here has no text in {self._language}; remove it"
                raise LineError(self._parser.CurrentLineNumber - 1, problem)
            self._segments += side
            self._sides, self._into = {}, self._segments

    def _chosen_side(self) -> list[_Segment] | None:
        names = [name for name in self._sides if _code(name) == _code(self._language)]
        return self._sides[closest_name(self._language, names) or names[0]] if names else None

    def _characters(self, text: str) -> None:
        if self._text is not None:
            self._text.append(text)


def _code(language: str) -> str:
    return known_language(language) or language.lower()
