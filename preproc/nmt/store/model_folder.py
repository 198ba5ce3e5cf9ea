"""A model folder: all that is needed to use a model, wherever the folder is moved."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import torch
from torch import Tensor

import preproc
from preproc.dataset.layout import dictionary_path, read_dictionary
from preproc.errors import PreprocError
from preproc.files.paths import StrPath
from preproc.files.versioned import read_json
from preproc.nmt.data.codec import AlreadySegmented, Codec
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.settings import ModelSettings, TrainingSettings
from preproc.nmt.store import DESCRIPTION
from preproc.nmt.store.tensor_files import read_tensors, write_tensors
from preproc.steps import pipeline
from preproc.steps.pipeline import Pipeline

FORMAT_VERSION = 1
WEIGHTS = "weights.safetensors"


class ModelDescription(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    preproc_version: str = preproc.__version__
    # A language model has no source.
    source: str | None
    target: str
    # False for a data-bin folder that came without its preprocessing.
    preprocessed: bool
    # Where the data was, for `evaluate --split`.
    data_bin: str
    # The digest of each data file, by name.
    data: dict[str, str]
    model: ModelSettings
    train: TrainingSettings

    @classmethod
    def read(cls, folder: Path) -> "ModelDescription":
        if (folder / DESCRIPTION).exists():
            return read_json(folder / DESCRIPTION, cls, FORMAT_VERSION)
        inner = folder / "model"
        remedy = f"use {inner}" if (inner / DESCRIPTION).exists() else "`preproc train` makes one"
        raise PreprocError(f"{folder} is not a model folder; {remedy}")


class WeightsRecord(msgspec.Struct, frozen=True):
    choice: str
    steps: list[int]
    validation_nll: float | None = None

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
        stored = path / pipeline.FOLDER
        preprocessing = Pipeline.load(stored) if description.preprocessed else AlreadySegmented()
        preprocessing.compose, preprocessing.trusted = compose, trust_code

        def side(name: str) -> Codec:
            return Codec(name, read_dictionary(dictionary_path(path, name)), preprocessing)

        source = None if description.source is None else side(description.source)
        return cls(path, description, source, side(description.target))

    def new_model(self) -> Transformer:
        source, target = (
            self.source and self.source.dictionary.tokens,
            self.target.dictionary.tokens,
        )
        source_size = len(source) if source else None
        return Transformer(self.description.model, source_size, len(target), source == target)

    def save_weights(self, weights: dict[str, Tensor], record: WeightsRecord) -> None:
        write_tensors(self.path / WEIGHTS, weights, record)

    def read_weights(self) -> tuple[dict[str, Tensor], WeightsRecord]:
        if not (self.path / WEIGHTS).exists():
            raise PreprocError(f"{self.path} has no {WEIGHTS}; run `preproc train` until it saves")
        return read_tensors(self.path / WEIGHTS, WeightsRecord)

    def load_model(self, device: torch.device) -> Transformer:
        weights, _ = self.read_weights()
        # Loading a model should not move the caller's random numbers.
        with torch.random.fork_rng([]):
            model = self.new_model()
        try:
            model.load_state_dict(weights)
        except RuntimeError:
            raise PreprocError(
                f"{self.path}: the weights do not fit {DESCRIPTION} and the dictionaries"
            ) from None
        return model.requires_grad_(False).to(device)
