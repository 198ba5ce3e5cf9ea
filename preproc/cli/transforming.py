"""Running transforms as a text command."""

from preproc.engine.options import RunOptions
from preproc.engine.runner import check_distinct, run
from preproc.files.output import open_output
from preproc.stages.lines import LineStage
from preproc.text.transform import TransformSpec
from preproc.text.vocabulary.counts import WordCounts


def run_transform(
    spec: TransformSpec, source: str, output: str, *, options: RunOptions, counts: str | None = None
) -> None:
    stage = LineStage((spec,), options.native, counts=counts is not None)
    if counts is None:
        run(stage, [source], [output], options)
        return
    check_distinct([output, counts])
    # Opened first, so that a bad path is found before the work.
    with open_output(counts) as listing:

        def write_counts(total: WordCounts) -> None:
            listing.write(total.listing())
            listing.finish()

        run(stage, [source], [output], options, before_commit=write_counts)
