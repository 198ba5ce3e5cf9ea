"""One Transformer layer, for the encoder or the decoder."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor, nn

from preproc.nmt.modules.attention import Cache, CrossAttention, SelfAttention
from preproc.nmt.modules.dropout import LayerNoise, add_masked
from preproc.nmt.modules.linear import Linear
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
        noise: LayerNoise | None,
        caches: tuple[Cache | None, Cache | None],
    ) -> Tensor:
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
