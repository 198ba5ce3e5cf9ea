"""The `truecase` step: each word gets its usual case."""

from collections.abc import Sequence
from pathlib import Path

from preproc.files.reading.reader import parse_file
from preproc.settings import Names
from preproc.stages.lines import count_after
from preproc.steps.context import LearningInput, Resource, StepContext
from preproc.steps.interfaces.line import FileCheck, LineStep, text_check
from preproc.text.casing.detruecaser import DetruecaserSpec
from preproc.text.casing.lowercaser import has_dotless_i
from preproc.text.casing.truecase_model import (
    EvidenceSpec,
    checked_model,
    format_model,
    supplied_model,
)
from preproc.text.casing.truecaser import TruecaserSpec
from preproc.text.languages import known_language
from preproc.text.moses.dialects import DEFAULT_DIALECT, StepDialect
from preproc.text.transform import Transform


class Truecase(LineStep, frozen=True, kw_only=True, tag="truecase"):
    shapes_tokens = True

    dialect: StepDialect = DEFAULT_DIALECT
    learn_from: Names = ("train",)
    model: Path | None = None

    def resources(self, context: StepContext) -> Sequence[Resource]:
        if self.model:
            return [Resource.copied("model", self.model, parse_file(self.model, supplied_model))]
        return [Resource("model", self._learn, self.learn_from, cache_key=self.kind)]

    def for_new_language(self) -> "Truecase":
        return Truecase()

    def _learn(self, text: LearningInput) -> bytes:
        return format_model(count_after(EvidenceSpec(), text.paths, text.options).items())

    def file_checks(self) -> dict[str, FileCheck]:
        return {"model": text_check(checked_model)}

    def transform(self, context: StepContext) -> Transform:
        return TruecaserSpec(context.files["model"], dotless_i=self._has_dotless_i(context)).load()

    def inverse(self, context: StepContext) -> Transform:
        language = known_language(context.languages[0]) or ""
        return DetruecaserSpec(language=language, dialect=self.dialect).load()

    def cache_key(self, context: StepContext) -> object:
        """Apart from the Turkish I, the learned model decides the result."""
        return (self.kind, context.escaped), self._has_dotless_i(context)

    def _has_dotless_i(self, context: StepContext) -> bool:
        return has_dotless_i(known_language(context.languages[0]), self.dialect)
