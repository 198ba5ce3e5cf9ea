"""Training a decoder that reads a stream one place late, and predicts each next token."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from preproc.nmt.data.batches import Batch, Ids, Integers, padded
from preproc.nmt.models.interface import Prediction
from preproc.nmt.modules.layers import Memory
from preproc.nmt.modules.stack import Stack, future_bias
from preproc.text.vocabulary.dictionary import EOS, PAD


def late(stream: str) -> str:
    """The name of what the decoder reads: </s>, as in fairseq, and then the stream."""
    return f"late {stream}"


def teacher_forced(stream: str, sentences: Sequence[Ids]) -> dict[str, Integers]:
    wanted = padded(sentences)
    read = np.roll(wanted, 1, 1)
    read[:, 0] = EOS
    return {stream: wanted, late(stream): read, f"real {stream}": np.flatnonzero(wanted != PAD)}


def predict_next(
    batch: Batch,
    stream: str,
    *,
    decoder: Stack,
    embedding: nn.Embedding,
    weight: Tensor,
    memory: Memory | None = None,
    positions: Tensor | None = None,
) -> Prediction:
    embedded = embedding(batch[late(stream)])
    noise = batch.noise.get(late(stream))
    states = decoder(embedded, future_bias(embedded), memory, noise=noise, positions=positions)
    return Prediction.at(batch[f"real {stream}"], states, weight=weight, wanted=batch[stream])


def causal_axes(stream: str, tokens: list[str]) -> dict[str, list[str]]:
    """The closing </s> is the start symbol too."""
    return {stream: tokens, late(stream): [tokens[-1], *tokens[:-1]]}
