"""A stack of layers, which is an encoder or a decoder, and incremental decoding with one."""

import math
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from preproc.nmt.modules.attention import Cache
from preproc.nmt.modules.dropout import Noise, StackNoise
from preproc.nmt.modules.layers import Layer, Memory
from preproc.nmt.modules.linear import product
from preproc.nmt.settings import ModelSettings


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
    """Position encodings, layers and a final norm. `place` tells its dropout from another stack's.

    Dropout is on where a call is given noise, so there is no training mode to forget.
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
        result: Tensor = self.norm(states)
        return result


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
        """Keep these rows, in this order. If sentences finished, `sentences` lists the rest."""
        for self_cache, cross_cache in self._caches:
            self_cache.select(rows)
            if sentences is not None:
                cross_cache.select(sentences)
        if sentences is not None and self._memory is not None:
            self._memory = Memory(self._memory.states[sentences], self._memory.bias[sentences])

    def _positions(self, tokens: Tensor) -> Tensor:
        return torch.arange(self.length, self.length + tokens.size(1), device=self.device)
