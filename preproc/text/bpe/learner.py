"""Learning BPE merges from word counts."""

from preproc import messages
from preproc.native.choice import uses_kernels
from preproc.progress import Progress
from preproc.text.bpe.codes import Codes
from preproc.text.bpe.options import SegmenterOptions
from preproc.text.bpe.segmenter import SegmenterSpec
from preproc.text.vocabulary.counts import WordCounts, new_counts

DEFAULT_MERGES = 10_000
MIN_FREQUENCY = 2
# The merges between two updates of the progress bar.
MERGES_PER_REPORT = 64
WORDS_AT_A_TIME = 1 << 14


def learn_codes(
    counts: WordCounts,
    symbols: int,
    *,
    min_frequency: int = MIN_FREQUENCY,
    total: bool = False,
) -> Codes:
    """Learn `symbols` merges, or fewer if no pair is left that occurs `min_frequency` times.

    With `total`, the alphabet counts towards `symbols`.
    Words that hold a CR are left out: a codes file cannot tell that CR from a line end.
    """
    merges = max(0, symbols - alphabet_size(counts)) if total else symbols
    if uses_kernels():
        codes = Codes(_learn_natively(counts, merges, max(min_frequency, 1)))
    else:
        from preproc.text.bpe.reference import learn_merges

        codes = Codes(learn_merges(counts.items(), merges, max(min_frequency, 1)))
    if (learned := codes.merges.count(b"\n")) < merges:
        messages.note(f"stopped at {learned} merges: no pair has a frequency of {min_frequency}")
    return codes


def _learn_natively(counts: WordCounts, merges: int, min_frequency: int) -> bytes:
    from preproc.text.bpe._learner import Learner

    learner = Learner(counts, min_frequency)
    learned: list[bytes] = []
    with Progress("learn-bpe", merges, unit="merge") as progress:
        while batch := learner.learn(min(MERGES_PER_REPORT, merges - len(learned))):
            learned += batch
            progress.update(len(batch))
    return b"".join(learned)


def alphabet_size(counts: WordCounts) -> int:
    """The number of symbols that learning starts from. `a` and `a</w>` count as two."""
    words = [word.decode() for word, _ in counts.items()]
    return len(set("".join([word[:-1] for word in words]))) + len({word[-1] for word in words})


def count_subwords(counts: WordCounts, options: SegmenterOptions) -> WordCounts:
    """The counts of the subwords in the segmented text, computed from its word counts."""
    words = counts.items()
    # Each word stands between two others, since a CR at a line's edge would count as a space.
    lines = b"".join([b"x %b x\n" % word for word, _ in words])
    segmented = SegmenterSpec(options).load()(lines, 0)
    subwords = new_counts()
    for line, (_, count) in zip(segmented.split(b"\n"), words, strict=False):
        for subword in filter(None, line[2:-2].split(b" ")):
            subwords.add(subword, count)
    return subwords


def subwords_of(counts: WordCounts, options: SegmenterOptions) -> WordCounts:
    """The subwords of the text, much faster than `count_subwords`. Each word counts only once."""
    words, segment = counts.items(), SegmenterSpec(options).load()
    subwords = new_counts()
    for start in range(0, len(words), WORDS_AT_A_TIME):
        line = b" ".join([word for word, _ in words[start : start + WORDS_AT_A_TIME]])
        subwords.add_text(segment(line + b"\n", 0))
    return subwords
