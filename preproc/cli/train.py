"""`train`."""

from typing import Any

import click

from preproc.cli.model_options import COUNT, machine_options
from preproc.cli.run import recipe_options
from preproc.engine.options import RunOptions
from preproc.nmt import require_torch

SETTING_OPTIONS = ("max_updates", "batch_tokens", "update_tokens", "seed")


@click.command()
@recipe_options
@click.option("--data-bin", metavar="DIR", help="Train on this binarized data; prepare nothing.")
@click.option("--max-updates", type=COUNT, metavar="N", help="Stop here; the schedule stays.")
@click.option(
    "--update-tokens",
    type=COUNT,
    metavar="N",
    help="Tokens in one update.  [default: one batch]",
)
@click.option("--seed", type=int, help="For the weights, dropout and the order of the data.")
@click.option("--deterministic", is_flag=True, help="Use only repeatable CUDA kernels.")
@machine_options
def train(
    recipe: str,
    data: str | None,
    workdir: str | None,
    overrides: tuple[str, ...],
    dry_run: bool,
    options: RunOptions,
    **given: Any,
) -> None:
    """Prepare a recipe's data, then train its model into WORKDIR/model.

    The same command resumes a run that was stopped.

    \b
    Example:
      preproc train recipe.toml --max-updates 100 --set model.dropout=0.2
    """
    from preproc.recipe.execute import preview, workdir_of
    from preproc.recipe.load import load_recipe

    if data is not None and given["data_bin"] is not None:
        raise click.UsageError("--data-bin skips preparation, so --data has no use with it.")
    settings = {key: given.pop(key) for key in SETTING_OPTIONS}
    flags = [f"train.{key}={value}" for key, value in settings.items() if value is not None]
    loaded = load_recipe(recipe, [*overrides, *flags])
    if dry_run:
        if given["data_bin"] is None:
            click.echo(preview(loaded, data, workdir, options))
        click.echo(f"train into {workdir_of(loaded, workdir) / 'model'}")
        return

    require_torch()
    from preproc.recipe.train import launch

    launch(loaded, data, workdir, options=options, **given)
