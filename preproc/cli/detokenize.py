"""`preproc detokenize`."""

import click

from preproc.cli import options as shared
from preproc.cli.transforming import run_transform
from preproc.engine.options import RunOptions
from preproc.text.moses.detokenizer import DetokenizerSpec


@click.command()
@shared.language_option
@click.option(
    "-x",
    "--xml-unescape/--no-xml-unescape",
    "--unescape/--no-unescape",
    "unescape",
    default=DetokenizerSpec.unescape,
    help="Turn the tokenizer's entities back into & | < > ' \" [ ].",
)
@shared.text_options
def detokenize(
    language: str | None, unescape: bool, source: str, output: str, options: RunOptions
) -> None:
    """Join tokens into plain text.

    \b
    Example:
      preproc detokenize -l de output.tok.de -o output.de
    """
    spec = DetokenizerSpec(shared.choose_language(language, source), unescape)
    run_transform(spec, source, output, options=options)
