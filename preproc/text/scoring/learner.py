"""Learning the scorer's model from a sample of pairs, good and bad."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from preproc.text.cleaning._tokens import TokenBlock
from preproc.text.scoring import TooFewPairs, _surface
from preproc.text.scoring._lexicon import Lexicon, Pairs
from preproc.text.scoring.classifier import Classifier
from preproc.text.scoring.features import Norms
from preproc.text.scoring.model import Knowledge, Leniency, ScorerModel
from preproc.text.scoring.scorer import PairReader
from preproc.text.scoring.spellings import learn_spellings
from preproc.text.scoring.terms import Cohesion, Terms, joined, learn_cohesion, terms_of
from preproc.text.scoring.trigrams import Trigrams, learn_tables

# With fewer distinct pairs, a clean corpus would lose more than a few good ones.
FEWEST_PAIRS = 200
# The limit on the sample, in cells: combinations of a source term and a target term of one pair.
# A cell takes a byte, and some nanoseconds in each round.
MOST_CELLS = 50_000_000
# A small sample needs more rounds, and has the time for them.
FEWEST_ROUNDS, MOST_ROUNDS = 3, 7
# Trigrams, syllables and norms are known well enough after this many pairs.
ENOUGH_PAIRS = 20_000
PAIRS_AT_ONCE = 4000
# The classifier was fitted on sentences. A word or two may well be translated in an unusual way.
ENOUGH_TERMS = 5

Pair = Sequence[bytes]


def learn_model(
    sample: Sequence[Pair], classifier: Classifier, *, one_language: bool = False
) -> ScorerModel:
    """Learn from pairs without line ends. Pass them shuffled, as only the first may be used."""
    _check_size(len(sample))
    cohesion = np.stack(
        [learn_cohesion(terms_of(tokens)) for tokens in _tokens(sample[:ENOUGH_PAIRS])]
    )
    sides = _terms(sample, cohesion)
    chosen = _distinct(Pairs(*sides))
    sample = [pair for pair, is_chosen in zip(sample, chosen, strict=True) if is_chosen]
    _check_size(len(sample))
    first_pairs = [Trigrams(*_surface.trigrams_of(side)) for side in _tokens(sample[:ENOUGH_PAIRS])]
    trigrams = learn_tables(first_pairs)
    spellings = learn_spellings(sample[:ENOUGH_PAIRS], first_pairs, trigrams)
    pairs, lexicon = Pairs(*(side.of_lines(chosen) for side in sides)), Lexicon()
    del sides, first_pairs
    rounds = min(max(2 * MOST_CELLS // int(pairs.cells().sum()), FEWEST_ROUNDS), MOST_ROUNDS)
    alignments, fingerprints = lexicon.learn(pairs, rounds), pairs.fingerprints()
    order = np.argsort(fingerprints)
    knowledge = Knowledge(
        cohesion=cohesion,
        trigrams=trigrams.astype(np.float16),
        spellings=spellings.astype(np.float16),
        links=lexicon.links(),
        term_counts=lexicon.counts(),
        fingerprints=fingerprints[order],
        alignments=alignments[order].astype(np.float16),
    )
    del pairs, lexicon
    reader = PairReader(knowledge)
    norms = Norms.of(*reader.measure(_texts(sample[:ENOUGH_PAIRS])))
    # Mismatched pairs show whether the classifier is too trusting on this corpus.
    at_random = [(one[0], other[1]) for one, other in pairwise(sample[:PAIRS_AT_ONCE])]
    features = reader.features(*reader.measure(_texts(at_random)), norms)
    leniency = Leniency(ENOUGH_TERMS, one_language)
    return ScorerModel(knowledge, norms, classifier.calibrated(features), leniency)


def _check_size(pairs: int) -> None:
    if pairs < FEWEST_PAIRS:
        raise TooFewPairs(
            f"the scorer needs at least {FEWEST_PAIRS} different pairs to learn from, "
            f"and has {pairs}"
        )


def _texts(pairs: Sequence[Pair]) -> list[bytes]:
    """The sources as one block of lines, and the targets as another."""
    return [b"\n".join([*side, b""]) for side in zip(*pairs, strict=True)]


def _tokens(pairs: Sequence[Pair]) -> Iterator[TokenBlock]:
    """The tokens of the sources, then of the targets. Both are loaded into the same block."""
    block = TokenBlock()
    for text in _texts(pairs):
        block.load(text)
        yield block


def _terms(pairs: Sequence[Pair], cohesion: Cohesion) -> list[Terms]:
    """The terms of the sources and of the targets, tokenized in parts to save memory."""
    parts = [
        [*map(joined, map(terms_of, _tokens(pairs[at : at + PAIRS_AT_ONCE])), cohesion)]
        for at in range(0, len(pairs), PAIRS_AT_ONCE)
    ]
    return [*map(Terms.concatenated, zip(*parts, strict=True))]


def _distinct(pairs: Pairs) -> NDArray[np.bool_]:
    """A mask of the pairs to learn from: no repeats, as a bad pair would vouch for its copy."""
    is_first = np.zeros(pairs.count, bool)
    is_first[np.unique(pairs.fingerprints(), return_index=True)[1]] = True
    cells = pairs.cells() * is_first
    return (cells > 0) & (cells.cumsum() <= MOST_CELLS)
