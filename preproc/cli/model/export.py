"""`preproc export`."""

from pathlib import Path
from typing import Any

import click

from preproc.cli.model import options as shared
from preproc.cli.options import OutputFolder, trust_option


@click.command()
@shared.model_argument
@click.option(
    "--format",
    "name",
    type=click.Choice(["ctranslate2", "huggingface"]),
    required=True,
    help="The library that is to run it.",
)
@click.option(
    "-o",
    "--output",
    type=OutputFolder(),
    metavar="DIR",
    required=True,
    help="The folder to write. An earlier export in it is replaced.",
)
@click.option(
    "--int8", is_flag=True, help="For ctranslate2: store 8-bit weights, a quarter of the size."
)
@shared.checkpoint_option
@trust_option
def export(model: str, name: str, output: str, **options: Any) -> None:
    """Write a model for CTranslate2 or Hugging Face, and check it in that library.

    The folder's README.md says how to translate with it.

    \b
    Example:
      preproc export work/model --format ctranslate2 --int8 -o en-de-ct2
    """
    from preproc.nmt.export.folder import export_model

    export_model(model, name, Path(output), **options)
