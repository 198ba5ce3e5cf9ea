"""`evaluate`."""

from typing import Any

import click

from preproc.cli.model_options import (
    COUNT,
    eval_set_options,
    length_penalty_option,
    machine_options,
    model_argument,
    quiet_option,
    usage_errors,
    using_model,
)
from preproc.nmt.search.requests import DEFAULT_BEAM, Search


@click.command()
@model_argument
@eval_set_options
@click.option("--beam", type=COUNT, metavar="N", help=f"1 is greedy.  [default: {DEFAULT_BEAM}]")
@length_penalty_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@machine_options
@quiet_option
def evaluate(
    split: str | None,
    workdir: str | None,
    source: str | None,
    reference: str | None,
    beam: int | None,
    length_penalty: float,
    as_json: bool,
    **model: Any,
) -> None:
    """Score a model: NLL and perplexity, sacreBLEU and chrF, and tokenized BLEU.

    \b
    Example:
      preproc evaluate work/model --split valid --json
    """
    import msgspec

    from preproc.nmt.inference import evaluation
    from preproc.nmt.inference.eval_set import EvalSet

    with usage_errors():
        search = Search(beam, length_penalty=length_penalty)
        eval_set = EvalSet(split, workdir, source, reference)
    with using_model(**model) as predictor:
        scores = evaluation.evaluate(predictor, eval_set.read(predictor.folder), search)
    click.echo(msgspec.json.encode(scores).decode() if as_json else scores)
