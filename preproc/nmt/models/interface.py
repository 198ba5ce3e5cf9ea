"""What the trainer, the decoder and the probe ask of a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple, cast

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
from preproc.nmt.search.stepwise import SearchResults
from preproc.nmt.settings import ModelSettings
from preproc.text.vocabulary.dictionary import Dictionary, SpecialIds

# The name of the loss of the target's tokens, which every model has.
TOKEN = "token"

# The dictionary of each stream, which also gives its special ids.
Vocabularies = Mapping[str, Dictionary]
# One sentence's ids, by stream.
Sentence = Mapping[str, Ids]


class Prediction(NamedTuple):
    """A row for each token that is predicted. Its logits are `states @ weight.T`."""

    states: Tensor
    weight: Tensor
    # The id of the correct token.
    targets: Tensor
    # The token's sentence in the batch.
    sentences: Tensor

    @classmethod
    def at(cls, places: Tensor, states: Tensor, *, weight: Tensor, targets: Tensor) -> "Prediction":
        """Pick rows from padded `states` and `targets`, by their indices in the flattened batch.

        The host computes `places`, since finding them on a GPU would wait for it.
        """
        rows = states.flatten(0, 1).index_select(0, places)
        return cls(rows, weight, targets.flatten()[places], places // targets.size(1))


class LossSum(NamedTuple):
    """One loss of a batch."""

    # The sum over all tokens, with label smoothing.
    total: Tensor
    # For each token: its plain NLL, and its sentence in the batch.
    nll: Tensor
    sentences: Tensor
    # The summed entropy of the predictions, in nats. 0 unless it was asked for.
    entropy: float


class AttentionKind(NamedTuple):
    """One kind of attention map, for the diagnostics and the probe."""

    # The names of the model's `Stack`, and of the attention block in each of its layers.
    stack: str
    block: str
    # The keys in `Model.axes` of the tokens that attend, and of those attended to.
    queries: str
    keys: str


class Model(nn.Module, ABC):
    """An architecture. A stream is one of a sentence's sequences: source, target or spans."""

    # The name in messages, such as "a Transformer".
    title: ClassVar[str]
    # The streams that training reads.
    streams: ClassVar[tuple[str, ...]]
    # The names of the losses, which training adds up.
    losses: ClassVar[tuple[str, ...]] = (TOKEN,)
    # For each attribute that is a `Stack`, the batch's key of its input.
    stacks: ClassVar[dict[str, str]]
    # The attention maps, by their name in reports.
    attention: ClassVar[dict[str, AttentionKind]]
    # The most decoder positions that one target token takes.
    places_per_token: ClassVar[int] = 1
    default_beam: ClassVar[int] = DEFAULT_BEAM

    def __init__(self, settings: ModelSettings, vocabularies: Vocabularies) -> None:
        super().__init__()
        self.settings, self.vocabularies = settings, vocabularies

    @classmethod
    @abstractmethod
    def tables(cls, settings: ModelSettings, vocabularies: Vocabularies) -> dict[str, str]:
        """For each attribute that is an embedding table, the stream whose ids are its rows."""

    @abstractmethod
    def collate(
        self, sentences: Sequence[Sentence], choices: Integers | None
    ) -> dict[str, Integers]:
        """A batch's named arrays. In training, `choices` has a random number for each sentence."""

    @abstractmethod
    def forward(self, batch: Batch) -> dict[str, Prediction]:
        """A prediction for each name in `losses`."""

    @abstractmethod
    def search(self, requests: Sequence[Request], search: Search, banned: Tensor) -> SearchResults:
        """`search.nbest` candidates for each request, with none of the `banned` tokens."""

    @abstractmethod
    def axes(self, sentence: Sentence) -> dict[str, list[str]]:
        """The tokens along the sides of a sentence's attention maps."""

    def fault_of(self, corpus: Corpus) -> str | None:
        """A message if the corpus's streams do not fit each other, and else None."""
        return None

    @classmethod
    def parameter_count(cls, settings: ModelSettings, vocabularies: Vocabularies) -> int:
        """The number of weights, computed without building the model."""
        rows = sum(len(vocabularies[name]) for name in cls.tables(settings, vocabularies).values())
        return rows * settings.width + settings.layer_parameters(with_encoder=SOURCE in cls.streams)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def batch(self, corpus: Corpus, rows: Integers, noise: Noise | None = None) -> Batch:
        """Collate these rows of the corpus, on the device. Dropout is on if there is `noise`."""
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
                *cross_entropy(states, weight, targets, smoothing),
                sentences,
                total_entropy(states, weight) if with_entropy else 0.0,
            )
            for name, (states, weight, targets, sentences) in self(batch).items()
        }

    def special_ids(self, stream: str) -> SpecialIds:
        return self.vocabularies[stream].special_ids

    def stack(self, name: str) -> Stack:
        return cast(Stack, getattr(self, name))

    def recompute_layers(self) -> None:
        """Turn gradient checkpointing on."""
        for name in self.stacks:
            self.stack(name).recompute = True

    def require_batch_room(
        self, sizes: Integers, *, all_layers: bool = False, attention: bool = False
    ) -> None:
        """Raise an out-of-memory error at once if sentences of these sizes will not fit.

        The estimate counts one layer's states, or with `all_layers` every layer's, and with
        `attention` the attention maps too.
        """
        settings, length = self.settings, int(sizes.max()) * self.places_per_token
        layers = sum(len(self.stack(name).layers) for name in self.stacks) if all_layers else 1
        per_token = (
            16 * settings.width + settings.feed_forward + 3 * settings.heads * length * attention
        )
        require_room(len(sizes) * length * per_token * layers + length**2, self.device)

    def _require_search_room(
        self, requests: Sequence[Request], search: Search, *, stack: Stack, stream: str
    ) -> None:
        """Raise an out-of-memory error at once if `stack` cannot search the ids of `stream`.

        Each hypothesis needs logits, candidates, and a key/value cache.
        """
        vocabulary = len(self.vocabularies[stream])
        candidates = min(vocabulary, search.top_k or search.width + 1)
        length = max(request.expected_length(ORDINARY_LENGTH) for request in requests)
        cached = 2 * len(stack.layers) * self.settings.width * length
        hypotheses = len(requests) * search.width
        require_room(hypotheses * (vocabulary + 12 * candidates + cached), self.device)

    def _table(self, stream: str) -> nn.Embedding:
        return nn.Embedding(len(self.vocabularies[stream]), self.settings.width)

    def _initialize(self) -> None:
        """Draw the initial weights. A model calls this once it has all its modules."""
        for module in self.modules():
            if isinstance(module, nn.Embedding):
                nn.init.normal_(module.weight, std=self.settings.width**-0.5)
            elif isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=0.5 * module.in_features**-0.5)
                nn.init.zeros_(module.bias)

    def _tokens(self, stream: str, ids: Ids) -> list[str]:
        return [self.vocabularies[stream].tokens[number] for number in ids]
