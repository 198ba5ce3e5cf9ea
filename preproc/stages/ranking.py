"""Filtering that needs every pair's score first: keeping the best share, or the best copy.

A first pass gathers verdicts and scores, the parent decides, and a second pass drops the pairs.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.files.paths import StrPath
from preproc.files.reading.encodings import UTF8_MARK
from preproc.files.writing.output import open_output
from preproc.stages.filter import Candidates, FilterStage, FilterTotal
from preproc.text.cleaning import ranking
from preproc.text.cleaning.filter import DUPLICATE, EXEMPT, KEPT, OUTRANKED, Filter, Pairs
from preproc.text.cleaning.filters.score import parse_numbers
from preproc.text.cleaning.judge import Judge
from preproc.text.cleaning.options import Limit

# Between the passes, a verdict is a line with one letter: "A" for 0, "B" for 1 and so on.
FIRST_LETTER = ord("A")


class RankingStage(FilterStage):
    """The first pass. It runs the filters, reads the scores in the last input, and writes nothing.

    Its total is `Candidates` for the whole input.
    """

    @property
    def name(self) -> str:
        return f"{self.judge.name}: rank"

    def gather(
        self, texts: Sequence[bytes], verdicts: bytearray, candidates: Candidates
    ) -> Sequence[bytes]:
        super().gather(texts, verdicts, candidates)
        candidates.scores += ranking.as_ranked(parse_numbers(texts[-1])[0]).tobytes()
        return []

    def new_total(self) -> Any:
        return self.new_candidates()

    def merge(self, total: Any, summary: Any) -> None:
        if self.judge.dedup and not self.judge.dedup.keeps_best:
            self.mark_duplicates(total, summary)
        else:
            total.fingerprints += summary.fingerprints
        total.verdicts += summary.verdicts
        total.scores += summary.scores
        if total.review and summary.review:
            total.review.add(summary.review)


class DecidedVerdicts(Filter):
    """The second pass's filter. It reads the verdicts from the last column, after the scores.

    Its settings are `reasons`, the verdicts' names, and `cut`, the `Limit` at which `keep_best`
    stopped, if any. The report charts that limit.
    """

    chunk_size = 4 << 20

    @property
    def reasons(self) -> Sequence[str]:
        return (*self.settings.reasons,)

    def judge(self, pairs: Pairs) -> None:
        verdicts = np.frombuffer(pairs.columns[-1], np.uint8)[::2] - FIRST_LETTER
        pairs.verdicts[:] = verdicts.tobytes()
        if (cut := self.settings.cut) and pairs.is_reviewed:
            scores = pairs.measures[cut] = parse_numbers(pairs.columns[-2])[0]
            # Of the scores that tie with the cut, the dropped ones are charted just below it.
            ties = ranking.as_ranked(scores) == np.float32(cut.value)
            is_dropped = verdicts[ties] == pairs.verdict_for(OUTRANKED)
            scores[ties] = np.where(is_dropped, np.nextafter(cut.value, -np.inf), cut.value)


def run_filter(
    stage: FilterStage,
    inputs: Sequence[StrPath],
    outputs: Sequence[StrPath],
    options: RunOptions,
    *,
    scratch: StrPath,
) -> FilterTotal:
    """Run any filter stage. Ranking reads the inputs twice, and workers must see `scratch`."""
    if not (judge := stage.judge).ranks:
        return run(stage, inputs, outputs, options).total
    total: Any = run(RankingStage(**vars(stage)), inputs, [], options).total
    verdicts, scores = np.frombuffer(total.verdicts, np.uint8), np.frombuffer(total.scores, "f4")
    for losers in ranking.worse_copies(total.fingerprints, scores, verdicts):
        verdicts[losers] = stage.verdict_for(DUPLICATE)
    cut = None
    if share := judge.keep_best:
        lowest = ranking.keep_best(scores, verdicts, share, stage.verdict_for(OUTRANKED))
        unit = f"score, at the cut for keep_best = {share:g}"
        cut = None if lowest is None else Limit("keep_best", lowest, False, OUTRANKED, unit)
    _write_verdicts(path := os.path.join(scratch, "verdicts"), verdicts)
    decided = DecidedVerdicts(judge.languages, reasons=judge.reasons, cut=cut)
    last = replace(stage, judge=Judge(judge.name, [decided]), copied=len(outputs) - stage.rejected)
    result = run(last, [*inputs, path], outputs, options).total
    if total.review and result.review:
        total.review.settle(total.verdicts, 0)
        total.review.add(result.review)
    return replace(result, review=total.review)


def _write_verdicts(path: str, verdicts: NDArray[Any]) -> None:
    """Write a letter for each line. The byte order mark keeps `--encoding` from applying."""
    with open_output(path) as file:
        file.write(UTF8_MARK)
        for start in range(0, len(verdicts), ranking.BLOCK):
            block = verdicts[start : start + ranking.BLOCK]
            lines = np.full((len(block), 2), ord("\n"), np.uint8)
            lines[:, 0] = np.where(block == EXEMPT, KEPT, block) + FIRST_LETTER
            file.write(lines.tobytes())
