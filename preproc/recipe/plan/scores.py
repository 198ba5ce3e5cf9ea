"""Planning the steps that score pairs. Scores are a further column, and follow later filters."""

from collections.abc import Sequence

import msgspec

from preproc import messages
from preproc.errors import PreprocError
from preproc.files.versioned import write_json
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.passes import write_split
from preproc.recipe.plan.provenance import PlannedScores
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.steps.context import StepContext
from preproc.steps.interfaces.filter import FilterStep
from preproc.steps.interfaces.scorer import Scorer, ScoringJob
from preproc.text.cleaning.checks.drift import Drift


class StoredDrifts(msgspec.Struct, frozen=True):
    # For each corpus, by the lines of the whole split.
    corpora: list[list[Drift]]


def plan_scores(
    plan: Plan, step: Scorer, split: Split, *, context: StepContext, files: dict[str, str]
) -> None:
    """The column has the step's label for its name."""
    label, languages = context.label, context.languages
    if label.lower() in map(str.lower, (*split.languages, *split.columns)):
        raise PreprocError(f"{split.name} has a column {label} already; give the step a `name`")
    write_split(plan, split)
    split.check_columns(step.columns)
    inputs = [split.files[name] for name in (*languages, *step.columns)]
    output, findings = (
        plan.paths.text(split.name, label, "scores"),
        plan.paths.part(split.name, label, "drifts", "json"),
    )
    scope = split.provenance.scope(step.corpora)

    @plan.task(
        label,
        split.name,
        languages,
        inputs=[*inputs, *map(plan.contexts.learned, files.values())],
        outputs=[output, findings],
        key=step.revised(step.cache_key(context)),
        scopes=[scope],
    )
    def score(running: TaskContext) -> TaskResult:
        corpora, scratch = scope.ranges(running), plan.paths.scratch
        job = ScoringJob(inputs, output, corpora, running.options, scratch)
        lines, drifts = step.write_scores(
            context.with_files(files, plan.contexts.read_learned), job
        )
        in_split = [
            [Drift(it.start + own.start, it.end + own.start, it.shift) for it in found]
            for found, own in zip(drifts, corpora.ranges(), strict=False)
        ]
        write_json(findings, StoredDrifts(in_split))
        return TaskResult(lines, lines)

    split.columns, split.files[label], split.scores = (*split.columns, label), output, label
    plan.scorers.append(PlannedScores(step, score, split.provenance, findings))


def check_scores(
    step: FilterStep, split: Split, scorers: Sequence[PlannedScores], *, column: str, label: str
) -> None:
    """Whether the filter's limits can work on this column."""
    split.check_columns([column])
    scorer = next((each.step for each in scorers if each.task.steps == (column,)), None)
    min_score = step.score_use.min_score if step.score_use else None
    if scorer and scorer.gives_probabilities and not 0 <= (min_score or 0) < 1:
        raise PreprocError("the scorer gives 0 to 1, so `min_score` must lie between; try 0.5")
    corpora = [each for each in split.provenance.present if each.is_among(step.corpora)]
    unscored = [
        each.name
        for each in corpora
        if not (each.is_among(scorer.corpora) if scorer else column in each.extra_columns)
    ]
    problem = f"the scores in {column!r} leave out {', '.join(unscored)}"
    if len(unscored) == len(corpora):
        raise PreprocError(f"{problem}, and so all that it applies to")
    if unscored:
        messages.warn(
            f"{label}: {problem}, where no pair can go for its score; if that is meant, "
            "name the others in `corpora`"
        )
