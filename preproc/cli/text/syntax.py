"""`preproc parse` and `preproc spans`."""

from typing import Any

import click

from preproc.cli import options as shared
from preproc.cli.outputs import refuse_overwriting, run_stage
from preproc.files.reading.reader import parse_file
from preproc.parsers.command import DEFAULT_TIMEOUT
from preproc.stages.parse import parse_stage
from preproc.stages.spans import SpanStage
from preproc.text.bpe.codes import parse_codes
from preproc.text.bpe.options import SegmenterOptions
from preproc.text.bpe.segmenter import SegmenterSpec
from preproc.text.syntax.sentences import warn_of_flat_trees
from preproc.text.syntax.spans import format_vocabulary


@click.command()
@shared.language_option
@click.option("--model", metavar="NAME_OR_DIR", help="The spaCy model.  [default: by the language]")
@click.option(
    "--command",
    metavar="'PROGRAM ARGS'",
    help="Use a parser that reads a sentence a line and writes a tree a line.",
)
@click.option(
    "--timeout",
    type=shared.Number(0, 24 * 3600, min_open=True),
    default=DEFAULT_TIMEOUT,
    metavar="SECONDS",
    help=f"How long --command may take for one tree.  [default: {DEFAULT_TIMEOUT:g}]",
)
@shared.text_options
def parse(
    language: str | None,
    model: str | None,
    command: str | None,
    timeout: float,
    **text: Any,
) -> None:
    """Write a Penn-bracketed tree for each line of tokenized text.

    By default the trees are projected from spaCy's dependencies, for en, de and fr.

    \b
    Example:
      preproc parse train.tok.en -o train.trees
    """
    if model is not None and command is not None:
        raise click.UsageError("Give --model or --command, not both.")
    language = shared.choose_language(language, text["source"]) if command is None else ""
    stage = parse_stage(language, model, command, timeout=timeout)
    warn_of_flat_trees(run_stage(stage, needs=(command or "").split(), **text).total)


@click.command()
@click.option(
    "--span",
    "limit",
    type=shared.Count(1),
    required=True,
    metavar="K",
    help="The most words or subwords in a span.",
)
@click.option("-c", "--codes", type=shared.FILE, help="Count sizes in subwords of these BPE codes.")
@click.option(
    "--vocab", type=shared.FILE, help="Also write the spans' counts, at every limit from 1 to K."
)
@shared.text_options
def spans(limit: int, codes: str | None, vocab: str | None, **text: Any) -> None:
    """Cut each bracketed tree into labelled spans, such as <NP2> <VP3>.

    \b
    Example:
      preproc spans train.trees --span 6 -c codes --vocab spans.vocab -o train.spans
    """
    refuse_overwriting(text["output"], "-o", [codes], texts=[text["source"]])
    subwords = (
        () if codes is None else (SegmenterSpec(SegmenterOptions(parse_file(codes, parse_codes))),)
    )
    stage = SpanStage(limit, subwords, counting=vocab is not None)
    run_stage(stage, vocab, lambda total: format_vocabulary(total).encode(), needs=[codes], **text)
