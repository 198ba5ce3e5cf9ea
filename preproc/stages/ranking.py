"""Filters that need every pair's score before they can judge one: the best share, the best copy.

A first pass gathers verdicts and scores, the parent decides, and a second pass drops the pairs.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.files.encodings import UTF8_MARK
from preproc.files.output import open_output
from preproc.files.paths import StrPath
from preproc.stages.filter import FilterStage, FilterTotal
from preproc.text.cleaning import ranking
from preproc.text.cleaning.checks.review import Review
from preproc.text.cleaning.duplicates import Seen, new_seen
from preproc.text.cleaning.scores import UNIT, parse_numbers
from preproc.text.cleaning.verdicts import (
    DUPLICATE,
    EXEMPT,
    KEPT,
    OUTRANKED,
    Judge,
    JudgeSpec,
    Limit,
    Measures,
    MeasuringJudge,
)

# A verdict's line holds it as a letter, from this one on.
FIRST_LETTER = ord("A")


@dataclass
class RankingTotal:
    review: Review | None
    verdicts: bytearray = field(default_factory=bytearray)
    # As float32.
    scores: bytearray = field(default_factory=bytearray)
    fingerprints: bytearray = field(default_factory=bytearray)
    seen: Seen | None = None


@dataclass(frozen=True)
class RankingStage(Stage[RankingTotal]):
    numbered = True

    filter: FilterStage

    @property
    def name(self) -> str:
        return f"{self.filter.name}: rank"

    @property
    def chunk_size(self) -> int:
        return self.filter.chunk_size

    def load(self) -> Worker:
        stage, judge = self.filter, self.filter.load_judge()

        def gather(block: Block, summary: RankingTotal) -> Sequence[bytes]:
            summary.verdicts += judge(block, summary.review)
            summary.scores += ranking.as_ranked(parse_numbers(block.texts[-1])[0]).tobytes()
            if stage.judge.dedup:
                sides = block.texts[: stage.sides]
                summary.fingerprints += stage.judge.fingerprints(sides)
            return []

        return GatheringWorker(gather, self.new_total)

    def new_total(self) -> RankingTotal:
        return RankingTotal(self.filter.new_review())

    def merge(self, total: RankingTotal, summary: RankingTotal) -> None:
        stage, rules = self.filter, self.filter.judge.ranking
        if rules and rules.best_copy:
            total.fingerprints += summary.fingerprints
        elif stage.judge.dedup:
            total.seen = total.seen or new_seen()
            fingerprints = bytes(summary.fingerprints)
            total.seen.mark_repeats(fingerprints, summary.verdicts, stage.verdict_for(DUPLICATE))
        total.verdicts += summary.verdicts
        total.scores += summary.scores
        if total.review and summary.review:
            total.review.add(summary.review)


@dataclass(frozen=True)
class GivenVerdicts(JudgeSpec):
    """Reads each verdict from the last input. The scores come before it."""

    dedup = False
    chunk_size = 4 << 20

    title: str
    names: Sequence[str]
    # The lowest score that was good enough, for the report.
    cuts: Sequence[Limit]

    @property
    def name(self) -> str:
        return self.title

    def reasons(self, sides: int) -> Sequence[str]:
        return self.names

    def limits(self, sides: int) -> Sequence[Limit]:
        return self.cuts

    def load(self, sides: int) -> Judge:
        return lambda texts: bytearray(np.frombuffer(texts[-1], np.uint8)[::2] - FIRST_LETTER)

    def load_measuring(self, sides: int) -> MeasuringJudge:
        judge = self.load(sides)
        (cut,), outranked = self.cuts, self.names.index(OUTRANKED) + 1

        def measure(texts: Sequence[bytes]) -> tuple[bytearray, Measures]:
            """Of the scores that tie with the cut, those that went count as just below it."""
            verdicts, scores = judge(texts), parse_numbers(texts[-2])[0]
            ties = ranking.as_ranked(scores) == np.float32(cut.value)
            went = np.frombuffer(verdicts, np.uint8)[ties] == outranked
            scores[ties] = np.where(went, np.nextafter(cut.value, -np.inf), cut.value)
            return verdicts, [scores]

        return measure


def run_filter(
    stage: FilterStage,
    inputs: Sequence[StrPath],
    outputs: Sequence[StrPath],
    options: RunOptions,
    *,
    scratch: StrPath,
) -> FilterTotal:
    """One that ranks reads its inputs twice, and needs a `scratch` folder that workers can see."""
    if not (rules := stage.judge.ranking):
        return run(stage, inputs, outputs, options).total
    total = run(RankingStage(stage), inputs, [], options).total
    verdicts, scores = np.frombuffer(total.verdicts, np.uint8), np.frombuffer(total.scores, "f4")
    if rules.best_copy:
        for losers in ranking.worse_copies(total.fingerprints, scores, verdicts):
            verdicts[losers] = stage.verdict_for(DUPLICATE)
    cuts = []
    if rules.keep_best is not None:
        cut = ranking.keep_best(scores, verdicts, rules.keep_best, stage.verdict_for(OUTRANKED))
        unit = f"{UNIT}, at the cut for keep_best = {rules.keep_best:g}"
        cuts = [] if cut is None else [Limit("keep_best", cut, unit, OUTRANKED)]
    _write_verdicts(given := os.path.join(scratch, "verdicts"), verdicts)
    judge = GivenVerdicts(stage.name, stage.judge.reasons(stage.sides), cuts)
    last = replace(stage, judge=judge, copied=len(outputs) - stage.rejected)
    result = run(last, [*inputs, given], outputs, options).total
    if total.review:
        total.review.settle(total.verdicts, 0)
        if result.review:
            total.review.add(result.review)
        result.review = total.review
    return result


def _write_verdicts(path: str, verdicts: NDArray[Any]) -> None:
    with open_output(path) as file:
        file.write(UTF8_MARK)
        for start in range(0, len(verdicts), ranking.BLOCK):
            own = verdicts[start : start + ranking.BLOCK]
            lines = np.full((len(own), 2), ord("\n"), np.uint8)
            lines[:, 0] = np.where(own == EXEMPT, KEPT, own) + FIRST_LETTER
            file.write(lines.tobytes())
