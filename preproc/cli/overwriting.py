"""A result may replace the text that it was made from, but no other file that is read."""

import os
from collections.abc import Iterable

import click

from preproc.files.paths import is_stream


def refuse_overwriting(output: str | None, option: str, read: Iterable[str | None]) -> None:
    real = {os.path.realpath(path) for path in read if path}
    if output and not is_stream(output) and os.path.realpath(output) in real:
        raise click.UsageError(f"{output} would be written over; give {option} another name.")
