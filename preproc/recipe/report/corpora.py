"""The report's account of each corpus: what it lost, and why."""

import msgspec

from preproc.dataset.mixture import draws_of
from preproc.recipe.plan.findings import Loss
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.mixture.sizes import HELD_OUT, KEPT, RECEIVED, mixture_of
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import Task, TaskResult


class CorpusAccount(msgspec.Struct, frozen=True, kw_only=True):
    """The counts that complete a `CorpusReport`: read + received = kept + rejected + held_out."""

    received: int
    kept: int
    held_out: int


class DrawReport(msgspec.Struct, frozen=True, kw_only=True):
    """One training corpus in one direction."""

    direction: str
    corpus: str
    lines: int
    weight: float
    tag: str | None
    # How many sentences an epoch draws from the corpus, and their share of the epoch.
    drawn: int
    share: float


class CorpusReport(msgspec.Struct, frozen=True, kw_only=True):
    split: str
    name: str
    # The units that were read. None in a split that got its lines from a hold-out step.
    read: int | None
    rejected: int
    losses: list[Loss]
    # Unset, unless the recipe is a mixture.
    lines: CorpusAccount | msgspec.UnsetType = msgspec.UNSET


def units_read(split: Split, results: dict[Task, TaskResult]) -> list[int]:
    """How many units were read from each of the split's corpora, even if they gave no pair."""
    sources = zip(split.provenance.corpora, split.provenance.readers, strict=True)
    return [results[corpus.unpacking or reader].lines_in or 0 for corpus, reader in sources]


def report_corpora(plan: Plan, results: dict[Task, TaskResult]) -> list[CorpusReport]:
    reports, every_loss = [], [loss for result in results.values() for loss in result.losses]
    for name, split in plan.splits.items():
        corpora = zip(split.provenance.corpora, units_read(split, results), strict=True)
        for number, (corpus, units) in enumerate(corpora):
            losses = [loss for loss in every_loss if (loss.split, loss.number) == (name, number)]
            sizes = results[plan.sizes[name]].histograms if plan.sizes else {}
            if split.corpora_read or losses or (sizes and number not in split.provenance.absent):
                reports.append(
                    CorpusReport(
                        split=name,
                        name=corpus.name,
                        read=units if split.corpora_read else None,
                        rejected=sum(loss.count for loss in losses),
                        losses=losses,
                        lines=_account(sizes, number) if sizes else msgspec.UNSET,
                    )
                )
    return reports


def _account(sizes: dict[str, list[int]], number: int) -> CorpusAccount:
    received, kept, held_out = (sizes[key][number] for key in (RECEIVED, KEPT, HELD_OUT))
    return CorpusAccount(received=received, kept=kept, held_out=held_out)


def report_draws(plan: Plan, results: dict[Task, TaskResult]) -> list[DrawReport]:
    mixture = mixture_of(plan, {name: results[task] for name, task in plan.sizes.items()})
    draws = draws_of(parts := mixture.parts["train"], mixture.temperature)
    return [
        DrawReport(
            direction=str(part.direction),
            corpus=part.corpus,
            lines=part.lines,
            weight=part.weight,
            tag=part.tag,
            drawn=drawn,
            share=drawn / (sum(draws) or 1),
        )
        for part, drawn in zip(parts, draws, strict=True)
    ]
