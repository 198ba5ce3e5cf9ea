"""Planning the tasks that only look at the text, for warnings and for the report.

`plan_checks` looks at each corpus as it was read, for mojibake, shifts and swapped sides.
`plan_tracing` traces what the filters and scorers have found back to the corpora's rows.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import msgspec

from preproc.engine.runner import run
from preproc.files.stored.versioned import read_json, write_json
from preproc.native.scan import COMPILED
from preproc.recipe.plan.findings import Alternative, LimitReport, MeasuredExample, Problem
from preproc.recipe.plan.graph import Plan, PlannedFilter, PlannedScores
from preproc.recipe.plan.provenance import CorpusLines, Provenance, RowFinder
from preproc.recipe.plan.steps.filters import StoredDrifts, StoredReview
from preproc.recipe.plan.task import Task, TaskContext, TaskResult
from preproc.stages.sample import SampleSize, SampleStage
from preproc.text.cleaning.checks.distribution import Distribution
from preproc.text.cleaning.checks.drift import Drift, describe_drifts
from preproc.text.cleaning.checks.sides import swapped
from preproc.text.cleaning.rejections import EXAMPLE_CHARACTERS, SHOWN_CHARACTERS, shortened
from preproc.text.repair.repairer import MOJIBAKE_SHARE, lines_in_mojibake

# Raise this when a check would find something else, so that the cache runs it again.
REVISION = 1
SAMPLING = SampleStage(SampleSize(400, 1 << 20), seed=0, finds_drifts=True)


class StoredSample(msgspec.Struct, frozen=True):
    # The sampled lines of each side.
    sides: list[list[str]]


def plan_checks(plan: Plan) -> None:
    if not COMPILED:  # the checks have no reference engine
        return
    for name, split in plan.splits.items():
        for number, corpus in enumerate(split.provenance.corpora, 1):
            plan.checks[_plan_sample(plan, name, number, corpus)] = corpus
    for pair in dict.fromkeys(task.languages for task in plan.checks if len(task.languages) == 2):
        _plan_sides(plan, pair)


def _plan_sample(plan: Plan, split: str, number: int, corpus: CorpusLines) -> Task:
    """Look for shifts and mojibake, and store a sample of the corpus for `_plan_sides`."""
    output, languages = plan.paths.part(split, str(number), "sample", "json"), [*corpus.files]

    @plan.task(
        f"check {corpus.name}",
        split,
        languages,
        inputs=[*corpus.inputs, *(corpus.unpacked or ())],
        outputs=[output],
        key=(REVISION, corpus.name, corpus.cache_key, languages),
    )
    def check(context: TaskContext) -> TaskResult:
        options = replace(context.options, reading=corpus.reading)
        lines, (sample, finder) = run(SAMPLING, [*corpus.files.values()], [], options)
        entries, drawn = sample.in_order()
        pairs = sorted(zip(entries["line"].tolist(), drawn, strict=True))
        sides = [
            [pair[side].decode()[:EXAMPLE_CHARACTERS] for _, pair in pairs]
            for side in range(len(languages))
        ]
        write_json(output, StoredSample(sides))
        problems = _drift_problems(split, corpus, finder.finish(), languages)
        return TaskResult(lines, lines, problems=[*problems, *_mojibake(split, corpus, pairs)])

    return check


def _plan_sides(plan: Plan, languages: tuple[str, ...]) -> None:
    """Compare the samples of one language pair's corpora, to find any with swapped sides."""
    checks = [task for task in plan.checks if task.languages == languages]
    inputs = [task.outputs[0] for task in checks]

    @plan.task(
        "check sides",
        inputs=inputs,
        result_file=plan.paths.part("sides", *languages, "json"),
        key=(REVISION, languages, [*map(str, checks)]),
    )
    def check(context: TaskContext) -> TaskResult:
        result, names = TaskResult(), [plan.checks[task].name for task in checks]
        samples = [read_json(path, StoredSample, 1).sides for path in inputs]
        # `rival` is the corpus that it disagrees with, if the text alone does not show the fault.
        for index, rival in swapped(samples, languages).items():
            split, name = checks[index].split or "", names[index]
            message = (
                f"the sides of {name} seem to be swapped: its {languages[0]} looks like "
                f"{languages[1]}, and the reverse; swap its files' names, or its `columns`"
                if rival is None
                else f"the sides of {name} are the other way round from those of "
                f"{names[rival]}; look which of them is swapped"
            )
            result.problems.append(
                Problem(kind="swapped", split=split, corpus=name, message=message)
            )
        return result


def _drift_problems(
    split: str, corpus: CorpusLines, drifts: Sequence[Drift], languages: Sequence[str]
) -> list[Problem]:
    """Describe the stretches in which a corpus's sides are out of step, by its files' rows."""
    # The row of each line that a message names.
    rows: dict[int, int] = {}
    place_of = RowFinder(corpus).place_of

    def named(line: int) -> str:
        shard, rows[line] = place_of(line)
        return _row_name(corpus, shard, rows[line])

    return [
        Problem(
            kind="out-of-step",
            split=split,
            corpus=corpus.name,
            line=rows[drift.start],
            message=f"the sides of {corpus.name} {text}",
        )
        for drift, text in describe_drifts(drifts, languages, named)
    ]


def _row_name(corpus: CorpusLines, shard: str, row: int) -> str:
    return f"line {row:,}" if shard == corpus.name else f"line {row:,} of {shard}"


def _mojibake(
    split: str, corpus: CorpusLines, pairs: Sequence[tuple[int, tuple[bytes, ...]]]
) -> Iterator[Problem]:
    """Yield a problem for each side with much mojibake in `pairs`, a sample of numbered pairs."""
    for side, language in enumerate(corpus.files):
        garbled = lines_in_mojibake(b"".join(pair[side] + b"\n" for _, pair in pairs))
        if len(garbled) > MOJIBAKE_SHARE * len(pairs):
            line, sides = pairs[garbled[0]]
            shard, row = RowFinder(corpus).place_of(line)
            message = (
                f"{corpus.name} is in mojibake, in about {len(garbled) / len(pairs):.0%} of its "
                f"{language} lines, such as {_row_name(corpus, shard, row)}: "
                f'"{shortened(sides[side].decode(), SHOWN_CHARACTERS)}"'
            )
            yield Problem(
                kind="mojibake",
                split=split,
                corpus=corpus.name,
                line=row,
                language=language,
                message=message,
            )


def plan_tracing(plan: Plan) -> None:
    """Find the corpus and row of each line that the filters and scorers show in the report.

    This is a separate task, so that a filter need not run again only because an earlier one has.
    """
    steps: list[PlannedFilter | PlannedScores] = [*plan.filters, *plan.scorers]
    if not steps:
        return

    @plan.task(
        "trace examples",
        inputs=[
            *(step.findings for step in steps),
            *(path for step in steps for path in step.before.records),
        ],
        upstream=[task for step in steps for task in step.before.tasks],
        result_file=plan.paths.part("traced", "json"),
        key=[(str(step.task), step.before.cache_key) for step in steps],
    )
    def trace(context: TaskContext) -> TaskResult:
        return TaskResult(
            limits=[limit for step in plan.filters for limit in _limits(step, context)],
            problems=[problem for step in plan.scorers for problem in _drifts(step, context)],
        )


def _limits(filtered: PlannedFilter, context: TaskContext) -> Iterator[LimitReport]:
    """Yield the chart of each of a filter's limits, with its examples traced to their rows."""
    stored, task = read_json(filtered.findings, StoredReview, 1), filtered.task
    lines = (example.line for review in stored.limits for _, example in review.examples)
    finders = [*map(RowFinder, filtered.before.corpora)]
    origins = _origins(filtered.before, lines, context)
    places = {line: finders[corpus].place_of(origin) for line, (corpus, origin) in origins.items()}
    for review in stored.limits:
        limit, distribution = review.limit, Distribution(review.limit, review.histograms)
        edges = distribution.edges()
        yield LimitReport(
            step=filtered.label,
            split=task.split or "",
            key=limit.key,
            value=limit.value,
            is_upper=limit.is_upper,
            unit=limit.unit,
            reason=limit.reason,
            corpora=[filtered.before.corpora[number].name for number in review.corpora],
            lines=distribution.lines(),
            edges=edges,
            histogram=distribution.histogram(edges),
            alternatives=[
                Alternative(
                    value=value,
                    drops=review.beyond if value == limit.value else distribution.beyond(value),
                )
                for value in distribution.alternatives()
            ],
            examples=[
                MeasuredExample(
                    corpus=places[example.line][0],
                    line=places[example.line][1],
                    value=example.value,
                    is_beyond=limit.excess(example.value) > 0,
                    draw=draw,
                    outcome=stored.outcomes[example.verdict],
                    texts=dict(zip(task.languages, example.texts, strict=True)),
                )
                for draw, example in review.examples
            ],
        )


def _drifts(scored: PlannedScores, context: TaskContext) -> Iterator[Problem]:
    """Yield a problem for each stretch that a scorer found to be out of step."""
    by_corpus, task = read_json(scored.findings, StoredDrifts, 1).corpora, scored.task
    ends = (
        line for drifts in by_corpus for drift in drifts for line in (drift.start, drift.end - 1)
    )
    origins = _origins(scored.before, ends, context)
    for corpus, drifts in zip(scored.before.corpora, by_corpus, strict=False):
        as_read = [
            Drift(origins[drift.start][1], origins[drift.end - 1][1] + 1, drift.shift)
            for drift in drifts
        ]
        yield from _drift_problems(task.split or "", corpus, as_read, task.languages)


def _origins(
    provenance: Provenance, lines: Iterable[int], context: TaskContext
) -> dict[int, tuple[int, int]]:
    """Map each of these lines of a split to its corpus and its line there, as that was read."""
    ascending = sorted({*lines})
    return dict(zip(ascending, provenance.origins(ascending, context), strict=False))
