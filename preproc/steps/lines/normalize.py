"""The `normalize` step: Moses' punctuation normalizer."""

import msgspec

from preproc.steps.context import StepContext
from preproc.steps.interface import LineStep
from preproc.text.moses.normalizer import NormalizerSpec
from preproc.text.transform import Transform


class Normalize(LineStep, frozen=True, kw_only=True, tag="normalize"):
    has_language_rules = True

    normalize_quote_commas: bool = NormalizerSpec.quote_commas
    normalize_numbers: bool = NormalizerSpec.numbers
    replace_unicode_puncts: bool = NormalizerSpec.unicode_punctuation
    remove_control_chars: bool = NormalizerSpec.remove_controls
    compose: bool = NormalizerSpec.compose

    def for_new_language(self) -> "Normalize":
        """It may need its joiners, or its own punctuation."""
        return msgspec.structs.replace(
            self, replace_unicode_puncts=False, remove_control_chars=False
        )

    def transform(self, context: StepContext) -> Transform:
        return NormalizerSpec(
            context.rules,
            quote_commas=self.normalize_quote_commas,
            numbers=self.normalize_numbers,
            unicode_punctuation=self.replace_unicode_puncts,
            remove_controls=self.remove_control_chars,
            compose=self.compose and context.compose,
        ).load(context.native)
