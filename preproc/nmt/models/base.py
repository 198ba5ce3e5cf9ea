"""What the built-in models share: the source's encoder, the target's decoder, and teacher forcing.

In teacher forcing, a decoder reads the tokens shifted right by one, and predicts each next one.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from preproc.dataset.streams import SOURCE, TARGET
from preproc.nmt.data.batches import Batch, Ids, Integers, padded
from preproc.nmt.models.interface import AttentionKind, Model, Prediction, Sentence, Vocabularies
from preproc.nmt.modules.dropout import DECODER, ENCODER, StackNoise
from preproc.nmt.modules.stack import Memory, Stack, future_bias, padding_bias
from preproc.nmt.search.requests import Request
from preproc.nmt.settings import ModelSettings
from preproc.text.vocabulary.dictionary import SpecialIds


class EncoderDecoder(Model):
    """Embeddings and a decoder, with an encoder if `streams` has the source."""

    stacks: ClassVar = {"encoder": SOURCE}
    attention: ClassVar = {"encoder": AttentionKind("encoder", "self_attention", SOURCE, SOURCE)}

    def __init__(self, settings: ModelSettings, vocabularies: Vocabularies) -> None:
        super().__init__(settings, vocabularies)
        self.has_source = SOURCE in self.streams
        # A tied table is registered once, so that each stored tensor has one name.
        self.embedding = self._table(TARGET)
        is_separate = "source_embedding" in self.tables(settings, vocabularies)
        self.source_embedding: nn.Embedding | None = self._table(SOURCE) if is_separate else None
        if self.has_source:
            self.encoder = Stack(
                settings, settings.encoder_layers, place=ENCODER, reads_memory=False
            )
        self.decoder = Stack(
            settings, settings.decoder_layers, place=DECODER, reads_memory=self.has_source
        )

    @classmethod
    def tables(cls, settings: ModelSettings, vocabularies: Vocabularies) -> dict[str, str]:
        is_separate = SOURCE in cls.streams and not (
            settings.tie_embeddings and vocabularies[SOURCE].tokens == vocabularies[TARGET].tokens
        )
        return {"embedding": TARGET} | ({"source_embedding": SOURCE} if is_separate else {})

    @property
    def source_weight(self) -> Tensor:
        return (self.source_embedding or self.embedding).weight

    def encode(self, source: Tensor, noise: StackNoise | None = None) -> Memory:
        embedded = (self.source_embedding or self.embedding)(source)
        bias = padding_bias(source, self.special_ids(SOURCE).pad, embedded)
        return Memory(self.encoder(embedded, bias, noise=noise), bias)

    def _encode_requests(self, requests: Sequence[Request]) -> Memory:
        source = self._padded_sources([request.streams for request in requests])
        return self.encode(torch.from_numpy(source).to(self.device))

    def _padded_sources(self, sentences: Sequence[Sentence]) -> Integers:
        return padded([sentence[SOURCE] for sentence in sentences], self.special_ids(SOURCE).pad)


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
