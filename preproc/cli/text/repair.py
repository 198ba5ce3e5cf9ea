"""`preproc repair`."""

import click

from preproc import messages
from preproc.cli import options as shared
from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.stages.lines import LinePass, LineStage
from preproc.text.repair.repairer import DAMAGES, REPAIRED, Damage, RepairSpec


@click.command()
@click.option(
    "--skip",
    type=click.Choice(DAMAGES),
    multiple=True,
    help="Leave this kind of damage as it is. May be repeated.",
)
@click.option(
    "--squeeze-spaces",
    is_flag=True,
    help="Also make every run of spaces one plain space, and trim the lines.",
)
@shared.text_options
def repair(
    skip: tuple[Damage, ...], squeeze_spaces: bool, source: str, output: str, options: RunOptions
) -> None:
    """Mend mojibake, HTML entities, stray tags, control characters and odd spaces.

    Good text stays byte for byte.

    \b
    Example:
      preproc repair web.de -o web.repaired.de
    """
    stage = LineStage([LinePass([RepairSpec(skip, squeeze_spaces)])])
    lines, (_, tally) = run(stage, [source], [output], options)
    kinds = ", ".join(f"{kind} {tally[kind]}" for kind in DAMAGES if kind not in skip)
    messages.note(f"repaired {tally[REPAIRED]} of {lines} lines: {kinds}")
