"""The entries of a PO file, which polib parses a run at a time so that memory does not grow."""

import io
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, compress, count, islice, pairwise
from typing import Any

import polib

from preproc.corpus.formats.interface import Findings, ReadRequest, Shard
from preproc.corpus.formats.reading.markup import LINES_IN_UNIT, as_declared
from preproc.corpus.formats.reading.units import line_blocks, too_long
from preproc.errors import DamagedInput, PreprocError
from preproc.files.paths import NamedPath
from preproc.files.reading.source import open_sources

# A template has the word CHARSET, and tools write UTF-8 into a file that says ASCII.
CHARSET = re.compile(rb"(?i)text/plain; {0,9}charset=(?!charset|ascii|us-ascii)([\w.:-]{1,40})")
MOST_LINES_IN_ENTRY = 20_000
RUN_LINES = 1000
# Enough for a header, which is all that is read of a catalog in another language.
FIRST_RUN_LINES = 50
# It opens each run, as polib has no line for a first entry, and closes the last.
EMPTY_ENTRY = 'msgid ""\nmsgstr ""\n'

KEYWORD = re.compile(r"\s*+(#~\s*+)?msg(id|str)")
# The lines after a string's first.
CONTINUED = re.compile(r'"(?:\n".*)++')
# Each of the next patterns starts at the end of the line before.
# polib cuts off a string's last character, even if that is no quote.
BROKEN_STRING = re.compile(r'\n[ \t]*+(?=msg|")(?![^"\n]*+"(?:[^"\\\n]++|\\.)*+"[ \t]*+\n)')
# An earlier msgid or a bare `#~`, and those with all comments other than flags.
UNUSED = re.compile(r"\n#(~?\|.*|~[ \t]*+(?=\n))")
UNUSED_OR_COMMENT = re.compile(rf"{UNUSED.pattern}|\n#[^,~\n].*")
# gettext needs no space after a comment's mark or a keyword, but polib does.
NO_SPACE = re.compile(r"\n[ \t]*+(#[~,.:]?+|msg[a-z_]++(?!\[))(?=\S)")
# gettext lets a string start in the line after its keyword.
BARE_KEYWORD = re.compile(r'(\nmsg[\w\[\]]++)[ \t]*+(?=\n")')
# The escapes that polib does not know. A comment or an escaped backslash may look like one.
BYTE_ESCAPE = r"\\(?:[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2}|a)"
BYTE_ESCAPES = re.compile(rf"\n#[^~\n].*|\\\\|((?:{BYTE_ESCAPE})++)")


def _on_one_line(string: re.Match[str]) -> str:
    """A match of CONTINUED, joined to save polib's time, and then the lines that it has lost."""
    return string[0].replace('"\n"', "") + "\n" * string[0].count('"\n"')


class _Text(str):
    def splitlines(self, keepends: bool = False) -> list[str]:
        """polib calls this, and would end a line at a form feed or U+2028 within a string."""
        return self.split("\n")


class _Entries(polib.POFile):
    def find(self, *args: Any, **kwargs: Any) -> None:
        """polib takes what it finds here for the header, which may be any entry with no msgid."""


class EntryParser:
    def __init__(
        self, name: str, encoding: str, max_line_bytes: int, *, keeps_comments: bool = False
    ) -> None:
        """`encoding` is the file's, in which its escaped bytes are read."""
        self._name, self._encoding, self._max_line_bytes = name, encoding, max_line_bytes
        self._unused = UNUSED if keeps_comments else UNUSED_OR_COMMENT

    def parse(self, runs: Iterable[str]) -> Iterator[tuple[polib.POEntry, list[int]]]:
        """Each entry, with the lines of its msgid, msgid_plural and msgstr keywords.

        Each of the `runs` has some whole lines, which end in LF.
        """
        # A run's last entry may go on, so it is held for the next run. `before` lines precede it.
        held, before = "", 0
        for text in chain(runs, [EMPTY_ENTRY]):
            offset = before - EMPTY_ENTRY.count("\n")
            text = self._for_polib(text, before + held.count("\n"))
            lines = (text := _Text(EMPTY_ENTRY + held + text)).splitlines()
            rows = [*compress(count(1), map(KEYWORD.match, lines))]
            entries = self._parse_run(text, offset)
            starts = [entry.linenum or 0 for entry in entries] or [
                len(EMPTY_ENTRY.splitlines()) + 1
            ]
            spans = pairwise(bisect_left(rows, start) for start in starts)
            for entry, (first, last) in zip(entries, spans, strict=False):
                if last - first != 2 + len(entry.msgstr_plural):
                    problem = "this entry's msgid, msgid_plural and msgstr lines do not match"
                    raise self.error(offset + rows[first], f"{problem}; mend it")
                yield entry, [offset + row for row in rows[first:last]]
            held, before = "\n".join(lines[starts[-1] - 1 :]), offset + starts[-1] - 1
            if len(held) > LINES_IN_UNIT * self._max_line_bytes:
                raise self.error(before + 1, too_long(self._max_line_bytes))
            if held.count("\n") > MOST_LINES_IN_ENTRY:
                raise self.error(before + 1, f"an entry has over {MOST_LINES_IN_ENTRY:,} lines")

    def error(self, row: int, problem: str) -> PreprocError:
        return PreprocError(f"{self._name}, line {row}: {problem}")

    def _for_polib(self, text: str, before: int) -> str:
        """The same lines, in the spelling that polib reads as gettext does."""
        text = NO_SPACE.sub(r"\n\1 ", self._unused.sub("\n", f"\n{text}"))
        text = BARE_KEYWORD.sub(r'\1 ""', text)
        if broken := BROKEN_STRING.search(text):
            row = before + text.count("\n", 0, broken.end())
            raise self.error(row, "a string lacks a quote, or has a stray one; is it cut short?")
        if re.search(BYTE_ESCAPE, text):
            text = BYTE_ESCAPES.sub(self._as_characters, text)
        return CONTINUED.sub(_on_one_line, text)[1:]

    def _as_characters(self, match: re.Match[str]) -> str:
        """A match of BYTE_ESCAPES as text. Bytes that spell no character stay as written."""
        if not match[1]:
            return match[0]
        spelled = match[1].encode().decode("unicode_escape").encode("latin-1")
        encoding = "utf-8" if self._encoding.startswith("utf") else self._encoding
        try:
            return polib.escape(spelled.decode(encoding))
        except UnicodeError:
            return match[0]

    def _parse_run(self, text: _Text, offset: int) -> list[polib.POEntry]:
        """The run's entries, without the EMPTY_ENTRY that opens it."""
        try:
            return polib.pofile(text, encoding="utf-8", klass=_Entries)[1:]
        except OSError as error:
            row = int(re.findall(r"line (\d+)", str(error))[0])
            if text.split("\n", row - 1)[-1] == EMPTY_ENTRY:
                raise self.error(offset + row - 1, "no msgstr; is the file cut short?") from None
            raise self.error(offset + row, "this is not PO's syntax; mend it") from None


class EntryReader(EntryParser):
    def __init__(self, file: NamedPath, request: ReadRequest, findings: Findings) -> None:
        self.file = file
        # How much of the file is read.
        self.share = 0.0
        with open_sources([file], request.reading) as (source,):
            try:
                encoding, _ = as_declared(source, request, findings, CHARSET)
            except DamagedInput as error:
                raise PreprocError(f"{file}, line 1: {error}") from None
        self._reading = replace(request.reading, encoding=encoding)
        keeps_comments = bool(request.extra_columns)
        super().__init__(
            str(file), encoding, request.reading.max_line_bytes, keeps_comments=keeps_comments
        )

    def entries(self) -> Iterator[tuple[polib.POEntry, list[int]]]:
        return self.parse(self._runs())

    def _runs(self) -> Iterator[str]:
        size = FIRST_RUN_LINES
        for block in line_blocks(Shard("", (self.file,)), self._reading):
            lines, self.share = io.BytesIO(block.text), block.share
            while run := b"".join(islice(lines, size)):
                yield run.decode()
                size = RUN_LINES
