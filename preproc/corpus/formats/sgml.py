"""WMT's test sets up to 2020. As in sacreBLEU, a segment's text is taken as it is written."""

import re
from collections.abc import Iterator

from preproc.corpus.formats.interface import Findings, ReadRequest
from preproc.corpus.formats.reading.documents import DocumentStore
from preproc.corpus.formats.reading.markup import markup_pieces
from preproc.corpus.formats.reading.pairing import DocumentFormat
from preproc.corpus.formats.reading.units import too_long
from preproc.errors import LineError
from preproc.files.paths import NamedPath

TAG = re.compile(r"<(/?)(seg|doc)(?=[\s/>])([^<>]*+)>", re.IGNORECASE)
ATTRIBUTE = re.compile(r"""\s(\w++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"'/]*+))""")


class Sgml(DocumentFormat):
    takes_one_file = False
    keys = DocumentFormat.keys - {"columns"}

    def parse(
        self, path: NamedPath, store: DocumentStore, request: ReadRequest, findings: Findings
    ) -> Iterator[float]:
        reader = _SgmlReader(store, request.reading.max_line_bytes)
        try:
            for piece, share in markup_pieces(path, request, findings):
                reader.feed(piece.decode())
                yield share
            reader.finish()
        except LineError as error:
            raise error.located(str(path)) from None


class _SgmlReader:
    def __init__(self, store: DocumentStore, limit: int) -> None:
        self._store = store
        self._limit = limit
        self._lines = 0
        # The open segment's text in earlier pieces.
        self._held: str | None = None
        self._id = ""

    def feed(self, text: str) -> None:
        start = 0
        for tag in TAG.finditer(text):
            closes, name, rest = tag.groups()
            if name.lower() == "doc":
                if self._held is None:
                    self._start_document({} if closes else _attributes(rest))
                continue
            if bool(closes) == (self._held is None):
                problem = (
                    "</seg> has no <seg>" if closes else "the <seg> before this one has no </seg>"
                )
                raise LineError(self._lines + text.count("\n", 0, tag.start()), problem)
            if self._held is not None:
                self._store.add_segment(self._id, self._held + text[start : tag.start()])
                self._held = None
            elif rest.endswith("/"):
                self._store.add_segment(_id_in(rest), "")
            else:
                self._id, self._held, start = _id_in(rest), "", tag.end()
        self._lines += text.count("\n")
        if self._held is not None:
            self._held += text[start:]
            if len(self._held) > self._limit:
                raise LineError(self._lines - self._held.count("\n"), too_long(self._limit))

    def finish(self) -> None:
        if self._held is not None:
            line = self._lines - self._held.count("\n")
            raise LineError(line, "<seg> has no </seg>; is the file cut short?")

    def _start_document(self, attributes: dict[str, str]) -> None:
        self._store.start_document(
            attributes.get("docid") or attributes.get("id", ""),
            translator=attributes.get("sysid", ""),
            is_test_suite="testsuite" in attributes,
        )


def _id_in(attributes: str) -> str:
    """A segment's id, with a fast path for the usual ` id="12"`."""
    if attributes.startswith(' id="') and (number := attributes[5:-1]).isdecimal():
        return number
    return _attributes(attributes).get("id", "")


def _attributes(text: str) -> dict[str, str]:
    return {name.lower(): "".join(values) for name, *values in ATTRIBUTE.findall(text)}
