"""`preproc normalize`."""

from typing import Any

import click

from preproc.cli import options as shared
from preproc.cli.outputs import run_transform
from preproc.engine.options import RunOptions
from preproc.text.moses.dialects import StepDialect
from preproc.text.moses.normalizer import NormalizerSpec


@click.command()
@shared.language_option
@click.option(
    "--normalize-quote-commas/--no-normalize-quote-commas",
    "quote_commas",
    default=NormalizerSpec.quote_commas,
    help="Move commas and periods across quotes.  [default: on only with --dialect sacremoses]",
)
@click.option(
    "-d",
    "--normalize-numbers/--no-normalize-numbers",
    "numbers",
    default=NormalizerSpec.numbers,
    help="Turn a no-break space between digits into a decimal mark.  "
    "[default: on only with --dialect sacremoses]",
)
@click.option(
    "-p",
    "--replace-unicode-puncts",
    "unicode_punctuation",
    is_flag=True,
    help="First turn CJK punctuation and digits into ASCII.",
)
@click.option(
    "-c",
    "--remove-control-chars",
    "remove_controls",
    is_flag=True,
    help="Afterwards delete non-printing characters.",
)
@shared.dialect_option(
    StepDialect,
    NormalizerSpec.dialect,
    "`unicode` suits every language. `sacremoses` applies Moses' rules as they are.",
)
@shared.compose_option
@shared.text_options
def normalize(
    language: str | None, source: str, output: str, options: RunOptions, **choices: Any
) -> None:
    """Straighten quotes and dashes, and tidy the spaces around punctuation.

    \b
    Example:
      preproc normalize -l de train.de -o train.norm.de
    """
    spec = NormalizerSpec(shared.choose_language(language, source), **choices)
    run_transform(spec, source=source, output=output, options=options)
