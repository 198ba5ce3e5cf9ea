"""A corpus as the plain lines that a split starts from, and the way back to its own rows."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from preproc.corpus.account import SectionAccount, rejected_rows, with_rows_before
from preproc.corpus.formats import LANGUAGE_SLOT
from preproc.corpus.locate import CorpusFiles
from preproc.dataset.mixture import Direction
from preproc.files.options import ReadOptions
from preproc.files.paths import StrPath
from preproc.files.versioned import read_json
from preproc.limits import MAX_COUNT
from preproc.recipe.plan.task import Task

ACCOUNT_VERSION = 1


class StoredAccount(msgspec.Struct, frozen=True, kw_only=True):
    version: int = ACCOUNT_VERSION
    sections: list[SectionAccount]


class UnpackedFiles(NamedTuple):
    """What a task writes beside a corpus's lines. Each has its sections in turn."""

    account: Path
    # A line for each run of pairs from consecutive rows: its first row, and its length.
    rows: Path
    # The row, the reason and the texts of each unit that gave no pair.
    rejected: Path

    def sections(self) -> Iterator[tuple[SectionAccount, int]]:
        """Each section, with the number to add to its rows."""
        return with_rows_before(read_json(self.account, StoredAccount, ACCOUNT_VERSION).sections)

    def runs(self) -> Iterator[tuple[str, int, int]]:
        """Each one's shard, first row and length."""
        with open(self.rows, "rb") as lines:
            for section, before in self.sections():
                left = section.pairs
                while left > 0:
                    first, length = map(int, lines.readline().split())
                    left -= length
                    yield section.shard, before + first, length

    def rejections(self) -> Iterator[tuple[str, int, bytes, bytes]]:
        """Each one's shard, row, reason and texts."""
        with open(self.rejected, "rb") as lines:
            yield from rejected_rows(self.sections(), lines)


@dataclass(frozen=True)
class CorpusLines:
    source: CorpusFiles
    # By language: the user's own files, or those that `unpacking` writes.
    files: dict[str, StrPath]
    # The same as they lie on the disk, where a file may be in an archive.
    inputs: tuple[Path, ...]
    reading: ReadOptions
    unpacking: Task | None = None
    unpacked: UnpackedFiles | None = None
    extra_columns: dict[str, Path] = field(default_factory=dict)
    references: Path | None = None
    # The directions that it serves, and how it is drawn in them.
    directions: tuple[Direction, ...] = ()
    weight: float = 1.0
    tag: str | None = None
    # The language that a model wrote.
    synthetic: str | None = None
    # Whether a corpus transform has split or joined the source's rows.
    has_new_rows: bool = False

    def text_key(self, language: str) -> Hashable:
        """The same for each corpus that has this text, line for line.

        A reader of any other format than plain text may find rows that only some pairs have.
        """
        request, languages = self.source.request, self.source.request.languages
        if self.source.format != "text" or self.has_new_rows or language not in languages:
            return str(self.files[language])
        paths = tuple(shard[languages.index(language)] for shard in self.source.shards)
        return language, paths, request.reading, request.skip, request.limit

    def in_order(self, languages: Sequence[str]) -> "CorpusLines":
        inputs = dict(zip(self.files, self.inputs, strict=True))
        files = {language: self.files[language] for language in languages}
        return replace(self, files=files, inputs=(*map(inputs.__getitem__, languages),))

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def short_name(self) -> str:
        """`web` for `web.{lang}`."""
        return self.name.partition(f".{LANGUAGE_SLOT}")[0]

    def is_among(self, names: Sequence[str] | None) -> bool:
        """None stands for all."""
        return names is None or self.name in names or self.short_name in names

    @property
    def cache_key(self) -> object:
        """What its lines depend on, apart from its inputs' content."""
        members = [] if self.unpacking else [path.member for path in self.source.shards[0]]
        return self.reading, *filter(None, members)


class RowFinder:
    def __init__(self, corpus: CorpusLines) -> None:
        self._runs = (
            corpus.unpacked.runs() if corpus.unpacked else iter([(corpus.name, 1, MAX_COUNT)])
        )
        self._start = 0
        self._run = corpus.name, 0, 0

    def place_of(self, line: int) -> tuple[str, int]:
        """A line's shard and its row there, from 1. The lines count from 0, and must ascend."""
        while line >= self._start + self._run[2]:
            self._start += self._run[2]
            self._run = next(self._runs)
        return self._run[0], self._run[1] + line - self._start
