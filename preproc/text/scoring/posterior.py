"""From a pair's evidence to its score: the posterior, with priors estimated from its corpus."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from preproc.text.cleaning.checks.drift import Drift, DriftFinder, size_codes
from preproc.text.scoring.classifier import FAULTS

# What a worker finds out about one pair.
EVIDENCE = np.dtype(
    [
        ("steps", "<i2", len(FAULTS)),  # the classifier's outputs, in 1/STEPS_PER_NAT nats
        ("sizes", "u1", 2),  # for `DriftFinder`
        ("mojibake", "?"),
        ("doubt", "u1"),  # the percentage of the evidence against a short pair that does not count
    ]
)
STEPS_PER_NAT = 1024
MOST_NATS = 24
# Bounds on the prior odds of each of FAULTS. The lower ones make a clean corpus lose its glaring
# faults, and the upper ones let a dirty corpus keep its doubtful good pairs.
FEWEST_BAD = np.array([0.06, 0.02, 0.02, 0.02])
MOST_BAD = np.array([0.4, 1, 0.2, 0.5])
# In estimating priors, evidence for a fault that was learned from made-up noise counts less. Good
# text of another domain looks faulty too, but only slightly, and must not be taken for noise.
TRUST = np.array([1, 0.5, 0.3, 0.3])
# The priors are smoothed with this many imagined good pairs, which matters in a short corpus.
IMAGINED_PAIRS = 20
# The faults' shares are estimated from at least this many pairs, evenly spread.
ENOUGH_PAIRS = 20_000
# Nats against a pair in a stretch that is shifted, or whose sides are unrelated.
SHIFTED, UNRELATED = 10, 5
# The least odds against a pair in mojibake, which is unfit even if it is a translation.
MOJIBAKE = 1.5
DECIMALS = 6

Evidence = NDArray[np.void]


def scores_of(read: Callable[[], Iterable[Evidence]]) -> tuple[list[Drift], Iterator[bytes]]:
    """Return the stretches of a corpus that are out of step, and its scores as blocks of lines.

    `read` gives the corpus's evidence in blocks, and is called three times.
    """
    finder, pairs = DriftFinder(), 0
    for block in read():
        pairs += len(block)
        finder.add(block["sizes"].T, block["steps"][:, FAULTS.index("unrelated")] / STEPS_PER_NAT)
    drifts = finder.finish()
    stride, sample = max(pairs // ENOUGH_PAIRS, 1), [np.zeros(0, EVIDENCE)]
    for numbers, block, against in _with_penalties(read(), drifts):
        has_text = block["sizes"].min(axis=1) > size_codes(np.array(0))
        sample.append(block[(numbers % stride == 0) & (against == 0) & has_text])
    bad = _prior_odds(_ratios(np.concatenate(sample)))

    def lines() -> Iterator[bytes]:
        for _, block, against in _with_penalties(read(), drifts):
            # One short pair shows little, so the evidence against it is discounted. That is done
            # only here, since many short pairs together do show a shift, or a corpus's noise.
            ratios, short = _ratios(block), np.flatnonzero(block["doubt"])
            doubted = ratios[:, short] ** (1 - block["doubt"][short] / 100)
            ratios[:, short] = np.minimum(ratios[:, short], doubted)
            odds = sum(ratios * bad[:, None]) * np.exp(against)
            yield _as_lines(1 / (1 + odds + MOJIBAKE * block["mojibake"]))

    return drifts, lines()


def count_low(lines: bytes) -> int:
    """How many scores in a block from `scores_of` are under 0.5."""
    # The lines have one width, and the third byte of each is its first decimal.
    return int(np.count_nonzero(np.frombuffer(lines, np.uint8)[2 :: DECIMALS + 3] < ord("5")))


def _with_penalties(
    blocks: Iterable[Evidence], drifts: Sequence[Drift]
) -> Iterator[tuple[NDArray[np.int64], Evidence, NDArray[np.int64]]]:
    """Yield (line numbers, evidence, nats against each pair for being out of step) by block."""
    edges = np.array([(drift.start, drift.end) for drift in drifts], int).ravel()
    penalties = np.zeros(len(edges) + 1, int)
    penalties[1::2] = [UNRELATED if drift.shift is None else SHIFTED for drift in drifts]
    done = 0
    for block in blocks:
        numbers = done + np.arange(len(block))
        yield numbers, block, penalties[np.searchsorted(edges, numbers, "right")]
        done += len(block)


def _ratios(block: Evidence) -> NDArray[np.float64]:
    """How many times as likely each pair is with a fault as without, of shape (faults, pairs)."""
    return np.exp(np.ascontiguousarray(block["steps"].T) / -STEPS_PER_NAT)


def _prior_odds(ratios: NDArray[np.float64]) -> NDArray[np.float64]:
    """The prior odds of each fault that make the pairs likeliest, by expectation-maximization."""
    bad = FEWEST_BAD
    for _ in range(50):
        odds = ratios * (bad * TRUST)[:, None]
        good = 1 / (1 + odds.sum(axis=0))
        bad = ((odds * good).sum(axis=1) / (good.sum() + IMAGINED_PAIRS)).clip(FEWEST_BAD, MOST_BAD)
    return bad


def _as_lines(scores: NDArray[np.float64]) -> bytes:
    """The scores as lines of one width, such as `0.873201`. A score of 1 becomes `0.999999`."""
    scale = 10**DECIMALS
    numbers = np.minimum(np.rint(scale * scores), scale - 1).astype(np.uint32)
    lines = np.tile(np.frombuffer(b"0.%b\n" % (b"0" * DECIMALS), np.uint8), (len(scores), 1))
    for place in range(DECIMALS):
        lines[:, -2 - place] += (numbers // 10**place % 10).astype(np.uint8)
    return lines.tobytes()
