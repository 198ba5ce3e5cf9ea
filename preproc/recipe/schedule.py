"""Which tasks a run may have to do, and when it can drop a file."""

from pathlib import Path

from preproc.recipe.cache import TaskCache
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.task import Task


def is_current(task: Task, plan: Plan, cache: TaskCache) -> bool:
    """A copy may be code that will run, so the ledger's word is not enough for it."""
    if not cache.is_current(task):
        return False
    original = plan.originals.get(copy := task.outputs[0])
    if isinstance(original, Path):
        return cache.digest(original) == cache.digest(copy)
    return original is None or original == copy.read_bytes()


def look_ahead(plan: Plan, cache: TaskCache) -> tuple[set[Task], set[Task]]:
    """The tasks that may be done, and among them those that must make dropped files again."""
    writers = {path: task for task in plan.tasks for path in task.outputs}
    pending: set[Task] = set()
    restoring: set[Task] = set()
    while True:
        stale: set[Path] = set()
        for task in plan.tasks:
            if task in pending or not (
                stale.isdisjoint(task.inputs) and is_current(task, plan, cache)
            ):
                pending.add(task)
                stale.update(task.outputs)
        needed = {
            writers[path] for task in pending for path in task.reads if cache.is_dropped(path)
        }
        if needed == restoring:
            return pending, restoring
        restoring = needed
        pending |= needed


def dropped_after(plan: Plan) -> dict[Task, list[Path]]:
    """The files that each task is the last to need."""
    last_use = {path: task for task in plan.tasks for path in (*task.outputs, *task.reads)}
    dropped: dict[Task, list[Path]] = {task: [] for task in plan.tasks}
    for path in plan.droppable:
        dropped[last_use[path]].append(path)
    return dropped
