"""Sentences as ids, cut into batches of similar length under a token budget."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from preproc.dataset.streams import SOURCE, TARGET
from preproc.nmt.modules.dropout import StackNoise

Integers = NDArray[np.integer[Any]]
Ids = Sequence[int] | Integers
# The streams whose lengths count for a batch's size.
MEASURED = SOURCE, TARGET


class EncodedSentences(Protocol):
    """Sentences as ids, by row. Each ends in </s>."""

    def __getitem__(self, row: int, /) -> Ids: ...


@dataclass(frozen=True)
class JoinedSentences:
    """The sentences of several corpora, end to end."""

    parts: list[EncodedSentences]
    # The row at which each part starts.
    starts: list[int]

    def __getitem__(self, row: int, /) -> Ids:
        part = bisect_right(self.starts, row) - 1
        return self.parts[part][row - self.starts[part]]


@dataclass(frozen=True)
class SlicedSentences:
    """The sentences from the row `start` on, each with the ids of `tags` in front."""

    sentences: EncodedSentences
    start: int
    tags: Sequence[int] = ()

    def __getitem__(self, row: int, /) -> Ids:
        ids = self.sentences[self.start + row]
        return np.concatenate([self.tags, ids]) if self.tags else ids


def padded(sentences: Sequence[Ids], pad: int) -> Integers:
    """A row for each sentence, filled up on the right with `pad`."""
    matrix = np.full((len(sentences), max(map(len, sentences))), pad, np.int64)
    for row, sentence in zip(matrix, sentences, strict=True):
        row[: len(sentence)] = sentence
    return matrix


@dataclass(frozen=True)
class Batch:
    """Sentences on the device, as their model has laid them out."""

    # The arrays of `Model.collate`.
    streams: Mapping[str, Tensor]
    # Each stack's dropout, by the key of its input. Empty outside training.
    noise: Mapping[str, StackNoise]

    def __getitem__(self, name: str) -> Tensor:
        return self.streams[name]


@dataclass(frozen=True)
class Corpus:
    """Aligned sentences, by stream."""

    streams: Mapping[str, EncodedSentences]
    # The length of each pair's longer side.
    sizes: Integers

    @classmethod
    def of(cls, streams: Mapping[str, Sequence[Ids]]) -> "Corpus":
        """A corpus of sentences that are held in memory."""
        sides = [[*map(len, side)] for name, side in streams.items() if name in MEASURED]
        return cls(streams, np.array(sides, np.int64).max(0))

    @classmethod
    def joined(cls, parts: Sequence["Corpus"]) -> "Corpus":
        if len(parts) == 1:
            return parts[0]
        starts = [0, *accumulate(map(len, parts[:-1]))]
        streams = {
            name: JoinedSentences([part.streams[name] for part in parts], starts)
            for name in parts[0].streams
        }
        return cls(streams, np.concatenate([part.sizes for part in parts]))

    def __len__(self) -> int:
        return len(self.sizes)

    def sentence(self, row: int) -> dict[str, Ids]:
        return {name: side[row] for name, side in self.streams.items()}


def cut(rows: Integers, sizes: Integers, budget: int) -> list[Integers]:
    """Sort rows by size, and cut them into batches of at most `budget` tokens with their padding.

    A row that is over the budget by itself gets a batch of its own.
    """
    rows = rows[np.argsort(sizes[rows], kind="stable")]
    lengths = sizes[rows]
    batches = []
    start = 0
    while start < len(rows):
        window = lengths[start : start + budget // max(1, int(lengths[start]))]
        count = max(1, int((window * np.arange(1, len(window) + 1) <= budget).sum()))
        batches.append(rows[start : start + count])
        start += count
    return batches


def plan_epoch(
    sizes: Integers,
    budget: int,
    *,
    seed: int,
    epoch: int,
    count: int = 1,
    rows: Integers | None = None,
) -> list[list[Integers]]:
    """An epoch's updates, each of `count` batches of rows, shuffled by the seed and epoch alone.

    Without `rows`, every row of `sizes` comes once.
    """
    random = np.random.default_rng([epoch, seed, 1])
    batches = cut(random.permutation(len(sizes) if rows is None else rows), sizes, budget)
    batches = [batches[index] for index in random.permutation(len(batches))]
    return [batches[start : start + count] for start in range(0, len(batches), count)]


def draw_rows(lines: Sequence[int], draws: Sequence[int], *, seed: int, epoch: int) -> Integers:
    """The rows of one epoch, which takes `draws[i]` of the `lines[i]` lines of each corpus i.

    The corpora lie end to end, and epochs count from 1. A corpus is read in rounds, each in a new
    order, and an epoch goes on where the last one stopped. So no line is seen twice before all
    others of its corpus are seen once.
    """
    rows, first_row = [], 0
    for number, (size, count) in enumerate(zip(lines, draws, strict=True)):
        start, stop = (epoch - 1) * count, epoch * count
        rounds = range(start // size, -(-stop // size))
        # A round that lies wholly within the epoch needs no order.
        whole = range(-(-start // size), stop // size)
        rows.append(np.tile(np.arange(first_row, first_row + size), len(whole)))
        for turn in {rounds[0], rounds[-1]}:
            if turn not in whole:
                order = np.random.default_rng([turn, seed, 2, number]).permutation(size)
                rows.append(first_row + order[max(start - turn * size, 0) : stop - turn * size])
        first_row += size
    return np.sort(np.concatenate(rows))
