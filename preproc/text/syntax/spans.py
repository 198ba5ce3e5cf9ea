"""Cut a tree into short labelled spans, and list the spans of a corpus."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from preproc.messages import warn
from preproc.text.syntax.trees import ROOT, Tree

# The label of the later spans of a word that has more subwords than the limit.
CONTINUATION = "CONT"
# A treebank's traces are leaves, but not words of the sentence.
_TRACE_TAG = "-NONE-"


class Span(NamedTuple):
    """A node's label and its number of subwords, written as `<NP3>`."""

    label: str
    size: int

    def __str__(self) -> str:
        return f"<{self.label}{self.size}>"


class MeasuredTree:
    """A tree with the size of every node, so that it can be cut at several limits."""

    def __init__(
        self, tree: Tree, word_size: Callable[[str], int], in_line: Sequence[int] = ()
    ) -> None:
        """`word_size` counts a word's subwords.

        `in_line` overrides that if it has a count for each leaf, from segmenting the whole line.
        """
        leaves = tree.leaves() if in_line else []
        sizes = dict(zip(leaves, in_line, strict=True)) if len(leaves) == len(in_line) else {}
        self._tree = tree
        self._words: dict[Tree, int] = {}
        self._size: dict[Tree, int] = {}
        for node in reversed(list(tree.nodes())):
            if node.children:
                self._words[node] = sum(self._words[child] for child in node.children)
                self._size[node] = sum(self._size[child] for child in node.children)
            elif node.label == _TRACE_TAG:
                self._words[node] = self._size[node] = 0
            else:
                self._words[node] = 1
                self._size[node] = sizes[node] if sizes else word_size(node.word)

    def cut(self, limit: int) -> Iterator[Span]:
        """The largest nodes of at most `limit` subwords, in order. A longer word is cut up."""
        pending = [self._tree]
        while pending:
            node = pending.pop()
            size = self._size[node]
            if node.label == ROOT or (size > limit and self._words[node] > 1):
                pending.extend(reversed(node.children))
            else:
                for start in range(0, size, limit):
                    yield Span(CONTINUATION if start else node.label, min(limit, size - start))

    def all_cuts(self, limit: int) -> Iterator[Span]:
        """The cuts at 1, 2 and so on, up to `limit` or the sentence's length."""
        for smaller in range(1, min(limit, self._size[self._tree]) + 1):
            yield from self.cut(smaller)

    def counting_steps(self, limit: int) -> int:
        """The most nodes that `count` visits."""
        return min(limit, self._size[self._tree]) * len(self._size)

    def count(self, limit: int, counts: Counter[Span]) -> None:
        """Add the spans of the cuts at every limit from 1 to `limit`."""
        whole = min(limit, self._size[self._tree])
        for smaller in range(1, whole):
            counts.update(self.cut(smaller))
        # From the sentence's own length on, every limit gives the same cut.
        for span in self.cut(limit):
            counts[span] += limit - whole + 1


def format_vocabulary(counts: Mapping[Span, int]) -> str:
    """Lines such as `<NP3> 120`, by falling count, then by label and size."""
    written: dict[str, Span] = {}
    merged: Counter[Span] = Counter()
    for span in sorted(counts):
        first = written.setdefault(str(span), span)
        if first != span:
            warn(
                f"{span} is both {first.label} of size {first.size} and {span.label} of size "
                f"{span.size}; the vocabulary lists it once"
            )
        merged[first] += counts[span]
    return "".join(f"{span} {count}\n" for span, count in merged.most_common())
