"""One Transformer layer, for the encoder or the decoder."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from preproc.nmt.models.attention import Cache, CrossAttention, SelfAttention
from preproc.nmt.models.dropout import Noise
from preproc.nmt.models.linear import Linear
from preproc.nmt.settings import ModelSettings


@dataclass(frozen=True)
class Memory:
    """The encoder's output, and a bias that is minus infinity at its padding."""

    states: Tensor
    bias: Tensor


class FeedForward(nn.Module):
    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.inner = Linear(settings.width, settings.feed_forward)
        self.output = Linear(settings.feed_forward, settings.width)

    def forward(self, states: Tensor) -> Tensor:
        result: Tensor = self.output(self.inner(states).relu())
        return result


class Layer(nn.Module):
    def __init__(self, settings: ModelSettings, reads_memory: bool) -> None:
        super().__init__()
        self.pre_norm = settings.norm == "pre"
        self.dropout = settings.dropout
        self.self_attention = SelfAttention(settings)
        self.self_attention_norm = nn.LayerNorm(settings.width)
        if reads_memory:
            self.cross_attention = CrossAttention(settings)
            self.cross_attention_norm = nn.LayerNorm(settings.width)
        self.feed_forward = FeedForward(settings)
        self.feed_forward_norm = nn.LayerNorm(settings.width)

    def forward(
        self,
        states: Tensor,
        bias: Tensor | None,
        memory: Memory | None,
        noise: Noise | None,
        caches: tuple[Cache | None, Cache | None],
    ) -> Tensor:
        own, cross, forward = (noise and noise.at(block) for block in range(3))
        states = self._residual(
            states,
            lambda inputs: self.self_attention(inputs, bias, own, caches[0]),
            self.self_attention_norm,
            own,
        )
        if memory is not None:
            states = self._residual(
                states,
                lambda inputs: self.cross_attention(
                    inputs, memory.states, memory.bias, cross, caches[1]
                ),
                self.cross_attention_norm,
                cross,
            )
        return self._residual(states, self.feed_forward, self.feed_forward_norm, forward)

    def _residual(
        self,
        states: Tensor,
        block: Callable[[Tensor], Tensor],
        norm: nn.Module,
        noise: Noise | None,
    ) -> Tensor:
        change = block(norm(states) if self.pre_norm else states)
        if noise is not None and self.dropout:
            states = torch.addcmul(states, change, noise.mask(self.dropout, states.size(-1)))
        else:
            states = states + change
        return states if self.pre_norm else norm(states)
