"""How likely a pair is a good translation, as learned from the corpus itself."""

from preproc.errors import PreprocError

# The default seed for drawing the pairs that the scorer learns from.
SEED = 1


class TooFewPairs(PreprocError):
    """The scorer has too little to learn from. Callers add advice on how to give it more."""
