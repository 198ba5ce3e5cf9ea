"""The Transformer, which translates a token at a time, and its decoder as a language model."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from torch import Tensor

from preproc.dataset.streams import SOURCE, TARGET
from preproc.nmt.data.batches import Batch, Integers
from preproc.nmt.models.base import (
    EncoderDecoder,
    causal_axes,
    decoder_input,
    predict_next,
    teacher_forced,
)
from preproc.nmt.models.interface import TOKEN, AttentionKind, Prediction, Sentence, Vocabularies
from preproc.nmt.modules.stack import Memory, Stepper
from preproc.nmt.search.requests import Request, Search
from preproc.nmt.search.stepwise import SearchResults, search_stepwise
from preproc.nmt.settings import ModelSettings


class Transformer(EncoderDecoder):
    title = "a Transformer"
    streams: ClassVar[tuple[str, ...]] = SOURCE, TARGET
    stacks: ClassVar = EncoderDecoder.stacks | {"decoder": decoder_input(TARGET)}
    attention: ClassVar = EncoderDecoder.attention | {
        "decoder": AttentionKind(
            "decoder", "self_attention", decoder_input(TARGET), decoder_input(TARGET)
        ),
        # A row is named for the token that it predicts, as in an alignment.
        "cross": AttentionKind("decoder", "cross_attention", TARGET, SOURCE),
    }

    def __init__(self, settings: ModelSettings, vocabularies: Vocabularies) -> None:
        super().__init__(settings, vocabularies)
        self.projection = None if settings.tie_embeddings else self._table(TARGET)
        self._initialize()

    @classmethod
    def tables(cls, settings: ModelSettings, vocabularies: Vocabularies) -> dict[str, str]:
        untied = {} if settings.tie_embeddings else {"projection": TARGET}
        return super().tables(settings, vocabularies) | untied

    @property
    def output_weight(self) -> Tensor:
        return (self.projection or self.embedding).weight

    def collate(
        self, sentences: Sequence[Sentence], choices: Integers | None
    ) -> dict[str, Integers]:
        targets = [sentence[TARGET] for sentence in sentences]
        sources = {SOURCE: self._padded_sources(sentences)} if self.has_source else {}
        return sources | teacher_forced(TARGET, targets, self.special_ids(TARGET))

    def forward(self, batch: Batch) -> dict[str, Prediction]:
        prediction = predict_next(
            batch,
            TARGET,
            memory=self.encode(batch[SOURCE], batch.noise.get(SOURCE)) if self.has_source else None,
            decoder=self.decoder,
            embedding=self.embedding,
            weight=self.output_weight,
        )
        return {TOKEN: prediction}

    def start(self, memory: Memory | None = None) -> Stepper:
        """A decoder that has read no token yet."""
        output, eos = self.output_weight, self.special_ids(TARGET).eos
        return Stepper(self.decoder, memory, embedding=self.embedding, output=output, eos=eos)

    def search(self, requests: Sequence[Request], search: Search, banned: Tensor) -> SearchResults:
        self._require_search_room(requests, search, stack=self.decoder, stream=TARGET)
        memory = self._encode_requests(requests) if self.has_source else None
        return search_stepwise(partial(self.start, memory), requests, search, banned=banned)

    def axes(self, sentence: Sentence) -> dict[str, list[str]]:
        tokens = {stream: self._tokens(stream, sentence[stream]) for stream in self.streams}
        return tokens | causal_axes(TARGET, tokens[TARGET])


class LanguageModel(Transformer):
    """The decoder alone, which continues a text."""

    title = "a language model"
    streams = (TARGET,)
    stacks: ClassVar = {"decoder": Transformer.stacks["decoder"]}
    attention: ClassVar = {"decoder": Transformer.attention["decoder"]}
