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
from preproc.files.paths import StrPath
from preproc.files.reading import ReadOptions
from preproc.files.stored.versioned import read_json
from preproc.limits import MAX_COUNT
from preproc.recipe.plan.task import Task

ACCOUNT_VERSION = 1


class StoredAccount(msgspec.Struct, frozen=True, kw_only=True):
    version: int = ACCOUNT_VERSION
    sections: list[SectionAccount]


class UnpackedFiles(NamedTuple):
    """The files that say which row of a corpus each unpacked line came from.

    A corpus is read in sections, such as its shards, and each file has them in turn. A unit is
    whatever should give a pair: a row, a line or a segment.
    """

    # A `StoredAccount`: how many pairs and rejections each section has.
    account: Path
    # A line for each run of pairs from consecutive rows: its first row, and its length.
    rows: Path
    # The row, the reason and the texts of each unit that gave no pair.
    rejected: Path

    @classmethod
    def named(cls, stem: Path) -> "UnpackedFiles":
        return cls(*(Path(f"{stem}.{end}") for end in ("account.json", "rows.tsv", "rejected.tsv")))

    def sections(self) -> Iterator[tuple[SectionAccount, int]]:
        """Each section, with the number to add to its rows."""
        return with_rows_before(read_json(self.account, StoredAccount, ACCOUNT_VERSION).sections)

    def runs(self) -> Iterator[tuple[str, int, int]]:
        """The shard, first row and length of each run of pairs."""
        with open(self.rows, "rb") as lines:
            for section, before in self.sections():
                left = section.pairs
                while left > 0:
                    first, length = map(int, lines.readline().split())
                    left -= length
                    yield section.shard, before + first, length

    def rejections(self) -> Iterator[tuple[str, int, bytes, bytes]]:
        """The shard, row, reason and texts of each unit that gave no pair."""
        with open(self.rejected, "rb") as lines:
            yield from rejected_rows(self.sections(), lines)


@dataclass(frozen=True)
class CorpusLines:
    """One corpus of one split, as a file of lines for each language."""

    source: CorpusFiles
    # By language: the user's own files, or those that `unpacking` writes.
    files: dict[str, StrPath]
    # The files on the disk that hold `files`. These are archives, where `files` are members.
    inputs: tuple[Path, ...]
    reading: ReadOptions
    # The task that wrote the lines, and their rows. A corpus that is read in place has neither.
    unpacking: Task | None = None
    unpacked: UnpackedFiles | None = None
    extra_columns: dict[str, Path] = field(default_factory=dict)
    # A test set's further references, with tabs between the translators.
    references: Path | None = None
    # The directions that the corpus serves, and its weight and tag in them.
    directions: tuple[Direction, ...] = ()
    weight: float = 1.0
    tag: str | None = None
    # The language of the side that a model wrote, as in back-translation.
    synthetic: str | None = None
    # Whether a corpus transform has split or joined the source's rows.
    has_new_rows: bool = False

    def text_key(self, language: str) -> Hashable:
        """A key that is equal for all corpora with this very text in the language, line for line.

        Only plain text is shared, as a table may have rows that only some language pairs get.
        """
        request, languages = self.source.request, self.source.request.languages
        if self.source.format != "text" or self.has_new_rows or language not in languages:
            return str(self.files[language])
        paths = tuple(shard[languages.index(language)] for shard in self.source.shards)
        return language, paths, request.reading, request.skip, request.limit

    def in_order(self, languages: Sequence[str]) -> "CorpusLines":
        """The corpus with its sides in this order."""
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
        """Whether a step's `corpora` has this corpus. None stands for all corpora."""
        return names is None or self.name in names or self.short_name in names

    @property
    def cache_key(self) -> object:
        """What the lines depend on, apart from the content of `inputs`."""
        members = [] if self.unpacking else [path.member for path in self.source.shards[0]]
        return self.reading, *filter(None, members)


class RowFinder:
    """Traces a corpus's lines back to the rows of the user's files."""

    def __init__(self, corpus: CorpusLines) -> None:
        self._runs = (
            corpus.unpacked.runs() if corpus.unpacked else iter([(corpus.name, 1, MAX_COUNT)])
        )
        # The current run: its first line, and then its shard, first row and length.
        self._start = 0
        self._run = corpus.name, 0, 0

    def place_of(self, line: int) -> tuple[str, int]:
        """A line's shard and its row there, from 1. The lines count from 0, and must ascend."""
        while line >= self._start + self._run[2]:
            self._start += self._run[2]
            self._run = next(self._runs)
        return self._run[0], self._run[1] + line - self._start
