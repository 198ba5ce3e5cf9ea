"""`preproc detokenize`."""

import click

from preproc.cli import options as shared
from preproc.cli.filtering import run_filter
from preproc.engine.options import RunOptions
from preproc.stages.detokenize import Detokenize


@click.command()
@shared.language_option
@click.option(
    "-x",
    "--xml-unescape/--no-xml-unescape",
    "--unescape/--no-unescape",
    "unescape",
    default=True,
    help="Turn the tokenizer's entities back into & | < > ' \" [ ].",
)
@shared.filter_options
def detokenize(
    language: str | None, unescape: bool, source: str, output: str, options: RunOptions
) -> None:
    """Join tokens into plain text.

    \b
    Example:
      preproc detokenize -l de output.tok.de -o output.de
    """
    step = Detokenize(shared.choose_language(language, source), unescape)
    run_filter(step, source, output, options)
