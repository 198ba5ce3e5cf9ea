"""`preproc apply`."""

from pathlib import Path
from typing import Any

import click

from preproc.cli import options as shared
from preproc.cli.outputs import run_transform
from preproc.files.compression import plain_suffix
from preproc.recipe.stored import stored_transforms
from preproc.steps import pipeline


@click.command()
@click.argument("folder", metavar="WORKDIR_OR_MODEL", type=click.Path(readable=False))
@click.option(
    "-l",
    "--language",
    "--lang",
    help="The text's language.  [default: the folder's only one, else the input's suffix]",
)
@click.option("--undo", is_flag=True, help="Undo the steps: turn subwords back into plain text.")
@shared.trust_option
@click.option("--device", help="Where plug-ins run their models.  [default: cuda if it is there]")
@shared.text_options
def apply(
    folder: str, language: str | None, undo: bool, trust_code: bool, device: str | None, **text: Any
) -> None:
    """Prepare new text with the steps that a work folder or a model has stored.

    \b
    Example:
      preproc apply work -l en news.en -o news.bpe.en
    """
    suffix = plain_suffix(text["source"])
    specs = stored_transforms(
        folder, language, undo=undo, trust_code=trust_code, device=device, suffix=suffix
    )
    # The steps' files may be links into a cache, whose targets the output must not replace.
    stored = [*map(str, Path(folder, pipeline.FOLDER).iterdir())]
    run_transform(*specs, needs=stored, **text)
