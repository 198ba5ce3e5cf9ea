"""`--dry-run`: what is to do, and the disk that it needs. Nothing is written."""

import os
import shutil
from pathlib import Path

from preproc import messages
from preproc.corpus.estimate import TextSize, estimate_text
from preproc.engine.options import RunOptions
from preproc.files.compression import format_of_name
from preproc.files.folder import WORK, Folder
from preproc.recipe.cache import TaskCache
from preproc.recipe.earlier_release import spared_folder
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.planner import Planner
from preproc.recipe.schedule import dropped_after, look_ahead
from preproc.recipe.schema import Recipe

# Of text, at zstd's default level.
COMPRESSED_SHARE = 0.35


def preview(recipe: Recipe, options: RunOptions) -> str:
    """A line for each task. The estimate goes to stderr."""
    planner = Planner(recipe, options.reading)
    plan = planner.plan
    cache = TaskCache(Folder(plan.workdir, WORK), options, plan.droppable)
    if spared_folder(planner, cache):
        return messages.printable(f"{'up to date':<12}{plan.layout.folder}")
    pending, _ = look_ahead(plan, cache)
    if pending:
        _tell_of_disk(plan)
    return "\n".join(
        messages.printable(
            f"{'to do' if task in pending else 'up to date':<12}{task} -> {task.outputs[0]}"
        )
        for task in plan.tasks
    )


def _tell_of_disk(plan: Plan) -> None:
    corpora = [corpus for split in plan.splits.values() for corpus in split.own_corpora]
    texts = {id(corpus): estimate_text(corpus) for corpus in corpora}
    sizes = {path: _size_of(path, plan, texts) for task in plan.tasks for path in task.outputs}
    total = peak = 0.0
    dropped = dropped_after(plan)
    for task in plan.tasks:
        total += sum(map(sizes.__getitem__, task.outputs))
        peak = max(peak, total)
        total -= sum(map(sizes.__getitem__, dropped[task]))
    there = sum(os.path.getsize(path) for path in sizes if os.path.isfile(path))
    # Most of it is in text/, which may be linked to another disk.
    free = shutil.disk_usage(next(filter(os.path.exists, plan.text("_").absolute().parents))).free
    unknown = [corpus.name for corpus in corpora if texts[id(corpus)] is None]
    messages.say(
        messages.one_line(
            f"preproc: {plan.workdir} needs about {_shown(peak)} of disk at the peak and "
            f"{_shown(total)} at the end, if no line is dropped; {_shown(free)} is free"
            + (f"; not counted, as it cannot be read yet: {', '.join(unknown)}" if unknown else "")
        )
    )
    if peak - there > free:
        messages.warn(
            'that may not fit; set output.intermediate = "drop", or give another --workdir'
        )


def _size_of(path: Path, plan: Plan, texts: dict[int, TextSize | None]) -> float:
    if not (extent := plan.extents.get(path)):
        return os.path.getsize(path) if os.path.isfile(path) else 0
    known = [*filter(None, (texts[id(corpus)] for corpus in extent.corpora))]

    def bytes_of(name: str, text: TextSize) -> float:
        """A language that a model is to write is taken to be as long as the one that it reads."""
        return text.bytes.get(
            name, max(text.bytes.values()) if name in plan.languages else text.lines
        )

    size = sum(bytes_of(name, text) for text in known for name in extent.names)
    size = size * extent.per_byte + sum(text.lines for text in known) * extent.per_line
    return size * (COMPRESSED_SHARE if format_of_name(path.name) else 1)


def _shown(size: float) -> str:
    power = min(max((len(f"{size:.0f}") - 1) // 3, 1), 4)
    return f"{size / 1000**power:.1f} {' kMGT'[power]}B"
