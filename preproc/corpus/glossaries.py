"""Reading pairs of terms from a file in any format."""

import re
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from preproc import messages
from preproc.corpus.account import check_corpus, rejected_in
from preproc.corpus.formats import LANGUAGE_SLOT, format_by_suffix
from preproc.corpus.locate import DataFolder
from preproc.corpus.settings import CorpusSettings
from preproc.corpus.unpack import sections_of
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.paths import StrPath, is_stream
from preproc.files.reading.reader import read_bytes
from preproc.settings import convert
from preproc.text.lines import split_lines

# A glossary's own headings, which a table's reader takes for a first pair.
HEADING = re.compile(
    r"(?i)(source|target|original|translated)?[ _]?(term|word|translation|text)?s?"
)


def _with_advice(message: str) -> str:
    """A reader's advice names options that only `convert` has."""
    advice = " in `preproc convert`, and give its TSV as the glossary"
    return f"glossary: {message}{advice * (' --' in message)}"


class GlossaryFile:
    """A glossary, which may hold more languages than one translation needs."""

    def __init__(self, path: StrPath) -> None:
        self._name = str(path)

    def pairs(self, source: str, target: str) -> list[tuple[str, str]]:
        """The terms in these languages. A file without a known suffix has tabs between them."""
        with tempfile.TemporaryDirectory() as scratch:
            try:
                pairs = [*self._read((source, target), Path(scratch))]
            except PreprocError as error:
                raise PreprocError(_with_advice(str(error))) from None
        if pairs and all(map(HEADING.fullmatch, pairs[0])) and len({*map(str.lower, pairs[0])}) > 1:
            del pairs[0]
        if not any(map(all, pairs)):
            raise PreprocError(f"the glossary {self._name} has no pair of terms")
        return pairs

    @cached_property
    def _piped(self) -> bytes:
        return read_bytes(self._name)

    def _read(self, languages: tuple[str, str], scratch: Path) -> Iterator[tuple[str, str]]:
        options, keys = RunOptions(), {"files": self._name, "name": self._name}
        if is_stream(self._name):
            (scratch / "piped").write_bytes(self._piped)
            keys["files"] = str(scratch / "piped")
        folder = DataFolder(Path(), frozenset(), options.reading, from_command=True)
        corpus = folder.find(convert(keys, CorpusSettings, Path()), languages)
        is_one_file = LANGUAGE_SLOT not in self._name and len(corpus.shards[0]) == 1
        if is_one_file and format_by_suffix(self._name) == corpus.format == "text":
            keys["format"] = "tsv"
        corpus = folder.locate(convert(keys, CorpusSettings, Path()), languages)
        (sections,) = sections_of([corpus], scratch, options)
        accounts = [section.new_account() for section in sections]
        for section, account in zip(sections, accounts, strict=True):
            for batch in section.batches(account):
                yield from zip(*map(split_lines, batch.columns), strict=True)
        for warning in check_corpus(corpus, accounts).warnings:
            messages.warn(_with_advice(warning))
        if rejected := rejected_in(accounts):
            reasons = ", ".join(f"{reason} {count:,}" for reason, count in rejected.items())
            messages.note(f"{self._name}: left out: {reasons}")
