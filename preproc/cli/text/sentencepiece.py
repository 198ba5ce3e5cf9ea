"""`preproc learn-sentencepiece` and `preproc sentencepiece`."""

import os
from collections.abc import Sequence
from typing import Any, get_args

import click

from preproc.cli import options as shared
from preproc.cli.options import option_with_default
from preproc.cli.outputs import open_outputs, run_transform
from preproc.corpus.download.hub import local_file
from preproc.engine.options import RunOptions
from preproc.files.compression import format_of_name
from preproc.files.paths import is_stream
from preproc.files.reading.reader import read_bytes
from preproc.limits import MAX_SEED
from preproc.text.sentencepiece import options as choices
from preproc.text.sentencepiece.encoding.segmenter import DecoderSpec, EncoderSpec, check_model
from preproc.text.sentencepiece.options import LearningOptions

# By the library's name for a setting: the option that messages name in its place.
FLAG_NAMES = {
    "vocab_size": "--size",
    "character_coverage": "--coverage",
    "user_defined_symbols": "--symbols",
}


def read_model(path: str, alpha: float = 0) -> bytes:
    """Read and check a model, also from hf://. With `alpha`, it must be able to sample."""
    return check_model(read_bytes(local_file(path)), path, alpha=alpha)


def write_model(
    sources: Sequence[str],
    learning: LearningOptions,
    options: RunOptions,
    output: str,
    *,
    needs: Sequence[str] = (),
) -> None:
    """Learn a model, and write it with its .vocab file. `needs` must not be written over."""
    from preproc.stages.units import learn_model
    from preproc.text.sentencepiece.model_file import vocab_listing

    if format_of_name(output):
        raise click.UsageError(f"No tool reads a compressed model; give {output} another name.")
    paths = [output] if is_stream(output) else [output, f"{output.removesuffix('.model')}.vocab"]
    with open_outputs({"the model": paths}, [*sources, *needs]) as files:
        model = learn_model(sources, learning, options, output)
        for file, content in zip(files, (model, vocab_listing(model)), strict=False):
            file.write(content)


@click.command("learn-sentencepiece", cls=shared.ManyValuesCommand)
@click.option(
    "-s",
    "--size",
    type=shared.Count(1, choices.MAX_SIZE),
    help="The number of pieces, with the special ones and the bytes.  "
    f"[default: {LearningOptions.vocab_size}, or as many as a small text gives]",
)
@click.option(
    "-o",
    "--output",
    type=shared.FILE,
    required=True,
    help="The model to write, as NAME.model. NAME.vocab is written beside it.",
)
@option_with_default(
    "--algorithm",
    type=click.Choice(get_args(choices.Algorithm)),
    default=LearningOptions.model_type,
    help="The kind of model.",
)
@option_with_default(
    "--coverage",
    type=shared.Number(choices.MIN_COVERAGE, 1),
    default=LearningOptions.character_coverage,
    help="The share of the text's characters that get pieces. The rarest are left out.",
)
@option_with_default(
    "--normalization",
    type=click.Choice(get_args(choices.Normalization)),
    default=choices.LOSSLESS_NORMALIZATION,
    help="How to normalize the text first. Only `identity` can be undone.",
)
@option_with_default(
    "--byte-fallback/--no-byte-fallback",
    default=choices.LOSSLESS_BYTE_FALLBACK,
    help="Spell a character that has no piece in bytes, so that none is unknown.",
)
@click.option("--split-digits", is_flag=True, help="Make each digit a piece.")
@click.option(
    "--symbols", multiple=True, metavar="TEXT...", help="Keep each of these strings as one piece."
)
@click.option(
    "--sample", type=shared.Count(), default=0, metavar="N", help="Learn from N random lines only."
)
@shared.inputs_option
@shared.run_options
def learn_sentencepiece(sources: list[str], output: str, options: RunOptions, **flags: Any) -> None:
    """Learn a SentencePiece model from raw text. By default, it loses no text.

    \b
    Example:
      preproc learn-sentencepiece train.en train.zh -s 32000 -o spm.model
    """
    # --symbols takes all values up to the next option, so it may have swallowed an input.
    for symbol in filter(os.path.isfile, flags["symbols"]):
        raise click.UsageError(
            f"--symbols would take the file {symbol} for a symbol; name the inputs before that "
            "option, or run this in another folder if it is one."
        )
    learning = LearningOptions(
        vocab_size=flags["size"] or LearningOptions.vocab_size,
        hard_vocab_limit=bool(flags["size"]),
        model_type=flags["algorithm"],
        character_coverage=flags["coverage"],
        normalization_rule_name=flags["normalization"],
        escapes_marks=flags["normalization"] == choices.LOSSLESS_NORMALIZATION,
        byte_fallback=flags["byte_fallback"],
        split_digits=flags["split_digits"],
        user_defined_symbols=choices.as_symbols(flags["symbols"]),
        input_sentence_size=flags["sample"],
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
@click.option("--ids", is_flag=True, help="Write ids in place of pieces, or read them with --undo.")
@click.option("--undo", is_flag=True, help="Join pieces, or ids, into text.")
@click.option(
    "--alpha",
    type=shared.Number(0, choices.MAX_ALPHA),
    default=EncoderSpec.alpha,
    help="Sample each line's pieces at random (subword regularization). Try 0.1.",
)
@option_with_default(
    "--seed",
    type=shared.Count(-MAX_SEED, MAX_SEED),
    default=EncoderSpec.seed,
    help="The seed for --alpha.",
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
