"""The options that the commands around a model share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from preproc.cli.options import Size, option_with_default, stacked, trust_option
from preproc.errors import PreprocError
from preproc.nmt.search.requests import Search

if TYPE_CHECKING:
    from preproc.nmt.inference.predictor import Predictor

COUNT = click.IntRange(1, 2**31)


model_argument = click.argument("model", type=click.Path(readable=False))
machine_options = stacked(
    click.option("--device", help="cpu, cuda, cuda:N or mps.  [default: the best there is]"),
    click.option("--batch-tokens", type=COUNT, metavar="N", help="Tokens in one forward pass."),
    click.option(
        "--max-memory",
        type=Size(),
        metavar="SIZE",
        help="Cap the process, and split the batches that do not fit.",
    ),
)
# For the commands that run a trained model.
inference_options = stacked(machine_options, trust_option)
length_penalty_option = option_with_default(
    "--length-penalty",
    type=float,
    default=Search.length_penalty,
    help="Scores are divided by the length to this power.",
)
EVAL_SET_KEYS = "split", "workdir", "source", "reference"
eval_set_options = stacked(
    click.option("--split", type=click.Choice(["valid", "test"]), help="[default: test]"),
    click.option("--workdir", metavar="DIR", help="Has the split.  [default: MODEL's parent]"),
    click.option("--source", metavar="FILE", help="Raw sentences, in place of a split."),
    click.option("--reference", metavar="FILE", help="Their raw translations, or a text to score."),
)


@contextmanager
def usage_errors() -> Iterator[None]:
    """Report a bad option value, which the library has checked, as wrong usage."""
    try:
        yield
    except PreprocError as error:
        raise click.UsageError(str(error)) from None


@contextmanager
def using_model(
    model: str,
    device: str | None,
    batch_tokens: int | None,
    max_memory: int | None,
    *,
    trust_code: bool,
    compose: bool = True,
) -> Iterator["Predictor"]:
    from preproc.nmt.inference.predictor import Predictor
    from preproc.nmt.memory import managed_memory

    predictor = Predictor(model, device, batch_tokens, compose=compose, trust_code=trust_code)
    with managed_memory(max_memory, predictor.model.device):
        yield predictor
