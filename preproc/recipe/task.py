"""One piece of a recipe's work: files in, files out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.files.options import ReadOptions
from preproc.stages.lines import LineStage, counted
from preproc.stages.sides import SidesStage
from preproc.stages.step import Step
from preproc.text.counts import WordCounts, merged
from preproc.text.dictionary import Dictionary

# Escapes and subword marks lengthen a line that was within the limit when it was read.
MOST_GROWTH = 16


def for_own_files(options: RunOptions) -> RunOptions:
    """What tasks write is UTF-8, whatever the sources were."""
    longest = options.reading.max_line_bytes * MOST_GROWTH
    return replace(options, reading=ReadOptions("utf-8", max_line_bytes=longest))


class Rejection(msgspec.Struct, frozen=True):
    split: str
    corpus: str
    # In that corpus, from 1.
    line: int
    step: str
    reason: str
    # By language, as the filter saw them.
    texts: dict[str, str]


class Facts(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a task found out, kept for the report of a run that skips it."""

    lines_in: int | None = None
    lines_out: int | None = None
    # Lines by reason.
    rejected: dict[str, int] = {}
    examples: list[Rejection] = []
    figures: dict[str, int] = {}
    histograms: dict[str, list[int]] = {}


@dataclass(frozen=True, eq=False)
class Task:
    steps: tuple[str, ...]
    split: str | None
    languages: tuple[str, ...]
    inputs: tuple[Path, ...]
    outputs: tuple[Path, ...]
    # All that the outputs and facts depend on besides the inputs' content, with a complete repr.
    settings: object
    action: Callable[["Bench"], Facts]

    def __str__(self) -> str:
        title = " | ".join(self.steps)
        where = f" ({', '.join(self.languages)})" if self.languages else ""
        return f"{self.split}: {title}{where}" if self.split else title + where


@dataclass
class Bench:
    """What the tasks of one run share."""

    # For the user's own files.
    source_options: RunOptions
    # Files whose word counts a later task needs, and which are best counted as they are written.
    wanted: set[Path]
    counts: dict[Path, WordCounts] = field(default_factory=dict)
    dictionaries: dict[Path, Dictionary] = field(default_factory=dict)
    facts: dict[Task, Facts] = field(default_factory=dict)

    @property
    def options(self) -> RunOptions:
        return for_own_files(self.source_options)

    def lines(self, *tasks: Task) -> int:
        return sum(self.facts[task].lines_out or 0 for task in tasks)

    def write_sides(
        self,
        inputs: Sequence[Path],
        steps: Sequence[Sequence[Step]],
        outputs: Sequence[Path],
        reading: ReadOptions | None = None,
    ) -> Facts:
        """One pass, with `steps` for each output. `reading` is for the user's own files."""
        options = replace(self.options, reading=reading) if reading else self.options
        sides = tuple(
            LineStage(tuple(own), options.native, counts=path in self.wanted)
            for own, path in zip(steps, outputs, strict=True)
        )
        outcome = run(SidesStage(sides), inputs, outputs, options)
        for path, counts in zip(outputs, outcome.total, strict=True):
            if path in self.wanted:
                self.counts[path] = counts
        return Facts(outcome.lines, outcome.lines)

    def dictionary(self, path: Path) -> Dictionary:
        if path not in self.dictionaries:
            self.dictionaries[path] = Dictionary.load(path)
        return self.dictionaries[path]

    def word_counts(self, paths: Sequence[Path]) -> WordCounts:
        missing = [path for path in paths if path not in self.counts]
        with counted(missing, self.options) as found:
            self.counts.update(zip(missing, found, strict=True))
        return merged([self.counts[path] for path in paths], self.options.native)
