"""Filtering that needs every pair's score first: keeping the best share, or the best copy.

A first pass gathers verdicts and scores, the parent decides, and a second pass drops the pairs.
The parent works on its arrays in slices, so that it needs little memory besides them.
"""

import os
from collections.abc import Iterator, Sequence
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
from preproc.text.cleaning.filter import DUPLICATE, EXEMPT, KEPT, OUTRANKED, Filter, Pairs
from preproc.text.cleaning.filters.score import parse_numbers
from preproc.text.cleaning.judge import Judge
from preproc.text.cleaning.options import Limit

# Between the passes, a verdict is a line with one letter: "A" for 0, "B" for 1 and so on.
FIRST_LETTER = ord("A")
# The lines in a slice.
BLOCK = 1 << 20
# The bytes of one fingerprint, as in _duplicates.pyx.
FINGERPRINT = np.dtype([("shard", "u2"), ("key", "u8")])
# Duplicates are sorted in this many turns, each on a part of the fingerprints.
TURNS = 16

# A pair without a score has NaN.
Scores = NDArray[np.float32]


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
        candidates.scores += _as_ranked(parse_numbers(texts[-1])[0]).tobytes()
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
            ties = _as_ranked(scores) == np.float32(cut.value)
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
    for losers in _worse_copies(total.fingerprints, scores, verdicts):
        verdicts[losers] = stage.verdict_for(DUPLICATE)
    cut = None
    if share := judge.keep_best:
        lowest = _keep_best(scores, verdicts, share, stage.verdict_for(OUTRANKED))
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
        for block in map(verdicts.__getitem__, _blocks(verdicts)):
            lines = np.full((len(block), 2), ord("\n"), np.uint8)
            lines[:, 0] = np.where(block == EXEMPT, KEPT, block) + FIRST_LETTER
            file.write(lines.tobytes())


def _as_ranked(scores: NDArray[np.float64]) -> Scores:
    """The scores as they are ranked: in float32, so seven digits count. Adding 0 turns -0 to 0."""
    largest = np.finfo(np.float32).max
    return np.asarray(scores.clip(-largest, largest) + 0, np.float32)


def _worse_copies(
    fingerprints: bytearray, scores: Scores, verdicts: NDArray[np.uint8]
) -> Iterator[NDArray[np.intp]]:
    """Yield arrays of the kept lines that have a better copy.

    A copy without a score is the best of all, and of equal scores the first is.
    """
    prints = np.frombuffer(fingerprints, FINGERPRINT)
    for turn in range(TURNS if len(prints) else 0):
        lines = np.concatenate(
            [
                block.start
                + np.flatnonzero(
                    (prints["shard"][block] % TURNS == turn) & (verdicts[block] == KEPT)
                )
                for block in _blocks(scores)
            ]
        )
        keys, shards = prints["key"][lines], prints["shard"][lines]
        order = np.lexsort((-np.nan_to_num(scores[lines], nan=np.inf), shards, keys))
        keys, shards = keys[order], shards[order]
        yield lines[order[1:][(keys[1:] == keys[:-1]) & (shards[1:] == shards[:-1])]]


def _keep_best(
    scores: Scores, verdicts: NDArray[np.uint8], share: float, verdict: int
) -> float | None:
    """Give the verdict to the worst kept pairs, until at most `share` of all scored ones is left.

    Of equal scores the first stay. Return the score at the cut, if any pair had to go.
    """
    scored = sum(
        np.count_nonzero((verdicts[block] != EXEMPT) & ~np.isnan(scores[block]))
        for block in _blocks(scores)
    )
    left = int(share * scored + 0.5)

    def contenders() -> Iterator[tuple[NDArray[np.intp], NDArray[np.uint32]]]:
        """Yield the kept lines that have a score, and their ranks."""
        for block in _blocks(scores):
            lines = block.start + np.flatnonzero(
                (verdicts[block] == KEPT) & ~np.isnan(scores[block])
            )
            bits = scores[lines].view(np.uint32)
            # These ranks rise as the scores fall.
            yield lines, np.where(bits >> 31, bits, ~bits & np.uint32(0x7FFFFFFF))

    # A radix selection finds the rank of the best pair that must go, 16 bits at a time.
    cut = 0
    for shift in 16, 0:
        counts = np.zeros(1 << 16, int)
        for _, ranks in contenders():
            digits = ranks.astype(int) >> shift
            counts += np.bincount(digits[digits >> 16 == cut] & 0xFFFF, minlength=len(counts))
        if (digit := int(counts.cumsum().searchsorted(left, "right"))) == len(counts):
            return None
        cut, left = cut << 16 | digit, left - int(counts[:digit].sum())
    lowest, highest_gone = np.inf, -np.inf
    for lines, ranks in contenders():
        ties = lines[ranks == cut]
        verdicts[lines[ranks > cut]] = verdicts[ties[left:]] = verdict
        left = max(left - len(ties), 0)
        lowest = scores[lines[verdicts[lines] == KEPT]].min(initial=lowest)
        highest_gone = scores[ties].max(initial=highest_gone)
    return float(str(np.float32(lowest if lowest < np.inf else highest_gone)))


def _blocks(array: NDArray[Any]) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, len(array), BLOCK)]
