"""How well a model predicts the spans of the references."""

from collections import Counter
from collections.abc import Sequence


def span_accuracy(predicted: Sequence[list[str]], true: Sequence[list[str]]) -> dict[str, float]:
    """Percentages. For F1, a span is right if its sentence has one of that label and size left."""
    pairs = [*zip(predicted, true, strict=True)]
    right = sum((Counter(own) & Counter(wanted)).total() for own, wanted in pairs)
    spans = sum(len(own) + len(wanted) for own, wanted in pairs)
    return {
        "span_f1": 200 * right / spans if spans else 100.0,
        "span_exact": 100 * sum(own == wanted for own, wanted in pairs) / len(pairs),
    }
