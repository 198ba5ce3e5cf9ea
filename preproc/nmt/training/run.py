"""Starting or resuming a run: reading its data, and building its model and its trainer."""

import os
import random
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np
import torch

from preproc.dataset.mixture import draws_of
from preproc.errors import PreprocError
from preproc.messages import note, warn
from preproc.nmt.data.batches import Corpus
from preproc.nmt.data.data_bin import split_of
from preproc.nmt.data.mixed_bin import DataPart
from preproc.nmt.memory import check_trainable, managed_memory, shortage_explained
from preproc.nmt.store.checkpoints import CheckpointRecord, Checkpoints, RunConditions
from preproc.nmt.store.model_folder import ModelFolder
from preproc.nmt.training.fine_tuning import inherit_weights, origin_of
from preproc.nmt.training.folder_setup import set_up_folder
from preproc.nmt.training.gradients import choose_precision
from preproc.nmt.training.job import TrainingJob
from preproc.nmt.training.trainer import Trainer
from preproc.nmt.training.validation import validation_sets


def run_job(job: TrainingJob) -> None:
    """Train in `job.folder`, from its newest sound checkpoint if it has one."""
    ranks = job.ranks
    if not job.data.splits("train"):
        raise job.data.first.no_data_error("train")
    with shortage_explained(), ranks.lock(job.folder), ExitStack() as stack:
        last = ranks.from_first(Checkpoints(job.folder).newest_sound)
        job = _adjusted(job, last)
        train, valid = ranks.from_first(lambda: _choose_splits(job, last))
        corpora, corpus_of = _read_training_data(job, train)
        parts = [loaded.part for loaded in corpora] if job.data.is_mixture else []
        draws = draws_of(parts, job.temperature)
        held_out = [loaded for split in valid for loaded in job.data.read(split)]
        if job.train.translation_metrics and not held_out:
            key = "valid_metrics" if job.train.choose_by == "nll" else "choose_by"
            raise PreprocError(f"train.{key} needs validation data, and {job.data.folder} has none")
        origin = ranks.from_first(lambda: origin_of(job.base, job.data) if job.base else None)
        conditions = RunConditions(
            model=job.model,
            train=job.train,
            data=ranks.from_first(lambda: job.data.digests([*train, *valid])),
            max_memory=job.max_memory,
            origin=origin.weights if origin else None,
            draws=draws if draws != [part.lines for part in parts] else [],
        )
        ranks.from_first(lambda: set_up_folder(job, conditions, last, corpora, origin))
        folder = ModelFolder.open(job.folder)
        if code := folder.target.preprocessing.user_code:
            ranks.note(f"the model's steps run {code}, so using it will take --trust-code")
        sets = validation_sets(held_out, folder, job.data, job.prepared, ranks=ranks)
        # Samples skip the user's code, which must not end the run by failing on early output.
        folder.target.preprocessing.skip_user_code()
        _make_repeatable(job, stack)
        check_trainable(job.model, folder.parameter_count, job.device)
        model = folder.new_model()
        for loaded in *corpora, *held_out:
            if fault := model.fault_of(loaded.corpus):
                raise PreprocError(f"{job.data.folder}, {loaded.split}: {fault}")
        if job.base and last is None:
            inherit_weights(model, job.base)
        if job.train.gradient_checkpointing:
            model.recompute_layers()
        if ranks.is_first:
            _announce(job, folder, corpora, draws)
        if not sets:
            ranks.warn("there is no validation data, so no best checkpoint and no early stopping")
        trainer = Trainer(
            model.to(job.device),
            folder,
            conditions,
            ranks,
            last=last,
            corpus_of=corpus_of,
            parts=parts,
            valid=sets,
        )
        with managed_memory(job.max_memory, job.device):
            trainer.run()


def _make_repeatable(job: TrainingJob, stack: ExitStack) -> None:
    """Seed the generators. --deterministic allows only repeatable kernels, till `stack` closes."""
    random.seed(job.train.seed)
    np.random.seed(job.train.seed)
    torch.manual_seed(job.train.seed)
    if job.deterministic and not torch.are_deterministic_algorithms_enabled():
        # cuBLAS reads this when it starts, and is not repeatable without it.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
        stack.callback(torch.use_deterministic_algorithms, False)


def _adjusted(job: TrainingJob, last: CheckpointRecord | None) -> TrainingJob:
    """The job as it is stored and run, given the checkpoint `last` that it resumes from."""
    data, train = job.data, job.train
    # Keep only the name of an absolute path, since the model may be published.
    if train.init_from and os.path.isabs(train.init_from):
        train = msgspec.structs.replace(train, init_from=Path(train.init_from).name or ".")
    if last is not None:
        # A run keeps its files and its way of batching, whatever the default has become.
        data = data.keeping(last.conditions.data)
        train = msgspec.structs.replace(train, whole_batches=last.conditions.train.whole_batches)
    return replace(job, data=data, train=train)


def _announce(
    job: TrainingJob, folder: ModelFolder, corpora: list[DataPart], draws: list[int]
) -> None:
    """Say what is about to be trained, and on what. `draws` is empty unless for a mixture."""
    if job.base:
        added = max(
            len(side.dictionary) - len(old.dictionary)
            for side, old in zip(folder.sides, job.base.sides, strict=True)
        )
        note(f"fine-tuning {job.base.path}" + (f", with up to {added:,} new ids" if added else ""))
    lines = sum(len(loaded.corpus) for loaded in corpora)
    note(
        f"training {folder.parameter_count:,} parameters on {lines:,} lines, "
        f"on {job.device} in {choose_precision(job.train.precision, job.device)}"
    )
    for (_, part, _), drawn in zip(corpora, draws, strict=False):
        tag = f", tagged {part.tag}" if part.tag else ""
        note(
            f"  {part.name}: {part.lines:,} lines{tag}, "
            f"{drawn:,} in an epoch ({drawn / sum(draws):.1%})"
        )
    for stream in job.data.first.plain_annotations():
        warn(
            f"{job.data.folder} has {stream} for only one size limit, so training cannot vary "
            "the limit; a recipe with this architecture prepares all of them"
        )


def _choose_splits(job: TrainingJob, last: CheckpointRecord | None) -> tuple[list[str], list[str]]:
    """The splits to train on, such as train and train1, and those to validate on."""
    # A run keeps its splits, so that its order of data and its best NLL keep their meaning.
    began_with = None if last is None else set(map(split_of, last.conditions.data))

    def usable(split: str) -> bool:
        if not job.data.has(split):
            warn(
                f"{split} is left out, as {job.data.folder} lacks its .idx for "
                f"{job.data.first.direction.target}"
            )
        elif began_with is not None and split[-1].isdigit() and split not in began_with:
            warn(f"{split} is left out, as this run began without it; a new --workdir would use it")
        else:
            return True
        return False

    train, valid = ([*filter(usable, job.data.splits(kind))] for kind in ("train", "valid"))
    unbroken = (f"train{number or ''}" for number in range(len(train)))
    if gap := next((split for split in unbroken if split not in train), None):
        warn(f"{job.data.folder} has {train[-1]} but no {gap}; fairseq would stop at that gap")
    for purpose, splits in (("training", train), ("validating", valid)):
        if any(split[-1].isdigit() for split in splits):
            note(f"{purpose} on {' + '.join(splits)}")
    return train, valid


def _read_training_data(
    job: TrainingJob, splits: list[str]
) -> tuple[list[DataPart], Callable[[int], Corpus]]:
    """The training corpora, and a function that returns them joined for the epoch it is given."""
    by_split = {split: parts for split in splits if (parts := job.data.read(split))}
    corpora = [*chain(*by_split.values())]
    # A fine-tuned model keeps its directions, with data or without.
    served = {loaded.part.direction for loaded in corpora}
    served.update(job.base.description.directions if job.base and corpora else ())
    for direction, data in job.data.bins.items():
        if direction not in served:
            raise data.no_data_error("train")
    if job.redraw and (fixed := [split for split in by_split if split != "train"]):
        job.ranks.warn(
            f"train.{min(job.train.sampling_rates)} leaves {', '.join(fixed)} as binarized, "
            "for lack of the text"
        )

    def corpus_of(epoch: int) -> Corpus:
        sampled = {"train": job.data.read("train", job.redraw(epoch))} if job.redraw else {}
        return Corpus.joined([loaded.corpus for loaded in chain(*(by_split | sampled).values())])

    return corpora, corpus_of
