"""Where a split's lines came from: its corpora, and the lines that each step took out since.

No line carries its origin. A line is traced to its corpus by the tasks' line counts and the
filters' listings of dropped lines, and from there to a row of the user's files by `RowFinder`.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from preproc.corpus.account import SectionAccount, rejected_rows, with_rows_before
from preproc.corpus.formats import LANGUAGE_SLOT
from preproc.corpus.locate import CorpusFiles
from preproc.dataset.mixture import Direction
from preproc.errors import PreprocError
from preproc.files.paths import StrPath
from preproc.files.reading import ReadOptions
from preproc.files.stored.versioned import read_json
from preproc.limits import MAX_COUNT
from preproc.recipe.corpus_transforms.line_splitting import LineSplitting
from preproc.recipe.plan.task import LineNumbers, Task, TaskContext
from preproc.steps.bound import BoundStep
from preproc.text.corpus_ranges import CorpusRanges

ACCOUNT_VERSION = 1

# For each line of a text, whether it is still there.
Marks = NDArray[np.bool_]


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
                    yield *section.place(before + first), length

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
    # Whether a slow corpus transform wrote `files`, so that they are never dropped.
    is_costly: bool = False
    # Whether a corpus transform has split or joined the source's rows.
    has_new_rows: bool = False
    # For a valid or test set with new rows, each language's lines before that transform.
    earlier_rows: dict[str, Path] = field(default_factory=dict)
    # The transform by which a step has split the rows.
    splitting: LineSplitting | None = None

    def gets(self, bound: BoundStep, language: str) -> bool:
        """Whether a side's first pass runs this step, which a splitting step may have run."""
        is_done = self.splitting and self.splitting.has_applied(bound.label, language)
        return self.is_among(bound.step.corpora) and not is_done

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
        return replace(
            self,
            files={language: self.files[language] for language in languages},
            inputs=tuple(inputs[language] for language in languages),
        )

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


class InconsistentFigures(PreprocError):
    """The line counts of a run do not add up, as when the cache's ledger has a wrong one."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem}; remove the work folder and run again")


@dataclass(frozen=True)
class LineSelection:
    """The lines that a filter or a hold-out step took from a split."""

    task: Task
    numbers: LineNumbers
    # Whether the split went on with those lines, or with all others.
    keep: bool
    is_hold_out: bool = False

    def before(self, positions: Iterable[int], context: TaskContext) -> Iterator[int]:
        """Map ascending line numbers after the step to those before it."""
        numbers = iter(self.numbers(context))
        # How many of the step's `numbers` lie behind, and the next of them.
        passed, upcoming = 0, next(numbers, None)
        for position in positions:
            while upcoming is not None and (
                passed < position if self.keep else upcoming <= position + passed
            ):
                passed, upcoming = passed + 1, next(numbers, None)
            yield upcoming if self.keep and upcoming is not None else position + passed

    def marks_after(self, left: Marks, context: TaskContext) -> Marks:
        """Mark the lines that are left after the step, given the marks before it."""
        lines = int(np.count_nonzero(left))
        # Every merging of a shared text asks again, so the answer is kept, in a bit for each line.
        bits = context.once((self.task, "marks"), lambda: np.packbits(self._stays(lines, context)))
        after = left.copy()
        after[left] = np.unpackbits(bits, count=lines)
        return after

    def _stays(self, lines: int, context: TaskContext) -> Marks:
        """Mark which of the step's input lines the split goes on with."""
        numbers = np.fromiter(self.numbers(context), np.int64)
        if len(numbers) and numbers.max() >= lines:
            raise InconsistentFigures(f"{self.task} lists lines that it never got")
        stays = np.full(lines, not self.keep)
        stays[numbers] = self.keep
        return stays

    def sizes_after(self, sizes: list[int], context: TaskContext) -> list[int]:
        """Each corpus's number of lines after the step, given those before it."""
        corpus_of = partial(bisect_right, [*accumulate(sizes)])
        taken = context.once(
            (self.task, "sizes"), lambda: Counter(map(corpus_of, self.numbers(context)))
        )
        return [
            taken[place] if self.keep else size - taken[place] for place, size in enumerate(sizes)
        ]


@dataclass(frozen=True)
class Provenance:
    """A split's corpora, and the selections that it has been through up to some step."""

    corpora: tuple[CorpusLines, ...]
    # The first pass over each corpus.
    readers: tuple[Task, ...] = ()
    selections: tuple[LineSelection, ...] = ()
    # For a set that was held out of only some corpora: the indexes of the others in `corpora`.
    absent: frozenset[int] = frozenset()

    @property
    def present(self) -> list[CorpusLines]:
        return [corpus for place, corpus in enumerate(self.corpora) if place not in self.absent]

    @property
    def references(self) -> dict[Path, str]:
        """The corpora's files of further references, each with its language: the last one read."""
        return {
            corpus.references: corpus.source.request.languages[-1]
            for corpus in self.corpora
            if corpus.references
        }

    @property
    def records(self) -> list[Path]:
        """The files that a task reads to trace these corpora's lines to their rows."""
        return [path for corpus in self.corpora for path in corpus.unpacked or ()]

    @property
    def tasks(self) -> tuple[Task, ...]:
        """The `upstream` of a task that asks this provenance about its lines."""
        return *self.readers, *(selection.task for selection in self.selections)

    @property
    def cache_key(self) -> object:
        corpora = [(corpus.name, corpus.cache_key) for corpus in self.corpora]
        return corpora, [selection.task.cache_key for selection in self.selections]

    def after(self, selection: LineSelection) -> "Provenance":
        return replace(self, selections=(*self.selections, selection))

    def scope(self, names: Sequence[str] | None) -> "Scope":
        """The scope of a step's `corpora`, where None stands for all.

        Absent corpora have no lines. They count as chosen if any is, so `all(chosen)` can hold.
        """
        has_any = any(corpus.is_among(names) for corpus in self.present)
        chosen = (
            has_any if place in self.absent else corpus.is_among(names)
            for place, corpus in enumerate(self.corpora)
        )
        return Scope(self, (*chosen,))

    def lines(self, context: TaskContext) -> int:
        """The number of lines that are left."""
        return context.lines(*(self.tasks[-1:] if self.selections else self.readers))

    def sizes(self, context: TaskContext) -> list[int]:
        """The number of lines that are left of each corpus."""
        sizes = [*map(context.lines, self.readers)]
        for selection in self.selections:
            sizes = selection.sizes_after(sizes, context)
        return sizes

    def marks(self, context: TaskContext) -> list[Marks]:
        """For each corpus, which of the lines that were read are left."""
        sizes = [*map(context.lines, self.readers)]
        left = np.ones(sum(sizes), bool)
        for selection in self.selections:
            left = selection.marks_after(left, context)
        return np.split(left, [*accumulate(sizes)][:-1])

    def origins(self, positions: Iterable[int], context: TaskContext) -> Iterator[tuple[int, int]]:
        """Map ascending line numbers of the split to a corpus and its line, all from 0."""
        for selection in reversed(self.selections):
            positions = selection.before(positions, context)
        *starts, total = accumulate(map(context.lines, self.readers), initial=0)
        for position in positions:
            if position >= total:
                raise InconsistentFigures(f"line {position + 1} is not among the {total} read")
            corpus = bisect_right(starts, position) - 1
            yield corpus, position - starts[corpus]


class Scope(NamedTuple):
    """Which of a split's corpora a step applies to, at that point of the recipe."""

    provenance: Provenance
    # For each corpus, whether the step applies to it.
    chosen: tuple[bool, ...]

    @property
    def tasks(self) -> tuple[Task, ...]:
        """The tasks whose results `ranges` uses."""
        return self.provenance.tasks if len(self.chosen) > 1 else ()

    def ranges(self, context: TaskContext) -> CorpusRanges:
        if len(self.chosen) == 1:
            return CorpusRanges()
        return CorpusRanges((*self.provenance.sizes(context),), self.chosen)
