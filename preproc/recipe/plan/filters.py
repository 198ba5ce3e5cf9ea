"""Planning the steps that take lines out of a split: filters and hold-outs."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec

from preproc.corpus.settings import kind_of
from preproc.errors import DamagedFile, PreprocError
from preproc.files.options import ReadOptions
from preproc.files.reader import read_blocks
from preproc.files.versioned import write_json
from preproc.native.scan import COMPILED
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.mixture.linked import LinkedDraw
from preproc.recipe.plan.splits import LineNumbers, LineSelection, Provenance, Scope, Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.stages.filter import FilterStage
from preproc.stages.ranking import run_filter
from preproc.steps.context import StepContext
from preproc.steps.interfaces.filter import Filter
from preproc.steps.interfaces.sampler import Sampler
from preproc.text.cleaning.checks.review import LimitReview
from preproc.text.cleaning.duplicates import KnownLines
from preproc.text.selection import SelectionSpec

# A listing's line holds both sides, and was written by this program.
LISTING = ReadOptions("utf-8", max_line_bytes=1 << 40)
LISTED = re.compile(rb"(?:[1-9]\d{0,17}\t[^\t\n]*+\t[^\n]*+\n)*+")

Paths = Sequence[Path]


class StoredReview(msgspec.Struct, frozen=True):
    # The name of each verdict.
    outcomes: list[str]
    limits: list[LimitReview]


@dataclass(frozen=True)
class PlannedFilter:
    """One filter on one split."""

    label: str
    task: Task
    before: Provenance
    listing: Path
    findings: Path

    def rows(self) -> Iterator[list[bytes]]:
        """Each dropped line's number from 1, its reason and its texts, left as they are written."""
        for block in read_blocks(self.listing, LISTING):
            if not LISTED.fullmatch(block):
                raise DamagedFile(self.listing, "a row has no line number; remove the file")
            yield from (row.split(b"\t", 2) for row in block.split(b"\n")[:-1])


def plan_filter(
    plan: Plan,
    step: Filter,
    split: Split,
    *,
    context: StepContext,
    files: dict[str, str],
    scores: str | None = None,
    also_compared: Sequence[Path] = (),
) -> PlannedFilter:
    """The filter judges the context's languages, and the split's other files follow.

    `scores` is the column for its score rules.
    """
    label, languages = context.label, context.languages
    key = step.revised(step.cache_key(context))
    if any(other is split for other in plan.select(step.compared_splits)):
        raise PreprocError(f"comparing {split.name} with itself would leave nothing of it")
    # Of several pairs, some may have no language in common with those splits.
    others = plan.select(step.compared_splits)
    has_any = any({*other.languages} & {*languages} for other in others) or not plan.is_multilingual
    compared = plan.texts(step.compared_splits, languages) if others and has_any else ()
    compared += (*also_compared,)
    plan.write(split)
    split.check_columns(step.columns)
    names = [*languages, *step.columns, *filter(None, [scores])]
    inputs, outputs = _next_files(plan, split, names, label=label)
    listing, findings = (plan.part(split.name, label, end) for end in ("rejected", "review.json"))
    read, written = (*inputs, *compared, *map(plan.learned, files.values())), (*outputs, listing)
    scope = split.provenance.scope(step.corpora)

    @plan.task(
        label,
        split.name,
        languages,
        inputs=read,
        outputs=[*written, findings],
        key=key,
        scopes=[scope],
    )
    def task(running: TaskContext) -> TaskResult:
        options = running.options
        blocks = (block for path in compared for block in read_blocks(path, options.reading))
        known = KnownLines.of(blocks, loose=step.matches_loosely)
        full = replace(context, compared=known)
        stage = FilterStage(
            step.judge_spec(full.with_files(files, plan.read_learned)),
            len(languages),
            rejected=True,
            corpora=scope.ranges(running),
            reviews=COMPILED,
        )
        total = run_filter(stage, inputs, written, options, scratch=plan.scratch)
        if not total.kept and total.counts.get("overlap") and kind_of(split.name) == "train":
            raise PreprocError(
                f"nothing is left of {split.name} to train on without the lines that are in a "
                "valid or test set too; give those sets other text, or put keep_overlap = true "
                "at the top of the recipe" + " and take `exclude` out" * (step.kind != "overlap")
            )
        limits = total.review.by_limit() if total.review else []
        write_json(findings, StoredReview(["kept", *total.counts], limits))
        return TaskResult(total.lines, total.kept, total.counts)

    planned = PlannedFilter(label, task, split.provenance, listing, findings)

    def numbers(running: TaskContext) -> Iterator[int]:
        return (int(row[0]) - 1 for row in planned.rows())

    if rest := [name for name in split.files if name not in names]:
        before, after = _next_files(plan, split, rest, label=label)
        title, needed = f"follow {label}", [*before, listing]

        @plan.task(title, split.name, rest, inputs=needed, outputs=after, key="follow")
        def follow(running: TaskContext) -> TaskResult:
            return _select(running, before, after, numbers=numbers, keep=False)

    split.provenance = split.provenance.after(LineSelection(task, numbers, keep=False))
    return planned


def plan_hold_out(
    plan: Plan, step: Sampler, splits: Sequence[Split], *, label: str
) -> dict[Task, str]:
    """`splits` has each pair's. Return each task that writes held-out lines, and its giver."""
    for split in splits:
        plan.write(split)
    scopes = {split.name: _drawn_from(split, step) for split in splits}
    linked, tasks = LinkedDraw(step, scopes), {}
    for split in splits:
        into = step.into + split.name.removeprefix(split.base)
        if into in plan.splits:
            raise PreprocError(f"the split {into} exists already; set `into` to a new one")
        plan.splits[into] = held = split.fork(into)
        context = plan.context(split.languages, label)
        _hold_out(plan, step, split, held, context=context, linked=linked)
        tasks[held.provenance.selections[-1].task] = split.name
    return tasks


def _drawn_from(split: Split, step: Sampler) -> Scope:
    """A model's output is no reference, so real corpora come first."""
    real = tuple(not corpus.synthetic for corpus in split.provenance.corpora)
    scope = split.provenance.scope(step.corpora)
    return scope._replace(chosen=real) if any(real) and not step.corpora else scope


def _hold_out(
    plan: Plan,
    step: Sampler,
    split: Split,
    held: Split,
    *,
    context: StepContext,
    linked: LinkedDraw,
) -> None:
    before, scope, name = split.provenance, linked.scopes[split.name], split.name
    others = [linked.scopes[each] for each in linked.splits if name in linked.splits]
    further = dict.fromkeys(path for other in others for path in other.provenance.files)

    def numbers(running: TaskContext) -> Sequence[int]:
        return linked.numbers(name, running)

    for part, keep in (held, True), (split, False):
        key: object = step.revised(step.cache_key(context)), keep
        inputs, outputs = _next_files(plan, part, [*part.files], label=context.label)
        add = plan.task(
            context.label,
            part.name,
            part.files,
            inputs=[*inputs, *further],
            outputs=outputs,
            key=(key, linked.cache_key) if others else key,
            unread=plan.droppable.intersection(further) - {*inputs},
            scopes=[] if all(scope.chosen) else [scope],
        )
        task = add(partial(_select, inputs=inputs, outputs=outputs, numbers=numbers, keep=keep))
        part.provenance = before.after(LineSelection(task, numbers, keep, is_hold_out=True))
    absent = {at for at, is_chosen in enumerate(scope.chosen) if not is_chosen}
    held.provenance = replace(held.provenance, absent=before.absent | absent)


def _next_files(
    plan: Plan, split: Split, names: Sequence[str], *, label: str
) -> tuple[Paths, Paths]:
    """Move these files of the split on to the labelled step. Return them before and after."""
    before = [split.files[name] for name in names]
    return before, [plan.next_file(split, label, name) for name in names]


def _select(
    running: TaskContext, inputs: Paths, outputs: Paths, *, numbers: LineNumbers, keep: bool
) -> TaskResult:
    chosen = array("q", numbers(running))
    specs = [[SelectionSpec(chosen, keep)]] * len(inputs)
    read = running.write_sides(inputs, specs, outputs).lines_in
    return TaskResult(read, len(chosen) if keep else (read or 0) - len(chosen))
