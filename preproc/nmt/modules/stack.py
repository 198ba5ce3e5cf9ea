"""A stack of layers, which is an encoder or a decoder, and a decoder that goes step by step."""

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
from preproc.text.vocabulary.dictionary import PAD


def sinusoids(positions: Tensor, like: Tensor) -> Tensor:
    """fairseq's, whose first position is 2, so that weights mean the same in both."""
    rates = 10000 ** -torch.linspace(0, 1, like.size(-1) // 2, device=like.device, dtype=like.dtype)
    angles = (positions + 2)[..., None] * rates
    return torch.cat([angles.sin(), angles.cos()], -1)


def padding_bias(ids: Tensor, like: Tensor) -> Tensor:
    """Hides the padding from every query."""
    return like.new_zeros(ids.shape).masked_fill_(ids == PAD, -math.inf)[:, None, None, :]


def future_bias(embedded: Tensor, seen: int = 0) -> Tensor | None:
    """No real token comes after padding, so hiding the future hides the padding too."""
    if (length := embedded.size(1)) == 1:
        return None
    return embedded.new_full((length, seen + length), -math.inf).triu_(seen + 1)


class Stack(nn.Module):
    """Dropout is on where a call is given noise, so there is no training mode to forget."""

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
        """By default, a token's position is its place."""
        _, length, width = embedded.shape
        if positions is None:
            positions = torch.arange(length, device=embedded.device)
        states = torch.add(sinusoids(positions, embedded), embedded, alpha=math.sqrt(width))
        if noise and noise.embeddings:
            states = states * noise.embeddings.masks(width)
        for number, layer in enumerate(self.layers):
            own = caches[number] if caches else (None, None)
            arguments = (states, bias, memory, noise.layers[number] if noise else None, own)
            if self.recompute and torch.is_grad_enabled():
                states = checkpoint(
                    layer, *arguments, use_reentrant=False, preserve_rng_state=False
                )
            else:
                states = layer(*arguments)
        result: Tensor = self.norm(states)
        return result


class Stepper:
    """A causal decoder between its steps. A sentence's beams are consecutive rows."""

    def __init__(
        self, stack: Stack, memory: Memory | None, *, embedding: nn.Embedding, output: Tensor
    ) -> None:
        self._stack, self._memory, self._embedding, self._output = stack, memory, embedding, output
        self._caches = [(Cache(), Cache()) for _ in stack.layers]
        self.device = output.device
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
        """Go on with these rows. `sentences` says which are left, if some have finished."""
        for own, cross in self._caches:
            own.select(rows)
            if sentences is not None:
                cross.select(sentences)
        if sentences is not None and self._memory is not None:
            self._memory = Memory(self._memory.states[sentences], self._memory.bias[sentences])

    def _positions(self, tokens: Tensor) -> Tensor:
        return torch.arange(self.length, self.length + tokens.size(1), device=self.device)
