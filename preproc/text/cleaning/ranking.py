"""Choosing pairs by their scores. Arrays are worked on in slices, which needs little memory."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from preproc.text.cleaning.filter import EXEMPT, KEPT

BLOCK = 1 << 20
# The bytes of one fingerprint, as in _duplicates.pyx.
FINGERPRINT = np.dtype([("shard", "u2"), ("key", "u8")])
# Duplicates are sorted in this many turns, each on a part of the fingerprints.
TURNS = 16

# A pair without a score has NaN.
Scores = NDArray[np.float32]


def as_ranked(scores: NDArray[np.float64]) -> Scores:
    """The scores as they are ranked: in float32, so seven digits count. Adding 0 turns -0 to 0."""
    largest = np.finfo(np.float32).max
    return (scores.clip(-largest, largest) + 0).astype(np.float32)


def worse_copies(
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


def keep_best(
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


def _blocks(scores: Scores) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, len(scores), BLOCK)]
