"""What the trainer, the decoder and the probe ask of a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from preproc.dataset.streams import SOURCE
from preproc.nmt.data.batches import Batch, Corpus, Ids, Integers
from preproc.nmt.memory import require_room
from preproc.nmt.modules.dropout import Noise
from preproc.nmt.modules.loss import cross_entropy, total_entropy
from preproc.nmt.modules.stack import Stack
from preproc.nmt.modules.transfer import upload
from preproc.nmt.search.requests import DEFAULT_BEAM, ORDINARY_LENGTH, Request, Search
from preproc.nmt.search.stepwise import Found
from preproc.nmt.settings import ModelSettings

# The name of the loss of the target's tokens, which every model has.
TOKEN = "token"

# Each stream's tokens, by id.
Vocabularies = Mapping[str, Sequence[str]]
# Each stream's ids.
Sentence = Mapping[str, Ids]


class Prediction(NamedTuple):
    """A row for each token that is predicted. Its logits are `states @ weight.T`."""

    states: Tensor
    weight: Tensor
    wanted: Tensor
    # The token's sentence in the batch.
    sentences: Tensor

    @classmethod
    def at(cls, places: Tensor, states: Tensor, *, weight: Tensor, wanted: Tensor) -> "Prediction":
        """From padded sentences. The host gives the places, as to find them on a GPU is to wait."""
        rows = states.flatten(0, 1).index_select(0, places)
        return cls(rows, weight, wanted.flatten()[places], places // wanted.size(1))


class LossSum(NamedTuple):
    # With label smoothing.
    total: Tensor
    # For each token: its plain NLL, and its sentence in the batch.
    nll: Tensor
    sentences: Tensor
    entropy: float


class AttentionKind(NamedTuple):
    stack: str
    block: str
    # Keys of `Model.axes`.
    queries: str
    keys: str


class Model(nn.Module, ABC):
    # What messages call it.
    title: ClassVar[str]
    # The streams that it is trained on.
    streams: ClassVar[tuple[str, ...]]
    # The names of its losses, which training adds up.
    losses: ClassVar[tuple[str, ...]] = (TOKEN,)
    # By attribute: each stack, with the stream of a batch that it reads.
    stacks: ClassVar[dict[str, str]]
    attention: ClassVar[dict[str, AttentionKind]]
    # The most places that its decoder has for a token of the target.
    places_per_token: ClassVar[int] = 1
    default_beam: ClassVar[int] = DEFAULT_BEAM

    def __init__(self, settings: ModelSettings, vocabularies: Vocabularies) -> None:
        super().__init__()
        self.settings, self.vocabularies = settings, vocabularies

    @classmethod
    @abstractmethod
    def tables(cls, settings: ModelSettings, vocabularies: Vocabularies) -> dict[str, str]:
        """By attribute: each embedding table, with the stream whose ids are its rows."""

    @abstractmethod
    def collate(
        self, sentences: Sequence[Sentence], choices: Integers | None
    ) -> dict[str, Integers]:
        """A batch's streams. In training, `choices` has a random number for each sentence."""

    @abstractmethod
    def forward(self, batch: Batch) -> dict[str, Prediction]:
        """By the names of `losses`."""

    @abstractmethod
    def search(self, requests: Sequence[Request], search: Search, banned: Tensor) -> Found:
        """`search.nbest` candidates for each request, with none of the `banned` tokens."""

    @abstractmethod
    def axes(self, sentence: Sentence) -> dict[str, list[str]]:
        """The tokens along the sides of a sentence's attention maps."""

    def fault_of(self, corpus: Corpus) -> str | None:
        """Why the streams do not belong together, if they do not."""
        return None

    @classmethod
    def parameter_count(cls, settings: ModelSettings, vocabularies: Vocabularies) -> int:
        """Known before any memory is spent on the model."""
        rows = sum(len(vocabularies[it]) for it in cls.tables(settings, vocabularies).values())
        return rows * settings.width + settings.layer_parameters(with_encoder=SOURCE in cls.streams)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def batch(self, corpus: Corpus, rows: Integers, noise: Noise | None = None) -> Batch:
        sentences = [*map(corpus.sentence, rows.tolist())]
        arrays = self.collate(sentences, noise.choices(rows) if noise else None)
        streams = dict(zip(arrays, upload([*arrays.values()], self.device), strict=True))
        dropout = {
            stream: self.stack(name).dropout(noise, rows, arrays[stream].shape[1])
            for name, stream in self.stacks.items()
            if noise
        }
        return Batch(streams, dropout)

    def loss(self, batch: Batch, smoothing: float, *, with_entropy: bool) -> dict[str, LossSum]:
        return {
            name: LossSum(
                *cross_entropy(it.states, it.weight, it.wanted, smoothing),
                it.sentences,
                total_entropy(it.states, it.weight) if with_entropy else 0.0,
            )
            for name, it in self(batch).items()
        }

    def stack(self, name: str) -> Stack:
        found: Stack = getattr(self, name)
        return found

    def recompute_layers(self) -> None:
        for name in self.stacks:
            self.stack(name).recompute = True

    def require_batch_room(
        self, sizes: Integers, *, all_layers: bool = False, attention: bool = False
    ) -> None:
        """For a pass that holds the states of one layer or all, and perhaps attention weights."""
        settings, length = self.settings, int(sizes.max()) * self.places_per_token
        layers = sum(len(self.stack(name).layers) for name in self.stacks) if all_layers else 1
        token = (
            16 * settings.width + settings.feed_forward + 3 * settings.heads * length * attention
        )
        require_room(len(sizes) * length * token * layers + length**2, self.device)

    def _require_search_room(
        self, requests: Sequence[Request], search: Search, *, stack: Stack, vocabulary: int
    ) -> None:
        """Each hypothesis has its logits, its sorted candidates, and cached keys and values."""
        candidates = min(vocabulary, search.top_k or search.width + 1)
        length = max(request.expected_length(ORDINARY_LENGTH) for request in requests)
        cached = 2 * len(stack.layers) * self.settings.width * length
        hypotheses = len(requests) * search.width
        require_room(hypotheses * (vocabulary + 12 * candidates + cached), self.device)

    def _table(self, stream: str) -> nn.Embedding:
        return nn.Embedding(len(self.vocabularies[stream]), self.settings.width)

    def _initialize(self) -> None:
        for module in self.modules():
            if isinstance(module, nn.Embedding):
                nn.init.normal_(module.weight, std=self.settings.width**-0.5)
            elif isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=0.5 * module.in_features**-0.5)
                nn.init.zeros_(module.bias)

    def _tokens(self, stream: str, ids: Ids) -> list[str]:
        return [self.vocabularies[stream][number] for number in ids]
