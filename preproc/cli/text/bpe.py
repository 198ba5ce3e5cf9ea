"""`preproc learn-bpe` and `preproc bpe`."""

from contextlib import ExitStack
from typing import Any

import click

from preproc.cli import options as shared
from preproc.cli.options import option_with_default
from preproc.cli.outputs import open_outputs, run_transform
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.reading.reader import parse_file
from preproc.limits import MAX_COUNT, MAX_SEED
from preproc.messages import plural
from preproc.stages.lines import counted
from preproc.text.bpe.codes import parse_codes
from preproc.text.bpe.learner import DEFAULT_MERGES, MIN_FREQUENCY, count_subwords, learn_codes
from preproc.text.bpe.options import SEPARATOR, Dialect, SegmenterOptions, check_separator
from preproc.text.bpe.segmenter import JoinerSpec, SegmenterSpec
from preproc.text.vocabulary.counts import counts_of, merged, parse_counts

dialect_option = shared.dialect_option(
    Dialect,
    SegmenterOptions.dialect,
    "`subword-nmt` gives that tool's bytes. With those, --undo wrongly joins a word that ends in "
    "the separator to the next.",
)


@click.command("learn-bpe", cls=shared.ManyValuesCommand)
@option_with_default(
    "-s",
    "--symbols",
    type=shared.Count(),
    default=DEFAULT_MERGES,
    help="The number of merges to learn.",
)
@option_with_default(
    "--min-frequency",
    type=shared.SIGNED_COUNT,
    default=MIN_FREQUENCY,
    help="Stop when no pair is this frequent.",
)
@click.option("--dict-input", is_flag=True, help="Each input line is a word and its count.")
@click.option(
    "-t",
    "--total-symbols",
    is_flag=True,
    help="Let -s be the number of merges plus that of distinct characters.",
)
@click.option(
    "--write-vocabulary",
    type=shared.FILE,
    multiple=True,
    help="Also write each input's subword counts. Give a file for each input.",
)
@option_with_default(
    "--separator", default=SEPARATOR, help="The subword mark in --write-vocabulary's files."
)
@dialect_option
@click.option("-v", "--verbose", is_flag=True, hidden=True, expose_value=False)
@shared.inputs_option
@shared.output_option
@shared.run_options
def learn_bpe(
    symbols: int,
    min_frequency: int,
    dict_input: bool,
    total_symbols: bool,
    write_vocabulary: tuple[str, ...],
    separator: str,
    dialect: Dialect,
    sources: list[str],
    output: str,
    options: RunOptions,
) -> None:
    """Learn BPE merges from tokenized text, as subword-nmt does.

    \b
    Example:
      preproc learn-bpe train.tok.en train.tok.de -s 32000 -o codes
    """
    if write_vocabulary and len(write_vocabulary) != len(sources):
        raise click.UsageError(
            f"--write-vocabulary needs {plural(len(sources), 'file')}, one for each input."
        )
    check_separator(separator)
    outputs = {"-o": [output], "--write-vocabulary": write_vocabulary}
    with open_outputs(outputs, sources) as (codes_file, *listings), ExitStack() as stack:
        if dict_input:
            tables = [parse_file(path, parse_counts, options.reading) for path in sources]
            if sum(len(word) * count for table in tables for word, count in table) > MAX_COUNT:
                raise PreprocError(
                    f"the counts in {', '.join(sources)} stand for more than {MAX_COUNT:,} "
                    "bytes of text; scale them down"
                )
            counts = [counts_of(table) for table in tables]
        else:
            counts = stack.enter_context(counted(sources, options, output))
        codes = learn_codes(
            merged(counts), symbols, min_frequency=min_frequency, total=total_symbols
        )
        codes_file.write(codes.to_bytes())
        segmenting = SegmenterOptions(codes, separator, dialect=dialect)
        for listing, words in zip(listings, counts, strict=False):
            listing.write(count_subwords(words, segmenting).listing())


@click.command(cls=shared.ManyValuesCommand)
@click.option(
    "-c", "--codes", type=shared.FILE, help="The merges, from learn-bpe, subword-nmt or fastBPE."
)
@click.option(
    "-m",
    "--merges",
    type=shared.Count(-1),
    default=-1,
    metavar="N",
    help="Use only the first N merges.",
)
@option_with_default("-s", "--separator", default=SEPARATOR, help="Marks a split within a word.")
@click.option(
    "--vocabulary",
    type=shared.FILE,
    help="A file of subwords and counts, as from `vocab`. "
    "A subword that it lacks is split further.",
)
@click.option(
    "--vocabulary-threshold",
    type=shared.SIGNED_COUNT,
    default=0,
    help="Ignore the entries of --vocabulary with a lower count.",
)
@click.option(
    "--dropout",
    type=shared.Number(0, 1),
    default=SegmenterOptions.dropout,
    help="Skip each merge with this probability (BPE-dropout).",
)
@option_with_default(
    "--seed",
    type=shared.Count(-MAX_SEED, MAX_SEED),
    default=SegmenterOptions.seed,
    help="The seed for --dropout.",
)
@click.option(
    "--glossaries", multiple=True, metavar="REGEX...", help="Never split what these patterns match."
)
@dialect_option
@click.option("--undo", is_flag=True, help="Join subwords into words.")
@shared.counts_option
@shared.text_options
def bpe(
    codes: str | None,
    merges: int,
    separator: str,
    vocabulary: str | None,
    vocabulary_threshold: int,
    dropout: float,
    seed: int,
    glossaries: tuple[str, ...],
    dialect: Dialect,
    undo: bool,
    **text: Any,
) -> None:
    """Split words into subwords, as subword-nmt does.

    \b
    Example:
      preproc bpe -c codes train.tok.de -o train.bpe.de
    """
    if undo:
        if not separator:
            raise click.UsageError("--undo needs a --separator that is not empty.")
        check_separator(separator)
        run_transform(JoinerSpec(separator), needs=[codes, vocabulary], **text)
        return
    if codes is None:
        raise click.UsageError("Missing option '-c' / '--codes'.")
    listed = [] if vocabulary is None else parse_file(vocabulary, parse_counts)
    known = tuple(subword for subword, count in listed if count >= vocabulary_threshold)
    if (
        vocabulary and not known and dialect != "subword-nmt"
    ):  # that tool ignores an empty vocabulary
        raise PreprocError(
            f"no subword in {vocabulary} has a count of {vocabulary_threshold:,}; "
            "lower --vocabulary-threshold"
        )
    used_codes = parse_file(codes, parse_codes).first(merges)
    segmenting = SegmenterOptions(
        used_codes, separator, known, glossaries, dropout, seed, dialect=dialect
    )
    run_transform(SegmenterSpec(segmenting), needs=[codes, vocabulary], **text)
