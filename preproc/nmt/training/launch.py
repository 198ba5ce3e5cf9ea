"""From a recipe to a trained model."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from preproc.dataset.indexed import IndexedDataset
from preproc.engine.options import RunOptions, use_native
from preproc.errors import PreprocError
from preproc.files.locking import lock_folder
from preproc.files.paths import StrPath
from preproc.messages import note
from preproc.nmt.batches import Corpus
from preproc.nmt.data_bin import DataBin, corpus_of, prepared_in
from preproc.nmt.devices import choose_device
from preproc.nmt.memory import check_cap
from preproc.nmt.training.ranks import Ranks, join_ranks
from preproc.nmt.training.run import Job, Machine, run_job
from preproc.recipe.dropout import check_dropout, encode_with_dropout
from preproc.recipe.loading import load_recipe
from preproc.recipe.prepared import Prepared
from preproc.recipe.run import prepare, workdir_of
from preproc.settings.recipe import Recipe


def train(
    recipe: StrPath,
    *,
    data: StrPath | None = None,
    workdir: StrPath | None = None,
    overrides: Sequence[str] = (),
    data_bin: StrPath | None = None,
    device: str | None = None,
    max_memory: int | None = None,
    deterministic: bool = False,
) -> Path:
    """Prepare a recipe's data, train its model or resume that, and return the model folder.

    `overrides` are settings such as "train.max_updates=100", and `max_memory` is in bytes.

    >>> train("recipe.toml", overrides=["train.epochs=3"])
    """
    options = RunOptions(native=use_native(None))
    loaded = load_recipe(recipe, overrides)
    return launch(loaded, data, workdir, options, data_bin, device, max_memory, deterministic)


def launch(
    recipe: Recipe,
    data: StrPath | None,
    workdir: StrPath | None,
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
        job = Job(
            work / "model",
            found,
            recipe.model,
            recipe.train,
            None if prepared is None else prepared.pipeline(),
            stack.enter_context(_redrawing(recipe, found, prepared, work, options, ranks)),
        )
        run_job(job, Machine(chosen, ranks, max_memory, deterministic))
    return job.folder


def _open_data(recipe: Recipe, folder: Path) -> tuple[DataBin, Prepared | None]:
    """A data-bin folder that lies in a work folder brings that one's preprocessing."""
    *source, target = recipe.languages
    found = DataBin(folder, source[0] if source else None, recipe.target or target)
    prepared = prepared_in(folder.absolute().parent)
    return found, prepared if prepared and prepared.data_bin == folder.absolute() else None


@contextmanager
def _redrawing(
    recipe: Recipe,
    data: DataBin,
    prepared: Prepared | None,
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
    check_dropout(prepared)
    folder = work / "dropout-bin"

    def redraw(epoch: int) -> Corpus:
        prefixes = ranks.from_first(
            lambda: encode_with_dropout(prepared, folder, rate, seed, epoch, options)
        )
        return corpus_of([IndexedDataset(prefixes[name]) for name in data.names])

    try:
        yield redraw
    finally:
        if ranks.is_first:
            shutil.rmtree(folder, ignore_errors=True)
