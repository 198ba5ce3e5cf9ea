"""Everything that a run needs to go on, in one file for each saved update."""

import math
import os
import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
import torch
from torch import Tensor, nn

from preproc.errors import DamagedFile, PreprocError
from preproc.files.folder import MODEL, Folder
from preproc.messages import warn
from preproc.nmt.settings import Metric, ModelSettings, TrainingSettings
from preproc.nmt.store.scores import NAMES, Measured, rank
from preproc.nmt.store.tensor_files import read_tensors, shapes_of, write_tensors
from preproc.settings import Count, Positive

FOLDER = "checkpoints"
FILE_NAME = r"step-([0-9]{8}|[1-9][0-9]{8,18})\.safetensors"


class TrainState(msgspec.Struct, kw_only=True):
    """The position of a training run: its update, its epoch and its validations.

    There is no generator state to keep: the data order follows from the seed and the epoch, and
    dropout from the seed and the step.
    """

    step: Count = 0
    epoch: Positive = 1
    # Updates done in this epoch.
    position: Count = 0
    # How often memory ran out, and how many updates were skipped for not being finite.
    oom: Count = 0
    skipped: Count = 0
    # Each scheduled validation's step and NLL, which is None if unknown or not finite.
    validations: list[tuple[Count, float | None]] = []
    # The BLEU and chrF of the validations that measured any, by step.
    scores: dict[int, Measured] = {}
    # The scores of a fine-tuned model before its first update.
    initial: Measured | None = None
    # The factor on the loss that keeps float16's gradients from vanishing.
    loss_scale: Annotated[float, msgspec.Meta(gt=0)] = 128.0
    # In a mixture, each corpus's sentences, tokens and summed NLL since the last validation.
    by_corpus: list[tuple[float, float, float]] = []

    def add_validation(self, scores: Measured) -> None:
        nll = scores["nll"]
        self.validations.append((self.step, nll if math.isfinite(nll) else None))
        translated: Measured = {name: value for name, value in scores.items() if name != "nll"}
        if translated:
            self.scores[self.step] = translated

    def best_step(self, metric: Metric, among: Container[int] | None = None) -> int | None:
        """The step of the best validation, of all or of those `among` some steps."""
        ranked = [
            (place, step)
            for step, nll in self.validations
            if nll is not None
            and (among is None or step in among)
            and (place := rank({"nll": nll, **self.scores.get(step, {})}, metric))
        ]
        return min(ranked)[1] if ranked else None

    def stale_validations(self, metric: Metric) -> int:
        """How many validations have followed the best one."""
        best = self.best_step(metric)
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
    # The digest of the weights that were fine-tuned.
    origin: str | None = None
    # How many sentences an epoch draws from each corpus in each direction. Empty if an epoch
    # has every line once.
    draws: list[int] = []


class CheckpointRecord(msgspec.Struct, frozen=True):
    state: TrainState = msgspec.field(name="standing")  # its name in format 1
    conditions: RunConditions
    # The batch size that was found to fit, for each rank.
    budgets: list[Annotated[int, msgspec.Meta(ge=1)]]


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

    def fault(self, step: int) -> str | None:
        """What is wrong with the checkpoint, if anything. A forged file has a valid checksum."""
        if not self.record.state.position <= self.record.state.step == step:
            return "its position is not that of its name"
        weights, moments = shapes_of(self.under("model/")), shapes_of(self.under("optimizer/"))
        # The fused optimizer trusts its moments' shapes, and would write past their ends.
        expected = {
            f"{name}/{key}": () if key == "step" else weights.get(name)
            for name in {name.rpartition("/")[0] for name in moments}
            for key in ("step", "exp_avg", "exp_avg_sq")
        }
        return None if moments == expected else "its optimizer's state does not fit its weights"

    def under(self, prefix: str) -> dict[str, Tensor]:
        """The tensors whose names have the prefix, without it."""
        return {k.removeprefix(prefix): v for k, v in self.tensors.items() if k.startswith(prefix)}


class Checkpoints:
    """The checkpoints/ folder of a model. A `step` is the number of an update."""

    def __init__(self, model_folder: Path) -> None:
        self._model = Folder(model_folder, MODEL)
        # The folder may be a link to another disk.
        self._folder = model_folder / FOLDER
        if os.path.lexists(self._folder) and not self._folder.is_dir():
            raise DamagedFile(self._folder, "it is neither a folder nor a link to one")

    def steps(self) -> list[int]:
        names = (re.fullmatch(FILE_NAME, path.name) for path in self._folder.glob("*"))
        return sorted(int(name[1]) for name in names if name)

    def load(self, step: int) -> Checkpoint:
        if not self.path(step).exists():
            raise DamagedFile(self.path(step), "it is a link to nothing")
        checkpoint = Checkpoint(*read_tensors(self.path(step), CheckpointRecord))
        if fault := checkpoint.fault(step):
            raise DamagedFile(self.path(step), fault)
        return checkpoint

    def require(self, step: int) -> None:
        if step not in (steps := self.steps()):
            kept = f"it has those of {', '.join(map(str, steps))}" if steps else "it has none"
            raise PreprocError(f"{self._folder.parent} has no checkpoint of that update; {kept}")

    def load_weights(self, step: int, model: nn.Module) -> dict[str, Tensor]:
        weights = read_tensors(self.path(step), CheckpointRecord, "model/")[0]
        self._check_fit(step, weights, model)
        return weights

    def restore(
        self, step: int, model: nn.Module, optimizer: torch.optim.Optimizer
    ) -> CheckpointRecord:
        checkpoint = self.load(step)
        self._check_fit(step, weights := checkpoint.under("model/"), model)
        model.load_state_dict(weights)
        for name, parameter in model.named_parameters():
            if state := checkpoint.under(f"optimizer/{name}/"):
                optimizer.state[parameter] = {k: v.to(parameter.device) for k, v in state.items()}
        return checkpoint.record

    def _check_fit(self, step: int, weights: dict[str, Tensor], model: nn.Module) -> None:
        if shapes_of(weights) != shapes_of(model.state_dict()):
            raise DamagedFile(self.path(step), "its weights do not fit the model")

    def newest_sound(self) -> CheckpointRecord | None:
        """The record of the newest checkpoint that is not damaged, or None if none was saved."""
        steps = self.steps()
        for step in reversed(steps):
            try:
                return self.load(step).record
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
        with self._model as folder:
            for path in (self.path(later) for later in self.steps() if later > step):
                folder.rename(path, path.with_suffix(".damaged"))

    def save(self, checkpoint: Checkpoint) -> None:
        """Write the checkpoint, and remove those that are neither recent, averaged nor best."""
        record = checkpoint.record
        settings, state = record.conditions.train, record.state
        write_tensors(self._model.file(self.path(state.step)), checkpoint.tensors, record)
        recent, averaged = (
            self.steps()[-settings.keep_last :],
            state.last_validated(settings.average_last),
        )
        # The best by every metric stays, as `choose_by` may change.
        best = map(state.best_step, NAMES)
        with self._model as folder:
            folder.remove(map(self.path, set(self.steps()).difference(recent, averaged, best)))

    def path(self, step: int) -> Path:
        return self._folder / f"step-{step:08d}.safetensors"
