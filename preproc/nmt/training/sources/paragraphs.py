"""Whether a model is trained on sentences or on paragraphs, and how long its sources get."""

import math
import re
from collections.abc import Sequence

import numpy as np
import regex

from preproc.dataset.streams import SOURCE, TARGET
from preproc.nmt.training.sources.text import TrainedCorpus
from preproc.text.sentences import sentence_splitter

# A model is one of paragraphs if this share of its sources has several sentences. Captions, news
# and software have up to 10% of such lines, and a crawl's aligned pairs up to 15%.
PARAGRAPH_SHARE = 0.25
# The lines that are judged for each direction, and how many characters of each.
SAMPLE_LINES, JUDGED_CHARACTERS = 1000, 1000
# The share of the sources that are at most `longest_source` long.
PRACTISED_SHARE = 0.999

FINAL_MARK = regex.compile(r"\p{Sentence_Terminal}[^\p{L}\p{N}]*$")
# A period that a tokenizer has taken for a sentence's end, and the next letter.
DETACHED_MARK = regex.compile(r" (\p{Sentence_Terminal})( \p{Ll})?")


def longest_source(corpora: Sequence[TrainedCorpus]) -> int:
    """The length in subwords that hardly any source exceeds."""
    counts = [np.bincount(corpus.files[SOURCE].sizes[corpus.rows]) for corpus in corpora]
    draws_by_size = np.zeros(max(map(len, counts)))
    for corpus, count in zip(corpora, counts, strict=True):
        draws_by_size[: len(count)] += count * (corpus.draws / corpus.part.lines)
    at_most = draws_by_size.cumsum()
    size = int(np.searchsorted(at_most, PRACTISED_SHARE * at_most[-1]))
    return max(size - 1, 1)  # without </s>


def paragraph_share(corpora: Sequence[TrainedCorpus]) -> float:
    """The share of the sources with several sentences, in the direction where it is least.

    A direction that has only practised sentences would drop most of a paragraph.
    """
    shares = []
    for direction in {corpus.part.direction for corpus in corpora}:
        alike = [corpus for corpus in corpora if corpus.part.direction == direction]
        # `translate` puts no corpus tag before a line unless it is asked to.
        judged = [corpus for corpus in alike if not corpus.part.tag] or alike
        epoch = sum(corpus.draws for corpus in judged)
        shares.append(sum(_share_in(each, each.draws / epoch) for each in judged))
    return min(shares)


def _share_in(corpus: TrainedCorpus, weight: float) -> float:
    """The corpus's part in its direction's share, of whose lines it has the share `weight`."""
    rows = corpus.sample(math.ceil(weight * SAMPLE_LINES))
    sources, targets = corpus.words(SOURCE, rows), corpus.words(TARGET, rows)
    # Where only the targets mark the ends of sentences, as for a source in Thai, the targets tell.
    is_unmarked = 2 * _marked(sources) < _marked(targets)
    lines, stream = (targets, TARGET) if is_unmarked else (sources, SOURCE)
    split = sentence_splitter(corpus.codecs[stream].name)
    several = sum(len(split(_as_written(line[:JUDGED_CHARACTERS]))) > 1 for line in lines)
    return weight * several / len(lines)


def _marked(lines: Sequence[str]) -> int:
    """How many of the lines end in a period or its like."""
    return sum(bool(FINAL_MARK.search(line[-10:])) for line in lines)


def _as_written(line: str) -> str:
    """The line with the capitals and the attached periods that the rules for sentences go by."""
    if line.islower():
        line = re.sub(r"(?<!\S)\w", lambda first: first[0].upper(), line)
    return str(DETACHED_MARK.sub(lambda mark: mark[1] + (mark[2] or "").upper(), line))
