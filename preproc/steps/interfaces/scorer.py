"""The interface of a step that scores pairs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.settings import Portion
from preproc.steps.context import StepContext
from preproc.steps.interfaces.step import RemovingStep
from preproc.text.corpus_ranges import CorpusPart, CorpusRanges
from preproc.text.lines import join_lines, split_lines

if TYPE_CHECKING:
    from preproc.text.cleaning.checks.drift import Drift

# `score(sources, targets, *columns)`: takes lists of lines, and returns a number for each pair.
BatchScorer = Callable[..., Iterable[float]]


class ScoringJob(NamedTuple):
    """The files of a split that is to be scored."""

    # The source, the target, and then the scorer's `columns`.
    inputs: Sequence[Path]
    output: Path
    corpora: CorpusRanges
    options: RunOptions
    # A folder for the scorer's temporary files, which all workers can reach.
    scratch: Path


class Scorer(RemovingStep, frozen=True, kw_only=True):
    """Gives each pair a number, in a further column. A kind provides `load`.

    The limits on the scores are a task of their own, so changing one scores nothing again.
    """

    # Whether the scores lie between 0 and 1.
    gives_probabilities: ClassVar[bool] = False

    # The limits: the lowest score that stays, and the share of the pairs that stays.
    min_score: float | None = None
    keep_best: Portion | None = None

    @property
    def columns(self) -> Sequence[str]:
        """The further columns that the scorer reads, after the source and the target."""
        return ()

    def load(self, context: StepContext) -> BatchScorer:
        """Return the function that scores a batch. Each worker calls this once."""
        raise NotImplementedError

    def write_scores(
        self, context: StepContext, job: ScoringJob
    ) -> tuple[int, list[list["Drift"]]]:
        """Write a score for each pair. Return their number, and each corpus's misaligned runs.

        Override this, and not `load`, if a pair's score depends on the rest of its corpus.
        """
        stage = _ScoreStage(self, context, job.corpora)
        return run(
            stage, job.inputs, [job.output], self.run_options(job.options, context)
        ).lines, []


@dataclass(frozen=True)
class _ScoreStage(Stage[object]):
    """Writes each pair's score, and an empty line for a pair of a corpus that is not chosen."""

    numbered = True
    chunk_size = 256 << 10

    scorer: Scorer
    context: StepContext
    corpora: CorpusRanges

    @property
    def name(self) -> str:
        return self.context.label

    def load(self) -> Worker:
        score = self.scorer.load(self.context)

        def score_lines(part: CorpusPart) -> bytes:
            if not part.is_chosen:
                return b"\n" * part.lines
            return join_lines(
                repr(float(number)) for number in score(*map(split_lines, part.texts))
            )

        def write(block: Block, summary: object) -> Sequence[bytes]:
            return [b"".join(self.corpora.map(score_lines, block.texts, block.first_line))]

        return GatheringWorker(write, self.new_total)
