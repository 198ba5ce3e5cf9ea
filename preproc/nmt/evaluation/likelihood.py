"""How likely a model finds a corpus."""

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

    # By the name of each loss: its summed NLL without smoothing, and its number of predictions.
    sums: dict[str, tuple[float, int]]

    @classmethod
    def of(cls, losses: Sequence[str], figures: Sequence[float]) -> "Likelihood":
        pairs = zip(losses, figures[::2], figures[1::2], strict=True)
        return cls({name: (float(total), int(count)) for name, total, count in pairs})

    @classmethod
    def added(cls, losses: Sequence[str], parts: Iterable["Likelihood"]) -> "Likelihood":
        total = sum((np.array(part.figures) for part in parts), np.zeros(2 * len(losses)))
        return cls.of(losses, total.tolist())

    @property
    def figures(self) -> list[float]:
        """The sums as one flat list, which `of` takes back."""
        return [figure for pair in self.sums.values() for figure in pair]

    @property
    def tokens(self) -> int:
        return self.sums[TOKEN][1]

    @property
    def nll(self) -> float:
        """The nats of all losses per target token, </s> included."""
        return sum(total for total, _ in self.sums.values()) / (self.tokens or math.nan)

    @property
    def by_loss(self) -> dict[str, float]:
        """Each loss's nats per prediction, by its column in the logs. Empty with only one loss."""
        sums = {column: self.sums[name] for column, name in loss_columns([*self.sums]).items()}
        return {column: nats / (count or math.nan) for column, (nats, count) in sums.items()}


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

    A line that does not fit in memory is an error, unless `may_skip`, as in a training run.
    """

    def score(piece: Integers) -> Likelihood:
        model.require_batch_room(corpus.sizes[piece])
        sums = {
            name: (
                total_nll(prediction.states, prediction.weight, prediction.targets),
                len(prediction.targets),
            )
            for name, prediction in model(model.batch(corpus, piece)).items()
        }
        bar.update(len(piece))
        return Likelihood({name: sums[name] for name in model.losses})

    def leave_out(row: int) -> None:
        problem = f"line {row + 1} ({corpus.sizes[row]} tokens) does not fit in memory"
        if not may_skip:
            raise PreprocError(f"{problem}; allow more memory, or split it into sentences")
        warn(f"{problem}; not in the NLL")

    with Progress("score", len(rows), "line", hidden=not shown) as bar:
        return Likelihood.added(model.losses, splitter.map(score, [rows], corpus.sizes, leave_out))
