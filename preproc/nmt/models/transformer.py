"""The Transformer: an encoder and a decoder, or a decoder alone."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from preproc.nmt.models.attention import Cache
from preproc.nmt.models.dropout import BatchNoise, StackNoise
from preproc.nmt.models.layers import Layer, Memory
from preproc.nmt.models.linear import product
from preproc.nmt.settings import ModelSettings
from preproc.text.vocabulary.dictionary import PAD


@dataclass
class DecoderState:
    """What the decoder keeps between steps. A sentence's beams are consecutive rows."""

    memory: Memory | None
    caches: list[tuple[Cache, Cache]]
    length: int = 0

    def select(self, rows: Tensor, sentences: Tensor | None) -> None:
        """Go on with these rows. `sentences` says which are left, if some have finished."""
        for own, cross in self.caches:
            own.select(rows)
            if sentences is not None:
                cross.select(sentences)
        if sentences is not None and self.memory is not None:
            self.memory = Memory(self.memory.states[sentences], self.memory.bias[sentences])


def sinusoids(start: int, length: int, like: Tensor) -> Tensor:
    """fairseq's, whose first position is 2, so that weights mean the same in both."""
    rates = 10000 ** -torch.linspace(0, 1, like.size(-1) // 2, device=like.device, dtype=like.dtype)
    angles = torch.arange(start + 2, start + 2 + length, device=like.device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], 1)


class Stack(nn.Module):
    def __init__(self, settings: ModelSettings, layers: int, reads_memory: bool) -> None:
        super().__init__()
        self.recompute = False
        self.layers = nn.ModuleList(Layer(settings, reads_memory) for _ in range(layers))
        self.norm = nn.LayerNorm(settings.width) if settings.norm == "pre" else nn.Identity()

    def forward(
        self,
        embedded: Tensor,
        bias: Tensor | None,
        memory: Memory | None,
        noise: StackNoise | None,
        state: DecoderState | None = None,
    ) -> Tensor:
        _, length, width = embedded.shape
        positions = sinusoids(state.length if state else 0, length, embedded)
        states = torch.add(positions, embedded, alpha=math.sqrt(width))
        if noise and noise.embeddings:
            states = states * noise.embeddings.masks(width)
        for number, layer in enumerate(self.layers):
            caches = state.caches[number] if state else (None, None)
            arguments = (states, bias, memory, noise.layers[number] if noise else None, caches)
            if self.recompute and torch.is_grad_enabled():
                states = checkpoint(
                    layer, *arguments, use_reentrant=False, preserve_rng_state=False
                )
            else:
                states = layer(*arguments)
        result: Tensor = self.norm(states)
        return result


class Transformer(nn.Module):
    """Dropout is on where a call is given noise, so there is no training mode to forget.

    Without `source_size` this is a language model. `joined` says that both sides have one
    dictionary.
    """

    def __init__(
        self, settings: ModelSettings, source_size: int | None, target_size: int, joined: bool
    ) -> None:
        super().__init__()
        self.settings = settings
        width, tied = settings.width, settings.tie_embeddings
        # A tied table is registered once, so that each stored tensor has one name.
        self.embedding = nn.Embedding(target_size, width)
        self.source_embedding = (
            nn.Embedding(source_size, width) if source_size and not (tied and joined) else None
        )
        self.encoder = Stack(settings, settings.encoder_layers, False) if source_size else None
        self.decoder = Stack(settings, settings.decoder_layers, self.encoder is not None)
        self.projection = None if tied else nn.Embedding(target_size, width)
        for module in self.modules():
            if isinstance(module, nn.Embedding):
                nn.init.normal_(module.weight, std=width**-0.5)
            elif isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=0.5 * module.in_features**-0.5)
                nn.init.zeros_(module.bias)

    @property
    def output_weight(self) -> Tensor:
        return (self.projection or self.embedding).weight

    @property
    def source_weight(self) -> Tensor:
        return (self.source_embedding or self.embedding).weight

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    def recompute_layers(self) -> None:
        """Gradient checkpointing: keep each layer's input only, and redo the rest when needed."""
        for stack in filter(None, (self.encoder, self.decoder)):
            stack.recompute = True

    def forward(
        self, source: Tensor | None, previous: Tensor, noise: BatchNoise | None = None
    ) -> Tensor:
        """The decoder's states, given each position's previous token. Padding is on the right."""
        memory = self._encode(source, noise.encoder if noise else None)
        return self._decode(previous, memory, noise.decoder if noise else None, None)

    def start(self, source: Tensor | None) -> DecoderState:
        caches = [(Cache(), Cache()) for _ in self.decoder.layers]
        return DecoderState(self._encode(source, None), caches)

    def step(self, tokens: Tensor, state: DecoderState) -> Tensor:
        """Read more tokens, and return the logits of each row's next one."""
        states = self._decode(tokens, state.memory, None, state)
        state.length += tokens.size(1)
        return product(states[:, -1].contiguous(), self.output_weight)

    def _encode(self, source: Tensor | None, noise: StackNoise | None) -> Memory | None:
        if source is None or self.encoder is None:
            return None
        embedded = (self.source_embedding or self.embedding)(source)
        bias = embedded.new_zeros(source.shape).masked_fill_(source == PAD, -math.inf)
        bias = bias[:, None, None, :]
        return Memory(self.encoder(embedded, bias, None, noise), bias)

    def _decode(
        self,
        tokens: Tensor,
        memory: Memory | None,
        noise: StackNoise | None,
        state: DecoderState | None,
    ) -> Tensor:
        embedded = self.embedding(tokens)
        length, seen = tokens.size(1), state.length if state else 0
        # No real token comes after padding, so hiding the future hides the padding too.
        future = embedded.new_full((length, seen + length), -math.inf).triu_(seen + 1)
        states: Tensor = self.decoder(
            embedded, future if length > 1 else None, memory, noise, state
        )
        return states
