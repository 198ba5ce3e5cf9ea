"""Setting up the model folder of a new or resumed run: all but its weights and its logs."""

import os
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec

from preproc.dataset.layout import dictionary_path
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.files.stored.folder import MODEL, Folder
from preproc.files.stored.versioned import write_json
from preproc.messages import note
from preproc.nmt.data.mixed_bin import DataPart, MixedBin
from preproc.nmt.store import DESCRIPTION, TRAINED_LINES, WEIGHTS
from preproc.nmt.store.checkpoints import CheckpointRecord, Checkpoints, RunConditions
from preproc.nmt.store.metrics import NO_STEP, trim_tables
from preproc.nmt.store.model_folder import WeightsRecord, check_writable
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
from preproc.nmt.training.job import TrainingJob
from preproc.nmt.training.sources.record import with_sources
from preproc.steps import pipeline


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


def set_up_folder(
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
    if description.source:
        write_json(folder.file(DESCRIPTION), with_sources(job, corpora, conditions.draws))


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
