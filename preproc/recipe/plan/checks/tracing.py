"""Planning the task that traces what filters and scorers have found back to its corpora's rows."""

from collections.abc import Iterable

from preproc.files.versioned import read_json, write_json
from preproc.recipe.plan.checks.corpus import drift_problems
from preproc.recipe.plan.corpora import RowFinder
from preproc.recipe.plan.filters import StoredReview
from preproc.recipe.plan.findings import Alternative, LimitReport, MeasuredExample, Problem
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.provenance import PlannedFilter, PlannedScores, Provenance
from preproc.recipe.plan.scores import StoredDrifts
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.text.cleaning.checks.distribution import Distribution
from preproc.text.cleaning.checks.drift import Drift


def plan_tracing(plan: Plan) -> None:
    """A task of its own, so that a filter need not run again when only an earlier one has."""
    sources: list[PlannedFilter | PlannedScores] = [*plan.filters, *plan.scorers]
    if not sources:
        return
    output = plan.paths.part("traced", "json")
    corpora = [corpus for each in sources for corpus in each.before.corpora]
    inputs = [source.findings for source in sources]
    inputs += [path for corpus in corpora for path in corpus.unpacked or ()]
    key = [(str(each.task), each.before.cache_key) for each in sources]
    upstream = [task for source in sources for task in source.before.tasks]

    @plan.task("trace examples", inputs=inputs, outputs=[output], key=key, upstream=upstream)
    def trace(context: TaskContext) -> TaskResult:
        result = TaskResult(
            limits=[limit for each in plan.filters for limit in _limits(each, context)],
            problems=[problem for each in plan.scorers for problem in _drifts(each, context)],
        )
        write_json(output, result)
        return result


def _limits(filtered: PlannedFilter, context: TaskContext) -> Iterable[LimitReport]:
    stored, task = read_json(filtered.findings, StoredReview, 1), filtered.task
    lines = (example.line for each in stored.limits for _, example in each.examples)
    places = _places(filtered.before, lines, context)
    for own in stored.limits:
        limit, distribution = own.limit, Distribution(own.limit, own.histograms)
        edges = distribution.edges()
        yield LimitReport(
            step=filtered.label,
            split=task.split or "",
            key=limit.key,
            value=limit.value,
            is_upper=limit.is_upper,
            unit=limit.unit,
            reason=limit.reason,
            corpora=[filtered.before.corpora[number].name for number in own.corpora],
            lines=distribution.lines(),
            edges=edges,
            histogram=distribution.histogram(edges),
            alternatives=[
                Alternative(
                    value=value,
                    drops=own.beyond if value == limit.value else distribution.beyond(value),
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
                for draw, example in own.examples
            ],
        )


def _drifts(scored: PlannedScores, context: TaskContext) -> Iterable[Problem]:
    found, task = read_json(scored.findings, StoredDrifts, 1).corpora, scored.task
    ends = (line for own in found for drift in own for line in (drift.start, drift.end - 1))
    origins = _origins(scored.before, ends, context)
    for corpus, drifts in zip(scored.before.corpora, found, strict=False):
        as_read = [
            Drift(origins[it.start][1], origins[it.end - 1][1] + 1, it.shift) for it in drifts
        ]
        yield from drift_problems(task.split or "", corpus, as_read, task.languages)


def _places(
    provenance: Provenance, lines: Iterable[int], context: TaskContext
) -> dict[int, tuple[str, int]]:
    """The shard and the row of each of these lines of a split."""
    finders = [*map(RowFinder, provenance.corpora)]
    origins = _origins(provenance, lines, context)
    return {line: finders[corpus].place_of(origin) for line, (corpus, origin) in origins.items()}


def _origins(
    provenance: Provenance, lines: Iterable[int], context: TaskContext
) -> dict[int, tuple[int, int]]:
    wanted = sorted({*lines})
    return dict(zip(wanted, provenance.origins(wanted, context), strict=True)) if wanted else {}
