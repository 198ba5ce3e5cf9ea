"""`preproc vocab`."""

import click

from preproc.cli import options as shared
from preproc.engine.options import RunOptions
from preproc.files.output import open_output
from preproc.stages.lines import counted
from preproc.text.vocabulary.counts import merged
from preproc.text.vocabulary.formats import FORMATS, format_vocabulary


@click.command(cls=shared.ManyValuesCommand)
@click.option("--format", type=click.Choice(FORMATS), default=FORMATS[0], show_default=True)
@click.option("--min-count", type=shared.Count(), default=0, help="Drop rarer words.")
@click.option("--size", type=shared.Count(1), help="The most entries, special tokens included.")
@shared.inputs_option
@shared.output_option
@shared.run_options
def vocab(
    format: str,
    min_count: int,
    size: int | None,
    sources: list[str],
    output: str,
    options: RunOptions,
) -> None:
    """Count words, and write them as a toolkit's vocabulary.

    \b
    Example:
      preproc vocab train.bpe.en train.bpe.de --format marian -o vocab.yml
    """
    with open_output(output) as file, counted(sources, options, output) as counts:
        file.write(format_vocabulary(merged(counts, options.native), format, min_count, size or -1))
