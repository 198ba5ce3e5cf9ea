"""`preproc repair`."""

from typing import Any

import click

from preproc import messages
from preproc.cli import options as shared
from preproc.cli.outputs import run_transform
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
def repair(skip: tuple[Damage, ...], squeeze_spaces: bool, **text: Any) -> None:
    """Mend mojibake, HTML entities, stray tags, control characters and odd spaces.

    Good text stays byte for byte.

    \b
    Example:
      preproc repair web.de -o web.repaired.de
    """
    lines, (_, tally) = run_transform(RepairSpec(skip, squeeze_spaces), **text)
    kinds = ", ".join(f"{kind} {tally[kind]}" for kind in DAMAGES if kind not in skip)
    messages.note(f"repaired {tally[REPAIRED]} of {lines} lines: {kinds}")
