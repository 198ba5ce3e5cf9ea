"""The content of report.json, gathered from the results of a run's tasks."""

import json
from collections import Counter
from collections.abc import Iterable

import msgspec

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
    DrawReport,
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


class FilterReport(msgspec.Struct, frozen=True, kw_only=True):
    """The lines that one step dropped from one split for one reason."""

    step: str
    split: str | None
    reason: str
    count: int
    examples: list[Rejection]


class Overlap(msgspec.Struct, frozen=True, kw_only=True):
    """How many `lines` of the held-out `split` also occur in the split `within`."""

    split: str
    within: str
    language: str
    lines: int


class Report(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    signature: str
    languages: tuple[str, ...]
    problems: list[Problem]
    # The other warnings of the run.
    warnings: list[str]
    corpora: list[CorpusReport]
    limits: list[LimitReport]
    splits: dict[str, SplitReport]
    steps: list[StepReport]
    filters: list[FilterReport]
    overlap: list[Overlap]
    ratio_edges: list[float]
    # Unset, unless there are several directions, or corpora with weights or tags.
    mixture: list[DrawReport] | msgspec.UnsetType = msgspec.UNSET


def make_report(plan: Plan, cache: TaskCache, done: set[Task]) -> Report:
    """The report of a finished plan. `done` has the tasks that this run did not reuse."""
    results = {task: cache.record_of(task).result for task in plan.tasks}
    rejections, rejected = _rejections(plan, results), Counter[str | None]()
    for (_, name, _), count in rejections.items():
        rejected[name] += count
    measuring = {*plan.surveys.values()}
    corpora = report_corpora(plan, results)
    overlap = [
        Overlap(split=key.split()[0], within=within, language=key.split()[1], lines=lines)
        for within, task in plan.surveys.items()
        for key, lines in results[task].figures.items()
    ]
    warnings = [warning for result in results.values() for warning in result.warnings]
    return Report(
        signature=signature(plan),
        languages=plan.languages,
        problems=problems_of(plan, results, corpora),
        warnings=warnings,
        corpora=corpora,
        limits=[limit for result in results.values() for limit in result.limits],
        splits={
            name: _split(plan, split, results, rejected=rejected[name])
            for name, split in plan.splits.items()
        },
        steps=[
            StepReport(
                steps=task.steps,
                split=task.split,
                languages=task.languages,
                lines_in=results[task].lines_in,
                lines_out=results[task].lines_out,
                seconds=round(cache.record_of(task).seconds, 3),
                reused=task not in done,
                figures={} if task in measuring else results[task].figures,
            )
            for task in plan.tasks
        ],
        filters=[
            FilterReport(
                step=step,
                split=split,
                reason=reason,
                count=count,
                examples=[
                    example
                    for example in results[plan.writers[plan.recipe.workdir / REJECTED]].examples
                    if (example.step, example.split, example.reason) == (step, split, reason)
                ],
            )
            for (step, split, reason), count in rejections.items()
        ],
        overlap=overlap,
        mixture=report_draws(plan, results) if plan.sizes else msgspec.UNSET,
        ratio_edges=list(RATIO_EDGES),
    )


def _rejections(
    plan: Plan, results: dict[Task, TaskResult]
) -> dict[tuple[str, str | None, str], int]:
    """The number of dropped lines, by step, split and reason."""
    readers = (corpus.unpacking for _, _, corpus in unpacked_corpora(plan))
    tasks = [(READ, task) for task in readers if task]
    counts: Counter[tuple[str, str | None, str]] = Counter()
    for step, task in tasks + [(planned.label, planned.task) for planned in plan.filters]:
        for reason, count in results[task].rejected.items():
            counts[step, task.split, reason] += count
    return counts


def _split(
    plan: Plan, split: Split, results: dict[Task, TaskResult], *, rejected: int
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
                lengths=_trimmed(histograms.get(name, [])),
            )
    names = (corpus.name for corpus in split.corpora_read)
    corpora = [*zip(names, units_read(split, results), strict=False)]
    return SplitReport(
        read=sum(units for _, units in corpora),
        received=lines(task for task in plan.hold_outs if task.split == split.name),
        kept=sides[split.languages[0]].lines,
        rejected=rejected,
        held_out=lines(task for task, origin in plan.hold_outs.items() if origin == split.name),
        corpora=[{"name": name, "lines": units} for name, units in corpora],
        sides=sides,
        ratios=histograms.get(RATIOS, []),
    )


def _trimmed(histogram: list[int]) -> list[int]:
    """The histogram without the empty bins at its end."""
    return histogram[: max((at + 1 for at, count in enumerate(histogram) if count), default=0)]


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
    shown = [
        f"{key}={json.dumps(value, ensure_ascii=False, separators=(',', ':'), default=file_name)}"
        for key, value in settings.items()
        if key != "name"
    ]
    return f"{name}({','.join(shown)})" if shown else name
