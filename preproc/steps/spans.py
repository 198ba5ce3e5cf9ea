"""The `spans` step: each tree is cut into labelled spans, whose sizes count subwords."""

from typing import Annotated

import msgspec

from preproc.dataset.streams import ALL_SPANS, SPANS, TREES
from preproc.engine.runner import run
from preproc.files.writing.output import write_output
from preproc.stages.spans import SpanStage
from preproc.steps.context import StepContext
from preproc.steps.interfaces.annotator import AnnotationJob, Annotator
from preproc.text.syntax.spans import format_vocabulary


class Spans(Annotator, frozen=True, kw_only=True, tag="spans"):
    stream = SPANS
    source = TREES
    binarized = True

    # The most subwords in a span. `AllSpans` cuts each tree at every limit from 1 up to this.
    span: Annotated[int, msgspec.Meta(ge=1, le=2**32)]

    def cache_key(self, context: StepContext) -> object:
        return self.span

    def for_training(self) -> Annotator:
        return AllSpans(span=self.span)

    def annotate(self, context: StepContext, job: AnnotationJob) -> tuple[int, dict[str, int]]:
        stage = SpanStage(
            self.span,
            job.splitters,
            counting=len(job.outputs) > 1,
            all_cuts=self.stream == ALL_SPANS,
            measures_lines=bool(context.protected),
        )
        lines, counts = run(stage, [job.source], job.outputs[:1], job.options)
        if stage.counting:
            write_output(job.outputs[1], format_vocabulary(counts).encode())
        return lines, {}


class AllSpans(Spans, frozen=True, kw_only=True, tag="spans"):
    """The cuts at every limit, of which SynST draws one each time that it sees a sentence."""

    stream = ALL_SPANS
