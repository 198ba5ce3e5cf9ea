"""`preproc clean`."""

import os
from typing import Any

import click

from preproc import messages
from preproc.cli import options as shared
from preproc.cli.options import option_with_default
from preproc.cli.outputs import refuse_overwriting
from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.files.compression import plain_suffix, split_compression
from preproc.files.paths import STANDARD_STREAM, input_name
from preproc.files.reader import read_blocks
from preproc.stages.filter import FilterStage, FilterTotal
from preproc.text.cleaning.duplicates import KnownLines
from preproc.text.cleaning.rejections import heavy_loss
from preproc.text.cleaning.rules import Rules

COUNT = shared.Count()


@click.command(cls=shared.ManyValuesCommand)
@click.argument("source", type=shared.FILE)
@click.argument("target", type=shared.FILE, required=False)
@click.option(
    "-o",
    "--output",
    "prefix",
    metavar="PREFIX",
    required=True,
    help="Write PREFIX.LANG for each side; PREFIX.gz gives PREFIX.LANG.gz.",
)
@click.option("-s", "--source-lang", help="[default: SOURCE's suffix]")
@click.option("-t", "--target-lang", help="[default: TARGET's suffix]")
@option_with_default(
    "--min", "min_words", type=COUNT, default=Rules.min_words, help="Fewest words."
)
@option_with_default("--max", "max_words", type=COUNT, default=Rules.max_words, help="Most words.")
@option_with_default(
    "--ratio",
    type=shared.Number(1),
    default=Rules.ratio,
    help="Most words of the longer side for each word of the shorter.",
)
@click.option("--max-word-length", type=shared.Count(1), help="Most characters in a word.")
@click.option(
    "--plain-count",
    is_flag=True,
    help="Count words by whitespace alone, as Moses does, even in Chinese or Thai.",
)
@click.option("--keep-identical", is_flag=True, help="Keep pairs whose sides are equal.")
@click.option("--dedup", is_flag=True, help="Keep only the first of equal pairs.")
@click.option(
    "--exclude",
    type=shared.FILE,
    multiple=True,
    help="Drop a pair if a side is a line of these files, such as test sets.",
)
@click.option(
    "--lang-id", is_flag=True, help="Drop a pair if a side is clearly in another language."
)
@click.option("--rejected", type=shared.FILE, help="List dropped pairs here, with line and reason.")
@click.option(
    "--spreadsheet", is_flag=True, help="Escape that list, so that no text runs as a formula."
)
@shared.run_options
def clean(
    source: str,
    target: str | None,
    prefix: str,
    source_lang: str | None,
    target_lang: str | None,
    keep_identical: bool,
    exclude: tuple[str, ...],
    lang_id: bool,
    rejected: str | None,
    spreadsheet: bool,
    options: RunOptions,
    **limits: Any,
) -> None:
    """Drop bad sentence pairs, and say why. Without TARGET, clean monolingual text.

    \b
    Example:
      preproc clean train.en train.de -o clean --ratio 1.5 --dedup --rejected dropped.tsv
    """
    inputs = [source] if target is None else [source, target]
    given = [source_lang, target_lang][: len(inputs)]
    names = [name or plain_suffix(path) for path, name in zip(inputs, given, strict=True)]
    if lang_id and not all(names):
        raise click.UsageError("--lang-id needs the languages; name them with -s and -t.")
    if spreadsheet and rejected is None:
        raise click.UsageError("--spreadsheet is a format of the list; name that with --rejected.")
    outputs = _outputs(prefix, names)
    for output in outputs:
        refuse_overwriting(output, "-o", exclude)
    refuse_overwriting(rejected, "--rejected", [*inputs, *exclude])
    if [*inputs, *exclude].count(STANDARD_STREAM) > 1:
        raise click.UsageError("Only one input can be stdin.")
    excluded = (block for path in exclude for block in read_blocks(path, options.reading))
    rules = Rules(
        identical=not keep_identical,
        excluded=KnownLines.of(excluded, options.native) or b"",
        languages=tuple(names) if lang_id else (),
        **limits,
    )
    outputs += [] if rejected is None else [rejected]
    stage = FilterStage(
        rules, len(inputs), options.native, rejected=rejected is not None, spreadsheet=spreadsheet
    )
    _report(run(stage, inputs, outputs, options).total, inputs, rejected)


def _outputs(prefix: str, names: list[str]) -> list[str]:
    if prefix == STANDARD_STREAM and len(names) == 1:
        return [prefix]
    if prefix == STANDARD_STREAM or not os.path.basename(prefix):
        raise click.UsageError("-o takes the start of the files' names, such as data/clean.")
    if not all(names) or len(set(names)) < len(names):
        raise click.UsageError("The inputs' suffixes cannot name the outputs; give -s and -t.")
    stem, compression = split_compression(prefix)
    return [f"{stem}.{name}{compression}" for name in names]


def _report(total: FilterTotal, inputs: list[str], rejected: str | None) -> None:
    unit, corpus = "pairs" if len(inputs) > 1 else "lines", " and ".join(map(input_name, inputs))
    dropped = ", ".join(f"{reason} {count}" for reason, count in total.counts.items())
    report = messages.warn if total.lines and not total.kept else messages.note
    report(f"kept {total.kept} of {total.lines} {unit}; dropped: {dropped}")
    if loss := heavy_loss(
        "clean", corpus, lines=total.lines, counts=total.counts, examples=total.examples
    ):
        messages.warn(loss)
    if total.risky:
        messages.warn(
            f"a spreadsheet would take text in {rejected} for a formula or a quotation; "
            "to open it in one, add --spreadsheet"
        )
