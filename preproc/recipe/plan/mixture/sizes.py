"""Planning the count of each corpus's lines in a finished split, and the mixture that they make."""

import os
from collections import Counter
from collections.abc import Mapping

from preproc.dataset.mixture import Mixture, MixturePart
from preproc.files.versioned import write_json
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskContext, TaskResult

# Keys of the result's `histograms`, which have a number for each corpus.
KEPT, HELD_OUT, RECEIVED = "kept", "held out", "received"


def plan_sizes(plan: Plan, split: Split) -> Task:
    provenance, output = split.provenance, plan.paths.part(split.name, "sizes", "json")

    @plan.task(
        "count corpora",
        split.name,
        upstream=provenance.tasks,
        outputs=[output],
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
                held_out = [n + a - b for n, a, b in zip(held_out, before, sizes, strict=True)]
        result = TaskResult(histograms={KEPT: sizes, HELD_OUT: held_out, RECEIVED: received})
        write_json(output, result)
        return result

    return count


def parts_of(split: Split, sizes: list[int]) -> list[MixturePart]:
    """Corpora of the same name are numbered. No name is an absolute path, as models log them."""
    parts, start, names = [], 0, Counter[str]()
    for at, (corpus, lines) in enumerate(zip(split.provenance.corpora, sizes, strict=True)):
        name = corpus.short_name
        names[name := os.path.basename(name) if os.path.isabs(name) else name] += 1
        parts += [
            MixturePart(
                direction=direction,
                corpus=name + f" ({names[name]})" * (names[name] > 1),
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
    """`counts` are the results of `plan_sizes`, by split."""
    parts: dict[str, list[MixturePart]] = {}
    for name, result in counts.items():
        if own := parts_of(plan.splits[name], result.histograms[KEPT]):
            parts.setdefault(plan.splits[name].base, []).extend(own)
    for own in parts.values():
        own.sort(key=lambda part: plan.recipe.trained.index(part.direction))
    return Mixture(temperature=plan.temperature, parts=parts)
