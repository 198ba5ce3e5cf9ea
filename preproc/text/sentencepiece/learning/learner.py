"""Learning unigram and BPE models with the kernels, from the counts that units.py makes."""

from math import ceil, log

from preproc.errors import PreprocError
from preproc.progress import Progress
from preproc.text.bpe._learner import Learner
from preproc.text.sentencepiece.learning import _units
from preproc.text.sentencepiece.learning._seeds import Lattice
from preproc.text.sentencepiece.learning._unigram import UnigramLearner
from preproc.text.sentencepiece.learning.units import UnitCounts
from preproc.text.sentencepiece.model_file import model_of, reserved_pieces
from preproc.text.sentencepiece.options import LearningOptions
from preproc.text.sentencepiece.spelling import SPACE_MARK
from preproc.text.vocabulary.counts import WordCounts

# Candidates to start from, for each piece of the result. With more, rare words crowd out the
# stems that new words need.
SEEDS_PER_PIECE = 5
# The share of the candidates that a round keeps.
SHRINKING = 0.8
# The power to which probabilities are raised while pruning. Below 1, a word's stems keep some count
# even where the whole word is a candidate.
SHARPNESS = 0.6
# The merges between two updates of the progress bar.
MERGES_PER_REPORT = 256

Pieces = list[tuple[str, float]]


def learn_from_units(counts: UnitCounts, options: LearningOptions) -> bytes:
    """Learn a model, and return its file. This empties `counts`."""
    reserved = {piece for piece, _ in reserved_pieces(options).values()}
    units = counts.take()
    if not len(units):
        raise PreprocError("SentencePiece has no text to learn from")
    frequencies = dict.fromkeys(counts.characters, 1) | _units.count_characters(units)
    alphabet = [letter for letter in _alphabet(frequencies, options) if letter not in reserved]
    size = options.vocab_size - len(reserved)
    if size < len(alphabet):
        raise options.too_low(len(reserved) + len(alphabet))
    units = _units.within_alphabet(units, alphabet)
    learn = _unigram_pieces if options.model_type == "unigram" else _bpe_pieces
    return model_of(options, learn(units, alphabet, size, options))


def _alphabet(frequencies: dict[str, int], options: LearningOptions) -> list[str]:
    """The required characters, then the commonest until they cover enough of the text."""
    required = {SPACE_MARK, *options.required_chars} - set(" \0\r\n")
    frequencies = dict.fromkeys(required, 0) | frequencies
    enough, covered = options.character_coverage * sum(frequencies.values()), 0
    alphabet = []
    for letter in sorted(frequencies, key=lambda c: (c not in required, -frequencies[c], c)):
        if covered >= enough and letter not in required:
            break
        alphabet.append(letter)
        covered += frequencies[letter]
    return alphabet


def _check_enough(available: int, size: int, options: LearningOptions) -> None:
    """Refuse to learn `size` pieces from fewer candidates, unless the size is only a limit."""
    if available < size and options.hard_vocab_limit:
        raise options.too_high(options.vocab_size - size + available)


def _unigram_pieces(
    units: WordCounts, alphabet: list[str], size: int, options: LearningOptions
) -> Pieces:
    """The `size` pieces that pruning leaves, with their log-probabilities, best first."""
    seeds = SEEDS_PER_PIECE * size
    learner = UnigramLearner(Lattice(units, alphabet, seeds, options.max_sentencepiece_length))
    _check_enough(len(learner), size, options)
    excess = max(len(learner) / size, 1)
    rounds = ceil(log(excess) / -log(SHRINKING))
    with Progress("learn-sentencepiece", rounds, unit="round") as progress:
        for left in reversed(range(rounds)):
            learner.estimate(SHARPNESS)
            learner.prune(round(size * excess ** (left / rounds)))
            progress.update()
        learner.estimate(1)
    return sorted(learner.pieces(), key=lambda entry: (-entry[1], entry[0]))


def _bpe_pieces(
    units: WordCounts, alphabet: list[str], size: int, options: LearningOptions
) -> Pieces:
    """The merged pieces, best first, then the characters. A score is minus the rank."""
    learner = Learner(units, 1, word_end=b"", longest=options.max_sentencepiece_length)
    merges = size - len(alphabet)
    merged: dict[str, None] = {}  # two merges can spell one piece
    with Progress("learn-sentencepiece", merges, unit="piece") as progress:
        while batch := learner.learn(min(MERGES_PER_REPORT, merges - len(merged))):
            merged.update((line[:-1].replace(b" ", b"").decode(), None) for line in batch)
            progress.update(len(merged) - progress.done)
    _check_enough(len(merged) + len(alphabet), size, options)
    return [(piece, -rank) for rank, piece in enumerate([*merged, *alphabet])]
