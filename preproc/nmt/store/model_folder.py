"""Opening a model folder: its codecs between text and ids, and its weights."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import msgspec
import torch
from torch import Tensor

from preproc.dataset.layout import dictionary_path
from preproc.dataset.mixture import Direction
from preproc.dataset.streams import SOURCE, TARGET
from preproc.errors import DamagedFile, PreprocError
from preproc.files.fingerprint import digest_of
from preproc.files.paths import StrPath
from preproc.files.stored.folder import MODEL, Folder
from preproc.nmt.data.codec import AlreadySegmented, Codec
from preproc.nmt.data.protected_tokens import ProtectedTokens, tags_among
from preproc.nmt.models.interface import Model, Vocabularies
from preproc.nmt.models.registry import model_class
from preproc.nmt.store import DESCRIPTION, TRAINED_LINES, WEIGHTS, checkpoints
from preproc.nmt.store.checkpoints import CheckpointRecord, Checkpoints
from preproc.nmt.store.metrics import TABLES, Measured
from preproc.nmt.store.stored_model import ModelDescription, StoredModel
from preproc.nmt.store.tensor_files import read_tensors, shapes_of, write_tensors
from preproc.settings import Count
from preproc.steps import pipeline


class WeightsRecord(msgspec.Struct, frozen=True):
    """Where the weights in weights.safetensors come from."""

    # Such as "best", "last" or "average".
    choice: str
    # The updates whose checkpoints went into them.
    steps: Annotated[list[Count], msgspec.Meta(min_length=1)]
    validation_nll: float | None = None
    # `ModelFolder.fingerprint`. Release 0.1.0 stored none.
    fingerprint: str | None = None
    # The BLEU or chrF of the weights, if `choose_by` is one of them.
    scores: Measured = {}

    def __str__(self) -> str:
        first, last = self.steps[0], self.steps[-1]
        origin = (
            f"the weights of update {last} ({self.choice})"
            if first == last
            else f"the average of {len(self.steps)} checkpoints, updates {first} to {last}"
        )
        nll, scores = self.validation_nll, "".join(f" {k}={v:.2f}" for k, v in self.scores.items())
        return origin if nll is None else f"{origin}, with validation nll={nll:.4f}{scores}"


def check_writable(path: Path, streams: Iterable[str], step_files: Iterable[str]) -> None:
    """Refuse if training into `path` would replace a file of the user's.

    `streams` names the dictionaries that it would write, and `step_files` those of preprocessing/.
    """
    folder = Folder(path, MODEL)
    folder.check(
        [
            *(DESCRIPTION, WEIGHTS, TRAINED_LINES),
            *(f"{table}.csv" for table in TABLES),
            *(dictionary_path("", name) for name in streams),
            *(f"{pipeline.FOLDER}/{name}" for name in (*step_files, pipeline.FILE_NAME)),
            *folder.matching(checkpoints.FOLDER, checkpoints.FILE_NAME),
        ]
    )


@dataclass(frozen=True)
class ModelFolder:
    """An opened model folder, set to one direction. The weights are read only on request."""

    path: Path
    description: ModelDescription
    stored: StoredModel
    # The class of its architecture.
    kind: type[Model]
    # By stream (source, target or an annotation), what turns its text into ids and back.
    codecs: dict[str, Codec]

    @classmethod
    def open(
        cls, folder: StrPath, *, compose: bool = True, trust_code: bool = False
    ) -> "ModelFolder":
        """Open a folder in its first direction.

        With `compose` false, the input's decomposed accents are kept, even if a step composes them.
        """
        stored = StoredModel(Path(folder), trust_code=trust_code)
        path, description = stored.folder, stored.description
        preprocessing = stored.pipeline or AlreadySegmented()
        preprocessing.compose = compose

        names = Direction(description.source, description.target).streams | description.annotations
        if not (kind := model_class(description.model.architecture, names)):
            raise DamagedFile(path / DESCRIPTION, "its languages do not suit its architecture")
        tags = *description.target_tags.values(), *description.corpus_tags
        codecs = {
            stream: Codec(name, stored.dictionary(name), preprocessing, tags)
            for stream, name in names.items()
        }
        opened = cls(path, description, stored, kind, codecs)
        source_ids = opened.source.dictionary.ids if opened.translates else {}
        if lacking := [tag for tag in tags if tag not in source_ids]:
            raise DamagedFile(path / DESCRIPTION, f"the tag {lacking[0]} has no id")
        return opened.towards(opened.direction, None)

    @property
    def translates(self) -> bool:
        """False for a language model."""
        return SOURCE in self.kind.streams

    def check_translates(self) -> None:
        if not self.translates:
            raise PreprocError(f"{self.path} is {self.kind.title}; use `preproc generate`")

    @property
    def source(self) -> Codec:
        self.check_translates()
        return self.codecs[SOURCE]

    @property
    def target(self) -> Codec:
        return self.codecs[TARGET]

    @property
    def sides(self) -> list[Codec]:
        """The codecs of the source, if there is one, and of the target."""
        return [self.codecs[stream] for stream in self.direction.streams]

    @property
    def direction(self) -> Direction:
        """The current direction, which `towards` changes."""
        return Direction(self.source.name if self.translates else None, self.target.name)

    def towards(self, direction: Direction, tag: str | None) -> "ModelFolder":
        """The same model in another direction, and with a corpus tag before each source.

        Only names and tags change, as all sources share a dictionary, and so do all targets.
        """
        tags = tuple(filter(None, [self.description.target_tags.get(direction.target), tag]))
        codecs = {
            stream: replace(self.codecs[stream], name=name, tags=tags if stream == SOURCE else ())
            for stream, name in direction.streams.items()
        }
        return replace(self, codecs=self.codecs | codecs)

    def without_steps(self) -> "ModelFolder":
        """The same model, for text that is split into subwords already."""
        steps = AlreadySegmented(self.target.preprocessing)
        codecs = {name: replace(codec, preprocessing=steps) for name, codec in self.codecs.items()}
        return replace(self, codecs=codecs)

    def tags(self) -> list[str]:
        """The protected strings that are left to the model, and not copied into a translation.

        model.json of version 1 does not list them, so they are then guessed from the dictionaries.
        """
        if self.description.tags is not None or not self.translates:
            return self.description.tags or []
        source = ProtectedTokens(self.source)
        if self.source.dictionary == self.target.dictionary:
            # A joined dictionary does not tell which side had a token, so any word may be a tag.
            return sorted(text for text in source.learned if " " not in text)
        return tags_among(source, ProtectedTokens(self.target))

    @property
    def vocabularies(self) -> Vocabularies:
        return {stream: codec.dictionary for stream, codec in self.codecs.items()}

    def new_model(self) -> Model:
        """The network with random weights."""
        return self.kind(self.description.model, self.vocabularies)

    @property
    def parameter_count(self) -> int:
        return self.kind.parameter_count(self.description.model, self.vocabularies)

    @property
    def fingerprint(self) -> str:
        """A digest of the heads and the tokens, which weights of the right shape may not suit."""
        tokens = (dictionary.tokens for dictionary in self.vocabularies.values())
        return digest_of(self.description.model.heads, *tokens)

    def save_weights(self, weights: dict[str, Tensor], record: WeightsRecord) -> None:
        record = msgspec.structs.replace(record, fingerprint=self.fingerprint)
        write_tensors(Folder(self.path, MODEL).file(WEIGHTS), weights, record)

    def require_weights(self, checkpoint: int | None = None) -> Path:
        """The file of the chosen weights, or of the update `checkpoint`. It must exist."""
        if checkpoint is not None:
            return Checkpoints(self.path).require(checkpoint)
        self.stored.check_has_weights()
        return self.path / WEIGHTS

    def read_weights(self) -> tuple[dict[str, Tensor], WeightsRecord]:
        """The weights that training chose, and how it chose them."""
        weights, record = read_tensors(self.require_weights(), WeightsRecord)
        size = sum(map(Tensor.numel, weights.values()))
        if size != self.parameter_count or record.fingerprint not in (None, self.fingerprint):
            raise self._misfit()
        return weights, record

    def _read_checkpoint(self, path: Path) -> dict[str, Tensor]:
        weights, record = read_tensors(path, CheckpointRecord, "model/")
        size = sum(map(Tensor.numel, weights.values()))
        expected = self.parameter_count, self.description.data, self.description.model.heads
        if (size, record.conditions.data, record.conditions.model.heads) != expected:
            raise PreprocError(f"{path} is of another model")
        return weights

    def load_model(self, device: torch.device, checkpoint: int | None = None) -> Model:
        """The network with the chosen weights, or with those of the update `checkpoint`."""
        path = self.require_weights(checkpoint)
        weights = self.read_weights()[0] if checkpoint is None else self._read_checkpoint(path)
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise DamagedFile(path, "some weights are not numbers; did training diverge?")
        # Building the model draws random weights, which must not advance the caller's generator.
        with torch.random.fork_rng([]):
            model = self.new_model()
        if shapes_of(weights) != shapes_of(model.state_dict()):
            raise self._misfit()
        model.load_state_dict(weights)
        return model.requires_grad_(False).to(device)

    def _misfit(self) -> PreprocError:
        return PreprocError(
            f"{self.path / WEIGHTS} or {DESCRIPTION} is damaged, or of another model: "
            "the weights do not fit the settings and the dictionaries"
        )
