"""From each pair's own evidence to its score, by what the rest of its corpus is like."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from preproc.text.cleaning.checks.drift import Drift, DriftFinder, size_codes
from preproc.text.scoring.classifier import FAULTS

EVIDENCE = np.dtype(
    [
        ("steps", "<i2", len(FAULTS)),  # the classifier's outputs
        ("sizes", "u1", 2),  # for `DriftFinder`
        ("mojibake", "?"),
        ("doubt", "u1"),  # the percentage of the evidence against a short pair that does not count
    ]
)
STEPS_PER_NAT = 1024
MOST_NATS = 24
# The pairs with each fault that are assumed for one good pair: at the least, so that a clean corpus
# still loses its glaring ones, and at the most, so that a dirty one keeps its doubtful good ones.
FEWEST_BAD = np.array([0.06, 0.02, 0.02, 0.02])
MOST_BAD = np.array([0.4, 1, 0.2, 0.5])
# In that estimate, the evidence for a fault that was learned from made-up noise counts less. Good
# text of another domain looks faulty too, but only slightly, and must not be taken for noise.
TRUST = np.array([1, 0.5, 0.3, 0.3])
# A short corpus is taken to have so many good pairs besides its own.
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
    """Where one corpus is out of step, and its scores as lines. `read` is called three times."""
    finder, pairs = DriftFinder(), 0
    for block in read():
        pairs += len(block)
        finder.add(block["sizes"].T, block["steps"][:, FAULTS.index("unrelated")] / STEPS_PER_NAT)
    drifts = finder.finish()
    stride, sample = max(pairs // ENOUGH_PAIRS, 1), [np.zeros(0, EVIDENCE)]
    for numbers, block, against in _with_penalties(read(), drifts):
        has_text = block["sizes"].min(axis=1) > size_codes(np.array(0))
        sample.append(block[(numbers % stride == 0) & (against == 0) & has_text])
    bad = _bad_for_one_good(_ratios(np.concatenate(sample)))

    def lines() -> Iterator[bytes]:
        for _, block, against in _with_penalties(read(), drifts):
            # Many short pairs together do show a shift, or a corpus's noise. One shows little.
            ratios, short = _ratios(block), np.flatnonzero(block["doubt"])
            doubted = ratios[:, short] ** (1 - block["doubt"][short] / 100)
            ratios[:, short] = np.minimum(ratios[:, short], doubted)
            odds = sum(ratios * bad[:, None]) * np.exp(against)
            yield _as_lines(1 / (1 + odds + MOJIBAKE * block["mojibake"]))

    return drifts, lines()


def count_low(lines: bytes) -> int:
    """Of the scores that `scores_of` wrote, those under 0.5."""
    return int(np.count_nonzero(np.frombuffer(lines, np.uint8)[2 :: DECIMALS + 3] < ord("5")))


def _with_penalties(
    blocks: Iterable[Evidence], drifts: Sequence[Drift]
) -> Iterator[tuple[NDArray[np.int64], Evidence, NDArray[np.int64]]]:
    """Each block, between its pairs' numbers and their penalties."""
    edges = np.array([(drift.start, drift.end) for drift in drifts], int).ravel()
    penalties = np.zeros(len(edges) + 1, int)
    penalties[1::2] = [UNRELATED if drift.shift is None else SHIFTED for drift in drifts]
    done = 0
    for block in blocks:
        numbers = done + np.arange(len(block))
        yield numbers, block, penalties[np.searchsorted(edges, numbers, "right")]
        done += len(block)


def _ratios(block: Evidence) -> NDArray[np.float64]:
    """By fault and pair: how many times as likely the pair is with that fault as without."""
    return np.exp(np.ascontiguousarray(block["steps"].T) / -STEPS_PER_NAT)


def _bad_for_one_good(ratios: NDArray[np.float64]) -> NDArray[np.float64]:
    """The mixture of faults under which these pairs are likeliest, by expectation-maximization."""
    bad = FEWEST_BAD
    for _ in range(50):
        odds = ratios * (bad * TRUST)[:, None]
        good = 1 / (1 + odds.sum(axis=0))
        bad = ((odds * good).sum(axis=1) / (good.sum() + IMAGINED_PAIRS)).clip(FEWEST_BAD, MOST_BAD)
    return bad


def _as_lines(scores: NDArray[np.float64]) -> bytes:
    """Never quite 1, and so all of one width."""
    scale = 10**DECIMALS
    numbers = np.minimum(np.rint(scale * scores), scale - 1).astype(np.uint32)
    lines = np.tile(np.frombuffer(b"0.%b\n" % (b"0" * DECIMALS), np.uint8), (len(scores), 1))
    for place in range(DECIMALS):
        lines[:, -2 - place] += (numbers // 10**place % 10).astype(np.uint8)
    return lines.tobytes()
