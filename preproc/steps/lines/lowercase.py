"""The `lowercase` step."""

from preproc.steps.context import StepContext
from preproc.steps.interface import LineStep
from preproc.text.casing.lowercaser import LowercaserSpec
from preproc.text.transform import Transform


class Lowercase(LineStep, frozen=True, tag="lowercase"):
    shapes_tokens = word_by_word = lowercases = True

    def transform(self, context: StepContext) -> Transform:
        return LowercaserSpec().load(context.native)
