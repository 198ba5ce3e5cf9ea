"""A split while it is being planned: where its text is, and where its lines came from."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from preproc.corpus.locate import CorpusFiles
from preproc.corpus.settings import without_pair
from preproc.errors import PreprocError
from preproc.files.options import ReadOptions
from preproc.files.paths import StrPath
from preproc.recipe.plan.corpora import CorpusLines
from preproc.recipe.plan.task import Marks, Task, TaskContext
from preproc.steps.bound import BoundStep
from preproc.steps.interfaces.annotator import Annotator
from preproc.text.corpus_ranges import CorpusRanges

# Gives lines by their numbers in the text before a step: ascending, from 0.
LineNumbers = Callable[[TaskContext], Iterable[int]]


class InconsistentFigures(PreprocError):
    """The line counts of a run do not add up. Those of skipped tasks came from the ledger."""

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
        """Where the lines at these ascending positions after the step were before it."""
        numbers = iter(self.numbers(context))
        passed, upcoming = 0, next(numbers, None)
        for position in positions:
            while upcoming is not None and (
                passed < position if self.keep else upcoming <= position + passed
            ):
                passed, upcoming = passed + 1, next(numbers, None)
            yield upcoming if self.keep and upcoming is not None else position + passed

    def marks_after(self, left: Marks, context: TaskContext) -> Marks:
        """Which of the lines that were read are left, given those before the step."""
        stays = np.full(np.count_nonzero(left), not self.keep)
        numbers = np.fromiter(self.numbers(context), np.int64)
        if len(numbers) and numbers.max() >= len(stays):
            raise InconsistentFigures(f"{self.task} lists lines that it never got")
        stays[numbers] = self.keep
        after = left.copy()
        after[left] = stays
        return after

    def sizes_after(self, sizes: list[int], context: TaskContext) -> list[int]:
        """Each corpus's lines, given those before the step."""
        if self.task not in context.sizes:
            ends = [*accumulate(sizes)]
            taken = Counter(map(partial(bisect_right, ends), self.numbers(context)))
            context.sizes[self.task] = [
                taken[at] if self.keep else size - taken[at] for at, size in enumerate(sizes)
            ]
        return context.sizes[self.task]


@dataclass(frozen=True)
class Provenance:
    """A split's corpora and removals, from which any line's origin is worked out when needed."""

    corpora: tuple[CorpusLines, ...]
    # The first pass over each corpus.
    readers: tuple[Task, ...] = ()
    selections: tuple[LineSelection, ...] = ()
    # In a set that was held out of some corpora: the places of the others.
    absent: frozenset[int] = frozenset()

    @property
    def present(self) -> list[CorpusLines]:
        return [each for at, each in enumerate(self.corpora) if at not in self.absent]

    @property
    def files(self) -> tuple[Path, ...]:
        tasks = *self.readers, *(selection.task for selection in self.selections)
        return tuple(path for task in tasks for path in task.outputs)

    @property
    def cache_key(self) -> object:
        corpora = [(corpus.name, corpus.cache_key) for corpus in self.corpora]
        return corpora, [selection.task.cache_key for selection in self.selections]

    def after(self, selection: LineSelection) -> "Provenance":
        return replace(self, selections=(*self.selections, selection))

    def scope(self, names: Sequence[str] | None) -> "Scope":
        """An absent corpus has no lines, and so goes with the others."""
        has_any = any(corpus.is_among(names) for corpus in self.present)
        chosen = (
            has_any if at in self.absent else corpus.is_among(names)
            for at, corpus in enumerate(self.corpora)
        )
        return Scope(self, (*chosen,))

    def lines(self, context: TaskContext) -> int:
        return (
            context.lines(self.selections[-1].task)
            if self.selections
            else context.lines(*self.readers)
        )

    def sizes(self, context: TaskContext) -> list[int]:
        """Each corpus's lines."""
        sizes = [*map(context.lines, self.readers)]
        for selection in self.selections:
            sizes = selection.sizes_after(sizes, context)
        return sizes

    def marks(self, context: TaskContext) -> list[Marks]:
        """For each corpus, which of the lines that were read are left."""
        sizes = [*map(context.lines, self.readers)]
        left = np.ones(sum(sizes), bool)
        for selection in self.selections:
            left = context.marks(selection.task, partial(selection.marks_after, left, context))
        return np.split(left, [*accumulate(sizes)][:-1])

    def origins(self, positions: Iterable[int], context: TaskContext) -> Iterator[tuple[int, int]]:
        """Each ascending position's corpus and line, both from 0."""
        for selection in reversed(self.selections):
            positions = selection.before(positions, context)
        sizes = [context.lines(reader) for reader in self.readers]
        corpus, start, total = 0, 0, sum(sizes)
        for position in positions:
            if position >= total:
                raise InconsistentFigures(f"line {position + 1} is not among the {total} read")
            while position >= start + sizes[corpus]:
                corpus, start = corpus + 1, start + sizes[corpus]
            yield corpus, position - start


class Scope(NamedTuple):
    """Which of a split's corpora a step applies to, at that point of the recipe."""

    provenance: Provenance
    chosen: tuple[bool, ...]

    @property
    def files(self) -> tuple[Path, ...]:
        """What `ranges` depends on."""
        return self.provenance.files if len(self.chosen) > 1 else ()

    def ranges(self, context: TaskContext) -> CorpusRanges:
        if len(self.chosen) == 1:
            return CorpusRanges()
        return CorpusRanges((*self.provenance.sizes(context),), self.chosen)


@dataclass(frozen=True, eq=False)
class SharedText:
    """One corpus's text in one language, after some steps. Several pairs may have it."""

    path: StrPath
    # The file that holds it, which may be an archive.
    file: Path
    # Set for the user's own files.
    reading: ReadOptions | None = None
    # The first pass over it.
    reader: Task | None = None
    # It has the lines that any of these had left of the corpus at that place, or else all.
    holders: tuple[tuple[Provenance, int], ...] = ()


class TextUse(NamedTuple):
    text: SharedText
    # How many of the side's steps it has been through.
    steps: int = 0


class Stream(NamedTuple):
    """An annotator's lines, beside one language's text."""

    step: Annotator
    language: str
    # How many line-wise steps the text had been through.
    steps_before: int


@dataclass
class Split:
    name: str
    provenance: Provenance
    # Every line-wise step so far, by language.
    steps: dict[str, list[BoundStep]]
    # The further columns that travel beside the text.
    columns: tuple[str, ...] = ()
    # How many of the steps are in `files`. The others wait, to be fused into one pass.
    written: dict[str, int] = field(default_factory=dict)
    # By language, or by the name of a column or a stream. Empty until the first pass.
    files: dict[str, Path] = field(default_factory=dict)
    # By name, such as `de_trees`.
    streams: dict[str, Stream] = field(default_factory=dict)
    # The column of the last step that scored it.
    scores: str | None = None
    # Whether its lines were held out of another split.
    is_fork: bool = False
    # In a multilingual recipe, each corpus's text by language, from which `files` are gathered.
    texts: dict[str, list[TextUse]] = field(default_factory=dict)

    @property
    def base(self) -> str:
        return without_pair(self.name)

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self.steps)

    @property
    def binarized(self) -> list[str]:
        """The languages, then the streams that a model can predict."""
        streams = [name for name, stream in self.streams.items() if stream.step.binarized]
        return [
            *self.languages,
            *sorted(streams, key=lambda name: self.languages.index(self.streams[name].language)),
        ]

    @property
    def own_corpora(self) -> list[CorpusFiles]:
        return [] if self.is_fork else [corpus.source for corpus in self.provenance.corpora]

    def check_columns(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.columns:
                raise PreprocError(
                    f"{self.name} has no column {name!r}; name it in its corpus's `extra_columns`"
                )

    def waiting(self, language: str) -> list[BoundStep]:
        return self.steps[language][self.written.get(language, 0) :]

    def fork(self, name: str) -> "Split":
        steps = {language: [*side] for language, side in self.steps.items()}
        return Split(
            name,
            self.provenance,
            steps,
            self.columns,
            {**self.written},
            {**self.files},
            {**self.streams},
            self.scores,
            is_fork=True,
            texts={language: [*uses] for language, uses in self.texts.items()},
        )
