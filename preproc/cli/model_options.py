"""The options that the commands around a model share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from preproc import messages
from preproc.cli.options import Decorator, Function, Size
from preproc.errors import PreprocError
from preproc.nmt.search.requests import Search

if TYPE_CHECKING:
    from preproc.nmt.inference.predictor import Predictor

COUNT = click.IntRange(1, 2**31)


def stacked(*options: Decorator) -> Decorator:
    def decorate(command: Function) -> Function:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


model_argument = click.argument("model", type=click.Path(readable=False))
quiet_option = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=lambda _context, _option, quiet: messages.set_quiet(quiet),
    help="Show no progress and no notes.",
)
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
length_penalty_option = click.option(
    "--length-penalty",
    type=float,
    default=Search.length_penalty,
    show_default=True,
    help="Scores are divided by the length to this power.",
)
eval_set_options = stacked(
    click.option("--split", type=click.Choice(["valid", "test"]), help="[default: test]"),
    click.option("--workdir", metavar="DIR", help="Has the split.  [default: MODEL's parent]"),
    click.option("--source", metavar="FILE", help="Raw sentences, in place of a split."),
    click.option("--reference", metavar="FILE", help="Their raw translations, or a text to score."),
)


@contextmanager
def usage_errors() -> Iterator[None]:
    """For checks that the Python API makes too, of values that came from options."""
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
    compose: bool = True,
) -> Iterator["Predictor"]:
    from preproc.nmt.inference.predictor import Predictor
    from preproc.nmt.memory import managed_memory

    predictor = Predictor(model, device, batch_tokens, compose)
    with managed_memory(max_memory, predictor.model.device):
        yield predictor
