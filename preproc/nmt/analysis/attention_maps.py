"""The attention weights of single sentences, taken out of a batch and cleared of padding."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from preproc.messages import warn
from preproc.nmt.analysis.attention_statistics import Floats
from preproc.nmt.data.batches import Corpus, Integers
from preproc.nmt.memory import Splitter
from preproc.nmt.models.interface import Model
from preproc.nmt.modules.attention import Attention

# A sentence's weights for each kind of attention, of shape (layers, heads, queries, keys).
Maps = dict[str, Floats]


def axes_of(model: Model, corpus: Corpus, row: int) -> dict[str, tuple[list[str], list[str]]]:
    """The tokens of a sentence's queries and of its keys, for each kind of attention."""
    axes = model.axes(corpus.sentence(row))
    return {
        kind: (axes[where.queries], axes[where.keys]) for kind, where in model.attention.items()
    }


@torch.no_grad()
def _record(model: Model, corpus: Corpus, rows: Integers) -> dict[str, Floats]:
    recorded: dict[str, list[Tensor]] = {kind: [] for kind in model.attention}
    blocks: dict[Attention, str] = {
        getattr(layer, where.block): kind
        for kind, where in model.attention.items()
        for layer in model.stack(where.stack).layers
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
            if row in visited:
                continue
            maps = {
                kind: padded[kind][place, :, :, : len(queries), : len(keys)]
                for kind, (queries, keys) in axes_of(model, corpus, row).items()
            }
            visit(row, maps)
            visited.add(row)

    def leave_out(row: int) -> None:
        warn(f"line {row + 1} does not fit in memory, and is not probed")

    splitter.map(work, np.arange(len(corpus)), corpus.sizes, leave_out)
