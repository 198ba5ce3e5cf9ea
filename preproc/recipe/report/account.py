"""The content of report.json, gathered from the results of a run's tasks."""

import json
from collections import Counter
from collections.abc import Iterable

import msgspec
import numpy as np

import preproc
from preproc.files.fingerprint import digest_of
from preproc.files.stored.versioned import file_name
from preproc.native.classes import RULES_VERSION
from preproc.recipe.cache import TaskCache
from preproc.recipe.plan.findings import LimitReport, Problem, Rejection
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.paths import READ
from preproc.recipe.plan.results.binarize import RATIOS
from preproc.recipe.plan.results.rejected import REJECTED, unpacked_corpora
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskResult
from preproc.recipe.report.corpora import (
    CorpusReport,
    problems_of,
    report_corpora,
    report_draws,
    units_read,
)
from preproc.settings import non_default
from preproc.stages.survey import RATIO_EDGES

FORMAT_VERSION = 1


class SideReport(msgspec.Struct, frozen=True, kw_only=True):
    """One side of a finished split."""

    # The path of the final text, within the work folder.
    text: str
    lines: int
    # The tokens include each line's </s>, as fairseq counts them.
    tokens: int
    unknown: int
    unknown_rate: float
    # How many lines have 0, 1, ... tokens. A 257th entry counts those with 256 or more.
    lengths: list[int]


class SplitReport(msgspec.Struct, frozen=True, kw_only=True):
    """A split's line counts: read + received (from a hold-out) = kept + rejected + held_out."""

    read: int
    received: int
    kept: int
    rejected: int
    held_out: int
    corpora: list[dict[str, str | int]]
    sides: dict[str, SideReport]
    # A histogram of the ratios of the pairs' lengths, between the report's `ratio_edges`.
    ratios: list[int]


class StepReport(msgspec.Struct, frozen=True, kw_only=True):
    """One task of the plan."""

    # The names of its steps: several, if they were fused into one pass.
    steps: tuple[str, ...]
    split: str | None
    languages: tuple[str, ...]
    lines_in: int | None
    lines_out: int | None
    # The time of the run that did the work, which is an earlier one if it was `reused`.
    seconds: float
    reused: bool
    figures: dict[str, int]


class FilterReport(msgspec.Struct, frozen=True):
    """The lines that one step dropped from one split for one reason."""

    step: str
    split: str | None
    reason: str
    count: int
    examples: list[Rejection]


class Report(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    signature: str
    languages: tuple[str, ...]
    problems: list[Problem]
    # The run's warnings that are not among the `problems`.
    warnings: list[str]
    corpora: list[CorpusReport]
    limits: list[LimitReport]
    splits: dict[str, SplitReport]
    steps: list[StepReport]
    filters: list[FilterReport]
    # Rows of how many `lines` of a held-out `split`, in one `language`, are also `within` another.
    overlap: list[dict[str, object]]
    ratio_edges: list[float]
    # What an epoch draws. Unset, unless there are several directions, or weights or tags.
    mixture: list[dict[str, object]] | msgspec.UnsetType = msgspec.UNSET


def make_report(plan: Plan, cache: TaskCache, done: set[Task]) -> Report:
    """The report of a finished plan. `done` has the tasks that this run did not reuse."""
    results = {task: cache.record_of(task).result for task in plan.tasks}
    corpora, filters = report_corpora(plan, results), _filters(plan, results)
    return Report(
        signature=signature(plan),
        languages=plan.languages,
        problems=problems_of(plan, results, corpora),
        warnings=[warning for result in results.values() for warning in result.warnings],
        corpora=corpora,
        limits=[limit for result in results.values() for limit in result.limits],
        splits={name: _split(plan, split, results, filters) for name, split in plan.splits.items()},
        steps=[
            StepReport(
                steps=task.steps,
                split=task.split,
                languages=task.languages,
                lines_in=results[task].lines_in,
                lines_out=results[task].lines_out,
                seconds=round(cache.record_of(task).seconds, 3),
                reused=task not in done,
                figures={} if task in plan.surveys.values() else results[task].figures,
            )
            for task in plan.tasks
        ],
        filters=filters,
        overlap=[
            {"split": key.split()[0], "within": within, "language": key.split()[1], "lines": lines}
            for within, task in plan.surveys.items()
            for key, lines in results[task].figures.items()
        ],
        mixture=report_draws(plan, results) if plan.sizes else msgspec.UNSET,
        ratio_edges=list(RATIO_EDGES),
    )


def _filters(plan: Plan, results: dict[Task, TaskResult]) -> list[FilterReport]:
    """The dropped lines by step, split and reason. Reading a corpus counts as a step."""
    readers = (corpus.unpacking for _, _, corpus in unpacked_corpora(plan))
    tasks = [(READ, task) for task in readers if task]
    counts: Counter[tuple[str, str | None, str]] = Counter()
    for step, task in tasks + [(planned.label, planned.task) for planned in plan.filters]:
        for reason, count in results[task].rejected.items():
            counts[step, task.split, reason] += count
    listing = results[plan.writers[plan.recipe.workdir / REJECTED]] if counts else TaskResult()
    return [
        FilterReport(
            *key,
            count,
            [row for row in listing.examples if (row.step, row.split, row.reason) == key],
        )
        for key, count in counts.items()
    ]


def _split(
    plan: Plan, split: Split, results: dict[Task, TaskResult], filters: list[FilterReport]
) -> SplitReport:
    def lines(tasks: Iterable[Task]) -> int:
        return sum(results[task].lines_out or 0 for task in tasks)

    histograms = results[plan.surveys[split.name]].histograms
    sides = {}
    for (owner, name), task in plan.binarizers.items():
        if owner == split.name:
            tokens, unknown = results[task].figures["tokens"], results[task].figures["unknown"]
            sides[name] = SideReport(
                text=split.files[name].relative_to(plan.recipe.workdir).as_posix(),
                lines=lines([task]),
                tokens=tokens,
                unknown=unknown,
                unknown_rate=unknown / max(tokens, 1),
                lengths=np.trim_zeros(histograms.get(name, []), "b"),
            )
    names = (corpus.name for corpus in split.corpora_read)
    corpora = [*zip(names, units_read(split, results), strict=False)]
    return SplitReport(
        read=sum(units for _, units in corpora),
        received=lines(task for task in plan.hold_outs if task.split == split.name),
        kept=sides[split.languages[0]].lines,
        rejected=sum(entry.count for entry in filters if entry.split == split.name),
        held_out=lines(task for task, origin in plan.hold_outs.items() if origin == split.name),
        corpora=[{"name": name, "lines": units} for name, units in corpora],
        sides=sides,
        ratios=histograms.get(RATIOS, []),
    )


def signature(plan: Plan) -> str:
    """The recipe in one line, as in `en-de|clean(max=80)|bpe|binarize|...`.

    Settings at their defaults are left out, and a file goes by its name alone.
    """
    recipe, protected = plan.recipe, plan.protected
    steps = (_call(step.kind, step.shown_settings()) for step in recipe.steps)
    languages = ",".join(map(str, recipe.trained))
    if recipe.target:
        languages = "-".join(recipe.languages)
    parts = [languages, *steps, _call("binarize", non_default(recipe.binarize))]
    if recipe.subword_temperature:
        parts.append(f"temperature:{recipe.temperature:g}")
    if recipe.keep_overlap:
        parts.append("keep_overlap")
    if protected:
        parts.append(f"protect:{digest_of(protected)[:8]}")
    parts += f"rules:{RULES_VERSION.replace(' ', '-')}", f"preproc:{preproc.__version__}"
    return "|".join(parts)


def _call(name: str, settings: dict[str, object]) -> str:
    """A step as the signature shows it: `clean(max=80)`, or just `clean`."""
    shown = [
        f"{key}={json.dumps(value, ensure_ascii=False, separators=(',', ':'), default=file_name)}"
        for key, value in settings.items()
        if key != "name"
    ]
    return f"{name}({','.join(shown)})" if shown else name
