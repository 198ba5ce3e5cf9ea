"""The `spans` step: each tree is cut into labelled spans, whose sizes count subwords."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from preproc.dataset.streams import ALL_SPANS, SPANS
from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.files.output import write_output
from preproc.stages.spans import SpanStage
from preproc.steps.context import StepContext
from preproc.steps.interfaces.annotator import Annotator
from preproc.steps.parse import Parse
from preproc.text.syntax.spans import format_vocabulary


class Spans(Annotator, frozen=True, kw_only=True, tag="spans"):
    stream = SPANS
    source = Parse
    binarized = True

    # A span is counted once for each limit up to this, and counts have a limit of their own.
    span: Annotated[int, msgspec.Meta(ge=1, le=2**32)]

    def cache_key(self, context: StepContext) -> object:
        return self.span

    def for_training(self) -> Annotator:
        return AllSpans(span=self.span)

    def annotate(
        self, context: StepContext, source: Path, outputs: Sequence[Path], options: RunOptions
    ) -> tuple[int, dict[str, int]]:
        stage = SpanStage(
            self.span,
            context.subwords,
            counting=len(outputs) > 1,
            all_cuts=self.stream == ALL_SPANS,
            measures_lines=bool(context.protected),
        )
        lines, counts = run(stage, [source], outputs[:1], options)
        if stage.counting:
            write_output(outputs[1], format_vocabulary(counts).encode())
        return lines, {}


class AllSpans(Spans, frozen=True, kw_only=True, tag="spans"):
    """The cuts at every limit, of which SynST draws one each time that it sees a sentence."""

    stream = ALL_SPANS
