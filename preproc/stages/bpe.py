"""Learning BPE, and applying and undoing it as steps."""

from dataclasses import dataclass

from preproc import messages
from preproc.engine.progress import Progress
from preproc.stages.step import Step, Transform, anywhere
from preproc.text.bpe.codes import Codes
from preproc.text.bpe.learner import alphabet_size, learn_codes
from preproc.text.bpe.segmenter import SEPARATOR, SegmenterOptions, join_subwords, load_segmenter
from preproc.text.counts import WordCounts


@dataclass(frozen=True)
class Segment(Step):
    name = "bpe"

    options: SegmenterOptions

    @property
    def numbered(self) -> bool:
        return self.options.dropout > 0

    def load(self, native: bool) -> Transform:
        return load_segmenter(self.options, native)


@dataclass(frozen=True)
class JoinSubwords(Step):
    name = "undo bpe"

    separator: str = SEPARATOR

    def load(self, native: bool) -> Transform:
        return anywhere(lambda text: join_subwords(text, self.separator))


def learn(
    counts: WordCounts, symbols: int, native: bool, min_frequency: int = 2, total: bool = False
) -> Codes:
    """With `total`, the alphabet counts towards `symbols`."""
    merges = max(0, symbols - alphabet_size(counts)) if total else symbols
    with Progress("learn-bpe", merges, unit="merge") as progress:
        codes = learn_codes(counts, merges, native, min_frequency, progress.update)
    if (learned := codes.merges.count(b"\n")) < merges:
        messages.note(f"stopped at {learned} merges: no pair has a frequency of {min_frequency}")
    return codes
