"""`--dry-run`: the tasks that a run would do, and the disk that it needs. Nothing is written.

The disk is estimated by following the corpora's sizes through the tasks' texts.
"""

import os
import shutil
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from preproc import messages
from preproc.corpus.estimate import TextSize, estimate_text
from preproc.engine.options import RunOptions
from preproc.files.compression import format_of_name
from preproc.files.stored.folder import WORK, Folder
from preproc.recipe.cache import TaskCache
from preproc.recipe.earlier_release import spared_folder
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.planner import make_plan
from preproc.recipe.plan.task import Task
from preproc.recipe.schedule import droppable_files, dropped_after, look_ahead
from preproc.recipe.schema import Recipe

# About how much a step lengthens the text.
SUBWORD_GROWTH, OTHER_GROWTH = 1.5, 1.03
# The size of text at zstd's default level.
COMPRESSED_SHARE = 0.35
# An encoded file's size by its suffix: its bytes per byte of text, and per line of text.
ENCODED = {
    ".bin": (0.4, 0),
    ".idx": (0, 10),
    ".scores": (0, 4),
    ".parquet": (0.35, 1),
    ".jsonl": (1, 15),
}
ENCODED_WITH_IDS = ENCODED | {".parquet": (0.6, 2), ".jsonl": (1.9, 25)}


def preview(recipe: Recipe, options: RunOptions) -> str:
    """Return a line for each task, with its state. The disk estimate goes to stderr."""
    plan = make_plan(recipe, options.reading)
    cache = TaskCache(Folder(recipe.workdir, WORK), options, droppable_files(plan))
    if spared_folder(plan, cache):
        return messages.printable(f"{'up to date':<12}{plan.paths.layout.folder}")
    pending, _ = look_ahead(plan, cache)
    if pending:
        _print_disk(plan)
    return "\n".join(
        messages.printable(
            f"{'to do' if task in pending else 'up to date':<12}{task} -> {task.outputs[0]}"
        )
        for task in plan.tasks
    )


def _print_disk(plan: Plan) -> None:
    corpora = {id(task.corpus): task.corpus for task in plan.tasks if task.corpus}
    estimates = {key: estimate_text(corpus) for key, corpus in corpora.items()}
    sizes = _file_sizes(plan, {key: size for key, size in estimates.items() if size})
    dropped = dropped_after(plan)
    total = peak = 0.0
    for task in plan.tasks:
        total += sum(sizes[path] for path in task.outputs)
        peak = max(peak, total)
        total -= sum(sizes[path] for path in dropped[task])
    # Most of it is in text/, which may be linked to another disk.
    folders = plan.paths.text("_").absolute().parents
    free = shutil.disk_usage(next(filter(os.path.exists, folders))).free
    unknown = ", ".join(corpus.name for key, corpus in corpora.items() if not estimates[key])
    messages.note(
        f"{plan.recipe.workdir} needs about {_shown(peak)} of disk at the peak and "
        f"{_shown(total)} at the end, if no line is dropped; {_shown(free)} is free"
        + (f"; not counted, as it cannot be read yet: {unknown}" if unknown else "")
    )
    if peak - sum(os.path.getsize(path) for path in sizes if os.path.isfile(path)) > free:
        messages.warn(
            'that may not fit; set output.intermediate = "drop", or give another --workdir'
        )


def _file_sizes(plan: Plan, corpora: Mapping[int, TextSize]) -> dict[Path, float]:
    """The bytes that each output will take. `corpora` has each `Task.corpus` by its `id`."""
    lines = sum(size.lines * len(size.bytes) for size in corpora.values())
    lines_per_byte = lines / max(sum(sum(size.bytes.values()) for size in corpora.values()), 1)
    encoded = ENCODED_WITH_IDS if plan.recipe.output.ids else ENCODED
    texts: dict[Path, float] = {}
    sizes: dict[Path, float] = {}
    for task in plan.tasks:
        corpus = corpora.get(id(task.corpus))
        read = corpus.bytes if corpus else _bytes_read(plan, task, texts)
        for path in task.outputs:
            if path in task.texts:
                texts[path] = _bytes_written(plan, task, task.texts[path], read)
                sizes[path] = texts[path] * (COMPRESSED_SHARE if format_of_name(path.name) else 1)
            elif path.suffix in encoded:
                per_byte, per_line = encoded[path.suffix]
                sizes[path] = sum(read.values()) * (per_byte + per_line * lines_per_byte)
            else:
                sizes[path] = os.path.getsize(path) if os.path.isfile(path) else 0
    return sizes


def _bytes_read(plan: Plan, task: Task, texts: Mapping[Path, float]) -> dict[str, float]:
    """The size of the text that the task's outputs are made from, by language or column."""
    read: dict[str, float] = defaultdict(float)
    # Held-out lines still count in the split that gave them up.
    paths = [path for path in task.reads if path in texts and task not in plan.hold_outs]
    # A filter reads other splits too, but only to compare.
    for path in [path for path in paths if plan.writers[path].split == task.split] or paths:
        read[plan.writers[path].texts[path]] += texts[path]
    return read


def _bytes_written(plan: Plan, task: Task, name: str, read: Mapping[str, float]) -> float:
    """The size of a text that the task writes in the language or column `name`.

    Outputs divide the input of that name among them. New names, such as `source`, divide the rest.
    """
    names = [*task.texts.values()]
    if name in read:
        size = read[name] / names.count(name)
    else:
        unclaimed = sum(read[other] for other in read if other not in names)
        size = unclaimed / sum(other not in read for other in names)
    split = plan.splits.get(task.split or "")
    for bound in split.steps.get(name, ()) if split else ():
        if bound.label in task.steps:
            size *= SUBWORD_GROWTH if bound.makes_subwords else OTHER_GROWTH
    return size


def _shown(size: float) -> str:
    """A number of bytes as text, such as `1.5 GB`."""
    power = min(max((len(f"{size:.0f}") - 1) // 3, 1), 4)
    return f"{size / 1000**power:.1f} {' kMGT'[power]}B"
