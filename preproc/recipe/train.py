"""From a recipe to a trained model."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from preproc.dataset.indexed import IndexedDataset
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.locking import lock_folder
from preproc.files.paths import StrPath
from preproc.messages import note
from preproc.nmt.data.batches import Corpus
from preproc.nmt.data.data_bin import DataBin, corpus_of, work_folder_at
from preproc.nmt.devices import choose_device
from preproc.nmt.memory import check_cap
from preproc.nmt.training.ranks import Ranks, join_ranks
from preproc.nmt.training.run import Machine, TrainingJob, run_job
from preproc.recipe.execute import prepare, workdir_of
from preproc.recipe.schema import Recipe
from preproc.workdir import DropoutEncoder, WorkFolder


def launch(
    recipe: Recipe,
    data: StrPath | None,
    workdir: StrPath | None,
    *,
    options: RunOptions,
    data_bin: StrPath | None,
    device: str | None,
    max_memory: int | None,
    deterministic: bool,
) -> Path:
    chosen = choose_device(device)
    check_cap(max_memory, chosen)
    if data_bin is not None and not Path(data_bin).is_dir():
        raise PreprocError(f"{data_bin} is not a folder; --data-bin takes what `binarize` wrote")
    work = workdir_of(recipe, workdir)
    with join_ranks(chosen) as ranks, ExitStack() as stack:
        if ranks.is_first:
            stack.enter_context(lock_folder(work))
        if data_bin is None:
            data_bin = ranks.from_first(lambda: prepare(recipe, data, workdir, options).data_bin)
        found, prepared = _open_data(recipe, Path(data_bin))
        if prepared is None and ranks.is_first:
            note(f"{data_bin} came without its preprocessing, so the model will take subwords")
        job = TrainingJob(
            work / "model",
            found,
            recipe.model,
            recipe.train,
            None if prepared is None else prepared.pipeline(),
            stack.enter_context(_redrawing(recipe, found, prepared, work, options, ranks)),
        )
        run_job(job, Machine(chosen, ranks, max_memory, deterministic))
    return job.folder


def _open_data(recipe: Recipe, folder: Path) -> tuple[DataBin, WorkFolder | None]:
    """A data-bin folder that lies in a work folder brings that one's preprocessing."""
    *source, target = recipe.languages
    found = DataBin(folder, source[0] if source else None, recipe.target or target)
    prepared = work_folder_at(folder.absolute().parent)
    return found, prepared if prepared and prepared.data_bin == folder.absolute() else None


@contextmanager
def _redrawing(
    recipe: Recipe,
    data: DataBin,
    prepared: WorkFolder | None,
    work: Path,
    options: RunOptions,
    ranks: Ranks,
) -> Iterator[Callable[[int], Corpus] | None]:
    """With BPE dropout, the function from an epoch to its training data."""
    rate, seed = recipe.train.bpe_dropout, recipe.train.seed
    if not rate:
        yield None
        return
    if prepared is None or not set(data.names) <= {prepared.source, prepared.target}:
        raise PreprocError("train.bpe_dropout needs the text, which this --data-bin came without")
    encoder = DropoutEncoder(prepared, rate, seed)
    folder = work / "dropout-bin"

    def redraw(epoch: int) -> Corpus:
        prefixes = ranks.from_first(lambda: encoder.encode(epoch, folder, options))
        return corpus_of([IndexedDataset(prefixes[name]) for name in data.names])

    try:
        yield redraw
    finally:
        if ranks.is_first:
            shutil.rmtree(folder, ignore_errors=True)
