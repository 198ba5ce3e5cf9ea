"""Learning a SentencePiece model from files.

The compiled learner needs only the counts of units, which workers gather. A unit is a stretch of
text that no piece crosses, usually a word. For other options, the library learns from whole lines.
"""

import heapq
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from preproc import messages
from preproc.engine.options import RunOptions
from preproc.engine.resume import journals_beside
from preproc.engine.runner import run
from preproc.engine.stage import Block, Stage, Worker
from preproc.files.paths import StrPath
from preproc.files.reading.reader import read_lines
from preproc.native.choice import uses_kernels
from preproc.text.lines import join_lines
from preproc.text.sentencepiece.learning.library_learner import learn_from_lines
from preproc.text.sentencepiece.model_file import reserved_pieces
from preproc.text.sentencepiece.options import LearningOptions

# The longest piece that the compiled learner can make, in characters, as in _seeds.pxd.
LONGEST_UNIT = 60
SAMPLED_LINES_PER_BLOCK = 4096


@dataclass(frozen=True)
class UnitStage(Stage[Any]):
    """Counts units into a `UnitCounts`, whose module is imported late, as it needs the kernels."""

    options: LearningOptions

    name = "count"
    numbered = True
    # The parent merges each chunk's distinct words, which grow more slowly than the chunk.
    chunk_size = 16 << 20

    def load(self) -> Worker:
        return _UnitWorker(self.options)

    def new_total(self) -> Any:
        from preproc.text.sentencepiece.learning.units import UnitCounts

        return UnitCounts()

    def merge(self, total: Any, summary: Any) -> None:
        total.add_packed(summary)


class _UnitWorker(Worker):
    def __init__(self, options: LearningOptions) -> None:
        from preproc.text.sentencepiece.learning.units import UnitCounter

        self._counter = UnitCounter(options)

    def process(self, block: Block) -> Sequence[bytes]:
        self._counter.add_text(block.texts[0], block.first_line)
        return []

    def summarize(self) -> Any:
        return self._counter.take_packed()


def learn_model(
    paths: Sequence[StrPath],
    learning: LearningOptions,
    options: RunOptions,
    leads_to: StrPath | None = None,
) -> bytes:
    """Return the content of a model file.

    `leads_to` is where the caller will write it. Journals beside that let the counting resume.
    """
    reserved_pieces(learning)  # so that a bad symbol is found before the work
    if not (uses_kernels() and _learns_from_units(learning)):
        messages.note("with this engine or these options, the library learns, from lines in memory")
        whole = replace(learning, input_sentence_size=0)
        return learn_from_lines(_sample(paths, learning, options), whole)
    from preproc.text.sentencepiece.learning.learner import learn_from_units

    stage = UnitStage(learning)
    if learning.input_sentence_size:
        return learn_from_units(_count_here(stage, _sample(paths, learning, options)), learning)
    with journals_beside(leads_to, len(paths)) as journals:
        totals = (
            run(stage, [path], [], options, journal).total
            for path, journal in zip(paths, journals, strict=True)
        )
        counts = next(totals)
        for file_counts in totals:
            counts.add_packed(file_counts.packed())
        return learn_from_units(counts, learning)


def _learns_from_units(learning: LearningOptions) -> bool:
    """Whether the compiled learner supports these options."""
    return (
        learning.model_type in ("unigram", "bpe")
        and learning.max_sentencepiece_length <= LONGEST_UNIT
        and learning.split_by_whitespace
        and not (learning.treat_whitespace_as_suffix or learning.allow_whitespace_only_pieces)
    )


def _sample(
    paths: Sequence[StrPath], learning: LearningOptions, options: RunOptions
) -> Iterator[str]:
    """The lines to learn from: all, or `input_sentence_size` of them."""
    lines: Iterable[str] = (line for path in paths for line in read_lines(path, options.reading))
    if (size := learning.input_sentence_size) and learning.shuffle_input_sentence:
        draw = random.Random(learning.random_seed).random
        lines = heapq.nsmallest(size, lines, key=lambda _: draw())
    yield from islice(lines, size or None)


def _count_here(stage: UnitStage, lines: Iterator[str]) -> Any:
    """The stage's total for a sample of lines, counted in this process."""
    worker, counts, first_line = stage.load(), stage.new_total(), 0
    while block := [*islice(lines, SAMPLED_LINES_PER_BLOCK)]:
        worker.process(Block((join_lines(block),), len(block), first_line))
        first_line += len(block)
    counts.add_packed(worker.summarize())
    return counts
