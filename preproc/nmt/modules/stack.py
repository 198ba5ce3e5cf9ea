"""Transformer layers, their stack, which is an encoder or a decoder, and decoding with one."""

import math
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from preproc.nmt.modules.attention import Cache, CrossAttention, SelfAttention
from preproc.nmt.modules.dropout import LayerNoise, Noise, StackNoise, add_masked
from preproc.nmt.modules.linear import Linear, product
from preproc.nmt.settings import ModelSettings


@dataclass(frozen=True)
class Memory:
    """The encoder's output, and a bias that is minus infinity at its padding."""

    states: Tensor
    bias: Tensor


class Layer(nn.Module):
    """Self-attention, cross-attention if the layer `reads_memory`, and a feed-forward block."""

    def __init__(self, settings: ModelSettings, reads_memory: bool) -> None:
        super().__init__()
        self.pre_norm = settings.norm == "pre"
        self.self_attention = SelfAttention(settings)
        self.self_attention_norm = nn.LayerNorm(settings.width)
        if reads_memory:
            self.cross_attention = CrossAttention(settings)
            self.cross_attention_norm = nn.LayerNorm(settings.width)
        self.feed_forward = nn.Sequential(
            OrderedDict(
                inner=Linear(settings.width, settings.feed_forward),
                relu=nn.ReLU(),
                output=Linear(settings.feed_forward, settings.width),
            )
        )
        self.feed_forward_norm = nn.LayerNorm(settings.width)

    def forward(
        self,
        states: Tensor,
        bias: Tensor | None,
        memory: Memory | None,
        noise: LayerNoise | None,
        caches: tuple[Cache | None, Cache | None],
    ) -> Tensor:
        """`bias` is added to self-attention's scores. `caches` are for self and cross-attention."""
        keys = max(states.size(1), memory.states.size(1) if memory else 0)
        outputs, attention = noise or (None, None)
        output_masks = [*outputs.masks(states.size(2)).unbind()] if outputs else [None] * 3
        weight_masks = [*attention.masks(keys).unbind()] if attention else [None] * 2
        states = self._residual(
            states,
            lambda inputs: self.self_attention(inputs, bias, weight_masks[0], caches[0]),
            self.self_attention_norm,
            output_masks[0],
        )
        if memory is not None:
            states = self._residual(
                states,
                lambda inputs: self.cross_attention(
                    inputs, memory.states, memory.bias, weight_masks[1], caches[1]
                ),
                self.cross_attention_norm,
                output_masks[1],
            )
        return self._residual(states, self.feed_forward, self.feed_forward_norm, output_masks[-1])

    def _residual(
        self,
        states: Tensor,
        block: Callable[[Tensor], Tensor],
        norm: nn.Module,
        mask: Tensor | None,
    ) -> Tensor:
        states = add_masked(states, block(norm(states) if self.pre_norm else states), mask)
        return states if self.pre_norm else norm(states)


def sinusoids(positions: Tensor, like: Tensor) -> Tensor:
    """fairseq's position encodings, which start at 2, in the width and dtype of `like`."""
    rates = 10000 ** -torch.linspace(0, 1, like.size(-1) // 2, device=like.device, dtype=like.dtype)
    angles = (positions + 2)[..., None] * rates
    return torch.cat([angles.sin(), angles.cos()], -1)


def padding_bias(ids: Tensor, pad: int, like: Tensor) -> Tensor:
    """The attention bias that hides the padding among `ids` from every query."""
    return like.new_zeros(ids.shape).masked_fill_(ids == pad, -math.inf)[:, None, None, :]


def future_bias(embedded: Tensor, seen: int = 0) -> Tensor | None:
    """The attention bias that hides later tokens, after `seen` cached ones.

    No real token comes after padding, so this hides the padding too.
    """
    if (length := embedded.size(1)) == 1:
        return None
    return embedded.new_full((length, seen + length), -math.inf).triu_(seen + 1)


class Stack(nn.Module):
    """Position encodings, layers and a final norm.

    Dropout is on where a call is given noise, so there is no training mode to forget. `place` is
    the stack's number in the model, such as `ENCODER`, and gives it dropout masks of its own.
    """

    def __init__(
        self, settings: ModelSettings, depth: int, *, place: int, reads_memory: bool
    ) -> None:
        super().__init__()
        self._place, self._reads_memory = place, reads_memory
        # Gradient checkpointing: keep each layer's input only, and redo the rest when needed.
        self.recompute = False
        self.layers = nn.ModuleList(Layer(settings, reads_memory) for _ in range(depth))
        self.norm = nn.LayerNorm(settings.width) if settings.norm == "pre" else nn.Identity()

    def dropout(self, noise: Noise, rows: NDArray[Any], length: int) -> StackNoise:
        """The `noise` argument of `forward`, for these rows of the corpus, padded to `length`."""
        return noise.for_stack(
            rows, length, place=self._place, depth=len(self.layers), reads_memory=self._reads_memory
        )

    def forward(
        self,
        embedded: Tensor,
        bias: Tensor | None,
        memory: Memory | None = None,
        *,
        noise: StackNoise | None = None,
        positions: Tensor | None = None,
        caches: list[tuple[Cache, Cache]] | None = None,
    ) -> Tensor:
        """The last layer's states. Without `positions`, tokens are numbered from 0."""
        _, length, width = embedded.shape
        if positions is None:
            positions = torch.arange(length, device=embedded.device)
        states = torch.add(sinusoids(positions, embedded), embedded, alpha=math.sqrt(width))
        if noise and noise.embeddings:
            states = states * noise.embeddings.masks(width)
        for number, layer in enumerate(self.layers):
            cache = caches[number] if caches else (None, None)
            arguments = (states, bias, memory, noise.layers[number] if noise else None, cache)
            if self.recompute and torch.is_grad_enabled():
                states = checkpoint(
                    layer, *arguments, use_reentrant=False, preserve_rng_state=False
                )
            else:
                states = layer(*arguments)
        return cast(Tensor, self.norm(states))


class Stepper:
    """A causal decoder that reads a few tokens at a time, and caches their keys and values.

    A sentence's beams are consecutive rows. `output` is the output projection's weight, and `eos`
    the id that both starts and ends a sentence.
    """

    def __init__(
        self,
        stack: Stack,
        memory: Memory | None,
        *,
        embedding: nn.Embedding,
        output: Tensor,
        eos: int,
    ) -> None:
        self._stack, self._memory, self._embedding, self._output = stack, memory, embedding, output
        self._caches = [(Cache(), Cache()) for _ in stack.layers]
        self.device, self.eos = output.device, eos
        # The tokens read so far.
        self.length = 0

    def step(self, tokens: Tensor) -> Tensor:
        """Read more tokens, and return the logits of each row's next one."""
        embedded = self._embedding(tokens)
        states = self._stack(
            embedded,
            future_bias(embedded, self.length),
            self._memory,
            positions=self._positions(tokens),
            caches=self._caches,
        )
        self.length += tokens.size(1)
        return product(states[:, -1].contiguous(), self._output)

    def select(self, rows: Tensor, sentences: Tensor | None) -> None:
        """Keep these rows, in this order. `sentences` are the unfinished ones, or None for all."""
        for self_cache, cross_cache in self._caches:
            self_cache.select(rows)
            if sentences is not None:
                cross_cache.select(sentences)
        if sentences is not None and self._memory is not None:
            self._memory = Memory(self._memory.states[sentences], self._memory.bias[sentences])

    def _positions(self, tokens: Tensor) -> Tensor:
        return torch.arange(self.length, self.length + tokens.size(1), device=self.device)
