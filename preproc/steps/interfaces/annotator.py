"""The interface of a step that writes an annotation beside each line."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from preproc.engine.options import RunOptions
from preproc.steps.context import StepContext
from preproc.steps.interfaces.step import Step


class Annotator(Step, frozen=True):
    """Writes a stream, LANGUAGE_STREAM: a line beside each line of text, which follows filters."""

    stream: ClassVar[str]
    # The annotator whose stream it reads, in place of the text.
    source: ClassVar["type[Annotator] | None"] = None
    # Whether a model can predict the stream. It then measures the final text, by
    # `context.subwords`, and has a dictionary.
    binarized: ClassVar[bool] = False

    def inputs(self, context: StepContext) -> Sequence[Path]:
        """The user's files that it reads."""
        return ()

    def for_training(self) -> "Annotator | None":
        """The step for a fuller stream, if a model that reads this one is trained on that."""
        return None

    def annotate(
        self, context: StepContext, source: Path, outputs: Sequence[Path], options: RunOptions
    ) -> tuple[int, dict[str, int]]:
        """Write the stream, and its counts to any second output. Return lines and figures."""
        raise NotImplementedError
