"""Planning the texts that final/ offers: with their tags, by direction or mixed into one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from preproc.corpus.settings import kind_of
from preproc.dataset.mixture import Direction, draws_of
from preproc.engine.jobs import FileJob, run_jobs
from preproc.errors import PreprocError
from preproc.files.paths import NamedPath
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.results.sizes import parts_of
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.stages.mixing import MixedRange, write_mixed

# The sides of a text that has several directions.
ROLES = "source", "target"


@dataclass(frozen=True)
class FinalSet:
    """The files that become one split in final/, such as `train` or `valid.en-de`."""

    name: str
    # Maps each side's name to the language whose dictionary it uses.
    sides: dict[str, str]
    columns: tuple[str, ...]
    # The file of each side, span stream and column.
    files: dict[str, Path]
    # A task whose `lines_out` is the number of lines.
    counter: Task


def plan_final_sets(plan: Plan) -> list[FinalSet]:
    recipe, train = plan.recipe, plan.splits.select(["train"])
    has_several = len(recipe.trained) > 1
    weights = {corpus.weight for corpus in plan.splits.corpora("train")}
    is_weighted = weights != {1} or (plan.temperature > 1 and has_several)
    is_mixed = is_weighted if recipe.output.mixed is None else recipe.output.mixed
    sets = [_plan_joining(plan, "train", train, recipe.trained, is_epoch=True)] if is_mixed else []
    splits = [split for split in plan.splits.values() if not (is_mixed and split.base == "train")]
    if is_mixed and has_several:  # a toolkit validates on one pair of files
        for name in dict.fromkeys(split.base for split in splits if kind_of(split.name) == "valid"):
            pairs = [split for split in splits if split.base == name]
            sets.append(_plan_joining(plan, name, pairs, recipe.trained))
    for split in splits:
        corpora = split.provenance.present
        if split.has_pair or any(corpus.tag for corpus in corpora):
            for direction in dict.fromkeys(chain(*(corpus.directions for corpus in corpora))):
                name = f"{split.base}.{direction}" if has_several else split.base
                sets.append(_plan_joining(plan, name, [split], [direction]))
        else:
            files = {name: split.files[name] for name in (*split.binarized, *split.columns)}
            sides = {language: language for language in split.languages}
            counter = plan.binarizers[split.name, split.languages[0]]
            sets.append(FinalSet(split.name, sides, split.columns, files, counter))
    return sets


def _plan_joining(
    plan: Plan,
    name: str,
    splits: Sequence[Split],
    directions: Sequence[Direction],
    *,
    is_epoch: bool = False,
) -> FinalSet:
    """Make one text of the splits' corpora in these directions, with tags before the sources.

    An epoch is weighted and shuffled. Otherwise the text has each line once, in order.
    """
    corpora = [corpus for split in splits for corpus in split.provenance.corpora]
    columns = (*dict.fromkeys(column for split in splits for column in split.columns),)
    first_sides = next(
        _sides(split, direction)
        for split in splits
        for corpus in split.provenance.corpora
        for direction in corpus.directions
        if direction in directions
    )
    sides = [*ROLES] if len(directions) > 1 else first_sides
    if taken := {*sides} & {*columns}:
        raise PreprocError(
            f"a mixed text has a side called {min(taken)}; rename that further column"
        )
    files = {side: plan.paths.part(name, "final", side) for side in (*sides, *columns)}
    inputs = [path for split in splits for path in split.files.values()]
    inputs += [plan.sizes[split.name].outputs[0] for split in splits if plan.sizes]
    weights = [plan.temperature, *(corpus.weight for corpus in corpora)] if is_epoch else []
    target_tags = plan.recipe.target_tags
    key = [(corpus.directions, corpus.tag) for corpus in corpora], directions, target_tags, weights

    @plan.task(
        "mix" if is_epoch else "add tags",
        name,
        inputs=inputs,
        texts={path: side for side, path in files.items()},
        key=(key, [*files]),
    )
    def write(context: TaskContext) -> TaskResult:
        parts = [
            (split, part)
            for split in splits
            for part in parts_of(split, split.provenance.sizes(context))
            if part.direction in directions
        ]
        lines = [part.lines for _, part in parts]
        draws = draws_of([part for _, part in parts], plan.temperature) if is_epoch else lines
        ranges = [
            MixedRange(
                files=tuple(
                    NamedPath.absolute(split.files[side]) if side in split.files else None
                    for side in (*_sides(split, part.direction), *columns)
                ),
                lines=range(part.start, part.start + part.lines),
                draws=count,
                tags=(*filter(None, (target_tags.get(part.direction.target), part.tag)),),
            )
            for (split, part), count in zip(parts, draws, strict=True)
        ]
        outputs = [*map(NamedPath.absolute, files.values())]
        scratch = plan.paths.scratch.absolute() if is_epoch else None
        mix = partial(write_mixed, ranges, outputs, context.options.reading, scratch)
        run_jobs("mix", [FileJob.reading(inputs, mix)], context.options)
        return TaskResult(sum(lines), sum(draws))

    languages = {
        side: language
        for side, language in zip(sides, first_sides, strict=True)
        if language in plan.languages
    }
    return FinalSet(name, languages, columns, files, write)


def _sides(split: Split, direction: Direction) -> list[str]:
    """The split's languages and any span stream, with the direction's source first."""
    return sorted(split.binarized, key=lambda name: name != direction.source)
