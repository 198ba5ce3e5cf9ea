"""Running a text command's stage, and keeping its outputs off the files that it needs."""

import os
from collections.abc import Callable, Iterable

import click

from preproc.engine.options import RunOptions
from preproc.engine.runner import check_distinct, run
from preproc.engine.stage import Stage, Total
from preproc.files.output import open_output
from preproc.files.paths import is_stream
from preproc.stages.lines import LinePass, LineStage
from preproc.text.transform import TransformSpec


def run_transform(
    *specs: TransformSpec, options: RunOptions, counts: str | None = None, **paths: str
) -> None:
    stage = LineStage([LinePass(specs, counts is not None)], options.native)
    run_counting(stage, lambda total: total.counts[0].listing(), counts, options=options, **paths)


def run_counting(
    stage: Stage[Total],
    listing_of: Callable[[Total], bytes],
    counts: str | None,
    *,
    source: str,
    output: str,
    options: RunOptions,
) -> None:
    """Run the stage, and write the listing of its total to `counts`, if that is given."""
    if counts is None:
        run(stage, [source], [output], options)
        return
    check_distinct([output, counts])
    # Opened first, so that a bad path is found before the work.
    with open_output(counts) as listing:

        def write_counts(total: Total) -> None:
            listing.write(listing_of(total))
            listing.finish()

        run(stage, [source], [output], options, before_commit=write_counts)


def refuse_overwriting(output: str | None, option: str, read: Iterable[str | None]) -> None:
    """A result may replace the text that it was made from, but no other file that is read."""
    real = {os.path.realpath(path) for path in read if path}
    if output and not is_stream(output) and os.path.realpath(output) in real:
        raise click.UsageError(f"{output} would be written over; give {option} another name.")
