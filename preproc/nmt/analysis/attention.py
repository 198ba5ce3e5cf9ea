"""Recording a model's attention weights for single sentences, and their statistics.

The kinds of attention are the model's, such as "encoder", "decoder" and "cross". The last two axes
of an array of weights are queries and keys.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from preproc.messages import warn
from preproc.nmt.data.batches import Corpus, Integers
from preproc.nmt.memory import Splitter
from preproc.nmt.models.interface import Model
from preproc.nmt.modules.attention import Attention

Floats = NDArray[np.float64]
# A sentence's weights for each kind of attention, of shape (layers, heads, queries, keys).
Maps = dict[str, Floats]
STATISTICS = ("entropy", "argmax_probability", "argmax_distance", "abs_argmax_distance")


def axes_of(model: Model, corpus: Corpus, row: int) -> dict[str, tuple[list[str], list[str]]]:
    """The tokens of a sentence's queries and of its keys, for each kind of attention."""
    axes = model.axes(corpus.sentence(row))
    return {kind: (axes[site.queries], axes[site.keys]) for kind, site in model.attention.items()}


@torch.no_grad()
def _record(model: Model, corpus: Corpus, rows: Integers) -> dict[str, Floats]:
    """A batch's padded weights by kind, of shape (sentences, layers, heads, queries, keys)."""
    recorded: dict[str, list[Tensor]] = {kind: [] for kind in model.attention}
    blocks: dict[Attention, str] = {
        getattr(layer, site.block): kind
        for kind, site in model.attention.items()
        for layer in model.stack(site.stack).layers
    }
    try:
        for block, kind in blocks.items():
            block.recorded = recorded[kind]
        model(model.batch(corpus, rows))
    finally:
        for block in blocks:
            block.recorded = None
    return {
        kind: torch.stack(layers, 1).cpu().double().numpy() for kind, layers in recorded.items()
    }


def visit_maps(
    model: Model, corpus: Corpus, splitter: Splitter, visit: Callable[[int, Maps], None]
) -> None:
    """Call `visit` once for each sentence, with its row in the corpus and its maps."""
    visited = set()

    def work(rows: Integers) -> None:
        model.require_batch_room(corpus.sizes[rows], all_layers=True, attention=True)
        padded = _record(model, corpus, rows)
        for place, row in enumerate(rows.tolist()):
            if row not in visited:  # a batch is tried again after a shortage of memory
                visit(
                    row,
                    {
                        kind: padded[kind][place, :, :, : len(queries), : len(keys)]
                        for kind, (queries, keys) in axes_of(model, corpus, row).items()
                    },
                )
                visited.add(row)

    def leave_out(row: int) -> None:
        warn(f"line {row + 1} does not fit in memory, and is not probed")

    splitter.map(work, [np.arange(len(corpus))], corpus.sizes, leave_out)


def row_statistics(weights: Floats) -> dict[str, Floats]:
    """Each statistic's value for each query. The argmax is the first of equal maxima."""
    logarithms = np.log(weights, out=np.zeros_like(weights), where=weights > 0)
    distance = (weights.argmax(-1) - np.arange(weights.shape[-2])).astype(np.float64)
    # `0 - x` is never the -0.0 that `-x` can be.
    values = (0 - (weights * logarithms).sum(-1), weights.max(-1), distance, np.abs(distance))
    return dict(zip(STATISTICS, values, strict=True))


@dataclass
class Moments:
    """The running mean and variance along the last axis of what is added."""

    count: int = 0
    mean: Floats = field(default_factory=lambda: np.zeros(()))
    # The sum of the squared deviations from the mean.
    _squares: Floats = field(default_factory=lambda: np.zeros(()))

    def add(self, values: Floats) -> None:
        # Chan's formula, which keeps the precision that a difference of raw sums would lose.
        added = values.shape[-1]
        shift = values.mean(-1) - self.mean
        share = added / (self.count + added)
        self._squares = self._squares + values.var(-1) * added + shift**2 * self.count * share
        self.mean = self.mean + shift * share
        self.count += added

    @property
    def variance(self) -> Floats:
        return self._squares / self.count


def off_diagonal_share(weights: Floats, threshold: int) -> Fraction:
    """The share of queries, over all heads, whose argmax is `threshold` or more from the diagonal.

    The diagonal is at round(query * keys / queries), with a half going to the even neighbour.
    """
    queries, keys = weights.shape[-2:]
    diagonal = np.round(np.arange(queries) * keys / queries)
    off = np.abs(weights.argmax(-1) - diagonal) >= threshold
    return Fraction(int(off.sum()), off.size)


def bin_sentences(shares: dict[int, Fraction], bins: int) -> list[list[int]]:
    """The sentences in each of `bins` equal ranges from 0 to 1. A range holds its lower edge."""
    members: list[list[int]] = [[] for _ in range(bins)]
    for sentence, share in sorted(shares.items()):
        members[min(int(share * bins), bins - 1)].append(sentence)
    return members
