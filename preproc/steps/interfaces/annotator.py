"""The interface of a step that writes an annotation beside each line."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from preproc.engine.options import RunOptions
from preproc.steps.context import StepContext
from preproc.steps.interfaces.step import Step
from preproc.text.transform import TransformSpec


class AnnotationJob(NamedTuple):
    """The files of one side of a split that is to be annotated."""

    # The input: the text, or the stream that `Annotator.source` names.
    source: Path
    # The new stream, and perhaps a file for the counts of its tokens.
    outputs: Sequence[Path]
    options: RunOptions
    # The transforms that join the text's subwords into words. None if the recipe's steps do not
    # tell, since the text may have come in subwords.
    joiners: tuple[TransformSpec, ...] | None
    # The transforms that cut an annotated word into the subwords of the final text.
    splitters: tuple[TransformSpec, ...]


class Annotator(Step, frozen=True):
    """Writes a stream, LANGUAGE_STREAM: a line beside each line of text, and filtered with it."""

    # The name of the stream to write, such as "trees".
    stream: ClassVar[str]
    # The name of the stream to read in place of the text.
    source: ClassVar[str | None] = None
    # Whether a model can predict the stream, which then gets a dictionary and `job.splitters`.
    binarized: ClassVar[bool] = False

    def annotate(self, context: StepContext, job: AnnotationJob) -> tuple[int, dict[str, int]]:
        """Write the job's outputs. Return the number of lines, and figures for the report."""
        raise NotImplementedError

    def inputs(self, context: StepContext) -> Sequence[Path]:
        """The user's files that the result depends on, such as a parser's model."""
        return ()

    def for_training(self) -> "Annotator | None":
        """The step that writes the stream's form for training, if it has one, such as all cuts."""
        return None
