"""Which tasks a run has to do, and which files it removes on the way to save disk."""

from collections import defaultdict
from pathlib import Path

from preproc.corpus.settings import is_held_out
from preproc.recipe.cache import TaskCache
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.task import Task


def is_current(task: Task, cache: TaskCache) -> bool:
    """Whether the task can be skipped.

    A copied file may be code and the ledger may be forged, so a copy is compared with its original.
    """
    if not cache.is_current(task):
        return False
    if isinstance(task.original, Path):
        return cache.digest(task.original) == cache.digest(task.outputs[0])
    return task.original is None or task.original == task.outputs[0].read_bytes()


def look_ahead(plan: Plan, cache: TaskCache) -> tuple[set[Task], set[Task]]:
    """The tasks that may have to run, and those among them that must restore a dropped file.

    A task that restores a file makes its readers pending too, so this repeats until it settles.
    """
    pending: set[Task] = set()
    restoring: set[Task] = set()
    while True:
        stale: set[Path] = set()
        for task in plan.tasks:
            if task in pending or not (stale.isdisjoint(task.inputs) and is_current(task, cache)):
                pending.add(task)
                stale.update(task.outputs)
        needed = {
            plan.writers[path] for task in pending for path in task.reads if cache.is_dropped(path)
        }
        if needed == restoring:
            return pending, restoring
        restoring = needed
        pending |= needed


def dropped_after(plan: Plan) -> defaultdict[Task, list[Path]]:
    """For each task, the droppable files that no later task needs."""
    last_use = {path: task for task in plan.tasks for path in (*task.outputs, *task.reads)}
    dropped = defaultdict(list)
    for path in droppable_files(plan):
        dropped[last_use[path]].append(path)
    return dropped


def droppable_files(plan: Plan) -> set[Path]:
    """The texts that a run removes once no task needs them."""
    final = plan.paths.final
    texts = {path: task for task in plan.tasks for path in task.texts if path.parent != final}
    # A mixed or tagged text is made only to be copied into final/.
    droppable = {
        path
        for task in plan.tasks
        for path in task.reads
        if path in texts and task.outputs[0].parent == final
    } - {path for split in plan.splits.values() for path in split.files.values()}
    if plan.recipe.output.intermediate == "drop":
        training = {path for path, task in texts.items() if not is_held_out(task.split or "")}
        droppable |= training - _kept_texts(plan)
    return droppable


def _kept_texts(plan: Plan) -> set[Path]:
    """The texts that stay even with `intermediate = "drop"`."""
    recipe, splits = plan.recipe, plan.splits.values()
    # The text after a named step, and streams such as trees, are results in themselves.
    named = {
        plan.paths.text(split.name, step.name, name)
        for split in splits
        for name in split.files
        for step in recipe.steps
        if step.name
    }
    streams = {name for split in splits for name in split.streams}
    annotations = {
        path for task in plan.tasks for path, name in task.texts.items() if name in streams
    }
    # What a slow corpus transform has written would take long to restore.
    transformed = {
        path for corpus in plan.splits.corpora() if corpus.is_costly for path in corpus.inputs
    }
    # The trainer segments its text anew when it samples, and looks up the lines that have <unk>.
    limits = recipe.binarize.threshold, recipe.binarize.size, recipe.binarize.dictionaries
    trainer_reads = recipe.train.sampling_rates or (recipe.output.binarizes and any(limits))
    training = plan.splits.select(["train"]) if trainer_reads else []
    return named.union(annotations, transformed, *(split.files.values() for split in training))
