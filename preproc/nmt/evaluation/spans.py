"""How well a model predicts the spans of the references."""

from collections import Counter
from collections.abc import Sequence


def span_accuracy(predicted: Sequence[list[str]], true: Sequence[list[str]]) -> dict[str, float]:
    """F1 and the share of exact sentences, in percent.

    For F1, order does not count: a span is right if the reference has an unmatched equal one.
    """
    pairs = [*zip(predicted, true, strict=True)]
    right = sum((Counter(output) & Counter(reference)).total() for output, reference in pairs)
    spans = sum(len(output) + len(reference) for output, reference in pairs)
    return {
        "span_f1": 200 * right / spans if spans else 100.0,
        "span_exact": 100 * sum(output == reference for output, reference in pairs) / len(pairs),
    }
