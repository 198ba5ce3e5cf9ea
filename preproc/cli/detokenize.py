"""`preproc detokenize`."""

from typing import Any

import click

from preproc.cli import options as shared
from preproc.cli.outputs import run_transform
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
def detokenize(language: str | None, unescape: bool, **text: Any) -> None:
    """Join tokens into plain text.

    \b
    Example:
      preproc detokenize -l de output.tok.de -o output.de
    """
    spec = DetokenizerSpec(shared.choose_language(language, text["source"]), unescape)
    run_transform(spec, **text)
