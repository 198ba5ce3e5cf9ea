"""The `--dialect` option of the commands that normalize and change case."""

from typing import get_args

import click

from preproc.cli import options as shared
from preproc.text.moses.dialects import DEFAULT_DIALECT, StepDialect

dialect_option = shared.option_with_default(
    "--dialect",
    type=click.Choice(get_args(StepDialect)),
    default=DEFAULT_DIALECT,
    help="`unicode` suits every language. `sacremoses` applies Moses' rules as they are.",
)
