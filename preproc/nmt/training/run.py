"""Starting or resuming a run in a model folder."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import torch

from preproc.dataset.layout import dictionary_path
from preproc.errors import PreprocError
from preproc.files.locking import lock_folder
from preproc.files.output import write_output
from preproc.files.versioned import write_json
from preproc.messages import note, warn
from preproc.nmt.data.batches import Corpus
from preproc.nmt.data.data_bin import DataBin
from preproc.nmt.devices import seeded
from preproc.nmt.memory import managed_memory, shortage_explained
from preproc.nmt.settings import ModelSettings, TrainingSettings
from preproc.nmt.store import DESCRIPTION
from preproc.nmt.store.metrics import trim_tables
from preproc.nmt.store.model_folder import WEIGHTS, ModelDescription, ModelFolder
from preproc.nmt.training.checkpoints import Checkpoints, RunConditions
from preproc.nmt.training.ranks import Ranks
from preproc.nmt.training.resuming import changed_settings, refuse_mismatch
from preproc.nmt.training.trainer import Trainer, TrainingData
from preproc.steps import pipeline
from preproc.steps.pipeline import Pipeline


@dataclass(frozen=True)
class TrainingJob:
    folder: Path
    data: DataBin
    model: ModelSettings
    train: TrainingSettings
    # None if the data came without it.
    preprocessing: Pipeline | None
    redraw: Callable[[int], Corpus] | None
    device: torch.device
    ranks: Ranks
    max_memory: int | None
    deterministic: bool


def run_job(job: TrainingJob) -> None:
    ranks = job.ranks
    data = TrainingData(job.data.require("train"), job.data.read("valid"), job.redraw)
    conditions = RunConditions(
        model=job.model,
        train=job.train,
        data=ranks.from_first(job.data.digests),
        max_memory=job.max_memory,
    )
    with shortage_explained(), ExitStack() as stack:
        if ranks.is_first:
            stack.enter_context(lock_folder(job.folder))
        update = ranks.from_first(lambda: _take_over_folder(job, conditions))
        folder = ModelFolder.open(job.folder)
        if ranks.is_first and (code := folder.target.preprocessing.own_code):
            note(f"the model's steps run {code}, so using it will take --trust-code")
        # Samples skip the user's inverses: one that fails on early output must not end the run.
        folder.target.preprocessing.skip_own_code()
        stack.enter_context(seeded(job.train.seed, job.deterministic))
        model = folder.new_model().to(job.device)
        if job.train.gradient_checkpointing:
            model.recompute_layers()
        if ranks.is_first:
            size = sum(parameter.numel() for parameter in model.parameters())
            note(f"training {size:,} parameters on {len(data.train):,} lines, on {job.device}")
            if data.valid is None:
                warn("there is no validation data, so no best checkpoint and no early stopping")
        trainer = Trainer(model, data, folder, conditions, ranks)
        if update:
            trainer.resume(Checkpoints(job.folder).load(update))
        with managed_memory(job.max_memory, job.device):
            trainer.run()


def _take_over_folder(job: TrainingJob, conditions: RunConditions) -> int:
    """Return the update to resume after, or 0. A refused run leaves the folder as it was."""
    checkpoints = Checkpoints(job.folder)
    checkpoint = checkpoints.newest_sound()
    if checkpoint is not None:
        refuse_mismatch(checkpoint.record.conditions, conditions, job.folder)
        checkpoints.set_aside_after(checkpoint.record.state.step)
    elif (job.folder / WEIGHTS).exists():
        raise PreprocError(
            f"{job.folder} has a trained model but no checkpoint to resume from; "
            "move it away, or use another --workdir"
        )
    # A resumed run keeps its preprocessing, though the data may come without it this time.
    if checkpoint is None:
        shutil.rmtree(job.folder / pipeline.FOLDER, ignore_errors=True)
    update = 0 if checkpoint is None else checkpoint.record.state.step
    if not _repeats_last_attempt(job.folder, conditions):
        trim_tables(job.folder, update)
    for name in job.data.names:
        write_output(dictionary_path(job.folder, name), job.data.dictionary(name).read_bytes())
    if job.preprocessing is not None:
        job.preprocessing.save(job.folder / pipeline.FOLDER)
    description = ModelDescription(
        source=job.data.source,
        target=job.data.target,
        preprocessed=(job.folder / pipeline.FOLDER).exists(),
        data_bin=str(job.data.folder.resolve()),
        data=conditions.data,
        model=job.model,
        train=job.train,
    )
    write_json(job.folder / DESCRIPTION, description)
    return update


def _repeats_last_attempt(folder: Path, now: RunConditions) -> bool:
    """Whether the updates that were logged after the checkpoint will come out the same again."""
    try:
        last = ModelDescription.read(folder)
    except PreprocError:
        return False
    before = RunConditions(model=last.model, train=last.train, data=last.data, max_memory=None)
    return before.data == now.data and not changed_settings(before, now)
