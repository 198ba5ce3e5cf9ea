"""From a recipe to a trained model."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.paths import StrPath
from preproc.files.writing.locking import lock_folder
from preproc.files.writing.scratch import remove_scratch
from preproc.messages import note
from preproc.nmt.data.data_bin import work_folder_around
from preproc.nmt.data.mixed_bin import MixedBin, Prefixes
from preproc.nmt.memory import check_cap, check_trainable, choose_device
from preproc.nmt.store.checkpoints import Checkpoints
from preproc.nmt.store.model_folder import ModelFolder, check_writable
from preproc.nmt.training.ranks import Ranks, join_ranks
from preproc.nmt.training.run import TrainingJob, run_job
from preproc.recipe.execute import prepare
from preproc.recipe.plan.graph import Plan
from preproc.recipe.schema import Recipe
from preproc.steps.pipeline import Pipeline
from preproc.workdir import DropoutEncoder, WorkFolder


def launch(
    recipe: Recipe,
    options: RunOptions,
    *,
    data_bin: StrPath | None,
    device: str | None,
    max_memory: int | None,
    deterministic: bool,
) -> Path:
    """Prepare the recipe, unless `data_bin` is given, and train. Return the model folder."""
    torch_device = choose_device(device)
    check_cap(max_memory, torch_device)
    # Refuse too large a model before hours of preparation. Its embeddings are counted later.
    size = recipe.model.layer_parameters(with_encoder=recipe.source is not None)
    check_trainable(recipe.model, size, torch_device)
    if data_bin is not None and not Path(data_bin).is_dir():
        raise PreprocError(f"{data_bin} is not a folder; --data-bin takes what `binarize` wrote")
    if data_bin is None and not recipe.output.binarizes:
        raise PreprocError("training needs data-bin; add it to output.formats")
    if not recipe.train.whole_batches and not Checkpoints(recipe.workdir / "model").steps():
        raise PreprocError(
            "train.whole_batches = false is only for resuming a run that began so; take the key out"
        )
    model = recipe.workdir / "model"
    streams = *recipe.used_languages, recipe.predicted, *recipe.annotations

    def check(plan: Plan) -> None:
        steps = chain(*plan.splits.steps_for_new_text().values())
        check_writable(model, streams, (name for bound in steps for name in bound.files.values()))

    check_writable(model, streams, ())
    with join_ranks(torch_device, recipe.train.rank_timeout) as ranks, ExitStack() as stack:
        if ranks.is_first:
            stack.enter_context(lock_folder(recipe.workdir))
        is_foreign = data_bin is not None
        if data_bin is None:
            data_bin = ranks.from_first(
                lambda: prepare(recipe, options, str(torch_device), check=check).data_bin
            )
        data, prepared = _open_data(recipe, Path(data_bin), is_foreign=is_foreign)
        base = ModelFolder.open(recipe.parent.folder) if recipe.parent else None
        preprocessing = _preprocessing(prepared, base)
        if preprocessing is None and ranks.is_first:
            note(f"{data_bin} came without its preprocessing, so the model will take subwords")
        redrawing = _redrawing(recipe, data, prepared, options=options, ranks=ranks)
        job = TrainingJob(
            model,
            data=data,
            temperature=recipe.temperature or (data.mixture.temperature if data.mixture else 1),
            model=recipe.model,
            train=recipe.train,
            preprocessing=preprocessing,
            prepared=prepared,
            base=base,
            redraw=stack.enter_context(redrawing),
            device=torch_device,
            ranks=ranks,
            max_memory=max_memory,
            deterministic=deterministic,
        )
        run_job(job)
    return job.folder


def _preprocessing(prepared: WorkFolder | None, base: ModelFolder | None) -> Pipeline | None:
    """The steps for the model to store: the work folder's, or else the fine-tuned model's."""
    inherited = base.target.preprocessing if base and base.target.takes_raw_text else None
    if prepared is None:
        return inherited
    stored = prepared.pipeline()
    prepared.check_copyable(stored)
    # A fine-tuned model that took subwords still does, unless the recipe has given it steps.
    return None if base and not inherited and not stored.description.all_steps() else stored


def _open_data(
    recipe: Recipe, folder: Path, *, is_foreign: bool
) -> tuple[MixedBin, WorkFolder | None]:
    """Open a data-bin folder, and the work folder around it, if any, which has its mixture."""
    prepared = work_folder_around(folder)
    mixture = prepared.mixture if prepared else None
    if mixture and is_foreign:
        mixture = mixture.also_for(recipe.trained)
    annotations = recipe.model.annotations
    return MixedBin(folder, recipe.model_directions, mixture, annotations=annotations), prepared


@contextmanager
def _redrawing(
    recipe: Recipe,
    data: MixedBin,
    prepared: WorkFolder | None,
    *,
    options: RunOptions,
    ranks: Ranks,
) -> Iterator[Callable[[int], Prefixes] | None]:
    """Yield a function that samples an epoch's subwords into files, or None without sampling."""
    if not (rates := recipe.train.sampling_rates):
        yield None
        return
    if prepared is None or not (
        "train" not in prepared.splits or {*data.names} <= {prepared.source, prepared.target}
    ):
        raise PreprocError(f"train.{min(rates)} needs the text, which this --data-bin came without")
    encoder = DropoutEncoder(prepared, rates, recipe.train.seed)
    folder = recipe.workdir / ".dropout-bin"
    if ranks.is_first:
        remove_scratch(folder)

    def redraw(epoch: int) -> Prefixes:
        prefixes = ranks.from_first(lambda: encoder.encode(epoch, folder, options))
        return {
            direction: {stream: by_name[name] for stream, name in direction.streams.items()}
            for direction in data.bins
            if (by_name := prefixes.get(prepared.manifest.split_in("train", direction)))
        }

    try:
        yield redraw
    finally:
        if ranks.is_first:
            remove_scratch(folder)
