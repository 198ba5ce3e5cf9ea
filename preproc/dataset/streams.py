"""The streams that a model reads: a line of each for every sentence."""

# What a stream is to a model.
SOURCE, TARGET, SPANS = "source", "target", "spans"
# A sentence's cuts into spans at every limit from 1 up, end to end.
ALL_SPANS = "all_spans"
# For an annotation, the stream that training reads in its place. Both have the same dictionary.
TRAINED_AS = {SPANS: ALL_SPANS}


def annotation_name(language: str, stream: str) -> str:
    """That of its files and of its dictionary."""
    return f"{language}_{stream}"


def holds_labels(name: str) -> bool:
    return name.endswith(f"_{SPANS}")
