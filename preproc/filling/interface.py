"""What a kind of file gets, and what it gives. Its module has one function:

def fill(job: FillJob) -> Iterator[bytes]:
    translate = job.translator_for(declared_source, declared_target).translate
    for text in job.original.texts():
        ...  # translate, splice, and count in `job.tally`
        yield job.original.encode(changed_text)
"""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from preproc import messages
from preproc.corpus.formats.interface import Findings, ReadRequest
from preproc.corpus.formats.reading.markup import as_declared
from preproc.errors import DamagedInput, LineError, PreprocError
from preproc.files.reading import encodings
from preproc.files.reading.source import Source

# Takes any number of lines, and returns a line for each. It drops a line's outer spaces. Tags, such
# as <g1>, </g1> and <x2/>, and placeholders are copied.
Translate = Callable[[list[str]], list[str]]
NO_DECLARATION = re.compile(b"(?!)")


class OtherLanguages(PreprocError):
    """A file declares languages that the model does not translate."""


class TextTranslator(NamedTuple):
    translate: Translate
    # The model's names for its languages.
    source: str
    target: str


@dataclass
class Tally:
    """What became of a file's texts."""

    # Texts that were given a translation.
    filled: int = 0
    # Texts that had a translation, and kept it.
    kept: int = 0
    # Texts that are not to be translated, such as locked ones.
    left: int = 0


class Original:
    """The file to translate, and its encoding, in which the translation is written too."""

    def __init__(self, source: Source) -> None:
        self.name, self.reading, self._source = source.name, source.reading, source
        self.encoding = "utf-8"
        self._byte_order_mark = b""

    def texts(self, declaration: re.Pattern[bytes] = NO_DECLARATION) -> Iterator[str]:
        """The text in pieces, with its own line ends. `declaration` finds its encoding's name."""
        lines, decode = 0, codecs.getincrementaldecoder("utf-8")(self._errors).decode
        try:
            for piece in chain(filter(None, self._as_utf8(declaration)), [b""]):
                yield (text := decode(piece, not piece))
                lines += text.count("\n")
        except UnicodeDecodeError as error:
            lines += error.object.count(b"\n", 0, error.start)
            raise LineError(lines, encodings.not_valid(self.encoding)).located(self.name) from None
        except DamagedInput as error:
            raise LineError(lines, str(error)).located(self.name) from None
        self._source.check_unchanged()

    def encode(self, text: str, errors: str = "strict") -> bytes:
        """The next piece of output in `encoding`. The first gets the file's byte order mark."""
        encoded = self._byte_order_mark + text.encode(self.encoding, errors)
        self._byte_order_mark = b""
        return encoded

    @property
    def _errors(self) -> str:
        return "replace" if self.reading.on_invalid == "replace" else "strict"

    def _as_utf8(self, declaration: re.Pattern[bytes]) -> Iterator[bytes]:
        source, findings = self._source, Findings()
        head = source.peek(wait=True)
        encoding, source.start = encodings.choose_encoding(head, self.reading.encoding, self.name)
        self._byte_order_mark = head[: source.start]
        source.pieces = chain([next(source.pieces)[source.start :]], source.pieces)
        source.reading = replace(self.reading, encoding=encoding)
        if encoding != "utf-8":
            source.pieces = encodings.transcoded(source.pieces, encoding)
        request = ReadRequest(languages=(), reading=self.reading)
        self.encoding, pieces = as_declared(source, request, findings, declaration)
        for warning in findings.warnings:
            messages.warn(warning)
        return pieces


@dataclass
class FillJob:
    original: Original
    # Takes the source's and the target's language as the file declares them, or "" where it does
    # not. Raises `OtherLanguages`.
    translator_for: Callable[[str, str], TextTranslator]
    # Whether existing translations are replaced.
    retranslate: bool = False
    tally: Tally = field(default_factory=Tally)
