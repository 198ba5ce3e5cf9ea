"""The interface of a step that splits the lines of monolingual corpora."""

from collections.abc import Callable

from preproc.steps.context import StepContext
from preproc.steps.interfaces.step import Step


class SplittingStep(Step, frozen=True):
    """Splits each line of a corpus in one language, as the corpus is read. No model stores it."""

    def splitter(self, context: StepContext) -> Callable[[str], list[str]]:
        """Build the function from a line to its pieces, once in each worker."""
        raise NotImplementedError
