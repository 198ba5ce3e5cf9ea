"""What the models that translate have in common: an encoder of the source."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from preproc.dataset.streams import SOURCE, TARGET
from preproc.nmt.data.batches import Integers, padded
from preproc.nmt.models.interface import AttentionKind, Model, Sentence, Vocabularies
from preproc.nmt.modules.dropout import DECODER, ENCODER, StackNoise
from preproc.nmt.modules.stack import Memory, Stack, padding_bias
from preproc.nmt.search.requests import Request
from preproc.nmt.settings import ModelSettings


class EncoderDecoder(Model):
    stacks: ClassVar = {"encoder": SOURCE}
    attention: ClassVar = {"encoder": AttentionKind("encoder", "self_attention", SOURCE, SOURCE)}

    def __init__(self, settings: ModelSettings, vocabularies: Vocabularies) -> None:
        super().__init__(settings, vocabularies)
        # A tied table is registered once, so that each stored tensor has one name.
        self.embedding = self._table(TARGET)
        is_separate = "source_embedding" in self.tables(settings, vocabularies)
        self.source_embedding: nn.Embedding | None = self._table(SOURCE) if is_separate else None
        self.encoder = Stack(settings, settings.encoder_layers, place=ENCODER, reads_memory=False)
        self.decoder = Stack(settings, settings.decoder_layers, place=DECODER, reads_memory=True)

    @classmethod
    def tables(cls, settings: ModelSettings, vocabularies: Vocabularies) -> dict[str, str]:
        is_joined = vocabularies[SOURCE].tokens == vocabularies[TARGET].tokens
        is_shared = settings.tie_embeddings and is_joined
        return {"embedding": TARGET} | ({} if is_shared else {"source_embedding": SOURCE})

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
