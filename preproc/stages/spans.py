"""Bracketed trees to lines of labelled spans."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from preproc.engine.stage import Block, Bytes, Stage, Worker
from preproc.errors import LineError
from preproc.text.lines import join_lines, split_lines
from preproc.text.syntax.spans import MeasuredTree, Span
from preproc.text.syntax.trees import MalformedTree, Tree, read_tree, restore_brackets
from preproc.text.transform import TransformSpec, fuse

_TREES_AT_ONCE = 256


@dataclass(frozen=True)
class SpanStage(Stage[Counter[Span]]):
    limit: int
    # What cuts a word into the subwords that sizes count. With none, sizes count words.
    subwords: tuple[TransformSpec, ...] = ()
    native: bool = True
    # Whether the total counts the spans at every limit from 1 to `limit`.
    counting: bool = False

    @property
    def name(self) -> str:
        return "spans"

    @property
    def chunk_size(self) -> int:
        return 512 << 10

    def load(self) -> Worker:
        return _SpanWorker(self)

    def new_total(self) -> Counter[Span]:
        return Counter()

    def merge(
        self, total: Counter[Span], summary: Counter[Span], outputs: Sequence[Bytes]
    ) -> Sequence[Bytes]:
        total.update(summary)
        return outputs


class _SpanWorker(Worker):
    def __init__(self, stage: SpanStage) -> None:
        self._stage = stage
        self._segment = fuse(stage.subwords, stage.native) if stage.subwords else None
        self._counts: Counter[Span] = Counter()

    def process(self, block: Block) -> Sequence[bytes]:
        lines = split_lines(block.texts[0])
        results = [""] * len(lines)
        for start in range(0, len(lines), _TREES_AT_ONCE):
            trees = {
                index: _read(line, index)
                for index, line in enumerate(lines[start : start + _TREES_AT_ONCE], start)
                if line.strip()
            }
            word_size = self._word_sizes(list(trees.values()))
            for index, tree in trees.items():
                measured = MeasuredTree(tree, word_size)
                results[index] = " ".join(map(str, measured.cut(self._stage.limit)))
                if self._stage.counting:
                    measured.count(self._stage.limit, self._counts)
        return [join_lines(results)]

    def summarize(self) -> Counter[Span]:
        counts, self._counts = self._counts, Counter()
        return counts

    def _word_sizes(self, trees: Sequence[Tree]) -> Callable[[str], int]:
        if self._segment is None:
            return lambda word: 1
        words = list({leaf.word for tree in trees for leaf in tree.leaves()})
        segmented = split_lines(self._segment(join_lines(map(restore_brackets, words)), 0))
        sizes = {word: len(pieces.split()) for word, pieces in zip(words, segmented, strict=True)}
        return sizes.__getitem__


def _read(line: str, index: int) -> Tree:
    try:
        return read_tree(line)
    except MalformedTree as error:
        raise LineError(index, f"malformed tree: {error}") from None
