"""Running a text command's stage, and keeping its outputs off the files that it needs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from preproc.engine.options import RunOptions
from preproc.engine.runner import Outcome, check_distinct, run
from preproc.engine.stage import Stage, Total
from preproc.files.paths import is_stream, split_member, stands_for
from preproc.files.writing.output import Output, open_output
from preproc.stages.lines import LinePass, LineStage, LineTotal
from preproc.text.transform import TransformSpec

# A folder with one of these files may be a work folder, a model or an export.
MARKERS = ".preproc-run", ".ledger.json", "prepared.json", "model.json", "export.json"


def run_transform(
    *specs: TransformSpec, counts: str | None = None, **arguments: Any
) -> Outcome[LineTotal]:
    """Pass each line through the transforms. The other `arguments` are those of `run_stage`.

    `counts` is a file for the word counts of the result.
    """
    stage = LineStage([LinePass(specs, counts is not None)])
    return run_stage(stage, counts, lambda total: total.counts[0].listing(), **arguments)


def run_stage(
    stage: Stage[Total],
    counts: str | None = None,
    format_counts: Callable[[Any], bytes] = bytes,
    *,
    source: str,
    output: str,
    options: RunOptions,
    needs: Sequence[str | None] = (),
) -> Outcome[Total]:
    """Run a stage from `source` to `output`. The file `counts` gets `format_counts(total)`.

    `needs` are the other files that the command reads, such as codes. No output may replace one.
    """
    refuse_overwriting(output, "-o", needs, texts=[source])
    check_distinct([output, *filter(None, [counts])])
    with open_outputs({"the counts": [counts]}, [source, *needs]) as listings:

        def write_counts(total: Total) -> None:
            for listing in listings:
                listing.write(format_counts(total))
                listing.finish()

        return run(stage, [source], [output], options, before_commit=write_counts)


@contextmanager
def open_outputs(
    paths: Mapping[str, Sequence[str | None]], read: Sequence[str | None]
) -> Iterator[list[Output]]:
    """Check and open a command's outputs before its work, and commit them if the block ends well.

    `paths` has the files by the option that names them, as in `{"-o": ["codes"]}`; a None is
    skipped. No output may replace one of the files in `read`.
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

    The output may replace one of `texts`, the inputs that it is made from, to edit that in place.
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
