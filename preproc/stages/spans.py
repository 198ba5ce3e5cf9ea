"""The stage that cuts each bracketed tree into a line of labelled spans, such as `<NP3> <VP2>`."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.errors import LineError
from preproc.text.bpe.options import SEPARATOR
from preproc.text.lines import join_lines, split_lines
from preproc.text.sentencepiece.spelling import SPACE_MARK
from preproc.text.syntax.spans import MeasuredTree, Span
from preproc.text.syntax.trees import MalformedTree, Tree, read_tree, restore_word
from preproc.text.transform import Transform, TransformSpec, fuse

_TREES_AT_ONCE = 256
# The most work that cutting one tree at all limits may take.
MAX_COUNTING_STEPS = 10**7
TOO_LARGE_TO_COUNT = (
    f"this tree's nodes times the span limit exceed {MAX_COUNTING_STEPS:,}; "
    "split the line, or lower the span"
)


@dataclass(frozen=True)
class SpanStage(Stage[Counter[Span]]):
    name = "spans"
    chunk_size = 512 << 10

    # The most subwords in a span.
    limit: int
    # The transforms that cut a word into subwords. Without any, a size counts words.
    subwords: tuple[TransformSpec, ...] = ()
    # Whether the total counts the spans at every limit from 1 to `limit`.
    counting: bool = False
    # Whether a line has the cuts at all those limits, end to end.
    all_cuts: bool = False
    # Whether a word's subwords can depend on its neighbours, as in a protected match with a space.
    measures_lines: bool = False

    def load(self) -> Worker:
        segment = fuse(self.subwords) if self.subwords else None
        return GatheringWorker(partial(self._cut, segment), Counter)

    def _cut(self, segment: Transform | None, block: Block, counts: Counter[Span]) -> list[bytes]:
        """The block's lines of spans. `segment` cuts text into subwords. A blank line stays."""
        lines = split_lines(block.texts[0])
        results = [""] * len(lines)
        for start in range(0, len(lines), _TREES_AT_ONCE):
            trees = {
                index: _read(line, index)
                for index, line in enumerate(lines[start : start + _TREES_AT_ONCE], start)
                if line.strip()
            }
            word_size = _word_sizes(trees.values(), segment)
            in_lines = _sizes_in_lines(trees, segment) if segment and self.measures_lines else {}
            for index, tree in trees.items():
                measured = MeasuredTree(tree, word_size, in_lines.get(index, ()))
                is_costly = self.counting or self.all_cuts
                if is_costly and measured.counting_steps(self.limit) > MAX_COUNTING_STEPS:
                    raise LineError(index, TOO_LARGE_TO_COUNT)
                spans = [*(measured.all_cuts if self.all_cuts else measured.cut)(self.limit)]
                if self.all_cuts:
                    _require_readable_sizes(spans, index)
                results[index] = " ".join(map(str, spans))
                if self.counting:
                    measured.count(self.limit, counts)
        return [join_lines(results)]


def _require_readable_sizes(spans: Iterable[Span], index: int) -> None:
    """SynST reads a span's size from its name, and would take <NP-12> for twelve subwords."""
    if label := next((span.label for span in spans if span.label[-1:].isdigit()), None):
        raise LineError(
            index, f"the label {label} runs into its size; SynST needs labels that end in no digit"
        )


def _word_sizes(trees: Iterable[Tree], segment: Transform | None) -> Callable[[str], int]:
    """Return a function that gives the number of subwords in any word of these trees."""
    if segment is None:
        return lambda word: 1
    words = list({leaf.word for tree in trees for leaf in tree.leaves()})
    segmented = split_lines(segment(join_lines(map(restore_word, words)), 0))
    sizes = {word: len(_subwords(pieces)) for word, pieces in zip(words, segmented, strict=True)}
    return sizes.__getitem__


def _sizes_in_lines(trees: dict[int, Tree], segment: Transform) -> dict[int, list[int]]:
    """For each tree, the number of subwords in each word when its whole line is segmented."""
    lines = (" ".join(restore_word(leaf.word) for leaf in tree.leaves()) for tree in trees.values())
    segmented = split_lines(segment(join_lines(lines), 0)) if trees else []
    return dict(zip(trees, map(_subwords_per_word, segmented), strict=True))


def _subwords(line: str) -> list[str]:
    """Split at plain spaces only, since a subword may be a no-break space."""
    return [*filter(None, line.split(" "))]


def _subwords_per_word(line: str) -> list[int]:
    """Count each word's subwords. A piece that spans several words counts for the first."""
    sizes: list[int] = []
    are_pieces, previous = SPACE_MARK in line, ""
    for subword in _subwords(line):
        begins = subword.startswith(SPACE_MARK) if are_pieces else not previous.endswith(SEPARATOR)
        if begins or not sizes:
            sizes.append(0)
        sizes[-1] += 1
        sizes += [0] * subword[1:].count(SPACE_MARK)
        previous = subword
    return sizes


def _read(line: str, index: int) -> Tree:
    try:
        return read_tree(line)
    except MalformedTree as error:
        raise LineError(index, f"malformed tree: {error}") from None
