"""The options that the commands around a model share."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from preproc.cli.options import (
    Count,
    Size,
    option_with_default,
    reading_options,
    stacked,
    trust_option,
)
from preproc.errors import PreprocError
from preproc.nmt.search.requests import MAX_HYPOTHESES, Search

if TYPE_CHECKING:
    from preproc.nmt.evaluation.eval_set import EvalSet
    from preproc.nmt.inference.predictor import Predictor

COUNT = Count(1)
HYPOTHESES = Count(1, MAX_HYPOTHESES)


model_argument = click.argument("model", type=click.Path(readable=False))
machine_options = stacked(
    click.option(
        "--device", help="cpu, cuda, cuda:N or mps.  [default: cuda if it is there, else cpu]"
    ),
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
checkpoint_option = click.option(
    "--checkpoint",
    type=Count(),
    metavar="STEP",
    help="Use this update's checkpoint, and not the chosen weights.",
)
copy_option = click.option(
    "--copy/--no-copy",
    default=True,
    help="Copy protected text and lines without letters, or leave them to the model.",
)
STEERING_KEYS = "source_lang", "target_lang", "tag"
steering_options = stacked(
    click.option(
        "--from", "source_lang", metavar="LANG", help="The source, if the model has several."
    ),
    click.option(
        "--to", "target_lang", metavar="LANG", help="The target, if the model has several."
    ),
    click.option("--tag", metavar="TAG", help="Put a training corpus's tag before each source."),
)
length_penalty_option = option_with_default(
    "--length-penalty",
    type=float,
    default=Search.length_penalty,
    help="Scores are divided by the length to this power.",
)


class SplitChoice(click.Choice[str]):
    """A choice, which a number may follow."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not re.fullmatch(f"({'|'.join(self.choices)})([1-9][0-9]*)?", value):
            self.fail(f"{value!r} is not valid, test, or a further set such as test1", param, ctx)
        return str(value)


def _one_split(ctx: click.Context, param: click.Parameter, splits: Sequence[str]) -> str | None:
    if len(set(splits)) > 1:
        raise click.BadParameter("give one split, and run once for each")
    return splits[0] if splits else None


def _one_source(ctx: click.Context, param: click.Parameter, paths: Sequence[str]) -> str | None:
    if len(set(paths)) > 1:
        raise click.BadParameter("give one file, which every --reference translates")
    return paths[0] if paths else None


eval_set_options = stacked(
    click.option(
        "--split",
        type=SplitChoice(["valid", "test"]),
        multiple=True,
        callback=_one_split,
        metavar="NAME",
        help="valid, test, valid1, test1...  [default: test]",
    ),
    click.option("--workdir", metavar="DIR", help="Has the split.  [default: MODEL's parent]"),
    click.option(
        "--source",
        multiple=True,
        callback=_one_source,
        metavar="FILE",
        help="Raw sentences, in place of a split.",
    ),
    click.option(
        "--reference",
        "references",
        multiple=True,
        metavar="FILE",
        help="Their raw translations, or a text to score. It may be repeated.",
    ),
    steering_options,
    reading_options,
)


def take_eval_set(given: dict[str, Any]) -> "EvalSet":
    """Pop the values of `eval_set_options` from `given`."""
    from preproc.nmt.evaluation.eval_set import EvalSet

    keys = "split", "workdir", "source", "references", "reading", *STEERING_KEYS
    with usage_errors():
        return EvalSet(
            **{key: given.pop(key) for key in keys}, keep_overlap=given.pop("keep_overlap", False)
        )


def files_of(*models: str) -> list[str]:
    """The models' files, which no output may replace. They may be links that lead elsewhere."""
    from preproc.files.folder import MODEL, Folder

    return [str(path) for model in models for path in Folder(model, MODEL).files()]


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
    **loading: Any,
) -> Iterator["Predictor"]:
    from preproc.nmt.inference.predictor import Predictor
    from preproc.nmt.memory import managed_memory

    predictor = Predictor.open(model, device, batch_tokens, **loading)
    with managed_memory(max_memory, predictor.model.device):
        yield predictor
