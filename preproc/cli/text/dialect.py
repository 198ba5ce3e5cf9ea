"""The `--dialect` option of the commands that normalize and change case."""

from preproc.cli import options as shared
from preproc.text.moses.dialects import DEFAULT_DIALECT, StepDialect

dialect_option = shared.dialect_option(
    StepDialect,
    DEFAULT_DIALECT,
    "`unicode` suits every language. `sacremoses` applies Moses' rules as they are.",
)
