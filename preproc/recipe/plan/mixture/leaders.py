"""Holding out the same lines in all pairs that share a text, so that none trains on another's."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from preproc.recipe.plan.corpora import CorpusLines
from preproc.recipe.plan.splits import Provenance, Split
from preproc.recipe.plan.task import TaskContext

# Of a line's id. The bits above them number its shard.
ROW_BITS = 40


class Leaders:
    """Of the corpora that are linked by their texts, the first draws and the others follow it."""

    def __init__(self, splits: Sequence[Split]) -> None:
        self._groups: dict[Hashable, set[Hashable]] = {}
        for corpus in (corpus for split in splits for corpus in split.provenance.corpora):
            group = {it for key in _keys(corpus) for it in self._groups.get(key, [key])}
            self._groups |= dict.fromkeys(group, group)
        # By a group's id: what was held out of its first corpus, and that corpus's place.
        self._held: dict[int, tuple[Provenance, int]] = {}

    def followed_by(self, split: Split) -> dict[int, tuple[Provenance, int]]:
        """By the place of each corpus that has a leader."""
        groups = map(self._group_of, split.provenance.corpora)
        return {at: self._held[group] for at, group in enumerate(groups) if group in self._held}

    def add(self, split: Split, held: Split) -> None:
        for at, corpus in enumerate(split.provenance.corpora):
            if at not in held.provenance.absent:
                self._held.setdefault(self._group_of(corpus), (held.provenance, at))

    def _group_of(self, corpus: CorpusLines) -> int:
        return id(self._groups[_keys(corpus)[0]])


def _keys(corpus: CorpusLines) -> list[Hashable]:
    source = corpus.source
    if source.format == "text":
        return [*map(corpus.text_key, source.request.languages)]
    return [(source.format, *side) for side in zip(*source.shards, strict=True)]


def lines_like(
    own: Provenance, followed: dict[int, tuple[Provenance, int]], context: TaskContext
) -> list[int]:
    """The numbers of the split's lines that are from the rows which their leaders gave up."""
    lines, start = [], 0
    for at, marks in enumerate(own.marks(context)):
        if at in followed:
            (leader, place), shards = followed[at], dict[str, int]()
            given = leader.marks(context)[place]
            held = _line_ids(leader.corpora[place], len(given), shards)[given]
            is_held = np.isin(_line_ids(own.corpora[at], len(marks), shards)[marks], held)
            lines += (start + np.flatnonzero(is_held)).tolist()
        start += int(np.count_nonzero(marks))
    return lines


def _line_ids(corpus: CorpusLines, lines: int, shards: dict[str, int]) -> NDArray[np.int64]:
    """In a table, each pair may lack other rows."""
    if corpus.source.format == "text" or not corpus.unpacked or not lines:
        return np.arange(lines)
    runs = (
        (
            shards.setdefault(shard * corpus.source.is_sharded, len(shards)) << ROW_BITS,
            first,
            length,
        )
        for shard, first, length in corpus.unpacked.runs()
    )
    return np.concatenate([shard + first + np.arange(length) for shard, first, length in runs])
