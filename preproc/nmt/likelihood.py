"""How likely a model finds a corpus."""

import math
from dataclasses import dataclass

import torch

from preproc.messages import warn
from preproc.nmt.data.batches import Corpus, Integers
from preproc.nmt.memory import Splitter, require_batch_room
from preproc.nmt.models.loss import total_nll
from preproc.nmt.models.transformer import Transformer
from preproc.progress import Progress


def perplexity(nll: float) -> float:
    try:
        return math.exp(nll)
    except OverflowError:
        return math.inf


@dataclass(frozen=True)
class Likelihood:
    total: float
    tokens: int

    @property
    def nll(self) -> float:
        """Nats for each target token, </s> included, without smoothing."""
        return self.total / self.tokens if self.tokens else math.nan


@torch.no_grad()
def measure(
    model: Transformer, corpus: Corpus, rows: Integers, splitter: Splitter, shown: bool = True
) -> Likelihood:
    def score(piece: Integers) -> Likelihood:
        require_batch_room(model, corpus.sizes[piece])
        states, targets = corpus.batch(piece, model.device).predict(model)
        total = total_nll(states, model.output_weight, targets)
        bar.update(len(piece))
        return Likelihood(total, len(targets))

    def leave_out(row: int) -> None:
        warn(f"line {row + 1} ({corpus.sizes[row]} tokens) does not fit in memory; not in the NLL")

    with Progress("score", len(rows), "line", hidden=not shown) as bar:
        parts = splitter.map(score, rows, corpus.sizes, leave_out)
    return Likelihood(sum(part.total for part in parts), sum(part.tokens for part in parts))
