"""Running a recipe: the tasks that are not up to date, then the report."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

import preproc
from preproc import messages
from preproc.corpus.settings import without_pair
from preproc.dataset.builder import STAGING, DataBinBuilder, newest
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.atomic import PartialFile
from preproc.files.fingerprint import digest_of, digest_of_file
from preproc.files.folder import MODEL, WORK, Folder
from preproc.files.locking import lock_folder
from preproc.files.scratch import open_scratch, remove_scratch
from preproc.files.versioned import write_json
from preproc.nmt.store import DESCRIPTION
from preproc.recipe.cache import TaskCache
from preproc.recipe.earlier_release import spared_folder
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.mixture.sizes import mixture_of
from preproc.recipe.plan.paths import PARTS
from preproc.recipe.plan.planner import make_plan
from preproc.recipe.plan.provenance import InconsistentFigures
from preproc.recipe.plan.task import Task, TaskContext
from preproc.recipe.report.account import Report, make_report
from preproc.recipe.report.page import render
from preproc.recipe.schedule import droppable_files, dropped_after, is_current, look_ahead
from preproc.recipe.schema import Recipe
from preproc.steps import pipeline
from preproc.steps.bound import own_code_of
from preproc.steps.code_folders import CODE_FOLDERS, format_folders
from preproc.workdir import (
    DATA_BIN,
    DOWNLOAD,
    FINAL,
    LEDGER_LOG,
    MADE_HERE,
    MANIFEST,
    REPORT,
    REPORT_PAGE,
    RUN_FILES,
    TEXT,
    Manifest,
    WorkFolder,
    mark_as_made_here,
)

# What a killed run leaves of a file in text/ or text/parts/.
UNFINISHED = re.compile(r"\.((?:\d+\.)?(?:train|valid|test|mono|vocabulary)\d*\..+)\.partial")


def prepare(
    recipe: Recipe,
    options: RunOptions,
    device: str | None = None,
    *,
    check: Callable[[Plan], None] = lambda plan: None,
) -> WorkFolder:
    """`check` may refuse the plan before any work."""
    plan = make_plan(recipe, options.reading)
    plan.contexts.device = device
    _check_is_free(plan)
    check(plan)
    with lock_folder(plan.recipe.workdir), Folder(plan.recipe.workdir, WORK) as folder:
        cache = TaskCache(folder, options, droppable_files(plan))
        if spared := spared_folder(plan, cache):
            return spared
        folder.check(files := _stored_files(plan))
        # Few runs leave these, so they are claimed when they are written.
        folder.claim({*files} - {LEDGER_LOG, MADE_HERE, CODE_FOLDERS})
        builder = DataBinBuilder(plan.paths.layout, options.for_own_files())
        done, report, page = _run_and_report(plan, cache, options, builder=builder)
        outputs = [*plan.writers]
        waiting = [path for path in outputs if newest(path) != str(path)]
        # All places are cleared first, so that one which cannot be leaves no mixture either.
        builder.publish([*map(folder.file, waiting)])
        cache.moved(waiting)
        _tidy(plan, removed=cache.keep_only(plan.tasks))
        _warn_of_foreign_files(plan.recipe.workdir / DATA_BIN, outputs)
        stored = pipeline.PipelineFile(
            protected=plan.protected, steps=plan.splits.steps_for_new_text()
        )
        write_json(folder.file(plan.contexts.learned(pipeline.FILE_NAME)), stored.without_folders())
        if own_code_of(stored.all_steps()):
            folder.write(
                CODE_FOLDERS, format_folders(_code_folders(plan, stored), plan.recipe.workdir)
            )
            mark_as_made_here(folder)
        write_json(folder.file(REPORT), report)
        folder.write(REPORT_PAGE, page.encode())
        write_json(folder.file(MANIFEST), _manifest(plan, cache, stored))
        for warning in *(f"{it.split}: {it.message}" for it in report.problems), *report.warnings:
            messages.warn(warning)
        _print_summary(report, plan, done)
        as_json = msgspec.json.decode(msgspec.json.encode(report))
        return replace(WorkFolder.load(plan.recipe.workdir), report=as_json)


def _check_is_free(plan: Plan) -> None:
    """A folder that is no work folder yet is refused before it even gets a lock file."""
    if not (folder := Folder(plan.recipe.workdir, WORK)).files():
        if Folder(plan.recipe.workdir, MODEL).made(DESCRIPTION):
            raise PreprocError(f"{plan.recipe.workdir} is a model folder; choose another --workdir")
        folder.check(_stored_files(plan))


def _stored_files(plan: Plan) -> list[str | Path]:
    """All that a run may write. A download that is there is never written again."""
    outputs = plan.writers.keys() - plan.downloads
    downloads = (it for it in plan.downloads if it.is_relative_to(plan.recipe.workdir / DOWNLOAD))
    missing = (path for path in downloads if not path.exists())
    return [*outputs, *missing, plan.contexts.learned(pipeline.FILE_NAME), *RUN_FILES]


def _run_and_report(
    plan: Plan,
    cache: TaskCache,
    options: RunOptions,
    *,
    builder: DataBinBuilder,
) -> tuple[set[Task], Report, str]:
    """Return the tasks that were done, the report and its page.

    The figures of the other tasks come from the ledger. If they do not add up, all is done again.
    """
    # On a cluster, words are counted in a pass of their own, whose chunks and so summaries are few.
    context = TaskContext(options, set() if options.scheduler else plan.counted, builder)
    done = context.done
    try:
        _run_tasks(plan, cache, context)
        report, page = _report(plan, cache, done)
    except InconsistentFigures:
        if done.issuperset(context.results):
            raise
        cache.discard()
        return _run_and_report(plan, cache, options, builder=builder)
    return done, report, page


def _report(plan: Plan, cache: TaskCache, done: set[Task]) -> tuple[Report, str]:
    try:
        report = make_report(plan, cache, done)
        _check_account(report)
        return report, render(report)
    except (LookupError, StopIteration, ValueError) as error:
        raise InconsistentFigures(f"a figure is missing or wrong ({error!r})") from error


def _run_tasks(plan: Plan, cache: TaskCache, context: TaskContext) -> None:
    last_use = {path: task for task in plan.tasks for path in task.inputs}
    dropped = dropped_after(plan)
    restoring = look_ahead(plan, cache)[1] if dropped else set()
    context.is_pending = lambda task: task in restoring or not is_current(task, cache)
    for task in plan.tasks:
        if context.is_pending(task):
            if not context.done:
                _begin_work(plan, cache.folder)
            _clear_outputs(task, plan, cache.folder)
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


def _begin_work(plan: Plan, folder: Folder) -> None:
    # Until the run ends, the folder may mix old files with new ones.
    folder.remove([MANIFEST])
    open_scratch(plan.paths.scratch)
    for name in {path.parent for path in plan.writers} & _published(plan):
        open_scratch(name / STAGING)


def _published(plan: Plan) -> set[Path]:
    """The folders whose new files wait in a hidden one until the run ends."""
    return {plan.recipe.workdir / DATA_BIN, plan.recipe.workdir / FINAL}


def _clear_outputs(task: Task, plan: Plan, folder: Folder) -> None:
    for path in task.outputs:
        is_download = path in plan.downloads
        if is_download and (
            path.exists() or not path.is_relative_to(plan.recipe.workdir / DOWNLOAD)
        ):
            continue
        if path.parent not in _published(plan):
            folder.file(path)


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


def _tidy(plan: Plan, removed: list[Path]) -> None:
    """Remove what a killed run may have left, and the folders that `removed` leaves empty."""
    remove_scratch(plan.paths.scratch)
    for folder in plan.recipe.workdir / TEXT, plan.recipe.workdir / TEXT / PARTS:
        _discard_unfinished(folder)
    for folder in sorted(_published(plan)):
        remove_scratch(folder / STAGING)
        if any(path.parent == folder for path in removed):
            with suppress(OSError):
                folder.rmdir()
                messages.note(f"removed {folder}, as output.formats has nothing for it")


def _warn_of_foreign_files(data_bin: Path, outputs: list[Path]) -> None:
    """Other .bin files may be the user's, so they stay. preproc ignores them; fairseq does not."""
    if names := sorted(path.name for path in {*data_bin.glob("[!.]*.bin")} - {*outputs}):
        messages.warn(
            f"{data_bin} also holds {', '.join(names)}, which this recipe did not write; "
            "remove what was made with other dictionaries"
        )


def _code_folders(plan: Plan, stored: pipeline.PipelineFile) -> dict[str, list[Path]]:
    contexts = plan.contexts
    return {
        bound.label: bound.code_folders(contexts.context([language]), contexts.read_learned)
        for language, side in stored.steps.items()
        for bound in side
        if bound.step.own_code
    }


def _manifest(plan: Plan, cache: TaskCache, stored: pipeline.PipelineFile) -> Manifest:
    splits, layout = plan.splits, plan.paths.layout
    texts: dict[str, dict[str, str]] = {name: {} for name in splits}
    contents = []
    for (split, name), task in plan.binarizers.items():
        texts[split][name] = splits[split].files[name].name
        own = task.outputs if plan.recipe.output.binarizes else (splits[split].files[name],)
        files = Path(layout.dictionary(name)), *own
        contents.append((split, name, cache.digests(files)))
    # The files of the user's own code may be large, and `mark_as_made_here` vouches for them.
    built_in = [bound for bound in stored.all_steps() if not bound.step.own_code]
    learned = sorted({name for bound in built_in for name in bound.files.values()})
    counts = {name: cache.record_of(task).result for name, task in plan.sizes.items()}
    last_steps = {name: plan.splits.training_steps(name) for name in plan.languages}
    return Manifest(
        release=preproc.__version__,
        keep_overlap=plan.recipe.keep_overlap,
        has_training_steps=any(
            steps != stored.steps[language]
            for split in plan.splits.select(["train"])
            for language, steps in split.steps.items()
        ),
        mixture=mixture_of(plan, counts) if counts else msgspec.UNSET,
        resources={name: digest_of_file(plan.contexts.learned(name)) for name in learned},
        source=plan.recipe.source,
        target=plan.recipe.predicted,
        signature=digest_of(sorted(contents)),
        texts=texts,
        # A span stream is its own raw text.
        raw={
            split: texts[split] | {language: path.name for language, path in files.items()}
            for split, files in plan.raw.items()
        },
        references={
            split: path.name
            for split, path in plan.references.items()
            if path and path.stat().st_size
        },
        dropped=tuple(
            path.name
            for split in splits.values()
            for path in split.files.values()
            if cache.is_dropped(path)
        ),
        binarized=plan.recipe.output.binarizes,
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
        f"{plan.paths.layout.folder} {state}: {sizes} lines, {rejected:,} rejected; "
        f"see {plan.recipe.workdir / REPORT_PAGE}"
    )
