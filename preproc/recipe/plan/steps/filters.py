"""Planning the steps that judge pairs: filters and scorers.

A filter's task lists the lines that it drops. A scorer's task writes a further column, named by
the step's label, which a filter can then limit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from preproc import messages
from preproc.errors import PreprocError
from preproc.files.stored.versioned import write_json
from preproc.native.scan import COMPILED
from preproc.recipe.plan.graph import Plan, PlannedFilter, PlannedScores
from preproc.recipe.plan.passes import next_files, write_split
from preproc.recipe.plan.provenance import LineSelection
from preproc.recipe.plan.splits import Sides, Split
from preproc.recipe.plan.steps.resources import plan_pair_resources
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.recipe.plan.texts import distinct_texts, learning_texts
from preproc.stages.filter import FilterStage
from preproc.stages.ranking import run_filter
from preproc.steps.context import StepContext
from preproc.steps.interfaces.filter import FilterStep
from preproc.steps.interfaces.scorer import Scorer, ScoringJob
from preproc.steps.registry import default_scorer, score_filter
from preproc.text.cleaning.checks.drift import Drift
from preproc.text.cleaning.checks.review import LimitReview

# The default name of the column that a limit on scores reads.
SCORE = "score"


class StoredReview(msgspec.Struct, frozen=True):
    """What a filter measured, for the report's charts."""

    # The name of each verdict.
    outcomes: list[str]
    limits: list[LimitReview]


class StoredDrifts(msgspec.Struct, frozen=True):
    # For each corpus, the stretches that are out of step, by line numbers of the whole split.
    corpora: list[list[Drift]]


def plan_filter(plan: Plan, step: FilterStep, label: str) -> None:
    """Plan a filter step. By default, it gets the train and mono splits that it can judge."""
    suitable = [
        name
        for name, split in plan.splits.items()
        if (split.kind == "train" if step.needs_pairs else not split.is_held_out)
        and {*step.columns} <= {*split.columns}
    ]
    sides = plan.splits.sides_of(step, suitable or ["train"])
    # The names of the step's resources, by split and then by role.
    files: dict[str, dict[str, str]] = {}
    for languages, splits in _by_languages(sides, needs_pairs=step.needs_pairs).items():
        names = plan_pair_resources(plan, step, plan.contexts.context(languages, label))
        files |= {split.name: names for split in splits}
    sides = [(split, languages) for split, languages in sides if split.name in files]
    # This raises if the compared splits have none of the languages. One pair may lack them.
    learning_texts(plan, step.compared_splits, step.languages or plan.languages)
    use = step.score_use
    scores = _score_columns(plan, use.column, [split for split, _ in sides]) if use else {}
    for split, taken in sides:
        if column := scores.get(split.name):
            _check_scores(plan, step, split, column=column, label=label)
        plan_filtering(
            plan,
            step,
            split,
            context=plan.contexts.context(taken, label),
            files=files[split.name],
            scores=column,
        )


def plan_filtering(
    plan: Plan,
    step: FilterStep,
    split: Split,
    *,
    context: StepContext,
    files: dict[str, str],
    scores: str | None = None,
    also_compared: Sequence[Path] = (),
) -> None:
    """Filter one split by the context's languages. Its other files follow in a second task.

    `files` has the names of the step's resources by role, and `scores` the score column if it reads
    one. `also_compared` has text to compare with, besides the step's `compared_splits`.
    """
    label, languages = context.label, context.languages
    context = replace(context, has_scores=bool(scores))
    others = plan.splits.select(step.compared_splits)
    if any(other is split for other in others):
        raise PreprocError(f"comparing {split.name} with itself would leave nothing of it")
    compared = [
        *(path for language in languages for path in distinct_texts(plan, others, language)),
        *also_compared,
    ]
    write_split(plan, split)
    split.check_columns(step.columns)
    names = [*languages, *step.columns, *filter(None, [scores])]
    inputs = [split.files[name] for name in names]
    texts = next_files(plan, split, names, label)
    listing = plan.paths.part(split.name, label, "rejected")
    findings = plan.paths.part(split.name, label, "review.json")
    scope = split.provenance.scope(step.corpora)

    @plan.task(
        label,
        split.name,
        languages,
        inputs=[*inputs, *compared, *map(plan.contexts.learned, files.values())],
        texts=texts,
        outputs=[listing, findings],
        key=step.revised(step.cache_key(context)),
        scopes=[scope],
    )
    def task(running: TaskContext) -> TaskResult:
        options = step.run_options(running.options, context)
        judge = step.judge(
            context.with_files(files, plan.contexts.read_learned), running.blocks(*compared)
        )
        stage = FilterStage(judge, rejected=True, corpora=scope.ranges(running), reviews=COMPILED)
        total = run_filter(stage, inputs, [*texts, listing], options, scratch=plan.paths.scratch)
        if not total.kept and total.counts.get("overlap") and split.kind == "train":
            advice = " and take `exclude` out" if step in plan.recipe.steps else ""
            raise PreprocError(
                f"nothing is left of {split.name} to train on without the lines that are in a "
                "valid or test set too; give those sets other text, or put keep_overlap = true "
                f"at the top of the recipe{advice}"
            )
        limits = total.review.by_limit() if total.review else []
        write_json(findings, StoredReview(["kept", *total.counts], limits))
        return TaskResult(total.lines, total.kept, total.counts)

    planned = PlannedFilter(label, task, split.provenance, listing, findings)
    plan.filters.append(planned)

    def dropped(running: TaskContext) -> Iterator[int]:
        return (int(row[0]) - 1 for row in planned.rows())

    split.provenance = split.provenance.after(LineSelection(task, dropped, keep=False))
    if rest := [name for name in split.files if name not in names]:
        before = [split.files[name] for name in rest]
        after = next_files(plan, split, rest, label)

        @plan.task(
            f"follow {label}",
            split.name,
            rest,
            inputs=[*before, listing],
            texts=after,
            key="follow",
        )
        def follow(running: TaskContext) -> TaskResult:
            return running.write_selection(before, [*after], dropped, keep=False)


def plan_scorer(plan: Plan, step: Scorer, label: str) -> None:
    """Plan a scorer on each of its splits, and then a filter if the step limits its scores."""
    groups = _by_languages(plan.splits.sides_of(step, ["train"]), needs_pairs=True)
    for pair, splits in groups.items():
        context = plan.contexts.context(pair, label)
        files = plan_pair_resources(plan, step, context)
        for split in splits:
            _plan_scoring(plan, step, split, context=context, files=files)
    if step.min_score is not None or step.keep_best is not None:
        scored = [split.name for splits in groups.values() for split in splits]
        plan_filter(plan, score_filter(step, label, scored), label)


def _plan_scoring(
    plan: Plan, step: Scorer, split: Split, *, context: StepContext, files: dict[str, str]
) -> None:
    label, languages = context.label, context.languages
    if label.lower() in map(str.lower, (*split.languages, *split.columns)):
        raise PreprocError(f"{split.name} has a column {label} already; give the step a `name`")
    write_split(plan, split)
    split.check_columns(step.columns)
    inputs = [split.files[name] for name in (*languages, *step.columns)]
    output = plan.paths.text(split.name, label, "scores")
    findings = plan.paths.part(split.name, label, "drifts", "json")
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
        corpora = scope.ranges(running)
        job = ScoringJob(inputs, output, corpora, running.options, plan.paths.scratch)
        lines, drifts = step.write_scores(
            context.with_files(files, plan.contexts.read_learned), job
        )
        in_split = [
            [
                Drift(corpus.start + drift.start, corpus.start + drift.end, drift.shift)
                for drift in in_corpus
            ]
            for in_corpus, corpus in zip(drifts, corpora.ranges(), strict=False)
        ]
        write_json(findings, StoredDrifts(in_split))
        return TaskResult(lines, lines)

    split.columns, split.files[label], split.scores = (*split.columns, label), output, label
    plan.scorers.append(PlannedScores(step, score, split.provenance, findings))


def _score_columns(plan: Plan, named: str | None, splits: Sequence[Split]) -> dict[str, str]:
    """The column that a filter's limits on scores read, by split.

    That is the `named` one, else the latest scores, else a column `score`. Failing those, the
    default scorer is planned. A mono split without scores is left out, if there are other splits.
    """

    def column_of(split: Split) -> str | None:
        return named or split.scores or (SCORE if SCORE in split.columns else None)

    scored = [
        split for split in splits if len(split.languages) > 1 or column_of(split) in split.columns
    ] or splits
    if lacking := [split.name for split in scored if not column_of(split)]:
        plan_scorer(plan, default_scorer(lacking), plan.paths.new_label(SCORE))
    return {split.name: column_of(split) or SCORE for split in scored}


def _check_scores(plan: Plan, step: FilterStep, split: Split, *, column: str, label: str) -> None:
    """Refuse limits that cannot work on this column, and warn of corpora that it leaves out."""
    split.check_columns([column])
    scorer = next((scored.step for scored in plan.scorers if scored.task.steps == (column,)), None)
    min_score = step.score_use.min_score if step.score_use else None
    if scorer and scorer.gives_probabilities and not 0 <= (min_score or 0) < 1:
        raise PreprocError("the scorer gives 0 to 1, so `min_score` must lie between; try 0.5")
    corpora = [corpus for corpus in split.provenance.present if corpus.is_among(step.corpora)]
    unscored = [
        corpus.name
        for corpus in corpora
        if not (corpus.is_among(scorer.corpora) if scorer else column in corpus.extra_columns)
    ]
    problem = f"the scores in {column!r} leave out {', '.join(unscored)}"
    if len(unscored) == len(corpora):
        raise PreprocError(f"{problem}, and so all that it applies to")
    if unscored:
        messages.warn(
            f"{label}: {problem}, where no pair can go for its score; if that is meant, "
            "name the others in `corpora`"
        )


def _by_languages(sides: Sides, *, needs_pairs: bool) -> dict[tuple[str, ...], list[Split]]:
    """Group the splits, since a filter or a scorer has separate files for each language pair.

    A step that needs pairs skips the pairs of which its `languages` have only one side.
    """
    groups: dict[tuple[str, ...], list[Split]] = {}
    has_pairs = any(len(languages) > 1 for _, languages in sides)
    for split, languages in sides:
        if len(languages) > 1 or not needs_pairs:
            groups.setdefault((*languages,), []).append(split)
        elif not has_pairs or len(split.languages) == 1:
            raise PreprocError(
                f"it judges pairs, but would get only {languages[0]} of {split.name}"
            )
    return groups
