"""The `parse` step: a constituency tree for each line."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from preproc.dataset.streams import TREES
from preproc.engine.runner import run
from preproc.parsers.command import DEFAULT_TIMEOUT
from preproc.settings import Seconds
from preproc.stages.parse import ParseStage, parse_stage
from preproc.steps.context import StepContext
from preproc.steps.interfaces.annotator import AnnotationJob, Annotator
from preproc.text.languages import language_code
from preproc.text.syntax.sentences import warn_of_flat_trees


class Parse(Annotator, frozen=True, kw_only=True, tag="parse"):
    stream = TREES

    # A spaCy model, or else a command that writes bracketed trees.
    model: str | None = None
    command: str | None = None
    timeout: Seconds = DEFAULT_TIMEOUT

    def inputs(self, context: StepContext) -> Sequence[Path]:
        return self._stage(context).parser.files

    def cache_key(self, context: StepContext) -> object:
        return self._language(context), self.command

    def annotate(self, context: StepContext, job: AnnotationJob) -> tuple[int, dict[str, int]]:
        stage = replace(self._stage(context), joiners=job.joiners)
        lines, counts = run(stage, [job.source], job.outputs, job.options)
        warn_of_flat_trees(counts)
        return lines, {key: counts[key] for key in ("sentences", "too_long", "failed")}

    def _language(self, context: StepContext) -> str:
        return language_code(context.languages[0]) if self.command is None else ""

    def _stage(self, context: StepContext) -> ParseStage:
        language, folder = self._language(context), context.recipe_folder
        return parse_stage(language, self.model, self.command, timeout=self.timeout, folder=folder)
