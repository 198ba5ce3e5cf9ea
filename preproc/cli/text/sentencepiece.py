"""`preproc learn-sentencepiece` and `preproc sentencepiece`."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, get_args

import click

from preproc.cli import options as shared
from preproc.cli.options import option_with_default
from preproc.cli.outputs import refuse_overwriting, run_transform
from preproc.corpus.download.hub import local_file
from preproc.engine.options import RunOptions
from preproc.files.compression import format_of_name
from preproc.files.output import open_output
from preproc.files.paths import is_stream
from preproc.files.reader import read_bytes
from preproc.limits import MAX_SEED
from preproc.text.sentencepiece import options as choices
from preproc.text.sentencepiece.encoding.segmenter import DecoderSpec, EncoderSpec, check_model
from preproc.text.sentencepiece.options import LearningOptions

FLAG_NAMES = {
    "vocab_size": "--size",
    "character_coverage": "--coverage",
    "user_defined_symbols": "--symbols",
}


def read_model(path: str, alpha: float = 0) -> bytes:
    return check_model(read_bytes(local_file(path)), path, alpha=alpha)


def write_model(
    sources: Sequence[str],
    learning: LearningOptions,
    options: RunOptions,
    output: str,
    *,
    needs: Sequence[str] = (),
) -> None:
    """Learn a model, and write it with its .vocab file beside it."""
    from preproc.stages.units import learn_model
    from preproc.text.sentencepiece.model_file import vocab_listing

    if format_of_name(output):
        raise click.UsageError(f"No tool reads a compressed model; give {output} another name.")
    paths = [output] if is_stream(output) else [output, f"{output.removesuffix('.model')}.vocab"]
    for path in paths:
        refuse_overwriting(path, "the model", [*sources, *needs])
    with ExitStack() as stack:
        files = [stack.enter_context(open_output(path)) for path in paths]
        model = learn_model(sources, learning, options, output)
        for file, content in zip(files, (model, vocab_listing(model)), strict=False):
            file.write(content)
            file.finish()


@click.command("learn-sentencepiece", cls=shared.ManyValuesCommand)
@click.option(
    "-s",
    "--size",
    type=shared.Count(1, choices.MAX_SIZE),
    help="Pieces, with the special ones and the bytes. "
    f"Without it: {LearningOptions.vocab_size}, or as many as a small text gives.",
)
@click.option(
    "-o",
    "--output",
    type=shared.FILE,
    required=True,
    help="NAME.model. NAME.vocab is written beside it.",
)
@click.option(
    "--algorithm",
    type=click.Choice(get_args(choices.Algorithm)),
    default=LearningOptions.model_type,
    show_default=True,
)
@option_with_default(
    "--coverage",
    type=shared.Number(choices.MIN_COVERAGE, 1),
    default=LearningOptions.character_coverage,
    help="The share of the text whose characters get pieces.",
)
@option_with_default(
    "--normalization",
    type=click.Choice(get_args(choices.Normalization)),
    default=choices.LOSSLESS_NORMALIZATION,
    help="All but identity change the text for good.",
)
@option_with_default(
    "--byte-fallback/--no-byte-fallback",
    default=choices.LOSSLESS_BYTE_FALLBACK,
    help="Spell other characters in bytes, so that none is unknown.",
)
@click.option("--split-digits", is_flag=True, help="Make each digit a piece.")
@click.option("--symbols", multiple=True, metavar="TEXT...", help="Make each one piece.")
@click.option("--sample", type=shared.Count(), default=0, help="Learn from so many random lines.")
@shared.inputs_option
@shared.run_options
def learn_sentencepiece(sources: list[str], output: str, options: RunOptions, **given: Any) -> None:
    """Learn a SentencePiece model from raw text. By default, it loses no text.

    \b
    Example:
      preproc learn-sentencepiece train.en train.zh -s 32000 -o spm.model
    """
    for symbol in filter(os.path.isfile, given["symbols"]):
        raise click.UsageError(
            f"--symbols would take the file {symbol} for a symbol; name the inputs before that "
            "option, or run this in another folder if it is one."
        )
    learning = LearningOptions(
        vocab_size=given["size"] or LearningOptions.vocab_size,
        hard_vocab_limit=bool(given["size"]),
        model_type=given["algorithm"],
        character_coverage=given["coverage"],
        normalization_rule_name=given["normalization"],
        escapes_marks=given["normalization"] == choices.LOSSLESS_NORMALIZATION,
        byte_fallback=given["byte_fallback"],
        split_digits=given["split_digits"],
        user_defined_symbols=choices.as_symbols(given["symbols"]),
        input_sentence_size=given["sample"],
        names=FLAG_NAMES,
    )
    write_model(sources, learning, options, output)


@click.command()
@click.option(
    "-m",
    "--model",
    type=shared.FILE,
    required=True,
    help="A .model file, or hf://OWNER/REPOSITORY/FILE.",
)
@click.option("--ids", is_flag=True, help="Ids in place of pieces.")
@click.option("--undo", is_flag=True, help="Join pieces, or ids, into text.")
@click.option(
    "--alpha",
    type=shared.Number(0, choices.MAX_ALPHA),
    default=EncoderSpec.alpha,
    help="Draw each line's pieces at random. Try 0.1.",
)
@option_with_default(
    "--seed", type=shared.Count(-MAX_SEED, MAX_SEED), default=EncoderSpec.seed, help="For --alpha."
)
@shared.counts_option
@shared.text_options
def sentencepiece(model: str, ids: bool, undo: bool, alpha: float, seed: int, **text: Any) -> None:
    """Split raw text into a SentencePiece model's pieces, as its library does.

    \b
    Example:
      preproc sentencepiece -m spm.model train.zh -o train.sp.zh
    """
    if undo and alpha:
        raise click.UsageError("--alpha is for splitting, and does not go with --undo.")
    content = read_model(model, alpha)
    spec = DecoderSpec(content, ids) if undo else EncoderSpec(content, ids, alpha, seed)
    run_transform(spec, needs=[model], **text)
