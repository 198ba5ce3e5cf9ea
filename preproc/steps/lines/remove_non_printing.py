"""The `remove-non-printing` step."""

from preproc.steps.context import StepContext
from preproc.steps.interface import LineStep
from preproc.text.moses.normalizer import NonPrintingSpec
from preproc.text.transform import Transform


class RemoveNonPrinting(LineStep, frozen=True, tag="remove-non-printing"):
    harms_scripts = True

    def transform(self, context: StepContext) -> Transform:
        return NonPrintingSpec().load(context.native)
