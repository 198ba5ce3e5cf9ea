"""What a training run is started with."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from preproc.nmt.data.mixed_bin import MixedBin, Prefixes
from preproc.nmt.settings import ModelSettings, TrainingSettings
from preproc.nmt.store.model_folder import ModelFolder
from preproc.nmt.training.ranks import Ranks
from preproc.workdir import WorkFolder


@dataclass(frozen=True)
class TrainingJob:
    """All that a run is started with."""

    # The model folder to write.
    folder: Path
    data: MixedBin
    # The temperature by which an epoch draws from the corpora of a mixture.
    temperature: float
    model: ModelSettings
    train: TrainingSettings
    # The work folder that has the data's raw text and its steps, if there is one.
    prepared: WorkFolder | None
    # The model to fine-tune.
    base: ModelFolder | None
    # With subword sampling, a function that writes an epoch's `train` split and returns its files.
    redraw: Callable[[int], Prefixes] | None
    device: torch.device
    ranks: Ranks
    max_memory: int | None
    deterministic: bool
