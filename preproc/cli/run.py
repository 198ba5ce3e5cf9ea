"""`preproc run` and `preproc init`."""

import click

from preproc import messages
from preproc.cli import options as shared
from preproc.engine.options import RunOptions

FOLDER = click.Path(file_okay=False, readable=False)


def recipe_options_with(required: bool) -> shared.Decorator:
    """Passes `recipe`, `data`, `workdir`, `overrides`, `dry_run` and `options`."""
    decorators = (
        click.argument("recipe", type=shared.FILE, required=required),
        click.option(
            "--data", type=FOLDER, metavar="DIR", help="The raw files are here; download nothing."
        ),
        click.option(
            "--workdir",
            type=FOLDER,
            metavar="DIR",
            help="Write here.  [default: the recipe's workdir, else work beside it]",
        ),
        click.option(
            "--set",
            "overrides",
            multiple=True,
            metavar="KEY=VALUE",
            help="Change a setting: steps.bpe.merges=8000. It may be repeated.",
        ),
        click.option("--dry-run", is_flag=True, help="Check the recipe, and list what is to do."),
        shared.run_options,
    )

    def decorate(command: shared.Function) -> shared.Function:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


recipe_options = recipe_options_with(required=True)


@click.command()
@recipe_options
def run(
    recipe: str,
    data: str | None,
    workdir: str | None,
    overrides: tuple[str, ...],
    dry_run: bool,
    options: RunOptions,
) -> None:
    """Prepare the data that a recipe describes. What is up to date is skipped.

    \b
    Example:
      preproc run recipe.toml --set steps.bpe.merges=8000 --workdir work8k
    """
    from preproc.recipe.execute import prepare, preview
    from preproc.recipe.load import load_recipe

    settings = load_recipe(recipe, overrides)
    if dry_run:
        click.echo(preview(settings, data, workdir, options))
    else:
        prepare(settings, data, workdir, options)


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
def init(folder: str) -> None:
    """Start a project: recipe.toml, a Makefile, and a synthetic sample corpus in data/.

    \b
    Example:
      preproc init demo && cd demo && preproc train recipe.toml
    """
    import os
    import shlex

    from preproc.scaffold.project import write_project

    write_project(folder)
    recipe = shlex.quote(os.path.join(folder, "recipe.toml"))
    messages.note(f"wrote {folder}; next: preproc run {recipe}, or preproc train {recipe}")
