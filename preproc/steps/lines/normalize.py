"""The `normalize` step: Moses' punctuation normalizer."""

from preproc.steps.context import StepContext
from preproc.steps.interfaces.line import LineStep
from preproc.text.moses.dialects import StepDialect
from preproc.text.moses.normalizer import NormalizerSpec
from preproc.text.transform import Transform


class Normalize(LineStep, frozen=True, kw_only=True, tag="normalize"):
    has_language_rules = True

    dialect: StepDialect = NormalizerSpec.dialect
    normalize_quote_commas: bool | None = NormalizerSpec.quote_commas
    normalize_numbers: bool | None = NormalizerSpec.numbers
    replace_unicode_puncts: bool = NormalizerSpec.unicode_punctuation
    remove_control_chars: bool = NormalizerSpec.remove_controls
    compose: bool = NormalizerSpec.compose

    def for_new_language(self) -> "Normalize":
        """The model's other choices may not suit the new language's punctuation and numbers."""
        return Normalize(remove_control_chars=self.remove_control_chars, compose=self.compose)

    def transform(self, context: StepContext) -> Transform:
        return NormalizerSpec(
            context.rules,
            quote_commas=self.normalize_quote_commas,
            numbers=self.normalize_numbers,
            unicode_punctuation=self.replace_unicode_puncts,
            remove_controls=self.remove_control_chars,
            compose=self.compose and context.compose,
            dialect=self.dialect,
        ).load()
