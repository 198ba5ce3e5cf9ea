"""What the models that translate have in common: an encoder of the source."""

from typing import ClassVar

from torch import Tensor, nn

from preproc.dataset.streams import SOURCE, TARGET
from preproc.nmt.models.interface import AttentionKind, Model, Vocabularies
from preproc.nmt.modules.dropout import DECODER, ENCODER, StackNoise
from preproc.nmt.modules.layers import Memory
from preproc.nmt.modules.stack import Stack, padding_bias
from preproc.nmt.settings import ModelSettings


class EncoderDecoder(Model):
    stacks: ClassVar = {"encoder": SOURCE}
    attention: ClassVar = {"encoder": AttentionKind("encoder", "self_attention", SOURCE, SOURCE)}

    def __init__(self, settings: ModelSettings, vocabularies: Vocabularies) -> None:
        super().__init__(settings, vocabularies)
        # A tied table is registered once, so that each stored tensor has one name.
        self.embedding = self._table(TARGET)
        has_own = "source_embedding" in self.tables(settings, vocabularies)
        self.source_embedding: nn.Embedding | None = self._table(SOURCE) if has_own else None
        self.encoder = Stack(settings, settings.encoder_layers, place=ENCODER, reads_memory=False)
        self.decoder = Stack(settings, settings.decoder_layers, place=DECODER, reads_memory=True)

    @classmethod
    def tables(cls, settings: ModelSettings, vocabularies: Vocabularies) -> dict[str, str]:
        is_shared = settings.tie_embeddings and vocabularies[SOURCE] == vocabularies[TARGET]
        return {"embedding": TARGET} | ({} if is_shared else {"source_embedding": SOURCE})

    @property
    def source_weight(self) -> Tensor:
        return (self.source_embedding or self.embedding).weight

    def encode(self, source: Tensor, noise: StackNoise | None = None) -> Memory:
        embedded = (self.source_embedding or self.embedding)(source)
        bias = padding_bias(source, embedded)
        return Memory(self.encoder(embedded, bias, noise=noise), bias)
