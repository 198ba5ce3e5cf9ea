"""How likely a pair is a good translation, as learned from the corpus itself."""

from preproc.errors import PreprocError

# Of the sample that is learned from.
SEED = 1


class TooFewPairs(PreprocError):
    """The caller adds how to give the scorer more."""
