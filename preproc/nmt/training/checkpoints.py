"""Everything that a run needs to go on, in one file for each saved update."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec
import torch
from torch import Tensor, nn

from preproc.errors import PreprocError
from preproc.files.versioned import DamagedFile
from preproc.messages import warn
from preproc.nmt.settings import ModelSettings, TrainingSettings
from preproc.nmt.store.tensor_files import read_tensors, write_tensors


class TrainState(msgspec.Struct, kw_only=True):
    """The position of a training run: its update, its epoch and its validations.

    There is no generator state to keep: the data order follows from the seed and the epoch, and
    dropout from the seed and the step.
    """

    step: int = 0
    epoch: int = 1
    # Updates done in this epoch.
    position: int = 0
    oom: int = 0
    skipped: int = 0
    # Each scheduled validation's step and NLL, which is None if unknown or not finite.
    validations: list[tuple[int, float | None]] = []

    @property
    def best_step(self) -> int | None:
        scored = [(nll, step) for step, nll in self.validations if nll is not None]
        return min(scored)[1] if scored else None

    @property
    def stale_validations(self) -> int:
        best = self.best_step
        return sum(step > best for step, _ in self.validations) if best else 0

    def last_validated(self, count: int) -> list[int]:
        return [step for step, _ in self.validations[-count:]]


class RunConditions(msgspec.Struct, frozen=True, kw_only=True):
    """The settings and data that a run was started with."""

    model: ModelSettings
    train: TrainingSettings
    # The digest of each data file, by name.
    data: dict[str, str]
    max_memory: int | None


class CheckpointRecord(msgspec.Struct, frozen=True):
    state: TrainState = msgspec.field(name="standing")  # its name in format 1
    conditions: RunConditions
    # The batch size that was found to fit, for each rank.
    budgets: list[int]


@dataclass(frozen=True)
class Checkpoint:
    tensors: dict[str, Tensor]
    record: CheckpointRecord

    @classmethod
    def of(
        cls, model: nn.Module, optimizer: torch.optim.Optimizer, record: CheckpointRecord
    ) -> "Checkpoint":
        tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
        for name, parameter in model.named_parameters():
            for key, tensor in optimizer.state.get(parameter, {}).items():
                tensors[f"optimizer/{name}/{key}"] = tensor
        return cls(tensors, record)

    def restore(self, model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        model.load_state_dict(self._under("model/"))
        for name, parameter in model.named_parameters():
            if state := self._under(f"optimizer/{name}/"):
                optimizer.state[parameter] = {k: v.to(parameter.device) for k, v in state.items()}

    def _under(self, prefix: str) -> dict[str, Tensor]:
        return {k.removeprefix(prefix): v for k, v in self.tensors.items() if k.startswith(prefix)}


class Checkpoints:
    def __init__(self, model_folder: Path) -> None:
        self._folder = model_folder / "checkpoints"

    def steps(self) -> list[int]:
        names = (re.fullmatch(r"step-(\d+)\.safetensors", p.name) for p in self._folder.glob("*"))
        return sorted(int(name[1]) for name in names if name)

    def load(self, step: int) -> Checkpoint:
        return Checkpoint(*read_tensors(self._path(step), CheckpointRecord))

    def load_weights(self, step: int) -> dict[str, Tensor]:
        return read_tensors(self._path(step), CheckpointRecord, "model/")[0]

    def newest_sound(self) -> Checkpoint | None:
        """The newest checkpoint that is not damaged, or None if none was ever saved."""
        steps = self.steps()
        for step in reversed(steps):
            try:
                return self.load(step)
            except DamagedFile as error:
                warn(f"{error}; trying the checkpoint before it")
        if steps:
            raise PreprocError(
                f"every checkpoint in {self._folder} is damaged; "
                "restore one, or train in another --workdir"
            )
        return None

    def set_aside_after(self, step: int) -> None:
        """Rename the damaged checkpoints that a resumed run passed over."""
        for later in self.steps():
            if later > step:
                self._path(later).replace(self._path(later).with_suffix(".damaged"))

    def save(self, checkpoint: Checkpoint) -> None:
        self._folder.mkdir(exist_ok=True)
        record = checkpoint.record
        write_tensors(self._path(record.state.step), checkpoint.tensors, record)
        settings, state = record.conditions.train, record.state
        self._keep_only(
            [
                *self.steps()[-settings.keep_last :],
                *state.last_validated(settings.average_last),
                state.best_step,
            ]
        )

    def _keep_only(self, steps: Iterable[int | None]) -> None:
        for step in set(self.steps()).difference(steps):
            self._path(step).unlink()
        for left_by_a_kill in self._folder.glob(".step-*.partial"):
            left_by_a_kill.unlink()

    def _path(self, step: int) -> Path:
        return self._folder / f"step-{step:08d}.safetensors"
