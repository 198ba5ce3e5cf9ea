"""The `truecase` step: each word gets its usual case."""

from collections.abc import Sequence
from pathlib import Path

from preproc.files.reader import parse_file
from preproc.settings import Names
from preproc.stages.lines import count_after
from preproc.steps.context import LearningInput, Resource, StepContext
from preproc.steps.interface import FileCheck, LineStep, text_check
from preproc.text.casing.truecase_model import EvidenceSpec, checked_model, format_model
from preproc.text.casing.truecaser import DetruecaserSpec, TruecaserSpec
from preproc.text.languages import known_language
from preproc.text.transform import Transform


class Truecase(LineStep, frozen=True, kw_only=True, tag="truecase"):
    shapes_tokens = defined_by_files = True

    learn_from: Names = ("train",)
    model: Path | None = None

    def resources(self, context: StepContext) -> Sequence[Resource]:
        if self.model:
            return [Resource.copied("model", self.model, parse_file(self.model, checked_model))]
        return [Resource("model", self._learn, self.learn_from, cache_key=self.kind)]

    def for_new_language(self) -> "Truecase":
        return Truecase()

    def _learn(self, text: LearningInput) -> bytes:
        return format_model(count_after(EvidenceSpec(), text.paths, text.options).items())

    def file_checks(self) -> dict[str, FileCheck]:
        return {"model": text_check(checked_model)}

    def transform(self, context: StepContext) -> Transform:
        return TruecaserSpec(context.files["model"]).load(context.native)

    def inverse(self, context: StepContext) -> Transform:
        language = known_language(context.languages[0]) or ""
        return DetruecaserSpec(language=language).load(context.native)
