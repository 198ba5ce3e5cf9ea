"""Where a split's lines came from: its corpora, and the lines that each step took out since.

No line carries its origin. The origin is worked out when needed, from the tasks' line counts and
from the filters' listings of dropped lines.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from preproc.errors import DamagedFile, PreprocError
from preproc.files.reading import ReadOptions
from preproc.files.reading.reader import read_blocks
from preproc.recipe.plan.corpora import CorpusLines
from preproc.recipe.plan.task import LineNumbers, Task, TaskContext
from preproc.steps.interfaces.scorer import Scorer
from preproc.text.corpus_ranges import CorpusRanges

# A row of a filter's listing holds both sides, so it may be longer than any line of text.
LISTING = ReadOptions("utf-8", max_line_bytes=1 << 40)
LISTED = re.compile(rb"(?:[1-9]\d{0,17}\t[^\t\n]*+\t[^\n]*+\n)*+")

# For each line of a text, whether it is still there.
Marks = NDArray[np.bool_]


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


@dataclass(frozen=True)
class PlannedFilter:
    """One filter on one split. Its files number the lines as the filter got them."""

    label: str
    task: Task
    before: Provenance
    # A row for each dropped line.
    listing: Path
    # The measurements for the report's charts.
    findings: Path

    def rows(self) -> Iterator[list[bytes]]:
        """Each dropped line's number from 1, its reason and its texts, still escaped."""
        for block in read_blocks(self.listing, LISTING):
            if not LISTED.fullmatch(block):
                raise DamagedFile(self.listing, "a row has no line number; remove the file")
            yield from (row.split(b"\t", 2) for row in block.split(b"\n")[:-1])


@dataclass(frozen=True)
class PlannedScores:
    """One scorer on one split."""

    step: Scorer
    task: Task
    before: Provenance
    # The stretches that the scorer found to be out of step.
    findings: Path
