"""The scores of one validation, and which of two is the better."""

import math
from collections.abc import Mapping

from preproc.nmt.settings import Metric

# Always has the NLL.
Measured = dict[Metric, float]
NAMES: dict[Metric, str] = {"nll": "NLL", "bleu": "BLEU", "chrf": "chrF"}


def perplexity(nll: float) -> float:
    try:
        return math.exp(nll)
    except OverflowError:
        return math.inf


def rank(scores: Measured, metric: Metric) -> tuple[float, float] | None:
    """Lower is better, and None has no score. The NLL settles ties, as between two BLEUs of 0."""
    if metric not in scores or not math.isfinite(scores["nll"]):
        return None
    return (0 if metric == "nll" else -scores[metric]), scores["nll"]


def is_better(scores: Measured, others: Measured, metric: Metric) -> bool:
    own, theirs = rank(scores, metric), rank(others, metric)
    return own is not None and (theirs is None or own < theirs)


def described(scores: Measured, by_loss: Mapping[str, float]) -> str:
    parts = "".join(f" {name}={value:.4f}" for name, value in by_loss.items())
    translated = "".join(f" {name}={value:.2f}" for name, value in scores.items() if name != "nll")
    return f"nll={scores['nll']:.4f} ppl={perplexity(scores['nll']):.2f}{parts}{translated}"
