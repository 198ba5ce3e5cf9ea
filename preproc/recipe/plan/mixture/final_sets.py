"""Planning the texts that final/ offers: with their tags, by direction or mixed into one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from preproc import messages
from preproc.corpus.settings import kind_of
from preproc.dataset.mixture import Direction, MixturePart, draws_of
from preproc.engine.jobs import FileJob, run_jobs
from preproc.errors import PreprocError
from preproc.files.confined import own_folder
from preproc.files.paths import NamedPath
from preproc.recipe.plan.graph import SCRATCH, Extent, Plan
from preproc.recipe.plan.mixture.sizes import KEPT, parts_of
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.stages.mixing import MixedRange, MixingJob

# The sides of a text that has several directions.
ROLES = "source", "target"


@dataclass(frozen=True)
class FinalSet:
    name: str
    # By their names, each with the language whose dictionary it has.
    sides: dict[str, str]
    columns: tuple[str, ...]
    # Those of the sides, of any span stream and of the columns.
    files: dict[str, Path]
    # The task that knows its lines.
    counter: Task


def plan_final_sets(
    plan: Plan, counters: Mapping[str, Task], sizes: Mapping[str, Task]
) -> list[FinalSet]:
    """`sizes` is empty unless the recipe is a mixture."""
    sets, is_mixed, train = [], plan.output.mixed, plan.select(["train"])
    is_weighted = any(it.weight != 1 for split in train for it in split.provenance.corpora)
    if not is_mixed and (is_weighted or (plan.temperature > 1 and len(plan.directions) > 1)):
        messages.warn("final/ has each training line once; output.mixed = true applies the weights")
    if is_mixed:
        sets.append(_plan_set(plan, "train", train, plan.directions, sizes, is_drawn=True))
    if is_mixed and len(plan.directions) > 1:  # a toolkit validates on one pair of files
        for name in dict.fromkeys(
            it.base for it in plan.splits.values() if kind_of(it.name) == "valid"
        ):
            own = [it for it in plan.splits.values() if it.base == name]
            sets.append(_plan_set(plan, name, own, plan.directions, sizes))
    for split in (it for it in plan.splits.values() if not (is_mixed and it.base == "train")):
        corpora = split.provenance.present
        if split.texts or any(corpus.tag for corpus in corpora):
            for each in (
                it for it in plan.directions if any(it in own.directions for own in corpora)
            ):
                name = f"{split.base}.{each}" if len(plan.directions) > 1 else split.base
                sets.append(_plan_set(plan, name, [split], [each], sizes))
        else:
            files = {name: split.files[name] for name in (*split.binarized, *split.columns)}
            sides = {language: language for language in split.languages}
            sets.append(FinalSet(split.name, sides, split.columns, files, counters[split.name]))
    return sets


def _plan_set(
    plan: Plan,
    name: str,
    splits: Sequence[Split],
    directions: Sequence[Direction],
    sizes: Mapping[str, Task],
    *,
    is_drawn: bool = False,
) -> FinalSet:
    """With `is_drawn` it is one epoch, shuffled. Else it has each line once, in order."""

    def sides_of(direction: Direction) -> list[str]:
        return [*filter(None, direction)] if plan.is_multilingual else splits[0].binarized

    first = sides_of(directions[0])
    own = [*ROLES] if len(directions) > 1 else first
    columns = (*dict.fromkeys(column for split in splits for column in split.columns),)
    if taken := {*own} & {*columns}:
        raise PreprocError(
            f"a mixed text has a side called {min(taken)}; rename that further column"
        )
    # Only final/ needs them, and has its own copies.
    files = {each: plan.part(name, "final", each) for each in (*own, *columns)}
    plan.droppable.update(files.values())
    corpora = [corpus for split in splits for corpus in split.own_corpora]
    for each, like in zip(files, (*first, *columns), strict=True):
        growth = next(
            plan.extents[it.files[like]] for it in plan.splits.values() if like in it.files
        )
        plan.extents[files[each]] = Extent(corpora, [like], growth.per_byte, growth.per_line)
    counters = [sizes[split.name] for split in splits if sizes]
    inputs = [path for split in splits for path in split.files.values()]
    keys = [
        (it.short_name, it.directions, it.tag, it.weight if is_drawn else 1)
        for split in splits
        for it in split.provenance.corpora
    ]
    key = keys, directions, plan.target_tags, is_drawn and plan.temperature, [*files]

    @plan.task(
        "mix" if is_drawn else "add tags",
        name,
        inputs=[*inputs, *(task.outputs[0] for task in counters)],
        outputs=files.values(),
        key=key,
    )
    def write(context: TaskContext) -> TaskResult:
        parts: list[tuple[Split, MixturePart]] = [
            (split, part)
            for split in splits
            for part in parts_of(
                split,
                context.results[sizes[split.name]].histograms[KEPT]
                if sizes
                else split.provenance.sizes(context),
            )
            if part.direction in directions
        ]
        lines = [part.lines for _, part in parts]
        draws = draws_of([part for _, part in parts], plan.temperature) if is_drawn else lines
        ranges = [
            MixedRange(
                files=tuple(
                    NamedPath.absolute(split.files[each]) if each in split.files else None
                    for each in (*sides_of(part.direction), *columns)
                ),
                lines=range(part.start, part.start + part.lines),
                draws=count,
                tags=(*filter(None, (plan.target_tags.get(part.direction.target), part.tag)),),
            )
            for (split, part), count in zip(parts, draws, strict=True)
        ]
        scratch = own_folder(plan.part(SCRATCH)).absolute() if is_drawn else None
        outputs = [*map(NamedPath.absolute, files.values())]
        job = MixingJob(ranges, outputs, context.options.reading, scratch)
        run_jobs(
            "mix", [FileJob.reading([*map(NamedPath.absolute, inputs)], job.write)], context.options
        )
        return TaskResult(sum(lines), sum(draws))

    languages = (it for it in zip(own, first, strict=True) if it[1] in plan.languages)
    return FinalSet(name, dict(languages), columns, files, write)
