"""The names of the streams that a model reads. A stream has one line for every sentence."""

# The roles that a stream can have for a model.
SOURCE, TARGET, SPANS = "source", "target", "spans"
# The parse trees, which no model reads.
TREES = "trees"
# A sentence's spans for a size limit of 1, then of 2 and so on, all in one line.
ALL_SPANS = "all_spans"
# The stream that training reads in place of an annotation. The two share a dictionary.
TRAINED_AS = {SPANS: ALL_SPANS}


def annotation_name(language: str, stream: str) -> str:
    """The name of an annotation's files and dictionary, such as `de_spans`."""
    return f"{language}_{stream}"


def holds_labels(name: str) -> bool:
    """Whether the named stream has span labels, and not words."""
    return name.endswith(f"_{SPANS}")
