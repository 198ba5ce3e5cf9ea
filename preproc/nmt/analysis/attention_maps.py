"""Each sentence's attention weights, taken out of a batch and cleared of padding."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from preproc.messages import warn
from preproc.nmt.analysis.attention_statistics import Floats
from preproc.nmt.data.batches import Corpus, Integers
from preproc.nmt.memory import Splitter, require_batch_room
from preproc.nmt.models.attention import Attention, CrossAttention, SelfAttention
from preproc.nmt.models.transformer import Transformer

# For each kind of attention: (layers, heads, queries, keys).
Maps = dict[str, Floats]


def _blocks(stack: nn.Module | None, kind: type[Attention]) -> list[Attention]:
    return [module for module in stack.modules() if isinstance(module, kind)] if stack else []


@torch.no_grad()
def _record(model: Transformer, corpus: Corpus, rows: Integers) -> dict[str, Floats]:
    kinds = {
        "encoder": _blocks(model.encoder, SelfAttention),
        "decoder": _blocks(model.decoder, SelfAttention),
        "cross": _blocks(model.decoder, CrossAttention),
    }
    recorded: dict[str, list[Tensor]] = {kind: [] for kind, blocks in kinds.items() if blocks}
    try:
        for kind, blocks in kinds.items():
            for block in blocks:
                block.recorded = recorded[kind]
        corpus.batch(rows, model.device).predict(model)
    finally:
        for block in _blocks(model, Attention):
            block.recorded = None
    return {
        kind: torch.stack(layers, 1).cpu().double().numpy() for kind, layers in recorded.items()
    }


def visit_maps(
    model: Transformer, corpus: Corpus, splitter: Splitter, visit: Callable[[int, Maps], None]
) -> None:
    """Call `visit` once for each sentence, with its row in the corpus and its maps."""
    visited = set()

    def work(rows: Integers) -> None:
        require_batch_room(model, corpus.sizes[rows], all_layers=True, attention=True)
        padded = _record(model, corpus, rows)
        for place, row in enumerate(rows.tolist()):
            if row in visited:
                continue
            source = 0 if corpus.source is None else len(corpus.source[row])
            target = len(corpus.target[row])
            queries = {"encoder": source, "decoder": target, "cross": target}
            keys = {"encoder": source, "decoder": target, "cross": source}
            visit(row, {k: w[place, :, :, : queries[k], : keys[k]] for k, w in padded.items()})
            visited.add(row)

    def leave_out(row: int) -> None:
        warn(f"line {row + 1} does not fit in memory, and is not probed")

    splitter.map(work, np.arange(len(corpus)), corpus.sizes, leave_out)
