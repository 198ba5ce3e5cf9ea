"""The perplexity that a language model has to beat: Kneser-Ney bigrams on the same tokens.

python -m tests.benchmarks.models.bigram work/lm/data-bin en
"""

import math
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

from preproc.dataset.layout import read_dictionary
from preproc.dataset.mixture import Direction
from preproc.dataset.streams import TARGET
from preproc.nmt.data.data_bin import DataBin
from preproc.text.vocabulary.dictionary import FAIRSEQ_IDS


def bigrams(corpus):
    for row in range(len(corpus)):
        yield from pairwise([FAIRSEQ_IDS.eos, *map(int, corpus.streams[TARGET][row])])


def kneser_ney(pairs, vocabulary):
    """Interpolated, with Ney's discount. Returns the function from a pair to its probability."""
    counts = Counter(pairs)
    rare = Counter(counts.values())
    discount = rare[1] / (rare[1] + 2 * rare[2])
    totals = Counter(first for first, _ in counts.elements())
    followers = Counter(first for first, _ in counts)
    leaders = Counter(second for _, second in counts)

    def probability(first, second):
        lower = (leaders[second] + 1) / (len(counts) + vocabulary)
        if not totals[first]:
            return lower
        kept = max(counts[first, second] - discount, 0)
        return (kept + discount * followers[first] * lower) / totals[first]

    return probability


def validation_perplexity(folder, language):
    data = DataBin(Path(folder), Direction(None, language))
    vocabulary = len(read_dictionary(data.dictionary(language)))
    probability = kneser_ney(bigrams(data.require("train")), vocabulary)
    nlls = [-math.log(probability(*pair)) for pair in bigrams(data.require("valid"))]
    return math.exp(sum(nlls) / len(nlls))


if __name__ == "__main__":
    print(f"{validation_perplexity(*sys.argv[1:]):.2f}")
