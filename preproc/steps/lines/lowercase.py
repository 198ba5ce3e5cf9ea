"""The `lowercase` step."""

from preproc.steps.context import StepContext
from preproc.steps.interfaces.line import LineStep
from preproc.text.casing.lowercaser import LowercaserSpec, has_dotless_i
from preproc.text.languages import known_language
from preproc.text.moses.dialects import DEFAULT_DIALECT, StepDialect
from preproc.text.transform import Transform


class Lowercase(LineStep, frozen=True, kw_only=True, tag="lowercase"):
    shapes_tokens = word_by_word = lowercases = True

    dialect: StepDialect = DEFAULT_DIALECT

    def for_new_language(self) -> "Lowercase":
        return Lowercase()

    def cache_key(self, context: StepContext) -> object:
        return self.kind, self._spec(context), context.escaped

    def transform(self, context: StepContext) -> Transform:
        return self._spec(context).load()

    def _spec(self, context: StepContext) -> LowercaserSpec:
        return LowercaserSpec(has_dotless_i(known_language(context.languages[0]), self.dialect))
