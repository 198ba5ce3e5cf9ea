"""From a recipe to a trained model."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.locking import lock_folder
from preproc.files.paths import StrPath
from preproc.files.scratch import remove_scratch
from preproc.messages import note
from preproc.nmt.data.data_bin import work_folder_around
from preproc.nmt.data.mixed_bin import MixedBin, Prefixes
from preproc.nmt.devices import choose_device
from preproc.nmt.memory import check_cap, check_trainable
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
    chosen = choose_device(device)
    check_cap(max_memory, chosen)
    # Before hours of preparation. The embeddings are counted once the dictionaries are there.
    size = recipe.model.layer_parameters(with_encoder=recipe.source is not None)
    check_trainable(recipe.model, size, chosen)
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
        check_writable(model, streams, (name for it in steps for name in it.files.values()))

    check_writable(model, streams, ())
    with join_ranks(chosen, recipe.train.rank_timeout) as ranks, ExitStack() as stack:
        if ranks.is_first:
            stack.enter_context(lock_folder(recipe.workdir))
        is_own = data_bin is None
        if data_bin is None:
            data_bin = ranks.from_first(
                lambda: prepare(recipe, options, str(chosen), check=check).data_bin
            )
        found, prepared = _open_data(recipe, Path(data_bin), is_own=is_own)
        base = ModelFolder.open(recipe.parent.folder) if recipe.parent else None
        preprocessing = _preprocessing(prepared, base)
        if preprocessing is None and ranks.is_first:
            note(f"{data_bin} came without its preprocessing, so the model will take subwords")
        redrawing = _redrawing(recipe, found, prepared, options=options, ranks=ranks)
        job = TrainingJob(
            model,
            data=found,
            temperature=recipe.temperature or (found.mixture.temperature if found.mixture else 1),
            model=recipe.model,
            train=recipe.train,
            preprocessing=preprocessing,
            prepared=prepared,
            base=base,
            redraw=stack.enter_context(redrawing),
            device=chosen,
            ranks=ranks,
            max_memory=max_memory,
            deterministic=deterministic,
        )
        run_job(job)
    return job.folder


def _preprocessing(prepared: WorkFolder | None, base: ModelFolder | None) -> Pipeline | None:
    """The steps that the model stores. Those of a fine-tuned model serve for a bare data-bin."""
    inherited = base.target.preprocessing if base and base.target.takes_raw_text else None
    if prepared is None:
        return inherited
    own = prepared.pipeline()
    prepared.check_copyable(own)
    # A model that took subwords, and got no steps, still does.
    return None if base and not inherited and not own.description.all_steps() else own


def _open_data(recipe: Recipe, folder: Path, *, is_own: bool) -> tuple[MixedBin, WorkFolder | None]:
    """A data-bin folder that lies in a work folder brings that one's preprocessing and mixture."""
    prepared = work_folder_around(folder)
    mixture = prepared.mixture if prepared else None
    if mixture and not is_own:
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
    """With subword sampling, the function from an epoch to the files of its training data."""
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
            direction: {stream: own[name] for stream, name in direction.streams.items()}
            for direction in data.bins
            if (own := prefixes.get(prepared.manifest.split_in("train", direction)))
        }

    try:
        yield redraw
    finally:
        if ranks.is_first:
            remove_scratch(folder)
