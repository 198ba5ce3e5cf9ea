"""What is wrong with the corpora: the report's first section, and the run's first warnings."""

from collections.abc import Iterator, Sequence

import msgspec

from preproc.recipe.plan.findings import Problem
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.task import Task, TaskResult
from preproc.recipe.report.corpora import CorpusReport
from preproc.text.cleaning.verdicts import OUTRANKED

REASONS_NAMED = 3


def problems_of(
    plan: Plan, results: dict[Task, TaskResult], corpora: Sequence[CorpusReport]
) -> list[Problem]:
    """Corpus by corpus, with the causes before the loss."""
    found: list[Problem] = []
    # A scorer places a shift better than the check does, which sees only the lines' sizes.
    traced = {
        (each.split, each.corpus, each.kind)
        for task, result in results.items()
        for each in result.problems
        if task not in plan.checks
    }
    for task, result in results.items():
        for each in result.problems:
            if task not in plan.checks:
                found.append(each)
            elif each.kind == "mojibake":
                message = f"{each.message}; {_remedy_for_mojibake(plan, task, each.language or '')}"
                found.append(msgspec.structs.replace(each, message=message))
            elif (each.split, each.corpus, each.kind) not in traced:
                found.append(each)
    # To the scorer, swapped sides look unrelated too.
    swapped = {(each.split, each.corpus) for each in found if each.kind == "swapped"}
    found = [it for it in found if it.kind != "out-of-step" or (it.split, it.corpus) not in swapped]
    order = [(each.split, each.name) for each in corpora]
    return sorted(
        [*found, *_heavy_losses(corpora)],
        key=lambda it: order.index(own) if (own := (it.split, it.corpus)) in order else len(order),
    )


def _remedy_for_mojibake(plan: Plan, check: Task, language: str) -> str:
    """After any other step, it may be past mending."""
    corpus, split = plan.checks[check], plan.splits[check.split or ""]
    own = [bound for bound in split.steps[language] if corpus.is_among(bound.step.corpora)]
    if own and own[0].step.mends_mojibake:
        return f"the step {own[0].label} mends it where no byte was lost"
    return "put a `repair` step first, and check the corpus's `encoding`"


def _heavy_losses(corpora: Sequence[CorpusReport]) -> Iterator[Problem]:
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
