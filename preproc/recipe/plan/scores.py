"""Planning the steps that score pairs. Scores are a further column, and follow later filters."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from preproc.errors import PreprocError
from preproc.files.confined import own_folder
from preproc.files.versioned import write_json
from preproc.recipe.plan.graph import SCRATCH, Plan
from preproc.recipe.plan.splits import Provenance, Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.steps.context import ScoringJob, StepContext
from preproc.steps.interface import Scorer
from preproc.text.cleaning.drift import Drift

# Of a score with its line end.
SCORE_BYTES = 9


class StoredDrifts(msgspec.Struct, frozen=True):
    # For each corpus, by the lines of the whole split.
    corpora: list[list[Drift]]


@dataclass(frozen=True)
class PlannedScores:
    step: Scorer
    task: Task
    before: Provenance
    findings: Path


def plan_scores(
    plan: Plan, step: Scorer, split: Split, *, context: StepContext, files: dict[str, str]
) -> PlannedScores:
    """The column has the step's label for its name."""
    label, languages = context.label, context.languages
    if label.lower() in map(str.lower, (*split.languages, *split.columns)):
        raise PreprocError(f"{split.name} has a column {label} already; give the step a `name`")
    plan.write(split)
    split.check_columns(step.columns)
    inputs = [split.files[name] for name in (*languages, *step.columns)]
    output, findings = (
        plan.text(split.name, label, "scores"),
        plan.part(split.name, label, "drifts", "json"),
    )
    plan.extents[output] = plan.extent(split.own_corpora, label)._replace(
        per_byte=0, per_line=SCORE_BYTES
    )
    scope = split.provenance.scope(step.corpora)

    @plan.task(
        label,
        split.name,
        languages,
        inputs=[*inputs, *map(plan.learned, files.values())],
        outputs=[output, findings],
        key=step.revised(step.cache_key(context)),
        scopes=[scope],
    )
    def score(running: TaskContext) -> TaskResult:
        corpora, scratch = scope.ranges(running), own_folder(plan.part(SCRATCH))
        job = ScoringJob(inputs, output, corpora, running.options, scratch)
        lines, drifts = step.score(context.with_files(files, plan.read_learned), job)
        in_split = [
            [Drift(it.start + own.start, it.end + own.start, it.shift) for it in found]
            for found, own in zip(drifts, corpora.ranges(), strict=False)
        ]
        write_json(findings, StoredDrifts(in_split))
        return TaskResult(lines, lines)

    split.columns, split.files[label], split.scores = (*split.columns, label), output, label
    return PlannedScores(step, score, split.provenance, findings)
