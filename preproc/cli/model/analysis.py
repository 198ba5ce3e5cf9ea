"""`preproc probe`, `inspect` and `plot`."""

from pathlib import Path
from typing import Any

import click

from preproc import messages
from preproc.cli.model import options as shared
from preproc.cli.options import Count, Decorator, OutputFolder, option_with_default, output_option
from preproc.cli.outputs import open_outputs


def _number_option(name: str, lowest: int, default: int, help: str) -> Decorator:
    return option_with_default(
        name, type=Count(lowest, 100_000), default=default, metavar="N", help=help
    )


@click.command()
@shared.model_argument
@click.option(
    "-o", "--output", type=OutputFolder(), metavar="DIR", required=True, help="The folder to write."
)
@shared.eval_set_options
@click.option("--limit", type=shared.COUNT, metavar="N", help="Probe only the first N sentences.")
@_number_option("--heatmaps", 0, 1, "Draw the attention of the first N sentences.")
@_number_option("--weights", 0, 0, "Write the raw weights of the first N sentences as JSON.")
@_number_option(
    "--threshold", 1, 2, "Attention is off-diagonal if it peaks N or more positions away."
)
@_number_option(
    "--bins", 1, 5, "Sort sentences into N bins by their share of off-diagonal attention."
)
@shared.checkpoint_option
@shared.inference_options
def probe(output: str, limit: int | None, **flags: Any) -> None:
    """Measure and draw attention, for the reference and for the model's own translation.

    \b
    Example:
      preproc probe work/model --split valid --limit 200 --heatmaps 2 -o probe
    """
    from preproc.nmt.analysis import probe as probing

    options = probing.ProbeOptions(*map(flags.pop, ("heatmaps", "weights", "threshold", "bins")))
    eval_set = shared.take_eval_set(flags)
    with shared.using_model(**flags) as predictor:
        probing.probe(predictor, eval_set, Path(output), options, limit=limit)
    messages.note(f"wrote {output}")


@click.command()
@shared.model_argument
@output_option
def inspect(model: str, output: str) -> None:
    """Print a run's validations and checkpoints, its latest diagnostics and its parameters.

    \b
    Example:
      preproc inspect work/model | less
    """
    from preproc.nmt.analysis.inspection import inspect_run

    with open_outputs({"-o": [output]}, shared.files_of(model)) as (file,):
        file.write(f"{messages.printable_lines(inspect_run(Path(model)))}\n".encode())


@click.command()
@shared.model_argument
@click.argument("others", nargs=-1, type=click.Path(readable=False), metavar="[MODEL]...")
@click.option(
    "-o",
    "--output",
    help="A .png, .svg or .pdf file, or a folder for training.png or comparison.png.  "
    "[default: the first MODEL]",
)
def plot(model: str, others: tuple[str, ...], output: str | None) -> None:
    """Draw a run's NLL, BLEU, learning rate and gradient flow, or several runs over each other.

    \b
    Example:
      preproc plot work/model -o training.png
    """
    from preproc.files.stored.folder import MODEL, PLOT, Folder
    from preproc.nmt.analysis.curves import training_curves
    from preproc.nmt.analysis.drawing import save

    figure, path = training_curves([*map(Path, (model, *others))]), Path(output or model)
    if path.is_dir() or (output or "").endswith("/"):
        name = "comparison.png" if others else "training.png"
        # A picture that an earlier release drew is recorded as one of the model's files.
        path = Folder(path, MODEL if Folder(path, MODEL).made(name) else PLOT).file(name)
    save(figure, path)
    messages.note(f"wrote {path}")
