"""The Transformer's decoder alone, which continues a text."""

from collections.abc import Sequence
from typing import ClassVar

from torch import Tensor

from preproc.dataset.streams import TARGET
from preproc.nmt.data.batches import Batch, Integers
from preproc.nmt.models.causal import causal_axes, decoder_input, predict_next, teacher_forced
from preproc.nmt.models.interface import (
    TOKEN,
    AttentionKind,
    Model,
    Prediction,
    Sentence,
    Vocabularies,
)
from preproc.nmt.modules.dropout import DECODER
from preproc.nmt.modules.stack import Stack, Stepper
from preproc.nmt.search.requests import Request, Search
from preproc.nmt.search.stepwise import Found, search_stepwise
from preproc.nmt.settings import ModelSettings


class LanguageModel(Model):
    title = "a language model"
    streams = (TARGET,)
    stacks: ClassVar = {"decoder": decoder_input(TARGET)}
    attention: ClassVar = {
        "decoder": AttentionKind(
            "decoder", "self_attention", decoder_input(TARGET), decoder_input(TARGET)
        )
    }

    def __init__(self, settings: ModelSettings, vocabularies: Vocabularies) -> None:
        super().__init__(settings, vocabularies)
        self.embedding = self._table(TARGET)
        self.decoder = Stack(settings, settings.decoder_layers, place=DECODER, reads_memory=False)
        self.projection = None if settings.tie_embeddings else self._table(TARGET)
        self._initialize()

    @classmethod
    def tables(cls, settings: ModelSettings, vocabularies: Vocabularies) -> dict[str, str]:
        return {"embedding": TARGET} | ({} if settings.tie_embeddings else {"projection": TARGET})

    @property
    def output_weight(self) -> Tensor:
        return (self.projection or self.embedding).weight

    def collate(
        self, sentences: Sequence[Sentence], choices: Integers | None
    ) -> dict[str, Integers]:
        targets = [sentence[TARGET] for sentence in sentences]
        return teacher_forced(TARGET, targets, self.special_ids(TARGET))

    def forward(self, batch: Batch) -> dict[str, Prediction]:
        prediction = predict_next(
            batch, TARGET, decoder=self.decoder, embedding=self.embedding, weight=self.output_weight
        )
        return {TOKEN: prediction}

    def start(self) -> Stepper:
        output, eos = self.output_weight, self.special_ids(TARGET).eos
        return Stepper(self.decoder, None, embedding=self.embedding, output=output, eos=eos)

    def search(self, requests: Sequence[Request], search: Search, banned: Tensor) -> Found:
        self._require_search_room(requests, search, stack=self.decoder, stream=TARGET)
        return search_stepwise(self.start, requests, search, banned=banned)

    def axes(self, sentence: Sentence) -> dict[str, list[str]]:
        return causal_axes(TARGET, self._tokens(TARGET, sentence[TARGET]))
