"""The negative log-likelihood (NLL) of a corpus under a model."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.data.batches import Corpus, Integers
from preproc.nmt.memory import Splitter
from preproc.nmt.models.interface import TOKEN, Model
from preproc.nmt.modules.loss import total_nll
from preproc.nmt.store.metrics import loss_columns
from preproc.progress import Progress


@dataclass(frozen=True)
class Likelihood:
    """The NLL of some text, in a form that adds up over batches and ranks."""

    # The names of the model's losses.
    losses: Sequence[str]
    # Two numbers for each loss: its summed NLL without smoothing, and its count of predictions.
    figures: Sequence[float]

    @classmethod
    def added(cls, losses: Sequence[str], parts: Iterable[Sequence[float]]) -> "Likelihood":
        """The likelihood of a text, from the `figures` of its parts."""
        return cls(losses, sum(map(np.array, parts), np.zeros(2 * len(losses))).tolist())

    @property
    def tokens(self) -> int:
        return int(self.figures[1::2][self.losses.index(TOKEN)])

    @property
    def nll(self) -> float:
        """The nats of all losses per target token, </s> included."""
        return sum(self.figures[::2]) / (self.tokens or math.nan)

    @property
    def by_loss(self) -> dict[str, float]:
        """Each loss's nats per prediction, by its column in the logs. Empty with only one loss."""
        sums = zip(loss_columns(self.losses), self.figures[::2], self.figures[1::2], strict=False)
        return {column: nats / (count or math.nan) for column, nats, count in sums}


@torch.no_grad()
def measure(
    model: Model,
    corpus: Corpus,
    rows: Integers,
    splitter: Splitter,
    shown: bool = True,
    *,
    may_skip: bool = False,
) -> Likelihood:
    """The likelihood of these rows of the corpus. `shown` turns on a progress bar.

    A line that does not fit in memory is an error. With `may_skip`, it is left out with a warning.
    """

    def score(batch: Integers) -> list[float]:
        model.require_batch_room(corpus.sizes[batch])
        sums = {
            name: (total_nll(output.states, output.weight, output.targets), len(output.targets))
            for name, output in model(model.batch(corpus, batch)).items()
        }
        bar.update(len(batch))
        return [figure for name in model.losses for figure in sums[name]]

    def leave_out(row: int) -> None:
        problem = f"line {row + 1} ({corpus.sizes[row]} tokens) does not fit in memory"
        if not may_skip:
            raise PreprocError(f"{problem}; allow more memory, or split it into sentences")
        warn(f"{problem}; not in the NLL")

    with Progress("score", len(rows), "line", hidden=not shown) as bar:
        return Likelihood.added(model.losses, splitter.map(score, [rows], corpus.sizes, leave_out))
