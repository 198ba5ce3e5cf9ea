"""What is wrong with the corpora: the report's first section, and the run's first warnings."""

from collections.abc import Iterator, Sequence

import msgspec

from preproc.recipe.plan.findings import Problem
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.task import Task, TaskResult
from preproc.recipe.report.corpora import CorpusReport
from preproc.steps.bound import BoundStep
from preproc.text.cleaning.verdicts import OUTRANKED
from preproc.text.transform import fuse

REASONS_NAMED = 3


def problems_of(
    plan: Plan, results: dict[Task, TaskResult], corpora: Sequence[CorpusReport]
) -> list[Problem]:
    """All problems, corpus by corpus. A corpus's heavy loss comes after its likely causes."""
    problems: list[Problem] = []
    by_task = [(task, problem) for task, result in results.items() for problem in result.problems]
    # A scorer places a shift better than a corpus's check does, which sees only the lines' sizes.
    scored = {
        (problem.split, problem.corpus)
        for task, problem in by_task
        if task not in plan.checks and problem.kind == "out-of-step"
    }
    swapped = {
        (problem.split, problem.corpus) for _, problem in by_task if problem.kind == "swapped"
    }
    for task, problem in by_task:
        corpus = problem.split, problem.corpus
        if problem.kind == "mojibake":
            remedy = _remedy_for_mojibake(plan, task, problem.language or "")
            problem = msgspec.structs.replace(problem, message=f"{problem.message}; {remedy}")
        # Swapped sides look out of step too.
        is_explained = corpus in swapped or (task in plan.checks and corpus in scored)
        if not (problem.kind == "out-of-step" and is_explained):
            problems.append(problem)
    order = [(corpus.split, corpus.name) for corpus in corpora]

    def place(problem: Problem) -> int:
        corpus = problem.split, problem.corpus
        return order.index(corpus) if corpus in order else len(order)

    return sorted([*problems, *_heavy_losses(corpora)], key=place)


def _remedy_for_mojibake(plan: Plan, check: Task, language: str) -> str:
    """Advice for a corpus in mojibake. Repair must come first, as other steps may spoil it."""
    corpus, split = plan.checks[check], plan.splits[check.split or ""]
    steps = [bound for bound in split.steps[language] if corpus.is_among(bound.step.corpora)]
    if steps and _mends_mojibake(plan, steps[0], language):
        return f"the step {steps[0].label} mends it where no byte was lost"
    return "put a `repair` step first, and check the corpus's `encoding`"


def _mends_mojibake(plan: Plan, bound: BoundStep, language: str) -> bool:
    if not bound.step.only_mends:
        return False
    damaged = "für Mädchen\n".encode().decode("latin-1").encode()
    return fuse(plan.contexts.specs([bound], language))(damaged, 0) != damaged


def _heavy_losses(corpora: Sequence[CorpusReport]) -> Iterator[Problem]:
    """The corpora that lost most of their lines, apart from those that were outranked."""
    for corpus in corpora:
        asked_for = sum(loss.count for loss in corpus.losses if loss.reason == OUTRANKED)
        if corpus.read and 2 * (corpus.rejected - asked_for) > corpus.read:
            largest = sorted(corpus.losses, key=lambda loss: -loss.count)[:REASONS_NAMED]
            reasons = ", ".join(f"{loss.reason} {loss.count:,}" for loss in largest)
            message = (
                f"{corpus.name} lost most of its lines: {corpus.rejected:,} of {corpus.read:,} "
                f"({corpus.rejected / corpus.read:.0%}), above all for {reasons}"
            )
            yield Problem(kind="lost", split=corpus.split, corpus=corpus.name, message=message)
