"""What a run learns from."""

from collections.abc import Callable
from dataclasses import dataclass

from preproc.nmt.data.batches import Corpus


@dataclass(frozen=True)
class TrainingData:
    train: Corpus
    valid: Corpus | None
    # With BPE dropout: from an epoch to that epoch's training data.
    redraw: Callable[[int], Corpus] | None = None

    def for_epoch(self, epoch: int) -> Corpus:
        return self.train if self.redraw is None else self.redraw(epoch)
