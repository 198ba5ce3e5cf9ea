"""`preproc probe`, `inspect` and `plot`."""

from pathlib import Path
from typing import Any

import click

from preproc import messages
from preproc.cli.model import options as shared
from preproc.cli.options import Count, Decorator, quiet_option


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
@shared.checkpoint_option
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
        probing.probe(predictor, eval_set, Path(output), options, limit=limit)
    messages.note(f"wrote {output}")


@click.command()
@shared.model_argument
def inspect(model: str) -> None:
    """Print a run's validations and checkpoints, its latest diagnostics and its parameters.

    \b
    Example:
      preproc inspect work/model | less
    """
    from preproc.nmt.analysis.inspection import inspect_run

    click.echo(messages.printable_lines(inspect_run(Path(model))))


@click.command()
@shared.model_argument
@click.argument("others", nargs=-1, type=click.Path(readable=False), metavar="[MODEL]...")
@click.option(
    "-o",
    "--output",
    help="A .png, .svg or .pdf file.  [default: training.png or comparison.png in the first MODEL]",
)
@quiet_option
def plot(model: str, others: tuple[str, ...], output: str | None) -> None:
    """Draw a run's NLL, BLEU, learning rate and gradient flow, or several runs over each other.

    \b
    Example:
      preproc plot work/model -o training.png
    """
    from preproc.files.folder import MODEL, PLOT, Folder
    from preproc.nmt.analysis.curves import training_curves
    from preproc.nmt.analysis.drawing import save

    figure, path = training_curves([*map(Path, (model, *others))]), Path(output or model)
    if path.is_dir():
        name = "comparison.png" if others else "training.png"
        # What an earlier release drew counts among the model's files.
        path = Folder(path, MODEL if Folder(path, MODEL).made(name) else PLOT).file(name)
    save(figure, path)
    messages.note(f"wrote {path}")
