"""Opening what `translate` is given, and telling plain lines from files with a structure."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module

from preproc import messages
from preproc.corpus.formats import format_by_suffix
from preproc.corpus.formats.reading.markup import ROOTS
from preproc.corpus.other_files import NOT_SENTENCES, kind_of_file
from preproc.errors import ArgumentError, PreprocError
from preproc.files.compression import plain_suffix
from preproc.files.paths import StrPath
from preproc.files.reading import ReadOptions, subtitles
from preproc.files.reading.encodings import choose_encoding
from preproc.files.reading.reader import blocks_of
from preproc.files.reading.source import HEAD_BYTES, Source, open_sources
from preproc.filling import FILLED_FORMATS, PLAIN_TEXT
from preproc.filling.interface import FillJob
from preproc.text.languages import known_language

ROOT = re.compile(
    rb"(?s)(?P<prolog>(?:<(?:\?xml.*?\?|\?.*?\?|!--.*?--|!(?i:doctype)(?:[^>[]|\[.*?\])*+)>\s*+)*+)"
    rb"<(?:[\w.-]++:)?(?P<name>[\w.-]++)(?P<rest>[^<>]*+>?[ \t]*+\n?)"
)
OTHER_SUBTITLES = "ass"
# How each kind of file starts, and a text of sentences does not.
SIGNATURES = {
    "po": rb'(?:[ \t]*+(?:#.*+)?\n)*+msg(?:ctxt|id)[ \t]*+".*+\n(?:\s*+(?:"|msgid).*+\n)*+'
    rb"\s*+msgstr",
    "srt": subtitles.SUBRIP,
    "vtt": subtitles.WEBVTT,
    OTHER_SUBTITLES: b"|".join(subtitles.FIRST_LINES),
    "json": rb'(?:\[\s*+)?\{\s*+"(?:[^"\\\n]|\\.)*+"\s*+:\s*+(?:["[{\d-]|true|false|null)'
    rb'|\[[ \t]*+\n\s*+(?:\[|".*",?\n)|\[++".*"\]++,?\n\[++"|\["[^"\n]*+", ?".*"\]\s*+\Z',
    "strings": rb'(?s:/\*.*?\*/\s*+)*+"(?:[^"\\\n]|\\.)*+" *+= *+"(?:[^"\\\n]|\\.)*+";',
    "pdf": rb"%PDF-\d\.\d ?\n",
    "rtf": rb"\{\\rtf\d",
}
# Words after the first line's syntax, as in `{"a": 1} is an object`, show a text after all.
WORDS_AFTER_SYNTAX = re.compile(rb'.*(?:[}\];] ++[^\s/{}[\];"][^{}[\];"\n]*+\n|\}\n[^\s{}[\]",\\])')
# What PO and Markdown have, besides NOT_SENTENCES, and a corpus named `test.po` or `test.md` lacks.
NOT_A_CORPUS = re.compile(NOT_SENTENCES + rb"| (?m:^(?:msgid|msgstr|\#+\ |```|\|)) | \]\( | \*\*\w")
# The root elements that show a kind of file even without an XML declaration.
OTHER_ROOTS = dict.fromkeys(["srcset", "refset", "tstset"], "sgml") | {"html": "html"}

AS_LINES = "write its texts a line each, as `preproc convert` does, and translate those"
AS_XLIFF = "export it as XLIFF or PO, and translate that"
AS_SUBRIP = "convert it to SRT or WebVTT, and translate that"
# By a corpus format's name, or a suffix that `OTHER_FILES` lacks: what it is, and what to do.
REFUSED = {
    **dict.fromkeys(["tsv", "csv", "parquet"], ("a table", AS_LINES)),
    **dict.fromkeys(["xlsx", "ods"], ("a workbook", AS_LINES)),
    **dict.fromkeys(["json", "jsonl"], ("JSON", f"{AS_XLIFF}; or {AS_LINES}")),
    "tmx": ("a translation memory (TMX)", AS_LINES),
    "tbx": ("a termbase (TBX)", AS_LINES),
    "sgml": ("SGML", AS_LINES),
    "xml": ("XML", f"{AS_XLIFF}; or {AS_LINES}"),
    **dict.fromkeys(
        ["md", "markdown", "mdx", "rst", "adoc", "tex"], ("text with markup", AS_XLIFF)
    ),
    **dict.fromkeys(["ini", "toml", "json5", "jsonc", "rc"], ("a program's strings", AS_XLIFF)),
    **dict.fromkeys(["sub", "stl", "lrc"], (subtitles.SUBTITLES[0], AS_SUBRIP)),
}
# What to do with the kinds of `OTHER_FILES`, where the advice for a corpus does not suit.
REMEDIES = {
    subtitles.SUBTITLES[0]: AS_SUBRIP,
    "a document": f"save it as plain text; or {AS_XLIFF}",
    "a program's strings": AS_XLIFF,
    "a tool's own bilingual file": AS_XLIFF,
}


class TranslationInput:
    """An open input: plain lines, or a file of `FILLED_FORMATS`. Get one from `open_input`."""

    def __init__(self, source: Source, format: str | None) -> None:
        self.source, self._chosen = source, format

    @cached_property
    def format(self) -> str:
        """The user's choice, or else what the content or the suffix shows. A pipe is waited for."""
        if self._chosen:
            return self._chosen
        name = self.source.name
        by_name = format_by_name(name)
        try:
            head = self._head()
        except PreprocError:  # such as for a zip file, which a docx is
            if by_name in (PLAIN_TEXT, *FILLED_FORMATS):
                raise
            raise _refusal(name, by_name) from None
        by_content = _format_by_content(head)
        if by_name != PLAIN_TEXT and _may_name_language(name) and not NOT_A_CORPUS.search(head):
            by_name = PLAIN_TEXT
        if by_content in FILLED_FORMATS:
            if by_content != by_name:
                messages.note(f"{name} is read as {by_content}")
            return by_content
        if by_name not in (PLAIN_TEXT, *FILLED_FORMATS):
            raise _refusal(name, by_name)
        # The kinds of subtitles have their own words for cues that they cannot read.
        if by_content and not (by_content == OTHER_SUBTITLES and by_name != PLAIN_TEXT):
            raise _refusal(name, by_content)
        return by_name

    def check_output(self, output: StrPath) -> None:
        """Refuse a name for the filled file that promises another format."""
        suitable = PLAIN_TEXT, "xml", self.format, format_by_name(self.source.name)
        if format_by_name(str(output)) not in suitable:
            raise PreprocError(
                f"the translation of {self.source.name} is {self.format} too, so it cannot be "
                f"{output}; end its name in .{FILLED_FORMATS[self.format][0]}"
            )

    def blocks(self, size: int) -> Iterator[bytes]:
        """Blocks of plain lines. A slow pipe may show its format only after its first lines."""
        head = b""
        self.source.read_as_text()
        for block in blocks_of(self.source, size):
            if not (self._chosen or self.source.path) and len(head) < HEAD_BYTES:
                head += block[:HEAD_BYTES]
                if (format := _format_by_content(head)) in FILLED_FORMATS:
                    raise PreprocError(f"{self.source.name} is {format}; pass --format {format}")
                if format:
                    raise _refusal(self.source.name, format)
            yield block

    def fill(self, job: FillJob) -> Iterator[bytes]:
        """The file with its translations, in pieces."""
        yield from import_module(f"{__package__}.{self.format}").fill(job)

    def _head(self) -> bytes:
        """The input's start in UTF-8, with LF for each line end."""
        head = self.source.peek()[:HEAD_BYTES]
        encoding, start = choose_encoding(head, self.source.reading.encoding, self.source.name)
        return re.sub("\r+\n?", "\n", head[start:].decode(encoding, "replace")).encode()


@contextmanager
def open_input(
    path: StrPath, format: str | None, reading: ReadOptions
) -> Iterator[TranslationInput]:
    if format not in (None, PLAIN_TEXT, *FILLED_FORMATS):
        raise ArgumentError(f"format must be {PLAIN_TEXT} or one of {', '.join(FILLED_FORMATS)}")
    with open_sources([path], reading, as_text=False) as (source,):
        yield TranslationInput(source, format)


def format_by_name(name: str) -> str:
    """One of `FILLED_FORMATS` or `REFUSED`, a suffix of `OTHER_FILES`, or else plain text."""
    suffix = plain_suffix(name).lower()
    for format, suffixes in FILLED_FORMATS.items():
        if suffix in suffixes:
            return format
    return suffix if suffix in REFUSED or kind_of_file(name, ()) else format_by_suffix(name)


def _may_name_language(name: str) -> bool:
    """Whether the suffix may be a language's, as `ts` and `arb` are, or stand for one, as `po`."""
    suffix = plain_suffix(name)
    return len(known_language(suffix) or suffix) == 2


def _format_by_content(head: bytes) -> str | None:
    """As `format_by_name`, or None for what may be sentences."""
    head = head.lstrip()
    format = next((name for name, start in SIGNATURES.items() if re.match(start, head)), None)
    if format in ("json", "strings") and WORDS_AFTER_SYNTAX.match(head):
        return None
    if format or not (root := ROOT.match(head)):
        return format
    if root["rest"].endswith(b" ") and not head.startswith(b"<", root.end()):
        return None  # a sentence about a tag
    name = root["name"].decode().lower()
    if name in ROOTS:
        return ROOTS[name]
    # A program's string may start with <html> too, but goes on in the same line.
    if re.search(rb"(?i)<\?xml|<!doctype", root["prolog"]) or (
        root["rest"].endswith(b"\n") and (name in OTHER_ROOTS or b"xmlns" in root["rest"])
    ):
        return OTHER_ROOTS.get(name, "xml")
    return None


def _refusal(name: str, format: str) -> PreprocError:
    kind, remedy = REFUSED.get(format) or kind_of_file(f"file.{format}", ()) or ("", "")
    return PreprocError(
        f"{name} is {kind}, which translating line by line would destroy; "
        f"{REMEDIES.get(kind, remedy)} (if it is plain lines, pass --format {PLAIN_TEXT})"
    )
