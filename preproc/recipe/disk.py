"""Estimating the disk that a plan needs, by following the corpora's sizes through its tasks."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from preproc.corpus.estimate import TextSize, estimate_text
from preproc.files.compression import format_of_name
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.task import Task
from preproc.recipe.schedule import dropped_after

# About how much a step lengthens the text.
SUBWORD_GROWTH, OTHER_GROWTH = 1.5, 1.03
# The size of text at zstd's default level.
COMPRESSED_SHARE = 0.35
# By the suffix of a file that is made from text: its bytes for each byte of that, and each line.
ENCODED = {
    ".bin": (0.4, 0),
    ".idx": (0, 12),
    ".scores": (0, 9),
    ".parquet": (0.35, 2),
    ".jsonl": (1, 35),
}
ENCODED_WITH_IDS = ENCODED | {".parquet": (0.6, 4), ".jsonl": (1.9, 60)}


class DiskEstimate(NamedTuple):
    """In bytes, if no line is dropped."""

    peak: float
    at_end: float
    # The corpora that are left out, as they cannot be read yet.
    unknown: list[str]


class _Text(NamedTuple):
    # The language, column or stream that the file holds.
    name: str
    lines: float
    bytes: float


def estimate_disk(plan: Plan) -> DiskEstimate:
    corpora = {id(task.corpus): task.corpus for task in plan.tasks if task.corpus}
    corpus_sizes = {key: estimate_text(corpus) for key, corpus in corpora.items()}
    texts: dict[Path, _Text] = {}
    sizes: dict[Path, float] = {}
    dropped = dropped_after(plan)
    total = peak = 0.0
    for task in plan.tasks:
        inputs = _texts_read(plan, task, texts, corpus_sizes.get(id(task.corpus)))
        texts |= _texts_written(plan, task, inputs)
        sizes |= {path: _file_size(plan, path, texts.get(path), inputs) for path in task.outputs}
        total += sum(sizes[path] for path in task.outputs)
        peak = max(peak, total)
        total -= sum(sizes[path] for path in dropped[task])
    unknown = [corpus.name for key, corpus in corpora.items() if corpus_sizes[key] is None]
    return DiskEstimate(peak, total, unknown)


def _texts_read(
    plan: Plan, task: Task, texts: Mapping[Path, _Text], corpus: TextSize | None
) -> list[_Text]:
    """The texts that the task's outputs are made from."""
    if corpus:
        # A language that a model is to write is taken to be as long as the one that it reads.
        longest = max(corpus.bytes.values())
        names = task.texts.values()
        return [_Text(name, corpus.lines, corpus.bytes.get(name, longest)) for name in names]
    if task in plan.hold_outs:  # its lines still count in the split that gave them up
        return []
    paths = [path for path in task.reads if path in texts]
    # A filter reads other splits too, but only to compare.
    same_split = [path for path in paths if plan.writers[path].split == task.split]
    return [texts[path] for path in same_split or paths]


def _texts_written(plan: Plan, task: Task, inputs: list[_Text]) -> dict[Path, _Text]:
    """The outputs of a name share the inputs of that name. Those of new names share the rest."""
    split = plan.splits.get(task.split or "")
    matched = {text.name for text in inputs} & {*task.texts.values()}
    sharers = Counter(name if name in matched else None for name in task.texts.values())
    written = {}
    for path, name in task.texts.items():
        group = name if name in matched else None
        sources = [
            text for text in inputs if (text.name if text.name in matched else None) == group
        ]
        size = sum(text.bytes for text in sources) / sharers[group]
        for bound in split.steps.get(name, ()) if split else ():
            if bound.label in task.steps:
                size *= SUBWORD_GROWTH if bound.makes_subwords else OTHER_GROWTH
        written[path] = _Text(name, sum(text.lines for text in sources) / sharers[group], size)
    return written


def _file_size(plan: Plan, path: Path, text: _Text | None, inputs: list[_Text]) -> float:
    if text:
        return text.bytes * (COMPRESSED_SHARE if format_of_name(path.name) else 1)
    encoded = ENCODED_WITH_IDS if plan.recipe.output.ids else ENCODED
    if inputs and path.suffix in encoded:
        per_byte, per_line = encoded[path.suffix]
        return per_byte * sum(text.bytes for text in inputs) + per_line * inputs[0].lines
    return os.path.getsize(path) if os.path.isfile(path) else 0
