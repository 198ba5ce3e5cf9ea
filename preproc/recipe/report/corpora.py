"""The report's account of each corpus: what it lost, and why."""

import msgspec

from preproc.recipe.plan.findings import Loss
from preproc.recipe.plan.planner import Planner
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskResult


class CorpusReport(msgspec.Struct, frozen=True, kw_only=True):
    split: str
    name: str
    # None in a split that got its lines from a hold-out step.
    read: int | None
    rejected: int
    losses: list[Loss]


def units_read(split: Split, results: dict[Task, TaskResult]) -> list[int]:
    """For each corpus, with the units that gave no pair."""
    sources = zip(split.provenance.corpora, split.provenance.readers, strict=True)
    return [results[corpus.unpacking or reader].lines_in or 0 for corpus, reader in sources]


def report_corpora(planner: Planner, results: dict[Task, TaskResult]) -> list[CorpusReport]:
    reports, every_loss = [], results[planner.rejected].losses
    for name, split in planner.plan.splits.items():
        corpora = zip(split.provenance.corpora, units_read(split, results), strict=True)
        for number, (corpus, units) in enumerate(corpora):
            losses = [each for each in every_loss if (each.split, each.number) == (name, number)]
            if split.own_corpora or losses:
                reports.append(
                    CorpusReport(
                        split=name,
                        name=corpus.name,
                        read=units if split.own_corpora else None,
                        rejected=sum(each.count for each in losses),
                        losses=losses,
                    )
                )
    return reports
