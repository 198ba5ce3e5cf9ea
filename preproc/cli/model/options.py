"""The options and helpers that the commands on a trained model share."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from preproc.cli.options import (
    FILE,
    Count,
    Size,
    engine_option,
    option_with_default,
    reading_options,
    stacked,
    trust_option,
)
from preproc.cli.text.patterns import read_patterns
from preproc.engine.options import MAX_JOBS
from preproc.errors import PreprocError
from preproc.nmt.search.requests import MAX_HYPOTHESES, Search

if TYPE_CHECKING:
    from preproc.nmt.evaluation.eval_set import EvalSet
    from preproc.nmt.inference.predictor import Predictor

COUNT = Count(1)
HYPOTHESES = Count(1, MAX_HYPOTHESES)


def _use_threads(ctx: click.Context, param: click.Parameter, count: int | None) -> None:
    """Apply -j through the environment, which works because torch is not imported yet."""
    if count:
        os.environ.update(OMP_NUM_THREADS=str(count), MKL_NUM_THREADS=str(count))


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
        help="The most memory to use, as in 8G. Batches that do not fit are split.",
    ),
)
# The options of every command that runs a trained model.
inference_options = stacked(
    machine_options,
    click.option(
        "-j",
        "--jobs",
        type=Count(0, MAX_JOBS),
        metavar="N",
        expose_value=False,
        callback=_use_threads,
        help="Threads on a CPU.  [default: the cores, or OMP_NUM_THREADS]",
    ),
    engine_option,
    trust_option,
    reading_options,
)
checkpoint_option = click.option(
    "--checkpoint",
    type=Count(),
    metavar="UPDATE",
    help="Use the checkpoint of this update in place of the weights that training chose.",
)
# What is done to a line around the model. `using_model` takes their values.
handling_options = stacked(
    click.option(
        "--glossary",
        "glossaries",
        type=FILE,
        multiple=True,
        metavar="FILE",
        help="Use these pairs of terms, from any format that `convert` reads. May be repeated.",
    ),
    click.option(
        "--protect",
        multiple=True,
        metavar="PATTERN",
        help="Also copy what this regular expression matches, or those of a file. May be repeated.",
    ),
    click.option(
        "--copy/--no-copy",
        default=True,
        help="Copy placeholders, tags, URLs, emoji and numbers, or leave them to the model.  "
        "[default: copy]",
    ),
    click.option("--no-split", is_flag=True, help="Do not split a line into its sentences."),
    click.option("--no-recase", is_flag=True, help="Do not recase text in upper or title case."),
    click.option("--keep-loops", is_flag=True, help="Let the model repeat itself."),
)
# The parameters of `steering_options`, which choose a direction and a corpus tag.
STEERING_KEYS = "source_lang", "target_lang", "tag"
steering_options = stacked(
    click.option(
        "--from",
        "source_lang",
        metavar="LANG",
        help="The source language, if the model has several.",
    ),
    click.option(
        "--to", "target_lang", metavar="LANG", help="The target language, if the model has several."
    ),
    click.option(
        "--tag", metavar="TAG", help="Translate in the style of the training corpus with this tag."
    ),
)
length_penalty_option = option_with_default(
    "--length-penalty",
    type=float,
    default=Search.length_penalty,
    help="A hypothesis's score is divided by its length to this power.",
)


def _one_split(ctx: click.Context, param: click.Parameter, splits: Sequence[str]) -> str | None:
    if len(set(splits)) > 1:
        raise click.BadParameter("give one split, and run once for each")
    if splits and not re.fullmatch("(valid|test)([1-9][0-9]*)?", splits[0]):
        raise click.BadParameter(
            f"{splits[0]!r} is not valid, test, or a further set such as test1"
        )
    return splits[0] if splits else None


def _one_source(ctx: click.Context, param: click.Parameter, paths: Sequence[str]) -> str | None:
    if len(set(paths)) > 1:
        raise click.BadParameter("give one file, which every --reference translates")
    return paths[0] if paths else None


# --split and --source are `multiple` only so that a second one is refused, and not ignored.
eval_set_options = stacked(
    click.option(
        "--split",
        shell_complete=lambda _context, _option, start: [
            split for split in ("valid", "test") if split.startswith(start)
        ],
        multiple=True,
        callback=_one_split,
        metavar="NAME",
        help="The work folder's set to use: valid, test, test1...  [default: test]",
    ),
    click.option(
        "--workdir",
        metavar="DIR",
        help="The work folder that has --split.  [default: MODEL's parent]",
    ),
    click.option(
        "--source",
        multiple=True,
        callback=_one_source,
        metavar="FILE",
        help="Raw sentences to translate, in place of --split.",
    ),
    click.option(
        "--reference",
        "references",
        multiple=True,
        metavar="FILE",
        help="The translations of --source, or text for a language model. May be repeated.",
    ),
    steering_options,
)


def take_eval_set(flags: dict[str, Any]) -> "EvalSet":
    """The text that `eval_set_options` and the reading options name. Pops them from `flags`."""
    from preproc.nmt.evaluation.eval_set import EvalSet

    keys = "split", "workdir", "source", "references", "reading", *STEERING_KEYS
    with usage_errors():
        return EvalSet(
            **{key: flags.pop(key) for key in keys}, keep_overlap=flags.pop("keep_overlap", False)
        )


def files_of(*models: str) -> list[str]:
    """The models' files, which no output may replace. They may be links that lead elsewhere."""
    from preproc.files.stored.folder import MODEL, Folder

    return [str(path) for model in models for path in Folder(model, MODEL).files()]


def handling_files(flags: dict[str, Any]) -> list[str]:
    """The files that `handling_options` name, which no output may replace either."""
    return [*flags.get("glossaries", ()), *filter(os.path.isfile, flags.get("protect", ()))]


@contextmanager
def usage_errors() -> Iterator[None]:
    """Report a `PreprocError` in the block as wrong usage, with exit status 2."""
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
    glossaries: Sequence[str] = (),
    protect: Sequence[str] = (),
    no_split: bool = False,
    no_recase: bool = False,
    **loading: Any,
) -> Iterator["Predictor"]:
    """Load a model, and apply --max-memory. `loading` goes to `Predictor.open`."""
    from preproc.nmt.inference.predictor import Predictor
    from preproc.nmt.memory import managed_memory

    files = [*filter(os.path.isfile, protect)]
    patterns = *(pattern for pattern in protect if pattern not in files), *read_patterns(files)
    predictor = Predictor.open(
        model,
        device,
        batch_tokens,
        split=not no_split,
        recase=not no_recase,
        protect=patterns,
        glossaries=glossaries,
        **loading,
    )
    with managed_memory(max_memory, predictor.model.device):
        yield predictor
