"""Planning the texts that final/ offers: with their tags, by direction or mixed into one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from preproc.corpus.settings import kind_of
from preproc.dataset.mixture import Direction, MixturePart, draws_of
from preproc.engine.jobs import FileJob, run_jobs
from preproc.errors import PreprocError
from preproc.files.paths import NamedPath
from preproc.recipe.plan.graph import Plan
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


def plan_final_sets(plan: Plan) -> list[FinalSet]:
    sets, train, has_several = [], plan.splits.select(["train"]), len(plan.recipe.trained) > 1
    weights = {corpus.weight for split in train for corpus in split.provenance.corpora}
    is_weighted = weights != {1} or (plan.temperature > 1 and has_several)
    is_mixed = is_weighted if plan.recipe.output.mixed is None else plan.recipe.output.mixed
    splits = [it for it in plan.splits.values() if not (is_mixed and it.base == "train")]
    if is_mixed:
        sets.append(_Joiner(plan, train, plan.recipe.trained, is_drawn=True).plan_set("train"))
    if is_mixed and has_several:  # a toolkit validates on one pair of files
        valid = [split for split in splits if kind_of(split.name) == "valid"]
        for name in dict.fromkeys(split.base for split in valid):
            own = [split for split in valid if split.base == name]
            sets.append(_Joiner(plan, own, plan.recipe.trained).plan_set(name))
    for split in splits:
        corpora = split.provenance.present
        if split.has_pair or any(corpus.tag for corpus in corpora):
            for direction in dict.fromkeys(it for corpus in corpora for it in corpus.directions):
                name = f"{split.base}.{direction}" if has_several else split.base
                sets.append(_Joiner(plan, [split], [direction]).plan_set(name))
        else:
            files = {name: split.files[name] for name in (*split.binarized, *split.columns)}
            sides = {language: language for language in split.languages}
            counter = plan.binarizers[split.name, split.languages[0]]
            sets.append(FinalSet(split.name, sides, split.columns, files, counter))
    return sets


@dataclass(frozen=True)
class _Joiner:
    """Makes one text of these splits' corpora in these directions, with their tags."""

    plan: Plan
    splits: Sequence[Split]
    directions: Sequence[Direction]
    # Whether it is one epoch, shuffled. Else it has each line once, in order.
    is_drawn: bool = False

    def plan_set(self, name: str) -> FinalSet:
        plan, splits = self.plan, self.splits
        corpora = [corpus for split in splits for corpus in split.provenance.corpora]
        served = (
            _sides(split, direction)
            for split in splits
            for corpus in split.provenance.corpora
            for direction in corpus.directions
            if direction in self.directions
        )
        first = next(served)
        sides = [*ROLES] if len(self.directions) > 1 else first
        if taken := {*sides} & {*self._columns}:
            problem = f"a mixed text has a side called {min(taken)}; rename that further column"
            raise PreprocError(problem)
        files = {each: plan.paths.part(name, "final", each) for each in (*sides, *self._columns)}
        inputs = [path for split in splits for path in split.files.values()]
        inputs += [plan.sizes[split.name].outputs[0] for split in splits if plan.sizes]
        weights = [plan.temperature, *(corpus.weight for corpus in corpora)] * self.is_drawn
        key = (
            [(it.directions, it.tag) for it in corpora],
            self.directions,
            plan.recipe.target_tags,
            weights,
        )

        @plan.task(
            "mix" if self.is_drawn else "add tags",
            name,
            inputs=inputs,
            texts={path: side for side, path in files.items()},
            key=(key, [*files]),
        )
        def write(context: TaskContext) -> TaskResult:
            ranges, outputs = self._ranges(context), [*map(NamedPath.absolute, files.values())]
            scratch = plan.paths.scratch.absolute() if self.is_drawn else None
            mixing = MixingJob(ranges, outputs, context.options.reading, scratch)
            run_jobs("mix", [FileJob.reading(inputs, mixing.write)], context.options)
            return TaskResult(sum(len(it.lines) for it in ranges), sum(it.draws for it in ranges))

        languages = {
            side: it for side, it in zip(sides, first, strict=True) if it in plan.languages
        }
        return FinalSet(name, languages, self._columns, files, write)

    @property
    def _columns(self) -> tuple[str, ...]:
        return (*dict.fromkeys(column for split in self.splits for column in split.columns),)

    def _ranges(self, context: TaskContext) -> list[MixedRange]:
        parts: list[tuple[Split, MixturePart]] = []
        for split in self.splits:
            task = self.plan.sizes.get(split.name)
            sizes = (
                context.results[task].histograms[KEPT] if task else split.provenance.sizes(context)
            )
            parts += [
                (split, it) for it in parts_of(split, sizes) if it.direction in self.directions
            ]
        draws = [part.lines for _, part in parts]
        if self.is_drawn:
            draws = draws_of([part for _, part in parts], self.plan.temperature)
        return [
            MixedRange(
                files=tuple(
                    NamedPath.absolute(split.files[each]) if each in split.files else None
                    for each in (*_sides(split, part.direction), *self._columns)
                ),
                lines=range(part.start, part.start + part.lines),
                draws=count,
                tags=(
                    *filter(
                        None, (self.plan.recipe.target_tags.get(part.direction.target), part.tag)
                    ),
                ),
            )
            for (split, part), count in zip(parts, draws, strict=True)
        ]


def _sides(split: Split, direction: Direction) -> list[str]:
    """The split's languages and any span stream, with the direction's source first."""
    return sorted(split.binarized, key=lambda name: name != direction.source)
