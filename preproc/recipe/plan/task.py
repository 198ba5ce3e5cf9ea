"""A task is a cached node of a recipe's plan: files in, files out."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from pathlib import Path
from typing import TypeVar, cast

import msgspec

from preproc.corpus.locate import CorpusFiles
from preproc.dataset.builder import DataBinBuilder
from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.files.paths import StrPath
from preproc.files.reading import ReadOptions
from preproc.files.reading.reader import read_blocks
from preproc.recipe.plan.findings import LimitReport, Loss, Problem, Rejection
from preproc.stages.lines import LinePass, LineStage, counted
from preproc.text.selection import SelectionSpec
from preproc.text.transform import TransformSpec
from preproc.text.vocabulary.counts import WordCounts, merged


class TaskResult(msgspec.Struct, frozen=True, omit_defaults=True):
    """A task's line counts and figures, cached for the report of a run that skips it."""

    lines_in: int | None = None
    lines_out: int | None = None
    # The number of dropped lines for each reason.
    rejected: dict[str, int] = {}
    examples: list[Rejection] = []
    figures: dict[str, int] = {}
    histograms: dict[str, list[int]] = {}
    # These warnings are repeated after every run, since they hold as long as the outputs do.
    warnings: list[str] = []
    problems: list[Problem] = []
    losses: list[Loss] = []
    limits: list[LimitReport] = []


# A task's work. It returns None if it has no figures.
Action = Callable[["TaskContext"], TaskResult | None]
# A function that gives the lines which a step chose, by ascending numbers from 0 in its input.
LineNumbers = Callable[["TaskContext"], Iterable[int]]
Value = TypeVar("Value")


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    # What the task does, for messages: several titles if steps were fused into one pass.
    steps: tuple[str, ...]
    split: str | None
    languages: tuple[str, ...]
    # The files whose content decides whether the task is up to date.
    inputs: tuple[Path, ...]
    # The inputs that must be on the disk. The others matter only for their writers' figures.
    reads: tuple[Path, ...]
    outputs: tuple[Path, ...]
    # The outputs that have a line for each pair, each with its language, column or stream.
    texts: Mapping[Path, str]
    # What the outputs depend on besides the inputs' content. Its repr is hashed.
    cache_key: object
    action: Action
    # The corpus whose whole text the task writes, if any, for the estimate of the disk.
    corpus: CorpusFiles | None
    # The one output of a task that only measures. The run writes the task's result there.
    result_file: Path | None
    # For a task that copies: the content or the file that its output must equal.
    original: bytes | Path | None

    def __str__(self) -> str:
        title = " | ".join(self.steps)
        where = f" ({', '.join(self.languages)})" if self.languages else ""
        return f"{self.split}: {title}{where}" if self.split else title + where


@dataclass
class TaskContext:
    """What the tasks of one run share."""

    # The options for reading the user's files. `options` is for the files that tasks wrote.
    source_options: RunOptions
    # The files whose words `write_sides` counts on the way, for a later task.
    to_count: set[Path]
    data_bin: DataBinBuilder
    counts: dict[Path, WordCounts] = field(default_factory=dict)
    results: dict[Task, TaskResult] = field(default_factory=dict)
    # The tasks that this run did not skip.
    done: set[Task] = field(default_factory=set)
    # Whether a task is still to be done. The first unpacking task asks, to work ahead for others.
    is_pending: Callable[[Task], bool] = lambda task: False
    _memos: dict[Hashable, object] = field(default_factory=dict)

    @property
    def options(self) -> RunOptions:
        return self.source_options.for_intermediate_files()

    def lines(self, *tasks: Task) -> int:
        """The number of lines that these earlier tasks wrote, together."""
        return sum(self.results[task].lines_out or 0 for task in tasks)

    def once(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """The result of `make`, which is called only the first time that the run asks for `key`."""
        if key not in self._memos:
            self._memos[key] = make()
        return cast(Value, self._memos[key])

    def blocks(self, *paths: Path) -> Iterator[bytes]:
        """The text of files that tasks wrote, one after the other, in blocks of whole lines."""
        return chain.from_iterable(read_blocks(path, self.options.reading) for path in paths)

    def write_sides(
        self,
        inputs: Sequence[StrPath],
        transforms: Sequence[Sequence[TransformSpec]],
        outputs: Sequence[StrPath],
        *,
        reading: ReadOptions | None = None,
    ) -> TaskResult:
        """Run one pass, with a list of transforms for each output.

        Inputs beyond the outputs are only checked for their length. Give `reading` if the inputs
        are the user's files.
        """
        options = replace(self.options, reading=reading) if reading else self.options
        counting = [path in self.to_count for path in outputs]
        stage = LineStage([*map(LinePass, transforms, counting)])
        outcome = run(stage, inputs, outputs, options)
        counts = zip(map(Path, outputs), outcome.total.counts, strict=True)
        self.counts.update(compress(counts, counting))
        return TaskResult(outcome.lines, outcome.lines, figures={**outcome.total.tally})

    def write_selection(
        self, inputs: Sequence[Path], outputs: Sequence[Path], numbers: LineNumbers, *, keep: bool
    ) -> TaskResult:
        """Copy the numbered lines of each input if `keep` is set, and else all other lines."""
        chosen = array("q", numbers(self))
        read = self.write_sides(
            inputs, [[SelectionSpec(chosen, keep)]] * len(inputs), outputs
        ).lines_in
        return TaskResult(read, len(chosen) if keep else (read or 0) - len(chosen))

    def word_counts(self, paths: Sequence[Path]) -> WordCounts:
        """The words of these files together. A file is read only if it has not been counted."""
        missing = [path for path in paths if path not in self.counts]
        with counted(missing, self.options) as counts:
            self.counts.update(zip(missing, counts, strict=True))
        return merged([self.counts[path] for path in paths])
