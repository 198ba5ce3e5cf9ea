"""Running a recipe: the tasks that are not up to date, then the report."""

import os
import re
import shutil
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

import preproc
from preproc import messages
from preproc.corpus.settings import without_pair
from preproc.dataset.builder import STAGING, DataBinBuilder, newest
from preproc.engine.options import RunOptions
from preproc.errors import DamagedFile, PreprocError
from preproc.files.atomic import PartialFile, unwritable
from preproc.files.confined import own_file, own_folder
from preproc.files.fingerprint import digest_of, digest_of_file
from preproc.files.locking import lock_folder
from preproc.files.output import write_output
from preproc.files.paths import remove_if_present
from preproc.files.versioned import write_json
from preproc.recipe.cache import TaskCache
from preproc.recipe.earlier_release import spared_folder
from preproc.recipe.plan.graph import PARTS, SCRATCH, Plan
from preproc.recipe.plan.mixture.sizes import mixture_of
from preproc.recipe.plan.planner import Planner
from preproc.recipe.plan.results.raw import RAW
from preproc.recipe.plan.results.rejected import REJECTED
from preproc.recipe.plan.splits import InconsistentFigures
from preproc.recipe.plan.task import Task, TaskContext
from preproc.recipe.report.account import Report, make_report
from preproc.recipe.report.page import render
from preproc.recipe.schedule import dropped_after, is_current, look_ahead
from preproc.recipe.schema import Recipe
from preproc.steps import pipeline
from preproc.workdir import (
    DATA_BIN,
    FINAL,
    MANIFEST,
    TEXT,
    Manifest,
    WorkFolder,
    mark_as_made_here,
)

# What a killed run leaves of a file in text/ or text/parts/.
UNFINISHED = re.compile(r"\.((?:\d+\.)?(?:train|valid|test|mono|vocabulary)\d*\..+)\.partial")


def prepare(recipe: Recipe, options: RunOptions, device: str | None = None) -> WorkFolder:
    planner = Planner(recipe, options.reading)
    plan = planner.plan
    with lock_folder(plan.workdir):
        cache = TaskCache(plan.workdir, options, plan.droppable)
        if spared := spared_folder(planner, cache):
            return spared
        _make_folders(plan)
        builder = DataBinBuilder(plan.layout, options.for_own_files())
        done, report, page = _run_and_report(
            planner, cache, options, builder=builder, device=device
        )
        outputs = [path for task in plan.tasks for path in task.outputs]
        waiting = [path for path in outputs if newest(path) != str(path)]
        builder.publish(waiting)
        cache.moved(waiting)
        cache.keep_only(plan.tasks)
        _remove_scratch(plan)
        _discard_unfinished(plan.workdir / TEXT)
        _discard_unfinished(plan.workdir / TEXT / PARTS)
        _warn_of_foreign_files(plan.workdir / DATA_BIN, outputs)
        write_json(plan.learned(pipeline.FILE_NAME), stored := _pipeline_file(plan, recipe))
        if stored.recipe_folder:
            mark_as_made_here(plan.workdir)
        write_json(plan.workdir / "report.json", report)
        write_output(own_file(plan.workdir / "report.html"), page.encode())
        write_json(plan.workdir / MANIFEST, _manifest(planner, cache, stored))
        for warning in *(f"{it.split}: {it.message}" for it in report.problems), *report.warnings:
            messages.warn(warning)
        _print_summary(report, plan, done)
        as_json = msgspec.json.decode(msgspec.json.encode(report))
        return replace(WorkFolder.load(plan.workdir), report=as_json)


def _make_folders(plan: Plan) -> None:
    outputs = (path for task in plan.tasks for path in task.outputs)
    parts = plan.workdir / TEXT / PARTS
    always = {plan.workdir / pipeline.FOLDER, plan.workdir / TEXT}
    # The user may link these to another disk.
    for folder in sorted(always | {path.parent for path in outputs} - {parts}):
        if os.path.exists(folder) and not folder.is_dir():
            raise DamagedFile(folder, "it is not a folder")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritable(folder, error) from None
    # The pieces of the raw text are no task's outputs, so `_clear_outputs` misses them.
    for piece in [*own_folder(parts).glob(f"[1-9]*.*.{RAW}.*")]:
        own_file(piece)


def _run_and_report(
    planner: Planner,
    cache: TaskCache,
    options: RunOptions,
    *,
    builder: DataBinBuilder,
    device: str | None,
) -> tuple[set[Task], Report, str]:
    """Return the tasks that were done, the report and its page.

    The figures of the other tasks come from the ledger. If they do not add up, all is done again.
    """
    plan = planner.plan
    # On a cluster, words are counted in a pass of their own, whose chunks and so summaries are few.
    context = TaskContext(options, set() if options.scheduler else plan.counted, builder, device)
    done = context.done
    try:
        _run_tasks(plan, cache, context)
        report, page = _report(planner, cache, done)
    except InconsistentFigures:
        if done.issuperset(context.results):
            raise
        cache.discard()
        return _run_and_report(planner, cache, options, builder=builder, device=device)
    return done, report, page


def _report(planner: Planner, cache: TaskCache, done: set[Task]) -> tuple[Report, str]:
    try:
        report = make_report(planner, cache, done)
        _check_account(report)
        return report, render(report)
    except (LookupError, StopIteration, ValueError) as error:
        raise InconsistentFigures(f"a figure is missing or wrong ({error!r})") from error


def _run_tasks(plan: Plan, cache: TaskCache, context: TaskContext) -> None:
    last_use = {path: task for task in plan.tasks for path in task.inputs}
    restoring = look_ahead(plan, cache)[1] if plan.droppable else set()
    dropped = dropped_after(plan)
    context.is_pending = lambda task: task in restoring or not is_current(task, plan, cache)
    for task in plan.tasks:
        if context.is_pending(task):
            # Until the run ends, the folder may mix old files with new ones.
            remove_if_present(own_file(plan.workdir / MANIFEST))
            _clear_outputs(task, plan.workdir)
            inputs, started = cache.digests(task.inputs), time.perf_counter()
            result = task.action(context)
            seconds = time.perf_counter() - started
            cache.enter(task, inputs, result, seconds)
            context.done.add(task)
            lines = f"{result.lines_out:,} lines, " if result.lines_out is not None else ""
            if result.lines_in != result.lines_out:
                lines = f"{result.lines_in:,} to {lines}"
            messages.note(f"{task}: {lines}{seconds:.1f} s")
        context.results[task] = cache.record_of(task).result
        for path in task.inputs:
            if last_use[path] is task:
                context.counts.pop(path, None)
        cache.drop(dropped[task])


def _clear_outputs(task: Task, workdir: Path) -> None:
    """data-bin/ and final/ are published later. A download may be a link that the user made."""
    own = [workdir / name for name in (TEXT, pipeline.FOLDER, REJECTED)]
    for path in task.outputs:
        if any(map(path.is_relative_to, own)):
            own_file(path)


def _check_account(report: Report) -> None:
    for name, split in report.splits.items():
        expected = split.read + split.received - split.held_out - split.rejected
        for side, figures in split.sides.items():
            if figures.lines != expected:
                raise InconsistentFigures(
                    f"{name} should have {expected} lines in {side}, but has {figures.lines}"
                )
    for corpus in report.corpora:
        own, read = corpus.lines, corpus.read or 0
        if own and read + own.received != own.kept + corpus.rejected + own.held_out:
            raise InconsistentFigures(f"the lines of {corpus.name} in {corpus.split} do not add up")


def _discard_unfinished(folder: Path) -> None:
    """Remove the partial files of a killed run, which can be as large as the corpus."""
    for hidden in filter(None, map(UNFINISHED.fullmatch, os.listdir(folder))):
        if os.path.islink(final := folder / hidden[1]):
            continue  # its partial file would lie beside the link's target
        with suppress(PreprocError, OSError):  # a file that is being written is locked, and stays
            partial = PartialFile(final)
            partial.discard()
            os.close(partial.descriptor)


def _remove_scratch(plan: Plan) -> None:
    """A killed run may have left these, as large as the corpus."""
    shutil.rmtree(plan.part(SCRATCH), ignore_errors=True)
    for folder in plan.workdir / DATA_BIN, plan.workdir / FINAL:
        shutil.rmtree(folder / STAGING, ignore_errors=True)
        with suppress(OSError):  # only if the recipe no longer has anything for it
            folder.rmdir()
            messages.note(f"removed {folder}, as output.formats has nothing for it")


def _warn_of_foreign_files(data_bin: Path, outputs: list[Path]) -> None:
    """Other .bin files may be the user's own, so they stay; but a trainer would read them."""
    if names := sorted(path.name for path in {*data_bin.glob("[!.]*.bin")} - {*outputs}):
        messages.warn(
            f"{data_bin} also holds {', '.join(names)}, which this recipe did not write; "
            "remove what was made with other dictionaries"
        )


def _pipeline_file(plan: Plan, recipe: Recipe) -> pipeline.PipelineFile:
    steps = plan.steps_for_new_text()
    has_code = any(bound.step.own_code for side in steps.values() for bound in side)
    folder = os.path.abspath(recipe.folder) if has_code else None
    return pipeline.PipelineFile(protected=plan.protected, recipe_folder=folder, steps=steps)


def _manifest(planner: Planner, cache: TaskCache, stored: pipeline.PipelineFile) -> Manifest:
    splits, layout = planner.plan.splits, planner.plan.layout
    texts: dict[str, dict[str, str]] = {name: {} for name in splits}
    contents = []
    for (split, name), task in planner.binarizers.items():
        texts[split][name] = splits[split].files[name].name
        own = task.outputs if planner.plan.output.binarizes else (splits[split].files[name],)
        files = Path(layout.dictionary(name)), *own
        contents.append((split, name, cache.digests(files)))
    # The files of the user's own code may be large, and `mark_as_made_here` vouches for them.
    built_in = [bound for bound in stored.all_steps() if not bound.step.own_code]
    learned = sorted({name for bound in built_in for name in bound.files.values()})
    counts = {name: cache.record_of(task).result for name, task in planner.sizes.items()}
    last_steps = {name: planner.plan.training_steps(name) for name in planner.plan.languages}
    return Manifest(
        release=preproc.__version__,
        keep_overlap=planner.recipe.keep_overlap,
        mixture=mixture_of(planner.plan, counts) if counts else msgspec.UNSET,
        resources={name: digest_of_file(planner.plan.learned(name)) for name in learned},
        source=planner.recipe.source,
        target=planner.recipe.predicted,
        signature=digest_of(sorted(contents)),
        texts=texts,
        # A span stream is its own raw text.
        raw={
            split: texts[split] | {language: path.name for language, path in files.items()}
            for split, files in planner.raw.items()
        },
        references={
            split: path.name
            for split, path in planner.references.items()
            if path and path.stat().st_size
        },
        dropped=tuple(
            path.name
            for split in splits.values()
            for path in split.files.values()
            if cache.is_dropped(path)
        ),
        binarized=planner.plan.output.binarizes,
        last_bpe={
            language: steps[-1]
            for language, steps in last_steps.items()
            if steps and steps[-1].step.sampling_key and not steps[-1].step.corpora
        },
    )


def _print_summary(report: Report, plan: Plan, done: set[Task]) -> None:
    for name, split in report.splits.items():
        if not split.kept:
            messages.warn(f"{name} has no lines{' left' if split.read else ''}; see the report")
    kept = Counter[str]()
    for name, split in report.splits.items():
        kept[without_pair(name)] += split.kept
    sizes = ", ".join(f"{name} {lines:,}" for name, lines in kept.items())
    rejected = sum(split.rejected for split in report.splits.values())
    state = "is ready" if done else "is up to date"
    messages.note(
        f"{plan.layout.folder} {state}: {sizes} lines, {rejected:,} rejected; "
        f"see {plan.workdir / 'report.html'}"
    )
