"""The recipe's [model] table. The defaults are the shape of Transformer-Tiny."""

from typing import Annotated, Literal

import msgspec

Positive = Annotated[int, msgspec.Meta(ge=1)]
# A dropout mask is a window on a strip of this length.
Width = Annotated[int, msgspec.Meta(ge=1, le=2**16)]
Rate = Annotated[float, msgspec.Meta(ge=0, lt=1)]


class ModelSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    # A language model has no encoder, and ignores this.
    encoder_layers: Positive = 4
    decoder_layers: Positive = 4
    width: Width = 128
    feed_forward: Annotated[int, msgspec.Meta(ge=1, le=2**31)] = 256
    heads: Positive = 4
    norm: Literal["pre", "post"] = "pre"
    # Ties the output layer to the target embedding, and the source too if it has that dictionary.
    tie_embeddings: bool = True
    dropout: Rate = 0.1
    attention_dropout: Rate = 0.0

    def __post_init__(self) -> None:
        if self.width % self.heads or self.width % 2:
            raise ValueError(
                f"width ({self.width}) must be even and a multiple of heads ({self.heads})"
            )
