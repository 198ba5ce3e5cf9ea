"""Planning the count of each corpus's lines in a finished split, and the mixture that they make."""

import os
from collections import Counter
from collections.abc import Mapping
from operator import add, sub

from preproc.dataset.mixture import Mixture, MixturePart
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult

# The keys of the task's `histograms`, each of which has a number of lines for each corpus.
KEPT, HELD_OUT, RECEIVED = "kept", "held out", "received"


def plan_sizes(plan: Plan, split: Split) -> Task:
    provenance = split.provenance

    @plan.task(
        "count corpora",
        split.name,
        upstream=provenance.tasks,
        result_file=plan.paths.part(split.name, "sizes", "json"),
        key=provenance.cache_key,
    )
    def count(context: TaskContext) -> TaskResult:
        sizes = [*map(context.lines, provenance.readers)]
        held_out = received = [0] * len(sizes)
        for selection in provenance.selections:
            before, sizes = sizes, selection.sizes_after(sizes, context)
            if selection.is_hold_out and selection.keep:
                held_out, received = [0] * len(sizes), sizes
            elif selection.is_hold_out:
                held_out = [*map(add, held_out, map(sub, before, sizes))]
        return TaskResult(histograms={KEPT: sizes, HELD_OUT: held_out, RECEIVED: received})

    return count


def parts_of(split: Split, sizes: list[int]) -> list[MixturePart]:
    """A part for each corpus and direction of the split, given each corpus's number of lines.

    Corpora of the same name are numbered. An absolute path is cut short, as models log the names.
    """
    parts, start, names = [], 0, Counter[str]()
    for at, (corpus, lines) in enumerate(zip(split.provenance.corpora, sizes, strict=True)):
        name = corpus.short_name
        names[name := os.path.basename(name) if os.path.isabs(name) else name] += 1
        parts += [
            MixturePart(
                direction=direction,
                corpus=f"{name} ({names[name]})" if names[name] > 1 else name,
                start=start,
                lines=lines,
                weight=corpus.weight,
                tag=corpus.tag,
            )
            for direction in corpus.directions
            if at not in split.provenance.absent
        ]
        start += lines
    return parts


def mixture_of(plan: Plan, counts: Mapping[str, TaskResult]) -> Mixture:
    """The recipe's mixture, given the results of the tasks in `plan.sizes`, by split."""
    parts: dict[str, list[MixturePart]] = {}
    for name, result in counts.items():
        if split_parts := parts_of(plan.splits[name], result.histograms[KEPT]):
            parts.setdefault(plan.splits[name].base, []).extend(split_parts)
    for split_parts in parts.values():
        split_parts.sort(key=lambda part: plan.recipe.trained.index(part.direction))
    return Mixture(temperature=plan.temperature, parts=parts)
