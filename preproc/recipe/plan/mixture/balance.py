"""The text that joint subwords are learned from, with its languages balanced by the temperature."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from preproc.dataset.mixture import balancing_rates
from preproc.files.reader import read_blocks
from preproc.files.scratch import open_scratch, remove_scratch
from preproc.native.scan import count_lines
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.task import TaskContext
from preproc.text.selection import ResamplingSpec


@contextmanager
def balanced(plan: Plan, texts: Mapping[Path, str], context: TaskContext) -> Iterator[list[Path]]:
    """`texts` has each file's language. The copies have as many lines in all, and then go."""
    sizes = Counter[str]()
    for path, language in texts.items():
        sizes[language] += sum(map(count_lines, read_blocks(path, context.options.reading)))
    rates = balancing_rates(sizes, plan.temperature)
    if all(rate == 1 for rate in rates.values()):
        yield [*texts]
        return
    folder = open_scratch(plan.paths.scratch / "balanced")
    copies = [folder / str(number) for number in range(len(texts))]
    try:
        for (path, language), copy in zip(texts.items(), copies, strict=True):
            context.write_sides([path], [[ResamplingSpec(rates[language])]], [copy])
        yield copies
    finally:
        remove_scratch(folder)
        for copy in copies:
            context.counts.pop(copy, None)
