"""The `parse` step: a constituency tree for each line."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.parsers.command import DEFAULT_TIMEOUT
from preproc.settings import Seconds
from preproc.stages.parse import ParseStage, parse_stage
from preproc.steps.context import StepContext
from preproc.steps.interfaces.annotator import Annotator
from preproc.text.languages import language_code


class Parse(Annotator, frozen=True, kw_only=True, tag="parse"):
    stream = "trees"

    model: str | None = None
    command: str | None = None
    timeout: Seconds = DEFAULT_TIMEOUT

    def inputs(self, context: StepContext) -> Sequence[Path]:
        return self._stage(context).parser.files

    def cache_key(self, context: StepContext) -> object:
        return self._language(context), self.command, context.has_whole_words

    def annotate(
        self, context: StepContext, source: Path, outputs: Sequence[Path], options: RunOptions
    ) -> tuple[int, dict[str, int]]:
        lines, counts = run(self._stage(context), [source], outputs, options)
        counts.warn()
        return lines, asdict(counts)

    def _language(self, context: StepContext) -> str:
        return language_code(context.languages[0]) if self.command is None else ""

    def _stage(self, context: StepContext) -> ParseStage:
        language, folder = self._language(context), context.recipe_folder
        stage = parse_stage(language, self.model, self.command, timeout=self.timeout, folder=folder)
        return replace(stage, joins_subwords=not context.has_whole_words)
