"""`preproc translate` and `generate`, and `export` for translating with another library."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from preproc import messages
from preproc.cli.model import options as shared
from preproc.cli.options import (
    Count,
    OutputFolder,
    compose_option,
    input_option,
    option_with_default,
    output_option,
    stacked,
    trust_option,
)
from preproc.cli.outputs import refuse_overwriting
from preproc.files.reading.reader import read_blocks
from preproc.filling import FILLED_FORMATS, PLAIN_TEXT
from preproc.nmt.search.requests import (
    DEFAULT_MAX_LENGTH,
    MAX_LENGTH,
    SEED_BITS,
    Search,
    prompt_search,
)

if TYPE_CHECKING:
    from preproc.filling.choice import TranslationInput

SEARCH_KEYS = ("beam", "length_penalty", "top_k", "temperature", "seed")

decoding_options = stacked(
    shared.model_argument,
    input_option,
    output_option,
    click.option(
        "--beam",
        type=shared.HYPOTHESES,
        metavar="N",
        help="Beam search of this width; 1 is greedy.",
    ),
    click.option(
        "--nbest",
        type=shared.HYPOTHESES,
        metavar="N",
        help="Write the N best for each line, as rows of line number, score and text.",
    ),
    shared.length_penalty_option,
    click.option(
        "--top-k", type=shared.COUNT, metavar="K", help="Sample from the K likeliest tokens."
    ),
    option_with_default(
        "--temperature",
        type=float,
        default=Search.temperature,
        help="Above 1, sampling is more random.",
    ),
    option_with_default(
        "--seed",
        type=Count(0, 2**SEED_BITS - 1),
        default=Search.seed,
        help="The seed for sampling.",
    ),
    click.option(
        "-v", "--verbose", is_flag=True, help="Show subwords, spans and scores on stderr."
    ),
    click.option("--timed", is_flag=True, help="Report the speed on stderr."),
    compose_option,
    shared.checkpoint_option,
    shared.inference_options,
)


def _take_options(
    flags: dict[str, Any], make_search: Callable[..., Search]
) -> tuple[Search, dict[str, Any]]:
    """Pop the options of the search and of input and output from `flags`, leaving the model's.

    Return the search, and the keyword arguments of `answer_lines`.
    """
    nbest = flags.pop("nbest")
    with shared.usage_errors():
        search = make_search(nbest=nbest or 1, **{key: flags.pop(key) for key in SEARCH_KEYS})
    if search.top_k is None and search.seed != Search.seed:
        messages.warn("--seed has no effect without --top-k, as only sampling is random")
    needed = [*shared.files_of(flags["model"]), *shared.handling_files(flags)]
    refuse_overwriting(flags["output"], "-o", needed, texts=[flags["source"]])
    streaming = {key: flags.pop(key) for key in ("source", "output", "verbose", "timed")}
    return search, streaming | {"scored": nbest is not None}


def _is_filled(opened: "TranslationInput", streaming: dict[str, Any], retranslate: bool) -> bool:
    """Whether the input is a file to fill in. Options that do not suit its format are refused."""
    name = opened.source.name
    if opened.format == PLAIN_TEXT:
        if retranslate:
            raise click.UsageError(f"--retranslate is for XLIFF and PO, but {name} is plain text.")
        return False
    for key, flag in ("scored", "--nbest"), ("verbose", "-v"), ("timed", "--timed"):
        if streaming[key]:
            raise click.UsageError(f"{flag} is for plain text, but {name} is {opened.format}.")
    opened.check_output(streaming["output"])
    return True


@click.command()
@shared.steering_options
@shared.handling_options
@click.option(
    "--format",
    type=click.Choice([PLAIN_TEXT, *FILLED_FORMATS]),
    help="The input's format.  [default: by its suffix or its content]",
)
@click.option(
    "--retranslate", is_flag=True, help="Replace the translations that an XLIFF or PO file has."
)
@decoding_options
def translate(format: str | None, retranslate: bool, **flags: Any) -> None:
    """Translate raw text, a line for each line, or an XLIFF, PO, SRT or WebVTT file.

    MODEL is a model folder. The default is beam search of width 5, or of 1 for SynST.

    \b
    Example:
      preproc translate work/model data/test.en -o test.out.de
      preproc translate work/model app.xlf -o app.de.xlf
    """
    from preproc.filling.choice import open_input

    search, streaming = _take_options(flags, Search)
    steering = [*map(flags.pop, shared.STEERING_KEYS)]
    with open_input(streaming["source"], format, flags.pop("reading")) as opened:
        # A file is refused without waiting for torch. A pipe's first line finds the model loaded.
        if opened.source.path:
            _is_filled(opened, streaming, retranslate)
        from preproc.nmt.inference.streaming import BLOCK_BYTES, answer_lines
        from preproc.nmt.inference.whole_files import fill_file

        with shared.using_model(**flags) as predictor:
            predictor.folder.check_translates()
            if _is_filled(opened, streaming, retranslate):
                fill_file(predictor, opened, streaming["output"], search, steering, retranslate)
                return
            steered = predictor.steered(*steering)
            answer, side = partial(steered.translate, search=search), steered.folder.source
            answer_lines("translate", answer, side, opened.blocks(BLOCK_BYTES), **streaming)


@click.command()
@click.option(
    "--max-length",
    type=Count(1, MAX_LENGTH),
    metavar="N",
    help=f"The most subwords to add to a line.  [default: {DEFAULT_MAX_LENGTH}]",
)
@decoding_options
def generate(max_length: int | None, **flags: Any) -> None:
    """Continue each line with a language model, sampling from the top 10 unless told otherwise.

    \b
    Example:
      echo "Two dogs" | preproc generate work/model --temperature 0.8 --seed 7
    """
    search, streaming = _take_options(flags, prompt_search)
    from preproc.nmt.inference.continuation import Continuer
    from preproc.nmt.inference.streaming import BLOCK_BYTES, answer_lines

    blocks = read_blocks(streaming["source"], flags.pop("reading"), BLOCK_BYTES)
    with shared.using_model(**flags) as predictor:
        answer = partial(
            Continuer(predictor).continue_all,
            search=search,
            max_length=max_length or DEFAULT_MAX_LENGTH,
        )
        answer_lines("generate", answer, predictor.folder.target, blocks, **streaming)


@click.command()
@shared.model_argument
@click.option(
    "--format",
    "name",
    type=click.Choice(["ctranslate2", "huggingface"]),
    required=True,
    help="The library that is to run it.",
)
@click.option(
    "-o",
    "--output",
    type=OutputFolder(),
    metavar="DIR",
    required=True,
    help="The folder to write. An earlier export in it is replaced.",
)
@click.option(
    "--int8", is_flag=True, help="For ctranslate2: store 8-bit weights, a quarter of the size."
)
@shared.checkpoint_option
@trust_option
def export(model: str, name: str, output: str, **options: Any) -> None:
    """Write a model for CTranslate2 or Hugging Face, and check it in that library.

    The folder's README.md says how to translate with it.

    \b
    Example:
      preproc export work/model --format ctranslate2 --int8 -o en-de-ct2
    """
    from preproc.nmt.export.folder import export_model

    export_model(model, name, Path(output), **options)
