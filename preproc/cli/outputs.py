"""Running a text command's stage, and keeping its outputs off the files that it needs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from preproc.engine.options import RunOptions
from preproc.engine.runner import check_distinct, run
from preproc.engine.stage import Stage, Total
from preproc.files.paths import is_stream, split_member, stands_for
from preproc.files.writing.output import Output, open_output
from preproc.stages.lines import LinePass, LineStage
from preproc.text.transform import TransformSpec

# A folder with one of these files may be a work folder, a model or an export.
MARKERS = ".preproc-run", ".ledger.json", "prepared.json", "model.json", "export.json"


def run_transform(
    *specs: TransformSpec, options: RunOptions, counts: str | None = None, **files: Any
) -> None:
    """Pass each line through the transforms. `files` are as for `run_counting`."""
    stage = LineStage([LinePass(specs, counts is not None)])
    run_counting(stage, lambda total: total.counts[0].listing(), counts, options=options, **files)


def run_counting(
    stage: Stage[Total],
    listing_of: Callable[[Total], bytes],
    counts: str | None,
    *,
    source: str,
    output: str,
    options: RunOptions,
    needs: Sequence[str | None] = (),
) -> None:
    """Run a stage from `source` to `output`, and write `listing_of(total)` to `counts`, if given.

    `needs` are the other files that the command reads, such as codes. No output may replace one.
    """
    refuse_overwriting(output, "-o", needs, texts=[source])
    check_distinct([output, *filter(None, [counts])])
    with open_outputs({"the counts": [counts]}, [source, *needs]) as listings:

        def write_counts(total: Total) -> None:
            for listing in listings:
                listing.write(listing_of(total))
                listing.finish()

        run(stage, [source], [output], options, before_commit=write_counts)


@contextmanager
def open_outputs(
    paths: Mapping[str, Sequence[str | None]], read: Sequence[str | None]
) -> Iterator[list[Output]]:
    """Check and open a command's outputs before its work, and commit them if the block ends well.

    `paths` has the files that each option names, of which a None is left out. None of them may
    be one of the files in `read`.
    """
    named = [(path, option) for option in paths for path in paths[option] if path is not None]
    check_distinct([path for path, _ in named])
    for path, option in named:
        refuse_overwriting(path, option, read)
    with ExitStack() as stack:
        outputs = [stack.enter_context(open_output(path)) for path, _ in named]
        yield outputs
        for output in outputs:
            output.finish()  # all are complete before the first appears


def refuse_overwriting(
    output: str | None, option: str, read: Iterable[str | None], *, texts: Sequence[str] = ()
) -> None:
    """Refuse an output that is one of the files in `read`, or in a work folder, model or export.

    It may replace one of `texts`, the inputs that it is made from, as editing in place does.
    `option` is how the message refers to the output.
    """
    if not output or is_stream(output):
        return
    archives = (archive for archive, member in map(split_member, texts) if member)
    if any(stands_for(path, output) for path in (*filter(None, read), *archives)):
        raise click.UsageError(f"{output} would be written over; give {option} another name.")
    if not any(stands_for(text, output) for text in texts) and (folder := _stored_in(output)):
        raise click.UsageError(
            f"{output} would be written over, and {folder} needs it; give {option} another name."
        )


def _stored_in(output: str) -> str | None:
    """The work folder, model or export whose record lists this file, if any does."""
    for path in filter(os.path.exists, (os.path.abspath(output), os.path.realpath(output))):
        root = path
        for _ in range(3):  # no stored file lies deeper than text/parts/
            root = os.path.dirname(root)
            if any(os.path.exists(os.path.join(root, marker)) for marker in MARKERS):
                from preproc.files.stored.folder import (  # slow to import
                    EXPORT,
                    MODEL,
                    WORK,
                    Folder,
                )

                name = os.path.relpath(path, root)
                if any(Folder(root, kind).made(name) for kind in (WORK, MODEL, EXPORT)):
                    return os.path.relpath(root)
    return None
