"""A model folder: all that is needed to use a model, wherever the folder is moved."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
import torch
from torch import Tensor

from preproc.dataset.layout import dictionary_path, read_stored_dictionary
from preproc.errors import DamagedFile, PreprocError
from preproc.files.fingerprint import digest_of
from preproc.files.paths import StrPath
from preproc.nmt.data.codec import AlreadySegmented, Codec
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.store import DESCRIPTION
from preproc.nmt.store.description import ModelDescription
from preproc.nmt.store.tensor_files import read_tensors, shapes_of, write_tensors
from preproc.settings import Count
from preproc.steps import pipeline
from preproc.steps.pipeline import Pipeline

WEIGHTS = "weights.safetensors"


class WeightsRecord(msgspec.Struct, frozen=True):
    choice: str
    steps: Annotated[list[Count], msgspec.Meta(min_length=1)]
    validation_nll: float | None = None
    # `ModelFolder.fingerprint`. Release 0.1.0 stored none.
    fingerprint: str | None = None

    def __str__(self) -> str:
        first, last = self.steps[0], self.steps[-1]
        origin = (
            f"the weights of update {last} ({self.choice})"
            if first == last
            else f"the average of {len(self.steps)} checkpoints, updates {first} to {last}"
        )
        nll = self.validation_nll
        return origin if nll is None else f"{origin}, with validation nll={nll:.4f}"


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    description: ModelDescription
    source: Codec | None
    target: Codec

    @classmethod
    def open(
        cls, folder: StrPath, *, compose: bool = True, trust_code: bool = False
    ) -> "ModelFolder":
        """Without `compose`, decomposed accents stay, whatever the stored steps say."""
        path = Path(folder)
        description = ModelDescription.read(path)
        description.check_files(path)
        stored = path / pipeline.FOLDER
        preprocessing = Pipeline.load(stored) if description.preprocessed else AlreadySegmented()
        preprocessing.compose, preprocessing.trusted = compose, trust_code

        def side(name: str) -> Codec:
            return Codec(name, read_stored_dictionary(dictionary_path(path, name)), preprocessing)

        source = None if description.source is None else side(description.source)
        return cls(path, description, source, side(description.target))

    def new_model(self) -> Transformer:
        source, target = (
            self.source and self.source.dictionary.tokens,
            self.target.dictionary.tokens,
        )
        source_size = len(source) if source else None
        return Transformer(self.description.model, source_size, len(target), source == target)

    @property
    def parameter_count(self) -> int:
        """Known before any memory is spent on the model."""
        settings, target = self.description.model, self.target.dictionary.tokens
        rows = len(target) * (1 if settings.tie_embeddings else 2)
        if self.source and not (
            settings.tie_embeddings and self.source.dictionary.tokens == target
        ):
            rows += len(self.source.dictionary)
        layers = settings.layer_parameters(with_encoder=self.source is not None)
        return layers + rows * settings.width

    @property
    def fingerprint(self) -> str:
        """A digest of what the weights depend on, and their shapes do not show."""
        tokens = (side.dictionary.tokens for side in (self.source, self.target) if side)
        return digest_of(self.description.model.heads, *tokens)

    def save_weights(self, weights: dict[str, Tensor], record: WeightsRecord) -> None:
        record = msgspec.structs.replace(record, fingerprint=self.fingerprint)
        write_tensors(self.path / WEIGHTS, weights, record)

    def read_weights(self) -> tuple[dict[str, Tensor], WeightsRecord]:
        if not (self.path / WEIGHTS).exists():
            raise PreprocError(f"{self.path} has no {WEIGHTS}; run `preproc train` until it saves")
        weights, record = read_tensors(self.path / WEIGHTS, WeightsRecord)
        size = sum(tensor.numel() for tensor in weights.values())
        if size != self.parameter_count or record.fingerprint not in (None, self.fingerprint):
            raise self._misfit()
        return weights, record

    def load_model(self, device: torch.device) -> Transformer:
        weights, _ = self.read_weights()
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise DamagedFile(
                self.path / WEIGHTS, "some weights are not numbers; did training diverge?"
            )
        # Loading a model should not move the caller's random numbers.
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
