"""Checkpoints: all that a run needs to resume, in one file for each saved update."""

import math
import os
import re
from collections.abc import Container
from pathlib import Path
from typing import Annotated

import msgspec
import torch
from torch import Tensor, nn

from preproc.errors import DamagedFile, PreprocError
from preproc.files.stored.folder import MODEL, Folder
from preproc.messages import warn
from preproc.nmt.settings import NOT_SHAPE, Metric, ModelSettings, TrainingSettings
from preproc.nmt.store.metrics import NAMES, Measured, rank
from preproc.nmt.store.tensor_files import read_tensors, shapes_of, under, write_tensors
from preproc.settings import Count, Positive

FOLDER = "checkpoints"
FILE_NAME = r"step-([0-9]{8}|[1-9][0-9]{8,18})\.safetensors"
# The keys of [train] whose change alters no update and no logged row.
BOOKKEEPING = {
    *("max_updates", "patience", "save_every", "keep_last", "average_last", "sinks"),
    *("init_from", "rank_timeout"),
}


class TrainState(msgspec.Struct, kw_only=True):
    """The position of a training run: its update, its epoch and its validations.

    There is no generator state to keep: the data order follows from the seed and the epoch, and
    dropout from the seed and the step.
    """

    # The number of updates done.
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
        if len(scores) > 1:
            self.scores[self.step] = {name: scores[name] for name in scores if name != "nll"}

    def best_step(self, metric: Metric, among: Container[int] | None = None) -> int | None:
        """The step with the best validation score. `among` limits the steps to choose from."""
        ranked = [
            (key, step)
            for step, nll in self.validations
            if nll is not None
            and (among is None or step in among)
            and (key := rank({"nll": nll, **self.scores.get(step, {})}, metric))
        ]
        return min(ranked)[1] if ranked else None

    def stale_validations(self, metric: Metric) -> int:
        """How many validations have followed the best one."""
        best = self.best_step(metric)
        return sum(step > best for step, _ in self.validations) if best else 0

    def last_validated(self, count: int) -> list[int]:
        """The steps of the last `count` scheduled validations."""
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

    @property
    def data_order(self) -> object:
        """The settings that decide which sentences each update gets, for comparing two runs."""
        return self.train.batching, self.train.seed, self.train.sampling_rates, self.draws

    def changes_since(self, before: "RunConditions") -> list[str]:
        """A message for each change that makes the coming updates, or their logs, differ."""
        changes = self._changes(before, "model") | self._changes(before, "train")
        if before.draws != self.draws:
            changes["draws"] = "the corpora's weights or the temperature have changed"
        return [change for key, change in changes.items() if key not in BOOKKEEPING]

    def obstacle_since(self, before: "RunConditions") -> str | None:
        """Why a run that began under the conditions `before` cannot go on under these."""
        changes = self._changes(before, "model")
        if shape := [change for key, change in changes.items() if key not in NOT_SHAPE]:
            return f"the model's shape has changed ({'; '.join(shape)})"
        if before.origin != self.origin:
            return "train.init_from does not have the weights that the run began with"
        names = sorted({name for name, _ in before.data.items() ^ self.data.items()})
        return f"the data has changed ({', '.join(names)})" if names else None

    def _changes(self, before: "RunConditions", table: str) -> dict[str, str]:
        """By key, a message for each change in a recipe's table, [model] or [train]."""
        old, new = (msgspec.structs.asdict(getattr(run, table)) for run in (before, self))
        return {
            key: f"{table}.{key} was {old[key]}, and is now {value}"
            for key, value in new.items()
            if value != old[key]
        }


class CheckpointRecord(msgspec.Struct, frozen=True):
    """The JSON part of a checkpoint."""

    state: TrainState = msgspec.field(name="standing")  # its name in format 1
    conditions: RunConditions
    # For each rank, the tokens per batch that were found to fit in memory.
    budgets: list[Annotated[int, msgspec.Meta(ge=1)]]


class Checkpoints:
    """The checkpoints/ folder of a model. A `step` is the number of an update."""

    def __init__(self, model_folder: Path) -> None:
        self._model_folder = Folder(model_folder, MODEL)
        # The folder may be a link to another disk.
        self._folder = model_folder / FOLDER
        if os.path.lexists(self._folder) and not self._folder.is_dir():
            raise DamagedFile(self._folder, "it is neither a folder nor a link to one")

    def steps(self) -> list[int]:
        names = (re.fullmatch(FILE_NAME, path.name) for path in self._folder.glob("*"))
        return sorted(int(name[1]) for name in names if name)

    def load(self, step: int) -> tuple[dict[str, Tensor], CheckpointRecord]:
        """Read a checkpoint and check its content, since a forged file has a valid checksum."""
        path = self.path(step)
        if not path.exists():
            raise DamagedFile(path, "it is a link to nothing")
        tensors, record = read_tensors(path, CheckpointRecord)
        if not record.state.position <= record.state.step == step:
            raise DamagedFile(path, "its position is not that of its name")
        weights, moments = (shapes_of(under(tensors, part)) for part in ("model/", "optimizer/"))
        # The fused optimizer trusts its moments' shapes, and would write past their ends.
        expected = {
            f"{name}/{key}": () if key == "step" else weights.get(name)
            for name in {name.rpartition("/")[0] for name in moments}
            for key in ("step", "exp_avg", "exp_avg_sq")
        }
        if moments != expected:
            raise DamagedFile(path, "its optimizer's state does not fit its weights")
        return tensors, record

    def require(self, step: int) -> Path:
        """The path of a checkpoint that the user has asked for, or an error if it is not kept."""
        if step not in (steps := self.steps()):
            kept = f"it has those of {', '.join(map(str, steps))}" if steps else "it has none"
            raise PreprocError(f"{self._folder.parent} has no checkpoint of that update; {kept}")
        return self.path(step)

    def load_weights(self, step: int, model: nn.Module) -> dict[str, Tensor]:
        """Read a checkpoint's weights. `model` is left as it is, and only gives their shapes."""
        weights, _ = read_tensors(self.path(step), CheckpointRecord, "model/")
        return self._fitting(step, weights, model)

    def restore(self, step: int, model: nn.Module) -> dict[Tensor, dict[str, Tensor]]:
        """Load a checkpoint's weights into the model. Return the optimizer's state by parameter."""
        tensors, _ = self.load(step)
        model.load_state_dict(self._fitting(step, under(tensors, "model/"), model))
        return {
            parameter: {key: tensor.to(parameter.device) for key, tensor in state.items()}
            for name, parameter in model.named_parameters()
            if (state := under(tensors, f"optimizer/{name}/"))
        }

    def _fitting(
        self, step: int, weights: dict[str, Tensor], model: nn.Module
    ) -> dict[str, Tensor]:
        if shapes_of(weights) != shapes_of(model.state_dict()):
            raise DamagedFile(self.path(step), "its weights do not fit the model")
        return weights

    def newest_sound(self) -> CheckpointRecord | None:
        """The record of the newest checkpoint that is not damaged, or None if none was saved."""
        for step in reversed(self.steps()):
            try:
                return self.load(step)[1]
            except DamagedFile as error:
                warn(f"{error}; trying the checkpoint before it")
        if self.steps():
            raise PreprocError(
                f"every checkpoint in {self._folder} is damaged; "
                "restore one, or train in another --workdir"
            )
        return None

    def set_aside_after(self, step: int) -> None:
        """Rename the checkpoints after `step`, which `newest_sound` has found damaged."""
        with self._model_folder as folder:
            for path in (self.path(later) for later in self.steps() if later > step):
                folder.rename(path, path.with_suffix(".damaged"))

    def save(
        self, model: nn.Module, optimizer: torch.optim.Optimizer, record: CheckpointRecord
    ) -> None:
        """Write the checkpoint, and remove those that are neither recent, averaged nor best."""
        tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
        tensors |= {
            f"optimizer/{name}/{key}": tensor
            for name, parameter in model.named_parameters()
            for key, tensor in optimizer.state.get(parameter, {}).items()
        }
        settings, state = record.conditions.train, record.state
        write_tensors(self._model_folder.file(self.path(state.step)), tensors, record)
        kept = (
            *self.steps()[-settings.keep_last :],
            *state.last_validated(settings.average_last),
            # The best by every metric stays, as `choose_by` may change.
            *map(state.best_step, NAMES),
        )
        with self._model_folder as folder:
            folder.remove(map(self.path, set(self.steps()).difference(kept)))

    def path(self, step: int) -> Path:
        return self._folder / f"step-{step:08d}.safetensors"
