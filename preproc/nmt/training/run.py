"""Starting or resuming a run: reading its data, and setting up its model folder."""

import os
import random
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np
import torch

from preproc.dataset.indexed import IndexedDataset
from preproc.dataset.layout import dictionary_path
from preproc.dataset.mixture import draws_of
from preproc.dataset.streams import SOURCE, TARGET
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.files.stored.folder import MODEL, Folder
from preproc.files.stored.versioned import write_json
from preproc.messages import note, warn
from preproc.nmt.data.batches import Corpus
from preproc.nmt.data.data_bin import split_of
from preproc.nmt.data.mixed_bin import DataPart, MixedBin, Prefixes
from preproc.nmt.data.protected_tokens import ProtectedTokens, tags_among
from preproc.nmt.memory import check_trainable, managed_memory, shortage_explained
from preproc.nmt.settings import ModelSettings, TrainingSettings
from preproc.nmt.store import DESCRIPTION, TRAINED_LINES, WEIGHTS
from preproc.nmt.store.checkpoints import CheckpointRecord, Checkpoints, RunConditions
from preproc.nmt.store.metrics import NO_STEP, trim_tables
from preproc.nmt.store.model_folder import ModelFolder, WeightsRecord, check_writable
from preproc.nmt.store.stored_model import (
    ModelDescription,
    Origin,
    TrainedDirection,
    TrainedLinesRecord,
    TrainedMixture,
    preprocessing_digests,
)
from preproc.nmt.store.tensor_files import read_tensors
from preproc.nmt.store.training_data import TrainedLines, remember_data_bin
from preproc.nmt.training.fine_tuning import inherit_weights, origin_of
from preproc.nmt.training.gradients import choose_precision
from preproc.nmt.training.ranks import Ranks
from preproc.nmt.training.trainer import Trainer
from preproc.nmt.training.validation import validation_sets
from preproc.steps import pipeline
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
        ranks.from_first(lambda: _set_up_folder(job, conditions, last, corpora, origin))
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


def _mixture(
    job: TrainingJob, corpora: list[DataPart], draws: list[int]
) -> TrainedMixture | msgspec.UnsetType:
    """The directions and tags to store in model.json. A fine-tuned model keeps its earlier tags."""
    tags = job.base.description.directions if job.base else {}
    for _, part, _ in corpora:
        tags[part.direction] = [*dict.fromkeys([*tags.get(part.direction, ()), part.tag])]
    directions = [
        TrainedDirection(
            source=direction.source, target=direction.target, tags=tags.get(direction, [])
        )
        for direction in job.data.bins
    ]
    if not job.data.is_mixture and directions[0].tags == [None]:
        return msgspec.UNSET
    return TrainedMixture(directions=directions, draws=draws)


def _record_tags(job: TrainingJob, splits: list[str]) -> None:
    """List in model.json the protected strings that the training text does not copy.

    Such a string is a tag like <polite>, which `translate` must not put into its output.
    """
    folder = ModelFolder.open(job.folder)
    if not folder.translates or not folder.target.preprocessing.description.protected:
        return
    prefixes = [
        by_stream
        for data in job.data.bins.values()
        for split in splits
        if (by_stream := data.prefixes(split))
    ]
    source, target = (
        ProtectedTokens.counted(
            folder.codecs[stream], (IndexedDataset(by_stream[stream]) for by_stream in prefixes)
        )
        for stream in (SOURCE, TARGET)
    )
    inherited = {*job.base.tags()} - {*target.learned} if job.base else set()
    if tags := sorted({*tags_among(source, target), *inherited}):
        shown = ", ".join(tags[:10]) + (", ..." if len(tags) > 10 else "")
        note(f"the training text does not copy {shown}, so `translate` will not either")
    write_json(
        Folder(job.folder, MODEL).file(DESCRIPTION),
        msgspec.structs.replace(folder.description, tags=tags),
    )


def _set_up_folder(
    job: TrainingJob,
    conditions: RunConditions,
    last: CheckpointRecord | None,
    corpora: list[DataPart],
    origin: Origin | None,
) -> None:
    """Write all of the model folder but its weights, to start or to resume from `last`.

    `corpora` are those to train on. A run that is refused leaves the folder as it was.
    """
    folder, stored = Folder(job.folder, MODEL), job.folder / pipeline.FOLDER
    before = None
    with suppress(PreprocError):  # an absent or damaged model.json is simply rewritten
        before = ModelDescription.read(job.folder)
    steps = _step_files(job)
    check_writable(job.folder, job.data.names, steps)
    if last is not None:
        if problem := conditions.obstacle_since(last.conditions):
            raise PreprocError(
                f"cannot resume the run in {job.folder}: {problem}; "
                "undo that, or use another --workdir"
            )
        if before is not None:
            before.check_files(job.folder)
        Checkpoints(job.folder).set_aside_after(last.state.step)
    elif _has_trained_weights(job.folder):
        raise PreprocError(
            f"{job.folder} has a trained model but no checkpoint to resume from; "
            "move it away, or use another --workdir"
        )
    else:
        # Only a new run drops old steps. A resumed one keeps them, even if the data now has none.
        with folder:
            folder.remove([WEIGHTS, *(path for path in folder.files() if path.parent == stored)])
    logged_until = NO_STEP if last is None else last.state.step
    if before is not None and _repeats(before, conditions):
        # Keep the rows logged after the checkpoint. They reach at most to the next one.
        logged_until = max(logged_until, 0) + before.train.save_every
    trim_tables(job.folder, logged_until)
    files = {f"{pipeline.FOLDER}/{name}": content for name, content in steps.items()}
    files |= {dictionary_path("", name): job.data.dictionary_file(name) for name in job.data.names}
    folder.claim([*files, TRAINED_LINES, DESCRIPTION])
    for name, content in files.items():
        folder.write(name, content)
    has_steps = bool(steps) or (last is not None and (stored / pipeline.FILE_NAME).exists())
    resumed = before if last else None
    splits = [*dict.fromkeys(loaded.split for loaded in corpora)]
    remember_data_bin(job.folder.parent, job.data.folder)
    description = ModelDescription(
        source=job.data.first.direction.source,
        target=job.data.first.direction.target,
        preprocessed=has_steps,
        data=conditions.data,
        trained_lines=_record_lines(job, splits, resumed),
        # The first digests stay, so that `evaluate` notices a test set that has changed since.
        test_data=_test_digests(job.data) | (resumed.test_data if resumed else {}),
        preprocessing=preprocessing_digests(job.folder) if has_steps else {},
        model=job.model,
        train=job.train,
        origin=origin,
        mixture=_mixture(job, corpora, conditions.draws),
    )
    write_json(folder.file(DESCRIPTION), description)
    _record_tags(job, splits)


def _step_files(job: TrainingJob) -> dict[str, bytes]:
    """The files of preprocessing/: the work folder's steps, or else the fine-tuned model's."""
    base = job.base
    steps = base.target.preprocessing if base and base.target.takes_raw_text else None
    if job.prepared:
        stored = job.prepared.pipeline()
        job.prepared.check_copyable(stored)
        # A fine-tuned model that took subwords still does, unless the recipe has given it steps.
        if steps or not base or stored.description.all_steps():
            steps = stored
    if steps:
        return steps.stored_files()
    note(f"{job.data.folder} came without its preprocessing, so the model will take subwords")
    return {}


def _record_lines(
    job: TrainingJob, splits: list[str], resumed: ModelDescription | None
) -> TrainedLinesRecord | None:
    """Write trained-lines.bin, unless the run that is resumed has left a sound one."""
    if resumed and TrainedLines.read(job.folder, resumed):
        return resumed.trained_lines
    lines = TrainedLines.of_data(job.data, splits)
    if job.base:
        lines = lines.with_parent(TrainedLines.of_model(job.base))
    is_comparable = not (job.prepared and job.prepared.manifest.has_training_steps)
    return lines.write(Folder(job.folder, MODEL), is_comparable=is_comparable)


def _has_trained_weights(folder: Path) -> bool:
    """Whether the folder has weights, apart from the copy that fine-tuning by 0 updates leaves."""
    try:
        return read_tensors(folder / WEIGHTS, WeightsRecord)[1].steps != [0]
    except PreprocError:
        return os.path.lexists(folder / WEIGHTS)


def _test_digests(data: MixedBin) -> dict[str, str]:
    """The digests of the test sets' files. Training needs none, so an unreadable one is skipped."""
    digests = {}
    for path in filter(os.path.isfile, chain(*map(data.files, data.splits("test")))):
        with suppress(OSError):
            digests[path.name] = digest_of_file(path)
    return digests


def _repeats(last: ModelDescription, now: RunConditions) -> bool:
    """Whether the updates of the last attempt, which wrote `last`, will come out the same again."""
    before = RunConditions(
        model=last.model,
        train=last.train,
        data=last.data,
        max_memory=None,
        origin=last.origin.weights if last.origin else None,
        draws=last.mixture.draws if last.mixture else [],
    )
    return not (now.obstacle_since(before) or now.changes_since(before))
