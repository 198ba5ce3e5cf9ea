"""`preproc vocab`."""

import click

from preproc.cli import options as shared
from preproc.cli.outputs import open_outputs
from preproc.engine.options import RunOptions
from preproc.stages.lines import counted
from preproc.text.vocabulary.counts import Dialect, merged
from preproc.text.vocabulary.formats import FORMATS, format_vocabulary


@click.command(cls=shared.ManyValuesCommand)
@shared.option_with_default(
    "--format",
    type=click.Choice(FORMATS),
    default=FORMATS[0],
    help="The toolkit that is to read the vocabulary.",
)
@click.option(
    "--min-count", type=shared.Count(), default=0, help="Leave out words with a lower count."
)
@click.option("--size", type=shared.Count(1), help="The most entries, special tokens included.")
@shared.dialect_option(
    Dialect, "lossless", "`fairseq` also splits tokens at a no-break space, as that tool does."
)
@shared.inputs_option
@shared.output_option
@shared.run_options
def vocab(
    format: str,
    min_count: int,
    size: int | None,
    dialect: Dialect,
    sources: list[str],
    output: str,
    options: RunOptions,
) -> None:
    """Count words, and write them as a toolkit's vocabulary.

    \b
    Example:
      preproc vocab train.bpe.en train.bpe.de --format marian -o vocab.yml
    """
    with (
        open_outputs({"-o": [output]}, sources) as (file,),
        counted(sources, options, output) as counts,
    ):
        file.write(format_vocabulary(merged(counts), format, min_count, size or -1, dialect))
