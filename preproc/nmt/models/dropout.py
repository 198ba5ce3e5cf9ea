"""Dropout that does not depend on how an update is cut into batches.

Each update draws one strip of random numbers. A token's mask is a window on that strip, at an
offset hashed from the sentence, the position and the place in the model. So the masks are the
same after a split, on another rank, in a recomputed layer and after a resume, and making one is
a copy rather than a draw for each element.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

STRIP_BITS = 16
STRIP = 1 << STRIP_BITS
# Odd 64-bit constants with well-mixed bits, as signed numbers.
MIXERS = (-0x61C8864680B583EB, -0x40A7B892E31B1A47)


def _mix(keys: Tensor, numbers: Tensor | int) -> Tensor:
    keys = (keys + numbers) * MIXERS[0]
    return (keys ^ (keys >> 32)) * MIXERS[1]


@dataclass(frozen=True)
class Noise:
    """The randomness of one update, narrowed step by step to one place in the model."""

    # For each dropout rate, the strip as factors: 0 or 1 / (1 - rate).
    strips: dict[float, Tensor]
    keys: Tensor

    @classmethod
    def draw(cls, rates: set[float], seed: int, step: int, device: torch.device) -> "Noise":
        random = np.random.default_rng([seed, step])
        # Twice over, so that a window near the end wraps around.
        uniform = torch.from_numpy(random.random(STRIP, np.float32)).repeat(2).to(device)
        strips = {rate: (uniform >= rate) / (1 - rate) for rate in rates if rate}
        return cls(strips, torch.tensor(random.integers(1 << 62), device=device))

    def at(self, place: Tensor | int) -> "Noise":
        """Independent noise for each place. A tensor of places gives keys of its shape."""
        return replace(self, keys=_mix(self.keys, place))

    def along(self, size: int) -> "Noise":
        """Independent noise along a new last axis."""
        places = torch.arange(size, device=self.keys.device)
        return replace(self, keys=_mix(self.keys[..., None], places))

    def mask(self, rate: float, width: int) -> Tensor:
        """`width` factors for each key."""
        offsets = (self.keys >> (64 - STRIP_BITS)) & (STRIP - 1)
        windows = self.strips[rate].unfold(0, width, 1)
        return windows.index_select(0, offsets.flatten()).view(*offsets.shape, width)
