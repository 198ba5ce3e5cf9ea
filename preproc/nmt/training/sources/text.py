"""The binarized training pairs, turned back into words."""

from dataclasses import dataclass

import numpy as np

from preproc.dataset.indexed import IndexedDataset
from preproc.dataset.mixture import MixturePart
from preproc.nmt.data.batches import Integers
from preproc.nmt.data.codec import AlreadySegmented, Codec
from preproc.text.entities import unescape


@dataclass(frozen=True)
class TrainedCorpus:
    """One training corpus in one direction, without the tags that batches put before it."""

    part: MixturePart
    # How many of its lines an epoch has.
    draws: int
    # By stream: the direction's files, in which `part` has its place, and their codecs.
    files: dict[str, IndexedDataset]
    codecs: dict[str, Codec]

    @property
    def rows(self) -> slice:
        return slice(self.part.start, self.part.start + self.part.lines)

    def sample(self, size: int, among: Integers | None = None) -> Integers:
        """Up to `size` rows of `files`, which are the same in every run.

        They are drawn at random, since every Nth line of a corpus may be of one kind.
        """
        count = self.part.lines if among is None else len(among)
        drawn = np.random.default_rng(0).choice(count, min(size, count), replace=False)
        return self.part.start + (drawn if among is None else among[drawn])

    def words(self, stream: str, rows: Integers) -> list[str]:
        """The rows with their subwords joined. Tokenized text stays tokenized."""
        codec, file = self.codecs[stream], self.files[stream]
        lines = codec.to_subword_lines(file[row].tolist() for row in rows)
        joined = AlreadySegmented(codec.preprocessing).to_tokens(lines, codec.name)
        return [unescape(line.encode()).decode() for line in joined]
