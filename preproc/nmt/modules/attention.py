"""Multi-head attention, with a key/value cache for decoding."""

from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from preproc.nmt.modules.linear import Linear
from preproc.nmt.settings import ModelSettings

# Up to this many keys, plain products beat torch's fused kernel on a CPU.
FEW_KEYS = 96
# The floats in one of the processor's vector registers.
VECTOR_WIDTH = 16
# Below this many multiplications, torch's CPU kernel for a batch of products is not vectorized.
SMALL_PRODUCT = 400
# The room that a cache keeps for later tokens. Each reordering of a beam copies that room too.
SPARE_TOKENS = 3


def _softmax(scores: Tensor) -> Tensor:
    # On a last axis shorter than one vector, torch's CPU kernel is ten times slower.
    if scores.is_cpu and scores.size(-1) < VECTOR_WIDTH:
        return scores.movedim(-1, 0).softmax(0).movedim(0, -1).contiguous()
    return scores.softmax(-1)


def _weighted_sum(weights: Tensor, values: Tensor) -> Tensor:
    is_small = values.is_cpu and values.size(2) * values.size(3) < SMALL_PRODUCT
    if is_small and weights.size(2) == 1:
        return (weights.mT * values).sum(2, keepdim=True)
    return weights @ values


def _appended(stored: Tensor | None, start: int, new: Tensor) -> Tensor:
    """`stored` with `new` from token `start` on: in place, or in a copy with room to spare."""
    sentences, heads, length, width = new.shape
    if stored is not None and start + length <= stored.size(2):
        stored.narrow(2, start, length).copy_(new)
        return stored
    spare = new.new_empty(sentences, heads, SPARE_TOKENS, width)
    return torch.cat([new, spare] if stored is None else [stored[:, :, :start], new, spare], 2)


@dataclass
class Cache:
    """An attention block's earlier keys and values: (sentences, heads, tokens, head width)."""

    keys: Tensor | None = None
    values: Tensor | None = None
    # The tokens that `extend` has stored. The tensors have room for a few more.
    length: int = 0

    def extend(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Store further keys and values, and return all of them."""
        start, self.length = self.length, self.length + keys.size(2)
        self.keys = _appended(self.keys, start, keys)
        self.values = _appended(self.values, start, values)
        return self.keys.narrow(2, 0, self.length), self.values.narrow(2, 0, self.length)

    def select(self, rows: Tensor) -> None:
        if self.keys is not None and self.values is not None:
            self.keys = self.keys.index_select(0, rows)
            self.values = self.values.index_select(0, rows)


class Attention(nn.Module):
    """The base of self and cross-attention, which add the projections of their inputs."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.heads = settings.heads
        self.output = Linear(settings.width, settings.width)
        # A probe puts a list here, and gets each call's weights: (sentences, heads, queries, keys).
        self.recorded: list[Tensor] | None = None

    def _split(self, states: Tensor, parts: int) -> tuple[Tensor, ...]:
        """Cut a fused projection into `parts` tensors of (sentences, heads, tokens, head width)."""
        by_head = states.view(*states.shape[:2], parts, self.heads, -1)
        return by_head.permute(2, 0, 3, 1, 4).contiguous().unbind()

    def _attend(
        self,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        bias: Tensor | None,
        mask: Tensor | None,
    ) -> Tensor:
        """`bias` is added to the scores. `mask` has dropout's factors, perhaps for more keys."""
        is_short = queries.is_cpu and keys.size(2) <= FEW_KEYS
        if mask is None and self.recorded is None and not is_short:
            bias = None if bias is None else bias.to(queries.dtype)
            mixed = functional.scaled_dot_product_attention(queries, keys, values, bias)
        else:
            scores = queries @ keys.mT
            scale = queries.size(-1) ** -0.5
            scores = scores * scale if bias is None else torch.add(bias, scores, alpha=scale)
            weights = _softmax(scores)
            if self.recorded is not None:
                self.recorded.append(weights)
            if mask is not None:
                weights = weights * mask[..., : keys.size(2)]
            mixed = _weighted_sum(weights, values)
        return cast(Tensor, self.output(mixed.transpose(1, 2).flatten(2)))


class SelfAttention(Attention):
    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.query_key_value = Linear(settings.width, 3 * settings.width)

    def forward(
        self, states: Tensor, bias: Tensor | None, mask: Tensor | None, cache: Cache | None
    ) -> Tensor:
        queries, keys, values = self._split(self.query_key_value(states), 3)
        if cache is not None:
            keys, values = cache.extend(keys, values)
        return self._attend(queries, keys, values, bias, mask)


class CrossAttention(Attention):
    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.query = Linear(settings.width, settings.width)
        self.key_value = Linear(settings.width, 2 * settings.width)

    def forward(
        self, states: Tensor, memory: Tensor, bias: Tensor, mask: Tensor | None, cache: Cache | None
    ) -> Tensor:
        cache = cache or Cache()
        if cache.keys is None or cache.values is None:
            cache.keys, cache.values = self._split(self.key_value(memory), 2)
        # A sentence's beams form one sequence of queries, so that they share one copy of its keys.
        (queries,) = self._split(self.query(states.reshape(len(bias), -1, states.size(2))), 1)
        return self._attend(queries, cache.keys, cache.values, bias, mask).view_as(states)
