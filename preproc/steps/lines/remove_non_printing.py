"""The `remove-non-printing` step."""

from preproc.steps.context import StepContext
from preproc.steps.interfaces.line import LineStep
from preproc.text.moses.dialects import StepDialect
from preproc.text.moses.non_printing import NonPrintingSpec
from preproc.text.transform import Transform


class RemoveNonPrinting(LineStep, frozen=True, kw_only=True, tag="remove-non-printing"):
    dialect: StepDialect = NonPrintingSpec.dialect

    def for_new_language(self) -> "RemoveNonPrinting":
        return RemoveNonPrinting()

    def transform(self, context: StepContext) -> Transform:
        return NonPrintingSpec(self.dialect).load()
