"""The `repair` step: mojibake, HTML entities, stray tags, control characters and odd spaces."""

from preproc.steps.context import StepContext
from preproc.steps.interfaces.line import LineStep
from preproc.text.repair.repairer import Damage, RepairSpec
from preproc.text.transform import Transform


class Repair(LineStep, frozen=True, kw_only=True, tag="repair"):
    only_mends = True

    skip: tuple[Damage, ...] = RepairSpec.skip
    squeeze_spaces: bool = RepairSpec.squeeze_spaces

    def transform(self, context: StepContext) -> Transform:
        # A tokenizer's entities are no damage.
        skip: tuple[Damage, ...] = (*self.skip, "entities") if context.escaped else self.skip
        return RepairSpec(skip, self.squeeze_spaces).load_tallying(context.tally)
