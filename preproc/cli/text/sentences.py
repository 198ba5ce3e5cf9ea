"""`preproc split-sentences`."""

from typing import Any

import click

from preproc.cli import options as shared
from preproc.cli.outputs import run_transform
from preproc.text.sentences import SentenceSpec


@click.command()
@shared.language_option
@shared.text_options
def split_sentences(language: str | None, source: str, **text: Any) -> None:
    """Write each sentence of a paragraph on a line of its own.

    Only the spaces around sentences are dropped. A blank line stays, and no sentence goes on
    into the next line. The output has more lines than the input, so do not split one side of a
    parallel corpus.

    \b
    Example:
      preproc split-sentences -l de paragraphs.de -o sentences.de
    """
    run_transform(SentenceSpec(shared.choose_language(language, source)), source=source, **text)
