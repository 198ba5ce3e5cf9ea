"""Planning a step that moves lines into a new valid or test set.

Language pairs that share a text all give up the same rows of it. Otherwise one pair would train on
another's test sentences.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from preproc.corpus.settings import is_held_out
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.passes import next_files, write_split
from preproc.recipe.plan.provenance import CorpusLines, LineSelection, Scope
from preproc.recipe.plan.splits import Split
from preproc.recipe.plan.task import TaskContext
from preproc.steps.interfaces.sampler import Sampler

# A line's id has its row in this many bits, and the number of its file or shard above them.
ROW_BITS = 40


def plan_hold_out(plan: Plan, step: Sampler, label: str) -> None:
    """Fork the split, or each language pair's. One task writes the fork, and one the rest."""
    splits = [split for split, _ in plan.splits.sides_of(step, ["train"])]
    lacks_side = any(len(split.languages) < min(len(plan.languages), 2) for split in splits)
    if lacks_side or len({split.base for split in splits}) > 1:
        raise PreprocError("`splits` must name one split that has every language")
    if not is_held_out(step.into):
        raise PreprocError("`into` must be a valid or test set")
    for split in splits:
        write_split(plan, split)
    draw = _Draw(step, {split.name: _drawn_from(split, step) for split in splits})
    for split in splits:
        into = step.into + split.name.removeprefix(split.base)
        if into in plan.splits:
            raise PreprocError(f"the split {into} exists already; set `into` to a new one")
        plan.splits[into] = held = split.fork(into)
        scope, numbers = draw.scopes[split.name], partial(draw.numbers, split.name)
        linked = [draw.scopes[name].provenance for name in draw.linked if split.name in draw.linked]
        key = step.revised(step.cache_key(plan.contexts.context(split.languages, label)))
        for part, keep in (held, True), (split, False):
            inputs = [*part.files.values()]
            texts = next_files(plan, part, [*part.files], label)
            select = partial(
                TaskContext.write_selection,
                inputs=inputs,
                outputs=[*texts],
                numbers=numbers,
                keep=keep,
            )
            task = plan.task(
                label,
                part.name,
                part.files,
                # A table's rows decide which lines of two pairs go together.
                inputs=[*inputs, *(path for other in linked for path in other.records)],
                texts=texts,
                upstream=[task for other in linked for task in other.tasks],
                scopes=[] if all(scope.chosen) else [scope],
                key=((key, keep), draw.cache_key) if linked else (key, keep),
            )(select)
            part.provenance = part.provenance.after(
                LineSelection(task, numbers, keep, is_hold_out=True)
            )
        absent = {place for place, is_chosen in enumerate(scope.chosen) if not is_chosen}
        held.provenance = replace(held.provenance, absent=held.provenance.absent | absent)
        plan.hold_outs[held.provenance.tasks[-1]] = split.name


def _drawn_from(split: Split, step: Sampler) -> Scope:
    """The corpora to draw from: the named ones, or else any that no model has translated."""
    real = tuple(not corpus.synthetic for corpus in split.provenance.corpora)
    scope = split.provenance.scope(step.corpora)
    return scope._replace(chosen=real) if any(real) and not step.corpora else scope


class _Draw:
    """The lines that one step holds out of each language pair's split.

    Splits that share a file draw in turn. Each starts from the rows that earlier splits took from
    that file, and adds rows until it has as many as it would draw alone.
    """

    def __init__(self, step: Sampler, scopes: Mapping[str, Scope]) -> None:
        """`scopes` says, by split, which corpora to draw from."""
        self._step, self.scopes = step, scopes
        chosen = {
            name: [*compress(scope.provenance.corpora, scope.chosen)]
            for name, scope in scopes.items()
        }
        # Corpora are in one family if they have a file in common, even by way of a third corpus.
        self._families: dict[Hashable, frozenset[Hashable]] = {}
        for corpus in (corpus for corpora in chosen.values() for corpus in corpora):
            family = frozenset(
                member for side in _sides(corpus) for member in self._families.get(side, [side])
            )
            self._families |= dict.fromkeys(family, family)
        families = {name: {*map(self._family_of, corpora)} for name, corpora in chosen.items()}
        users = Counter(family for name in families for family in families[name])
        # The splits that share a family with another split.
        self.linked = [
            name for name in families if any(users[family] > 1 for family in families[name])
        ]
        self.cache_key = digest_of(
            [(scopes[name].provenance.cache_key, scopes[name].chosen) for name in self.linked]
        )

    def numbers(self, split: str, context: TaskContext) -> Sequence[int]:
        """The ascending numbers of the held-out lines, among the split's lines before the step."""
        if split not in self.linked:
            return self._draw_alone(split, context)
        return context.once(self, lambda: self._draw_together(context))[split]

    def _draw_alone(self, split: str, context: TaskContext) -> Sequence[int]:
        scope, step = self.scopes[split], self._step
        if all(scope.chosen):
            return step.choose(scope.provenance.lines(context), split)
        corpora, name = scope.ranges(context), " and ".join(step.corpora or [split])
        return corpora.in_split(step.choose(sum(compress(*corpora)), name))

    def _draw_together(self, context: TaskContext) -> dict[str, list[int]]:
        """The numbers of the held-out lines of each linked split."""
        held, files = np.empty(0, np.int64), dict[Hashable, int]()
        for split in self.linked:
            ids = self._line_ids(split, files, context)
            drawn = ids[np.asarray(self._draw_alone(split, context), np.int64)]
            fresh = drawn[~np.isin(drawn, held)]
            if (missing := len(drawn) - int(np.isin(ids, held).sum())) > 0:
                # Spread the missing rows evenly over the split's draw.
                held = np.union1d(held, fresh[np.arange(missing) * len(fresh) // missing])
        return {
            split: np.flatnonzero(np.isin(self._line_ids(split, files, context), held)).tolist()
            for split in self.linked
        }

    def _line_ids(
        self, split: str, files: dict[Hashable, int], context: TaskContext
    ) -> NDArray[np.int64]:
        """An id for each line, equal for the same row in all splits, or -1 outside the scope.

        `files` numbers the shards as they are met.
        """
        (provenance, chosen), ids = self.scopes[split], []
        for corpus, is_chosen, marks in zip(
            provenance.corpora, chosen, provenance.marks(context), strict=True
        ):
            rows, start = np.full(len(marks), -1), 0
            for shard, first, length in _runs(corpus, len(marks)) if is_chosen else ():
                file = files.setdefault((self._family_of(corpus), shard), len(files))
                rows[start : start + length] = (file << ROW_BITS) + first + np.arange(length)
                start += length
            ids.append(rows[marks])
        return np.concatenate(ids)

    def _family_of(self, corpus: CorpusLines) -> frozenset[Hashable]:
        return self._families[_sides(corpus)[0]]


def _sides(corpus: CorpusLines) -> list[Hashable]:
    """The paths of each side's shards. A table has one such side for all its languages."""
    return [*zip(*corpus.source.shards, strict=True)]


def _runs(corpus: CorpusLines, lines: int) -> list[tuple[str, int, int]]:
    """The shard, first row and length of each run of rows. Pairs may skip different rows."""
    source = corpus.source
    if (source.format == "text" and not corpus.has_new_rows) or not corpus.unpacked:
        return [("", (source.request.skip or 0) + 1, lines)]
    # Corpora may have several names for one file. What follows the name, such as a sheet, stays.
    runs, name = corpus.unpacked.runs(), "" if source.is_sharded else source.name
    return [(shard.removeprefix(name), row, count) for shard, row, count in runs]
