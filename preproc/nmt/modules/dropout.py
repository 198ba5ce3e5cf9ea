"""Dropout that does not depend on how an update is cut into batches.

Each update draws one strip of random numbers. A token's mask is a window on that strip, at an
offset hashed from the sentence, the position and the place in the model. So the masks are the
same after a split, on another rank, in a recomputed layer and after a resume. The host does the
hashing, so all of a layer's masks cost the device one copy.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from preproc.nmt.modules.transfer import upload
from preproc.nmt.settings import ModelSettings

STRIP_BITS = 16
STRIP = 1 << STRIP_BITS
# Odd 64-bit constants with well-mixed bits, as signed numbers.
MIXERS = (-0x61C8864680B583EB, -0x40A7B892E31B1A47)
# The places in a model that are hashed: `Noise.choices`, the stacks, and the blocks of a layer.
CHOICES, ENCODER, DECODER, SPAN_DECODER = range(-1, 3)
SELF, CROSS, FEED_FORWARD = range(3)

Keys = NDArray[np.int64]


def _mix(keys: Keys, places: Any) -> Keys:
    """Hash the keys together with the places, which are broadcast against them."""
    keys = (keys + places) * MIXERS[0]
    return cast(Keys, (keys ^ (keys >> 32)) * MIXERS[1])


class Windows(NamedTuple):
    """Dropout masks, each given by its offset on the strip. `masks` copies them out."""

    strip: Tensor
    offsets: Tensor

    def masks(self, width: int) -> Tensor:
        rows = self.strip.unfold(0, width, 1).index_select(0, self.offsets.flatten())
        return rows.view(*self.offsets.shape, width)


class LayerNoise(NamedTuple):
    """One layer's dropout of block outputs and of attention weights. None at a rate of 0."""

    # The offsets have the shape (blocks, sentences, tokens).
    outputs: Windows | None
    # The offsets have the shape (attention blocks, sentences, heads, queries).
    attention: Windows | None


class StackNoise(NamedTuple):
    """One stack's dropout for a batch."""

    # The offsets have the shape (sentences, tokens).
    embeddings: Windows | None
    layers: list[LayerNoise]


@dataclass(frozen=True)
class Noise:
    """The randomness of one update."""

    settings: ModelSettings
    # For each dropout rate above 0, the strip as factors: 0 or 1 / (1 - rate).
    strips: dict[float, Tensor]
    # One random number, from which all offsets are hashed.
    key: Keys
    device: torch.device

    @classmethod
    def draw(cls, settings: ModelSettings, seed: int, update: int, device: torch.device) -> "Noise":
        random = np.random.default_rng([seed, update])
        # Twice over, so that a window near the end wraps around.
        uniform = torch.from_numpy(random.random(STRIP, np.float32)).repeat(2)
        strips = {
            rate: upload([((uniform >= rate) / (1 - rate)).numpy()], device)[0]
            for rate in {settings.dropout, settings.attention_dropout} - {0}
        }
        return cls(settings, strips, np.array([random.integers(1 << 62)]), device)

    def choices(self, rows: NDArray[Any]) -> Keys:
        """A random number below 2**32 for each row of the corpus, for `Model.collate`."""
        return (self._keys(rows, CHOICES) >> 32) & 0xFFFFFFFF

    def for_stack(
        self, rows: NDArray[Any], length: int, *, place: int, depth: int, reads_memory: bool
    ) -> StackNoise:
        """A stack's dropout for these rows of the corpus, padded to `length`."""
        blocks = [SELF, CROSS, FEED_FORWARD] if reads_memory else [SELF, FEED_FORWARD]
        settings = self.settings
        tokens = _mix(self._keys(rows, place)[:, None], np.arange(length))
        layers = _mix(tokens, np.arange(depth)[:, None, None])
        outputs = _mix(layers[:, None], np.array(blocks)[:, None, None])
        embeddings, *output_windows = self._windows(settings.dropout, [tokens, *outputs])
        attention_windows: list[Windows | None] = [None] * depth
        if settings.attention_dropout:
            heads = _mix(outputs[:, :-1, :, None], np.arange(settings.heads)[:, None])
            attention_windows = self._windows(settings.attention_dropout, [*heads])
        return StackNoise(embeddings, [*map(LayerNoise, output_windows, attention_windows)])

    def _keys(self, rows: NDArray[Any], place: int) -> Keys:
        return _mix(_mix(self.key, rows.astype(np.int64)), place)

    def _windows(self, rate: float, keys: list[Keys]) -> list[Windows | None]:
        if not rate:
            return [None] * len(keys)
        offsets = [(hashes >> (64 - STRIP_BITS)) & (STRIP - 1) for hashes in keys]
        return [Windows(self.strips[rate], tensor) for tensor in upload(offsets, self.device)]


class _MaskedSum(torch.autograd.Function):
    """`torch.addcmul`, with a backward pass of one kernel in place of torch's two."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, change: Tensor, mask: Tensor) -> Tensor:
        ctx.save_for_backward(mask)
        # Autocast would spend a kernel on widening `change`.
        with torch.autocast("cuda", enabled=False):
            return torch.addcmul(states, change, mask)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        return gradient, gradient * ctx.saved_tensors[0], None


def add_masked(states: Tensor, change: Tensor, mask: Tensor | None) -> Tensor:
    """The residual connection: `states + change * mask`, where the mask is dropout's."""
    if mask is None:
        return states + change
    return cast(Tensor, _MaskedSum.apply(states, change, mask))  # type: ignore[no-untyped-call]
