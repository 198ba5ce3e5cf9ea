"""Planning the steps that take lines out of a split: filters and hold-outs."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from preproc.corpus.settings import kind_of
from preproc.errors import PreprocError
from preproc.files.reader import read_blocks
from preproc.files.versioned import write_json
from preproc.native.scan import COMPILED
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.mixture.linked import LinkedDraw
from preproc.recipe.plan.passes import next_files, write_split
from preproc.recipe.plan.provenance import LineNumbers, LineSelection, PlannedFilter, Scope
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.recipe.plan.texts import distinct_texts
from preproc.stages.filter import FilterStage
from preproc.stages.ranking import run_filter
from preproc.steps.context import StepContext
from preproc.steps.interfaces.filter import FilterStep
from preproc.steps.interfaces.sampler import Sampler
from preproc.text.cleaning.checks.review import LimitReview
from preproc.text.selection import SelectionSpec

Paths = Sequence[Path]


class StoredReview(msgspec.Struct, frozen=True):
    # The name of each verdict.
    outcomes: list[str]
    limits: list[LimitReview]


def plan_filter(
    plan: Plan,
    step: FilterStep,
    split: Split,
    *,
    context: StepContext,
    files: dict[str, str],
    scores: str | None = None,
    also_compared: Sequence[Path] = (),
) -> None:
    """The filter judges the context's languages, and the split's other files follow.

    `scores` names the score column, if the step reads one.
    """
    label, languages = context.label, context.languages
    context = replace(context, has_scores=bool(scores))
    key = step.revised(step.cache_key(context))
    others = plan.splits.select(step.compared_splits)
    if any(other is split for other in others):
        raise PreprocError(f"comparing {split.name} with itself would leave nothing of it")
    compared = [path for language in languages for path in distinct_texts(plan, others, language)]
    compared += also_compared
    write_split(plan, split)
    split.check_columns(step.columns)
    names = [*languages, *step.columns, *filter(None, [scores])]
    inputs = [split.files[name] for name in names]
    texts = next_files(plan, split, names, label)
    listing, findings = (
        plan.paths.part(split.name, label, end) for end in ("rejected", "review.json")
    )
    scope = split.provenance.scope(step.corpora)

    @plan.task(
        label,
        split.name,
        languages,
        inputs=[*inputs, *compared, *map(plan.contexts.learned, files.values())],
        texts=texts,
        outputs=[listing, findings],
        key=key,
        scopes=[scope],
    )
    def task(running: TaskContext) -> TaskResult:
        options = step.run_options(running.options, context)
        blocks = (block for path in compared for block in read_blocks(path, options.reading))
        judge = step.judge(context.with_files(files, plan.contexts.read_learned), blocks)
        stage = FilterStage(judge, rejected=True, corpora=scope.ranges(running), reviews=COMPILED)
        total = run_filter(stage, inputs, [*texts, listing], options, scratch=plan.paths.scratch)
        if not total.kept and total.counts.get("overlap") and kind_of(split.name) == "train":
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

    def numbers(running: TaskContext) -> Iterator[int]:
        return (int(row[0]) - 1 for row in planned.rows())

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
            return _select(running, before, [*after], numbers=numbers, keep=False)

    split.provenance = split.provenance.after(LineSelection(task, numbers, keep=False))


def plan_hold_out(plan: Plan, step: Sampler, splits: Sequence[Split], *, label: str) -> None:
    """Move lines from each of the splits, one for each language pair, into a new split."""
    for split in splits:
        write_split(plan, split)
    draw = LinkedDraw(step, {split.name: _drawn_from(split, step) for split in splits})
    for split in splits:
        into = step.into + split.name.removeprefix(split.base)
        if into in plan.splits:
            raise PreprocError(f"the split {into} exists already; set `into` to a new one")
        plan.splits[into] = held = split.fork(into)
        before, scope = split.provenance, draw.scopes[split.name]
        linked = draw.splits if split.name in draw.splits else []
        numbers = partial(draw.numbers, split.name)
        for part, keep in (held, True), (split, False):
            key: object = (
                step.revised(step.cache_key(plan.contexts.context(split.languages, label))),
                keep,
            )
            inputs = [*part.files.values()]
            texts = next_files(plan, part, [*part.files], label)
            task = plan.task(
                label,
                part.name,
                part.files,
                inputs=inputs,
                texts=texts,
                upstream=[task for name in linked for task in draw.scopes[name].provenance.tasks],
                scopes=[] if all(scope.chosen) else [scope],
                key=(key, draw.cache_key) if linked else key,
            )(partial(_select, inputs=inputs, outputs=[*texts], numbers=numbers, keep=keep))
            part.provenance = before.after(LineSelection(task, numbers, keep, is_hold_out=True))
        absent = {at for at, is_chosen in enumerate(scope.chosen) if not is_chosen}
        held.provenance = replace(held.provenance, absent=before.absent | absent)
        plan.hold_outs[held.provenance.selections[-1].task] = split.name


def _drawn_from(split: Split, step: Sampler) -> Scope:
    """A model's output is no reference, so real corpora come first."""
    real = tuple(not corpus.synthetic for corpus in split.provenance.corpora)
    scope = split.provenance.scope(step.corpora)
    return scope._replace(chosen=real) if any(real) and not step.corpora else scope


def _select(
    running: TaskContext, inputs: Paths, outputs: Paths, *, numbers: LineNumbers, keep: bool
) -> TaskResult:
    chosen = array("q", numbers(running))
    specs = [[SelectionSpec(chosen, keep)]] * len(inputs)
    read = running.write_sides(inputs, specs, outputs).lines_in
    return TaskResult(read, len(chosen) if keep else (read or 0) - len(chosen))
