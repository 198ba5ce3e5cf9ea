"""The scores of one validation, and which of two is the better."""

import math
from collections.abc import Mapping

from preproc.nmt.settings import Metric

# The scores of one validation. The NLL is always among them.
Measured = dict[Metric, float]
NAMES: dict[Metric, str] = {"nll": "NLL", "bleu": "BLEU", "chrf": "chrF"}


def perplexity(nll: float) -> float:
    try:
        return math.exp(nll)
    except OverflowError:
        return math.inf


def rank(scores: Measured, metric: Metric) -> tuple[float, float] | None:
    """A sort key for which lower is better, or None if the metric was not measured.

    The NLL settles ties, as between two BLEUs of 0.
    """
    if metric not in scores or not math.isfinite(scores["nll"]):
        return None
    return (0 if metric == "nll" else -scores[metric]), scores["nll"]


def is_better(scores: Measured, others: Measured, metric: Metric) -> bool:
    ours, theirs = rank(scores, metric), rank(others, metric)
    return ours is not None and (theirs is None or ours < theirs)


def described(scores: Measured, by_loss: Mapping[str, float]) -> str:
    """A text such as `nll=2.3026 ppl=10.00 bleu=31.20`, with the NLL of each loss if several."""
    parts = "".join(f" {name}={value:.4f}" for name, value in by_loss.items())
    translated = "".join(f" {name}={value:.2f}" for name, value in scores.items() if name != "nll")
    return f"nll={scores['nll']:.4f} ppl={perplexity(scores['nll']):.2f}{parts}{translated}"
