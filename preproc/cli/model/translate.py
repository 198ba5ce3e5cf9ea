"""`preproc translate` and `generate`, and `export` for translating with another library."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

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
from preproc.nmt.search.requests import (
    DEFAULT_MAX_LENGTH,
    MAX_LENGTH,
    SEED_BITS,
    Search,
    prompt_search,
)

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
) -> tuple[Search, Callable[..., None]]:
    """Pop the options of the search and of input and output from `flags`, leaving the model's.

    Return the search, and `answer_lines` with the input and output bound.
    """
    nbest = flags.pop("nbest")
    with shared.usage_errors():
        search = make_search(nbest=nbest or 1, **{key: flags.pop(key) for key in SEARCH_KEYS})
    if search.top_k is None and search.seed != Search.seed:
        messages.warn("--seed has no effect without --top-k, as only sampling is random")
    refuse_overwriting(
        flags["output"], "-o", shared.files_of(flags["model"]), texts=[flags["source"]]
    )
    # Imported last, so that a bad option is refused without waiting for torch.
    from preproc.nmt.inference.streaming import answer_lines

    streaming = {key: flags.pop(key) for key in ("source", "output", "reading", "verbose", "timed")}
    return search, partial(answer_lines, scored=nbest is not None, **streaming)


@click.command()
@shared.steering_options
@shared.copy_option
@decoding_options
def translate(**flags: Any) -> None:
    """Translate raw text, a line for each line.

    MODEL is a model folder. The default is beam search of width 5, or of 1 for SynST.

    \b
    Example:
      preproc translate work/model data/test.en -o test.out.de
    """
    search, answer_lines = _take_options(flags, Search)
    steering = [*map(flags.pop, shared.STEERING_KEYS)]
    with shared.using_model(**flags) as predictor:
        predictor.folder.check_translates()
        steered = predictor.steered(*steering)
        answer_lines("translate", partial(steered.translate, search=search), steered.folder.source)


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
    search, answer_lines = _take_options(flags, prompt_search)
    from preproc.nmt.inference.continuation import Continuer

    with shared.using_model(**flags) as predictor:
        answer = partial(
            Continuer(predictor).continue_all,
            search=search,
            max_length=max_length or DEFAULT_MAX_LENGTH,
        )
        answer_lines("generate", answer, predictor.folder.target)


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
