"""Teacher forcing: a decoder reads the tokens shifted right, and predicts each next one."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from preproc.nmt.data.batches import Batch, Ids, Integers, padded
from preproc.nmt.models.interface import Prediction
from preproc.nmt.modules.stack import Memory, Stack, future_bias
from preproc.text.vocabulary.dictionary import SpecialIds


def decoder_input(stream: str) -> str:
    """The batch's key for the stream shifted right by one. As in fairseq, </s> comes first."""
    return f"{stream} input"


def teacher_forced(stream: str, sentences: Sequence[Ids], ids: SpecialIds) -> dict[str, Integers]:
    """The arrays that `predict_next` reads: the tokens, their shift, and the unpadded places."""
    tokens = padded(sentences, ids.pad)
    shifted = np.roll(tokens, 1, 1)
    shifted[:, 0] = ids.eos
    places = np.flatnonzero(tokens != ids.pad)
    return {stream: tokens, decoder_input(stream): shifted, f"{stream} places": places}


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
    """Run the decoder on a batch that has `teacher_forced(stream)`. `weight` gives the logits."""
    embedded = embedding(batch[decoder_input(stream)])
    noise = batch.noise.get(decoder_input(stream))
    states = decoder(embedded, future_bias(embedded), memory, noise=noise, positions=positions)
    return Prediction.at(batch[f"{stream} places"], states, weight=weight, targets=batch[stream])


def causal_axes(stream: str, tokens: list[str]) -> dict[str, list[str]]:
    """The `Model.axes` of a stream and of its shift, which starts with the final </s>."""
    return {stream: tokens, decoder_input(stream): [tokens[-1], *tokens[:-1]]}
