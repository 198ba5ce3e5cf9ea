"""`evaluate`."""

from typing import Any

import click

from preproc.cli.model_options import (
    COUNT,
    held_out_options,
    length_penalty_option,
    machine_options,
    model_argument,
    quiet_option,
    usage_errors,
    using_model,
)


@click.command()
@model_argument
@held_out_options
@click.option("--beam", type=COUNT, metavar="N", help="1 is greedy.  [default: 5]")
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

    from preproc.nmt import evaluation
    from preproc.nmt.decoding.tasks import Search
    from preproc.nmt.heldout import Choice

    with usage_errors():
        search = Search(beam, length_penalty=length_penalty)
        choice = Choice(split, workdir, source, reference)
    with using_model(**model) as loaded:
        scores = evaluation.evaluate(loaded, choice.read(loaded.folder), search)
    click.echo(msgspec.json.encode(scores).decode() if as_json else scores)
