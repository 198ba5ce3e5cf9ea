"""`preproc train`: prepare a recipe's data, and hand it to the trainer."""

from collections.abc import Callable
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.paths import StrPath
from preproc.files.writing.scratch import remove_scratch
from preproc.nmt.data.data_bin import work_folder_around
from preproc.nmt.data.mixed_bin import MixedBin, Prefixes
from preproc.nmt.memory import check_cap, check_trainable, choose_device
from preproc.nmt.store.checkpoints import Checkpoints
from preproc.nmt.store.model_folder import ModelFolder, check_writable
from preproc.nmt.training.job import TrainingJob
from preproc.nmt.training.ranks import Ranks, join_ranks
from preproc.nmt.training.run import run_job
from preproc.recipe.execute import prepare
from preproc.recipe.plan.graph import Plan
from preproc.recipe.schema import Recipe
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
    model = recipe.workdir / "model"
    if not recipe.train.whole_batches and not Checkpoints(model).steps():
        raise PreprocError(
            "train.whole_batches = false is only for resuming a run that began so; take the key out"
        )
    streams = *recipe.used_languages, recipe.predicted, *recipe.annotations

    def check(plan: Plan) -> None:
        """Repeat the check below once the plan names the steps' files, and before it runs."""
        steps = chain(*plan.splits.steps_for_new_text().values())
        check_writable(model, streams, (name for bound in steps for name in bound.files.values()))

    check_writable(model, streams, ())
    with (
        join_ranks(torch_device, recipe.train.rank_timeout) as ranks,
        ranks.lock(recipe.workdir),
        ExitStack() as stack,
    ):
        folder = (
            data_bin
            if data_bin is not None
            else ranks.from_first(
                lambda: prepare(recipe, options, str(torch_device), check=check).data_bin
            )
        )
        prepared = work_folder_around(Path(folder))
        mixture = prepared.mixture if prepared else None
        if mixture and data_bin is not None:
            mixture = mixture.also_for(recipe.trained)
        data = MixedBin(
            Path(folder), recipe.model_directions, mixture, annotations=recipe.model.annotations
        )
        job = TrainingJob(
            model,
            data=data,
            temperature=recipe.temperature or (mixture.temperature if mixture else 1),
            model=recipe.model,
            train=recipe.train,
            prepared=prepared,
            base=ModelFolder.open(recipe.parent.folder) if recipe.parent else None,
            redraw=_sampler(recipe, data, prepared, options=options, ranks=ranks, stack=stack),
            device=torch_device,
            ranks=ranks,
            max_memory=max_memory,
            deterministic=deterministic,
        )
        run_job(job)
    return model


def _sampler(
    recipe: Recipe,
    data: MixedBin,
    prepared: WorkFolder | None,
    *,
    options: RunOptions,
    ranks: Ranks,
    stack: ExitStack,
) -> Callable[[int], Prefixes] | None:
    """A function that binarizes the training text anew for an epoch, if subwords are sampled.

    Its files are removed when `stack` closes.
    """
    if not (rates := recipe.train.sampling_rates):
        return None
    if prepared is None or (
        "train" in prepared.splits and {*data.names} - {prepared.source, prepared.target}
    ):
        raise PreprocError(f"train.{min(rates)} needs the text, which this --data-bin came without")
    encoder = DropoutEncoder(prepared, rates, recipe.train.seed)
    folder = recipe.workdir / ".dropout-bin"
    if ranks.is_first:
        remove_scratch(folder)
        stack.callback(remove_scratch, folder)

    def redraw(epoch: int) -> Prefixes:
        prefixes = ranks.from_first(lambda: encoder.encode(epoch, folder, options))
        return {
            direction: {stream: by_name[name] for stream, name in direction.streams.items()}
            for direction in data.bins
            if (by_name := prefixes.get(prepared.manifest.split_in("train", direction)))
        }

    return redraw
