"""`preproc evaluate`, `probe`, `inspect` and `plot`."""

from pathlib import Path
from typing import Any

import click

from preproc import messages
from preproc.cli import model_options as shared
from preproc.cli.options import Count, Decorator, quiet_option
from preproc.files.confined import own_file
from preproc.files.output import open_output
from preproc.nmt.search.requests import DEFAULT_BEAM, Search


@click.command()
@shared.model_argument
@shared.eval_set_options
@click.option(
    "--beam", type=shared.HYPOTHESES, metavar="N", help=f"1 is greedy.  [default: {DEFAULT_BEAM}]"
)
@shared.length_penalty_option
@click.option(
    "--tokenizer",
    metavar="NAME",
    help="sacreBLEU's: 13a, intl, zh, char, ja-mecab, flores200...  [default: by the script]",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@shared.inference_options
def evaluate(
    *, beam: int | None, length_penalty: float, tokenizer: str | None, as_json: bool, **given: Any
) -> None:
    """Score a model: NLL and perplexity, sacreBLEU and chrF, and tokenized BLEU.

    \b
    Example:
      preproc evaluate work/model --split valid --json
    """
    with shared.usage_errors():
        search = Search(beam, length_penalty=length_penalty)
    eval_set = shared.take_eval_set(given)
    import msgspec

    from preproc.nmt.inference import evaluation

    # The output is opened first, which keeps the prints of plug-ins out of it.
    with open_output("-") as output, shared.using_model(**given) as predictor:
        text = eval_set.read(predictor.folder)
        scores = evaluation.evaluate(predictor, text, search, tokenizer=tokenizer)
        output.write((msgspec.json.encode(scores) if as_json else str(scores).encode()) + b"\n")


def _number_option(name: str, lowest: int, default: int, help: str) -> Decorator:
    kind = Count(lowest, 100_000)
    return click.option(name, type=kind, default=default, show_default=True, metavar="N", help=help)


@click.command()
@shared.model_argument
@click.option("-o", "--output", metavar="DIR", required=True, help="The folder to write.")
@shared.eval_set_options
@click.option("--limit", type=shared.COUNT, metavar="N", help="Probe only the first N sentences.")
@_number_option("--heatmaps", 0, 1, "Draw the first N sentences.")
@_number_option("--weights", 0, 0, "Write the raw weights of the first N sentences as JSON.")
@_number_option("--threshold", 1, 2, "The distance from which a row is off-diagonal.")
@_number_option("--bins", 1, 5, "Groups of sentences, by their share of off-diagonal rows.")
@shared.inference_options
def probe(output: str, limit: int | None, **given: Any) -> None:
    """Measure and draw attention, for the reference and for the model's own translation.

    \b
    Example:
      preproc probe work/model --split valid --limit 200 --heatmaps 2 -o probe
    """
    from preproc.nmt.analysis import probe as probing

    options = probing.ProbeOptions(*map(given.pop, ("heatmaps", "weights", "threshold", "bins")))
    eval_set = shared.take_eval_set(given)
    with shared.using_model(**given) as predictor:
        probing.probe(
            predictor, eval_set.read(predictor.folder).first(limit), Path(output), options
        )
    messages.note(f"wrote {output}")


@click.command()
@shared.model_argument
def inspect(model: str) -> None:
    """Print a run's latest diagnostics and its weight-decay groups.

    \b
    Example:
      preproc inspect work/model | less
    """
    from preproc.nmt.analysis.inspection import inspect_run

    click.echo(messages.printable_lines(inspect_run(Path(model))))


@click.command()
@shared.model_argument
@click.option("-o", "--output", help="A .png, .svg or .pdf file.  [default: MODEL/training.png]")
@quiet_option
def plot(model: str, output: str | None) -> None:
    """Draw a run's NLL, learning rate and gradient flow.

    \b
    Example:
      preproc plot work/model -o training.png
    """
    from preproc.nmt.analysis.curves import training_curves
    from preproc.nmt.analysis.drawing import save

    figure, path = training_curves(Path(model)), Path(output or model)
    path = own_file(path / "training.png") if path.is_dir() else path
    save(figure, path)
    messages.note(f"wrote {path}")
