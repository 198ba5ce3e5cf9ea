"""`--dry-run`: the tasks that a run would do, and the disk that it needs. Nothing is written."""

import os
import shutil

from preproc import messages
from preproc.engine.options import RunOptions
from preproc.files.folder import WORK, Folder
from preproc.recipe.cache import TaskCache
from preproc.recipe.disk import estimate_disk
from preproc.recipe.earlier_release import spared_folder
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.planner import make_plan
from preproc.recipe.schedule import droppable_files, look_ahead
from preproc.recipe.schema import Recipe


def preview(recipe: Recipe, options: RunOptions) -> str:
    """Return a line for each task. The estimate of the disk goes to stderr."""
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
    peak, at_end, unknown = estimate_disk(plan)
    in_use = sum(os.path.getsize(path) for path in plan.writers if os.path.isfile(path))
    # Most of it is in text/, which may be linked to another disk.
    folders = plan.paths.text("_").absolute().parents
    free = shutil.disk_usage(next(filter(os.path.exists, folders))).free
    messages.note(
        f"{plan.recipe.workdir} needs about {_shown(peak)} of disk at the peak and "
        f"{_shown(at_end)} at the end, if no line is dropped; {_shown(free)} is free"
        + (f"; not counted, as it cannot be read yet: {', '.join(unknown)}" if unknown else "")
    )
    if peak - in_use > free:
        messages.warn(
            'that may not fit; set output.intermediate = "drop", or give another --workdir'
        )


def _shown(size: float) -> str:
    """Such as `1.5 GB`."""
    power = min(max((len(f"{size:.0f}") - 1) // 3, 1), 4)
    return f"{size / 1000**power:.1f} {' kMGT'[power]}B"
