"""Running a recipe: the tasks that are not up to date, then the report."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from preproc import messages
from preproc.corpus.settings import kind_of
from preproc.dataset.builder import DataBinBuilder, newest
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.atomic import PartialFile, unwritable
from preproc.files.fingerprint import digest_of
from preproc.files.locking import lock_folder
from preproc.files.output import write_output
from preproc.files.paths import remove_if_present
from preproc.files.versioned import write_json
from preproc.recipe.cache import TaskCache
from preproc.recipe.plan.graph import PARTS, Plan
from preproc.recipe.plan.planner import Planner
from preproc.recipe.plan.task import Task, TaskContext
from preproc.recipe.report.account import Report, make_report
from preproc.recipe.report.page import render
from preproc.recipe.schema import Recipe
from preproc.steps import pipeline
from preproc.workdir import DATA_BIN, MANIFEST, TEXT, Manifest, WorkFolder, mark_as_made_here


def preview(recipe: Recipe, options: RunOptions) -> str:
    """A line for each task. Nothing is written."""
    plan = Planner(recipe, options.reading).plan
    cache = TaskCache(plan.workdir, options.workers)
    stale: set[Path] = set()
    lines = []
    for task in plan.tasks:
        current = stale.isdisjoint(task.inputs) and cache.is_current(task)
        if not current:
            stale.update(task.outputs)
        lines.append(f"{'up to date' if current else 'to do':<12}{task} -> {task.outputs[0]}")
    return "\n".join(lines)


def prepare(recipe: Recipe, options: RunOptions) -> WorkFolder:
    planner = Planner(recipe, options.reading)
    plan = planner.plan
    with lock_folder(plan.workdir):
        _make_folders(plan)
        cache = TaskCache(plan.workdir, options.workers)
        builder = DataBinBuilder(plan.layout, options.for_own_files())
        done = _run_tasks(plan, cache, TaskContext(options, plan.counted, builder))
        report = make_report(planner, cache, done)
        _check_account(report)
        outputs = [path for task in plan.tasks for path in task.outputs]
        waiting = [path for path in outputs if newest(path) != str(path)]
        builder.publish(waiting)
        cache.moved(waiting)
        cache.keep_only(plan.tasks)
        _discard_unfinished(plan.workdir / TEXT)
        _warn_of_foreign_files(plan.workdir / DATA_BIN, outputs)
        write_json(plan.learned(pipeline.FILE_NAME), stored := _pipeline_file(plan, recipe))
        if stored.recipe_folder:
            mark_as_made_here(plan.workdir)
        write_json(plan.workdir / "report.json", report)
        write_output(plan.workdir / "report.html", render(report).encode())
        write_json(plan.workdir / MANIFEST, _manifest(planner, cache))
        _print_summary(report, plan, done)
        as_json = msgspec.json.decode(msgspec.json.encode(report))
        return replace(WorkFolder.load(plan.workdir), report=as_json)


def _make_folders(plan: Plan) -> None:
    outputs = (path for task in plan.tasks for path in task.outputs)
    own = {plan.workdir / pipeline.FOLDER, plan.workdir / TEXT / PARTS}
    for folder in own | {path.parent for path in outputs}:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritable(folder, error) from None


def _run_tasks(plan: Plan, cache: TaskCache, context: TaskContext) -> set[Task]:
    done = set()
    last_use = {path: task for task in plan.tasks for path in task.inputs}
    for task in plan.tasks:
        if not cache.is_current(task):
            # Until the run ends, the folder may mix old files with new ones.
            remove_if_present(plan.workdir / MANIFEST)
            inputs, started = cache.digests(task.inputs), time.perf_counter()
            result = task.action(context)
            seconds = time.perf_counter() - started
            cache.enter(task, inputs, result, seconds)
            done.add(task)
            lines = f"{result.lines_out:,} lines, " if result.lines_out is not None else ""
            if result.lines_in != result.lines_out:
                lines = f"{result.lines_in:,} to {lines}"
            messages.note(f"{task}: {lines}{seconds:.1f} s")
        context.results[task] = cache.record_of(task).result
        for path in task.inputs:
            if last_use[path] is task:
                context.counts.pop(path, None)
    return done


def _check_account(report: Report) -> None:
    for name, split in report.splits.items():
        expected = split.read + split.received - split.held_out - split.rejected
        for side, figures in split.sides.items():
            if figures.lines != expected:
                raise PreprocError(
                    f"{name} should have {expected} lines in {side}, but has {figures.lines}; "
                    "remove the work folder and run again"
                )


def _discard_unfinished(text: Path) -> None:
    """Remove the partial files of a killed run, which can be as large as the corpus."""
    for hidden in [*text.rglob(".*.partial")]:
        with suppress(PreprocError, OSError):  # a file that is being written is locked, and stays
            partial = PartialFile(hidden.with_name(hidden.stem[1:]))
            partial.discard()
            os.close(partial.descriptor)


def _warn_of_foreign_files(data_bin: Path, outputs: list[Path]) -> None:
    """Other .bin files may be the user's own, so they stay; but a trainer would read them."""
    if names := sorted(path.name for path in {*data_bin.glob("[!.]*.bin")} - {*outputs}):
        messages.warn(
            f"{data_bin} also holds {', '.join(names)}, which this recipe did not write; "
            "remove what was made with other dictionaries"
        )


def _pipeline_file(plan: Plan, recipe: Recipe) -> pipeline.PipelineFile:
    """The steps for new text: those of the test set, else of the valid or training set."""
    order = ("test", "valid", "train")
    model = next(
        plan.splits[each] for kind in order for each in sorted(plan.splits) if kind_of(each) == kind
    )
    has_code = any(bound.step.own_code for side in model.steps.values() for bound in side)
    folder = os.path.abspath(recipe.folder) if has_code else None
    return pipeline.PipelineFile(protected=plan.protected, recipe_folder=folder, steps=model.steps)


def _manifest(planner: Planner, cache: TaskCache) -> Manifest:
    splits, layout = planner.plan.splits, planner.plan.layout
    texts: dict[str, dict[str, str]] = {name: {} for name in splits}
    contents = []
    for (split, name), task in planner.binarizers.items():
        texts[split][name] = splits[split].files[name].name
        files = Path(layout.dictionary(name)), *task.outputs
        contents.append((split, name, cache.digests(files)))
    return Manifest(
        source=planner.recipe.source,
        target=planner.recipe.predicted,
        signature=digest_of(sorted(contents)),
        texts=texts,
        # A span stream is its own raw text.
        raw={
            split: texts[split] | {language: path.name for language, path in files.items()}
            for split, files in planner.raw.items()
        },
        last_bpe={
            language: steps[-1]
            for language, steps in splits["train"].steps.items()
            if steps and steps[-1].step.has_dropout
        },
    )


def _print_summary(report: Report, plan: Plan, done: set[Task]) -> None:
    for name, split in report.splits.items():
        if not split.kept:
            messages.warn(f"{name} has no lines{' left' if split.read else ''}; see the report")
    sizes = ", ".join(f"{name} {split.kept:,}" for name, split in report.splits.items())
    rejected = sum(split.rejected for split in report.splits.values())
    state = "is ready" if done else "is up to date"
    messages.note(
        f"{plan.workdir / DATA_BIN} {state}: {sizes} lines, {rejected:,} rejected; "
        f"see {plan.workdir / 'report.html'}"
    )
