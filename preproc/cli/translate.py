"""`translate` and `generate`."""

from typing import TYPE_CHECKING, Any

import click

from preproc.cli.model_options import (
    COUNT,
    length_penalty_option,
    machine_options,
    model_argument,
    stacked,
    usage_errors,
    using_model,
)
from preproc.cli.options import compose_option, input_option, output_option, reading_options

if TYPE_CHECKING:
    from preproc.nmt.filters import FilterOptions

SEARCH_KEYS = ("beam", "length_penalty", "top_k", "temperature", "seed")

decoding_options = stacked(
    model_argument,
    input_option,
    output_option,
    click.option("--beam", type=COUNT, metavar="N", help="Beam search of this width; 1 is greedy."),
    click.option(
        "--nbest", type=COUNT, metavar="N", help="Write N rows of line number, score and text."
    ),
    length_penalty_option,
    click.option("--top-k", type=COUNT, metavar="K", help="Sample from the K likeliest tokens."),
    click.option("--temperature", type=float, default=1.0, show_default=True, help="For sampling."),
    click.option("--seed", type=int, default=1, show_default=True, help="For sampling."),
    click.option("-v", "--verbose", is_flag=True, help="Show subwords and scores on stderr."),
    click.option("--timed", is_flag=True, help="Report the speed on stderr."),
    compose_option,
    machine_options,
    reading_options,
)


def _take_options(given: dict[str, Any]) -> tuple[dict[str, Any], "FilterOptions"]:
    """Take out those of the search and of the filter, which leaves those of the model."""
    from preproc.nmt.filters import FilterOptions

    nbest = given.pop("nbest")
    search = {key: given.pop(key) for key in SEARCH_KEYS} | {"nbest": nbest or 1}
    filtering = {key: given.pop(key) for key in ("source", "output", "reading", "verbose", "timed")}
    return search, FilterOptions(scored=nbest is not None, **filtering)


@click.command()
@decoding_options
def translate(**given: Any) -> None:
    """Translate raw text, a line for each line, with a beam of 5 unless told otherwise.

    \b
    Example:
      preproc translate work/model data/test.en -o test.out.de
    """
    from preproc.nmt.decoding.tasks import Search
    from preproc.nmt.filters import translate_lines

    wanted, options = _take_options(given)
    with usage_errors():
        search = Search(**wanted)
    with using_model(**given) as loaded:
        translate_lines(loaded, search, options)


@click.command()
@click.option("--max-length", type=COUNT, metavar="N", help="New subwords at most.  [default: 100]")
@decoding_options
def generate(max_length: int | None, **given: Any) -> None:
    """Continue each line with a language model, sampling from the top 10 unless told otherwise.

    \b
    Example:
      echo "Two dogs" | preproc generate work/model --temperature 0.8 --seed 7
    """
    from preproc.nmt.continuing import DEFAULT_MAX_LENGTH, prompt_search
    from preproc.nmt.filters import generate_lines

    wanted, options = _take_options(given)
    with usage_errors():
        search = prompt_search(**wanted)
    with using_model(**given) as loaded:
        generate_lines(loaded, search, max_length or DEFAULT_MAX_LENGTH, options)
