"""Running a recipe: the tasks that are not up to date, then the report."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from preproc import messages
from preproc.engine.options import RunOptions, use_native
from preproc.errors import PreprocError
from preproc.files.atomic import PartialFile, unwritable
from preproc.files.fingerprint import digest_of
from preproc.files.locking import lock_folder
from preproc.files.output import write_output
from preproc.files.paths import StrPath, remove_if_present
from preproc.files.versioned import write_json
from preproc.recipe import pipeline, prepared
from preproc.recipe.ledger import Ledger
from preproc.recipe.loading import load_recipe
from preproc.recipe.page import render
from preproc.recipe.plan import PARTS, Plan
from preproc.recipe.planner import Planner
from preproc.recipe.prepared import Manifest, Prepared
from preproc.recipe.report import Report, make_report
from preproc.recipe.staging import publish
from preproc.recipe.task import Bench, Task
from preproc.settings.corpora import kind_of
from preproc.settings.recipe import Recipe
from preproc.settings.steps import Bpe


def run_recipe(
    path: StrPath,
    *,
    data: StrPath | None = None,
    workdir: StrPath | None = None,
    overrides: Iterable[str] = (),
    jobs: int | None = None,
) -> Prepared:
    """Do what `preproc run` does. Each of `overrides` is a `KEY=VALUE`, as for `--set`."""
    options = RunOptions(jobs=jobs, native=use_native(None))
    return prepare(load_recipe(path, overrides), data, workdir, options)


def workdir_of(recipe: Recipe, workdir: StrPath | None) -> Path:
    return recipe.workdir if workdir is None else Path(workdir)


def preview(
    recipe: Recipe, data: StrPath | None, workdir: StrPath | None, options: RunOptions
) -> str:
    """A line for each task. Nothing is written."""
    plan = _planned(recipe, data, workdir, options).plan
    ledger = Ledger(plan.workdir, options.workers)
    stale: set[Path] = set()
    lines = []
    for task in plan.tasks:
        current = stale.isdisjoint(task.inputs) and ledger.is_current(task)
        if not current:
            stale.update(task.outputs)
        lines.append(f"{'up to date' if current else 'to do':<12}{task} -> {task.outputs[0]}")
    return "\n".join(lines)


def prepare(
    recipe: Recipe,
    data: StrPath | None = None,
    workdir: StrPath | None = None,
    options: RunOptions = RunOptions(),  # noqa: B008
) -> Prepared:
    planner = _planned(recipe, data, workdir, options)
    plan = planner.plan
    with lock_folder(plan.workdir):
        _make_folders(plan)
        ledger = Ledger(plan.workdir, options.workers)
        done = _work(plan, ledger, Bench(options, plan.counted))
        report = make_report(planner, ledger, done)
        _check_account(report)
        outputs = [path for task in plan.tasks for path in task.outputs]
        ledger.moved(publish(planner.layout.data_bin, outputs))
        ledger.keep_only(plan.tasks)
        _discard_unfinished(plan.workdir / prepared.TEXT)
        _warn_of_strangers(planner.layout.data_bin, outputs)
        write_json(plan.learned(pipeline.FILE_NAME), _for_new_text(plan))
        write_json(plan.workdir / "report.json", report)
        write_output(plan.workdir / "report.html", render(report).encode())
        write_json(plan.workdir / prepared.FILE_NAME, _manifest(planner, ledger))
        _sum_up(report, plan, done)
        return Prepared.load(plan.workdir)


def _planned(
    recipe: Recipe, data: StrPath | None, workdir: StrPath | None, options: RunOptions
) -> Planner:
    folder = None if data is None else Path(data)
    return Planner(recipe, folder, workdir_of(recipe, workdir), options.reading)


def _make_folders(plan: Plan) -> None:
    outputs = (path for task in plan.tasks for path in task.outputs)
    own = {plan.workdir / prepared.PREPROCESSING, plan.workdir / prepared.TEXT / PARTS}
    for folder in own | {path.parent for path in outputs}:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritable(folder, error) from None


def _work(plan: Plan, ledger: Ledger, bench: Bench) -> set[Task]:
    done = set()
    last_use = {path: task for task in plan.tasks for path in task.inputs}
    for task in plan.tasks:
        if not ledger.is_current(task):
            # Until the run ends, the folder may mix old files with new ones.
            remove_if_present(plan.workdir / prepared.FILE_NAME)
            inputs, started = ledger.digests(task.inputs), time.perf_counter()
            facts = task.action(bench)
            seconds = time.perf_counter() - started
            ledger.enter(task, inputs, facts, seconds)
            done.add(task)
            lines = f"{facts.lines_out:,} lines, " if facts.lines_out is not None else ""
            if facts.lines_in != facts.lines_out:
                lines = f"{facts.lines_in:,} to {lines}"
            messages.note(f"{task}: {lines}{seconds:.1f} s")
        bench.facts[task] = ledger.record_of(task).facts
        for path in task.inputs:
            if last_use[path] is task:
                bench.counts.pop(path, None)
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
    """What a killed run of another recipe left can be as large as the corpus."""
    for hidden in [*text.rglob(".*.partial")]:
        with suppress(PreprocError, OSError):  # a file that is being written is locked, and stays
            partial = PartialFile(hidden.with_name(hidden.stem[1:]))
            partial.discard()
            os.close(partial.descriptor)


def _warn_of_strangers(data_bin: Path, outputs: list[Path]) -> None:
    """They may be the user's own, so they stay; but a trainer would read them."""
    if names := sorted(path.name for path in {*data_bin.glob("[!.]*.bin")} - {*outputs}):
        messages.warn(
            f"{data_bin} also holds {', '.join(names)}, which this recipe did not write; "
            "remove what was made with other dictionaries"
        )


def _for_new_text(plan: Plan) -> pipeline.Description:
    """New text is treated as the test set was, or failing that as the valid or training set."""
    order = ("test", "valid", "train")
    model = next(
        plan.splits[each] for kind in order for each in sorted(plan.splits) if kind_of(each) == kind
    )
    return pipeline.Description(protected=plan.protected, steps=model.steps)


def _manifest(planner: Planner, ledger: Ledger) -> Manifest:
    splits, layout = planner.plan.splits, planner.layout
    texts: dict[str, dict[str, str]] = {name: {} for name in splits}
    contents = []
    for (split, name), task in planner.binarizers.items():
        texts[split][name] = splits[split].files[name].name
        contents.append((split, name, ledger.digests((layout.dictionary(name), *task.outputs))))
    return Manifest(
        source=layout.source,
        target=layout.target,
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
            if steps and isinstance(steps[-1].settings, Bpe)
        },
    )


def _sum_up(report: Report, plan: Plan, done: set[Task]) -> None:
    for name, split in report.splits.items():
        if not split.kept:
            messages.warn(f"{name} has no lines{' left' if split.read else ''}; see the report")
    sizes = ", ".join(f"{name} {split.kept:,}" for name, split in report.splits.items())
    rejected = sum(split.rejected for split in report.splits.values())
    state = "is ready" if done else "is up to date"
    messages.note(
        f"{plan.workdir / prepared.DATA_BIN} {state}: {sizes} lines, {rejected:,} rejected; "
        f"see {plan.workdir / 'report.html'}"
    )
