"""The filter that every recipe gets: a pair goes if a side is in a valid or test set."""

from collections.abc import Sequence

from preproc.settings import Names
from preproc.steps.context import StepContext
from preproc.steps.interfaces.filter import Filter
from preproc.text.cleaning.verdicts import Judge


class HeldOutOverlap(Filter, frozen=True, kw_only=True, tag="overlap"):
    chunk_size = 1 << 20

    # The valid and test sets.
    held_out: Names

    @property
    def compared_splits(self) -> Sequence[str]:
        return self.held_out

    def judge(self, context: StepContext) -> Judge:
        def verdicts(sides: Sequence[bytes]) -> bytearray:
            marks = bytearray(sides[0].count(b"\n"))
            if context.compared:
                for text in sides:
                    context.compared.mark(text, marks, 1)
            return marks

        return verdicts
