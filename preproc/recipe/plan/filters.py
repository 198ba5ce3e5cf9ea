"""Planning the steps that take lines out of a split: filters and hold-outs."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path

import msgspec

from preproc.errors import DamagedFile, PreprocError
from preproc.files.confined import own_folder
from preproc.files.fingerprint import digest_of
from preproc.files.options import ReadOptions
from preproc.files.reader import read_blocks
from preproc.files.versioned import write_json
from preproc.native.scan import COMPILED
from preproc.recipe.plan.graph import SCRATCH, Plan
from preproc.recipe.plan.mixture.leaders import Leaders, lines_like
from preproc.recipe.plan.splits import LineNumbers, LineSelection, Provenance, Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.stages.filter import FilterStage
from preproc.stages.ranking import run_filter
from preproc.steps.context import StepContext
from preproc.steps.interface import Filter, Sampler
from preproc.text.cleaning.duplicates import KnownLines
from preproc.text.cleaning.review import LimitReview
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
) -> PlannedFilter:
    """The filter judges the context's languages, and the split's other files follow.

    `scores` is the column for its score rules.
    """
    label, languages = context.label, context.languages
    key = step.revised(step.cache_key(context))
    if any(other is split for other in plan.select(step.compared_splits)):
        raise PreprocError(f"comparing {split.name} with itself would leave nothing of it")
    compared = plan.texts(step.compared_splits, languages) if step.compared_splits else ()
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
        known = KnownLines.of(blocks, options.native, loose=step.matches_loosely)
        full = replace(context, native=options.native, compared=known)
        stage = FilterStage(
            step.judge_spec(full.with_files(files, plan.read_learned)),
            len(languages),
            options.native,
            rejected=True,
            corpora=scope.ranges(running),
            reviews=COMPILED,
        )
        total = run_filter(stage, inputs, written, options, scratch=own_folder(plan.part(SCRATCH)))
        limits = total.review.by_limit() if total.review else []
        write_json(findings, StoredReview(["kept", *total.counts], limits))
        return TaskResult(total.lines, total.kept, total.counts)

    planned = PlannedFilter(label, task, split.provenance, listing, findings)

    def numbers(running: TaskContext) -> Iterator[int]:
        return (int(row[0]) - 1 for row in planned.rows())

    if others := [name for name in split.files if name not in names]:
        before, after = _next_files(plan, split, others, label=label)
        title, needed = f"follow {label}", [*before, listing]

        @plan.task(title, split.name, others, inputs=needed, outputs=after, key="follow")
        def follow(running: TaskContext) -> TaskResult:
            return _select(running, before, after, numbers=numbers, keep=False)

    split.provenance = split.provenance.after(LineSelection(task, numbers, keep=False))
    return planned


def plan_hold_out(
    plan: Plan, step: Sampler, splits: Sequence[Split], *, label: str
) -> dict[Task, str]:
    """`splits` has each pair's. Return each task that writes held-out lines, and its giver."""
    leaders, tasks = Leaders(splits), {}
    for split in splits:
        into = step.into + split.name.removeprefix(split.base)
        if into in plan.splits:
            raise PreprocError(f"the split {into} exists already; set `into` to a new one")
        plan.write(split)
        plan.splits[into] = held = split.fork(into)
        context = plan.context(split.languages, label)
        _hold_out(plan, step, split, held, context=context, followed=leaders.followed_by(split))
        leaders.add(split, held)
        tasks[held.provenance.selections[-1].task] = split.name
    return tasks


def _hold_out(
    plan: Plan,
    step: Sampler,
    split: Split,
    held: Split,
    *,
    context: StepContext,
    followed: dict[int, tuple[Provenance, int]],
) -> None:
    before, scope = split.provenance, split.provenance.scope(step.corpora)
    real = tuple(not corpus.synthetic for corpus in before.corpora)
    if not step.corpora and any(real):  # a model's output is no reference
        scope = scope._replace(chosen=real)
    followed = {at: leader for at, leader in followed.items() if scope.chosen[at]}
    drawn = scope._replace(
        chosen=(*(it and at not in followed for at, it in enumerate(scope.chosen)),)
    )
    scopes = [] if all(drawn.chosen) else [drawn]
    name = " and ".join(step.corpora) if step.corpora else split.name

    def numbers(running: TaskContext) -> Sequence[int]:
        if all(drawn.chosen):
            return step.choose(before.lines(running), split.name)
        lines = lines_like(before, followed, running) if followed else []
        if any(drawn.chosen):
            corpora = drawn.ranges(running)
            lines += corpora.in_split(step.choose(sum(compress(*corpora)), name))
        return sorted(lines)

    led = [leader for leader, _ in followed.values()]
    further = dict.fromkeys(path for it in [*led, before] * bool(led) for path in it.files)
    for part, keep in (held, True), (split, False):
        key: object = step.revised(step.cache_key(context)), keep
        if led:
            key = key, digest_of([it.cache_key for it in (*led, before)], [*followed])
        inputs, outputs = _next_files(plan, part, [*part.files], label=context.label)
        add = plan.task(
            context.label,
            part.name,
            part.files,
            inputs=[*inputs, *further],
            outputs=outputs,
            key=key,
            unread=plan.droppable.intersection(further) - {*inputs},
            scopes=scopes,
        )
        task = add(partial(_select, inputs=inputs, outputs=outputs, numbers=numbers, keep=keep))
        part.provenance = before.after(LineSelection(task, numbers, keep, is_hold_out=True))
    others = {at for at, is_chosen in enumerate(scope.chosen) if not is_chosen}
    held.provenance = replace(held.provenance, absent=before.absent | others)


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
