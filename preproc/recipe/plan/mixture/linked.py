"""Drawing the lines to hold out. Pairs that share a text all give up the same rows of it."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from preproc.files.fingerprint import digest_of
from preproc.recipe.plan.corpora import CorpusLines
from preproc.recipe.plan.provenance import Scope
from preproc.recipe.plan.task import TaskContext
from preproc.steps.interfaces.sampler import Sampler

# Of a line's id. The bits above them number its file, or its shard.
ROW_BITS = 40

Numbers = NDArray[np.int64]


class LinkedDraw:
    """Each pair in turn adds to the rows that it has lost already, until it has its share."""

    def __init__(self, step: Sampler, scopes: Mapping[str, Scope]) -> None:
        """`scopes` says, by split, which corpora to draw from."""
        self._step, self.scopes = step, scopes
        corpora = {
            it: [*compress(own.provenance.corpora, own.chosen)] for it, own in scopes.items()
        }
        # Corpora are in one group if they have a file in common, even by way of a third.
        self._groups: dict[Hashable, frozenset[Hashable]] = {}
        for corpus in (corpus for own in corpora.values() for corpus in own):
            group = frozenset(it for key in _keys(corpus) for it in self._groups.get(key, [key]))
            self._groups |= dict.fromkeys(group, group)
        groups = {name: {*map(self._group_of, own)} for name, own in corpora.items()}
        users = Counter(group for own in groups.values() for group in own)
        # Those that share a group with another.
        self.splits = [name for name, own in groups.items() if any(users[it] > 1 for it in own)]
        linked = map(scopes.__getitem__, self.splits)
        self.cache_key = digest_of([(it.provenance.cache_key, it.chosen) for it in linked])
        self._found: tuple[TaskContext, dict[str, list[int]]] | None = None

    def numbers(self, split: str, context: TaskContext) -> Sequence[int]:
        """Ascending, among the split's lines before the step."""
        if split not in self.splits:
            return self._drawn_alone(split, context)
        if not self._found or self._found[0] is not context:
            self._found = context, self._drawn_together(context)
        return self._found[1][split]

    def _drawn_alone(self, split: str, context: TaskContext) -> Sequence[int]:
        scope, step = self.scopes[split], self._step
        if all(scope.chosen):
            return step.choose(scope.provenance.lines(context), split)
        corpora, name = scope.ranges(context), " and ".join(step.corpora or [split])
        return corpora.in_split(step.choose(sum(compress(*corpora)), name))

    def _drawn_together(self, context: TaskContext) -> dict[str, list[int]]:
        held, files = np.empty(0, np.int64), dict[Hashable, int]()
        for split in self.splits:
            ids = self._line_ids(split, files, context)
            own = ids[np.asarray(self._drawn_alone(split, context), np.int64)]
            fresh = own[~np.isin(own, held)]
            if (missing := len(own) - int(np.isin(ids, held).sum())) > 0:
                held = np.union1d(held, fresh[np.arange(missing) * len(fresh) // missing])
        return {
            split: np.flatnonzero(np.isin(self._line_ids(split, files, context), held)).tolist()
            for split in self.splits
        }

    def _line_ids(self, split: str, files: dict[Hashable, int], context: TaskContext) -> Numbers:
        """The same for a row in every split, and -1 in a corpus that is not drawn from."""
        (provenance, chosen), ids = self.scopes[split], []
        for corpus, is_chosen, marks in zip(
            provenance.corpora, chosen, provenance.marks(context), strict=True
        ):
            own = np.full(len(marks), -1)
            start = 0
            for shard, first, length in _runs(corpus, len(marks)) if is_chosen else ():
                file = files.setdefault((self._group_of(corpus), shard), len(files))
                own[start : start + length] = (file << ROW_BITS) + first + np.arange(length)
                start += length
            ids.append(own[marks])
        return np.concatenate(ids)

    def _group_of(self, corpus: CorpusLines) -> frozenset[Hashable]:
        return self._groups[_keys(corpus)[0]]


def _keys(corpus: CorpusLines) -> list[Hashable]:
    return [*zip(*corpus.source.shards, strict=True)]


def _runs(corpus: CorpusLines, lines: int) -> list[tuple[str, int, int]]:
    """Each one's shard, first row and length. Of a table, each pair may lack other rows."""
    source = corpus.source
    if (source.format == "text" and not corpus.has_new_rows) or not corpus.unpacked:
        return [("", source.request.skip or 0, lines)]
    return [(shard * source.is_sharded, row, count) for shard, row, count in corpus.unpacked.runs()]
