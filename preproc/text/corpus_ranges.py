"""Where each corpus lies in a split's joined text, so that a step can be limited to some."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress
from typing import Any, NamedTuple, TypeVar

from preproc.errors import LineError
from preproc.limits import MAX_COUNT
from preproc.native.scan import count_lines, end_of_lines
from preproc.text.transform import Tally, Transform, TransformSpec

Result = TypeVar("Result")


class CorpusPart(NamedTuple):
    """The lines of a block that are from one corpus."""

    # The corpus's index in the split, and whether the step is to work on it.
    corpus: int
    is_chosen: bool
    first_line: int
    lines: int
    # A block for each side.
    texts: Sequence[bytes]


class CorpusRanges(NamedTuple):
    """Each corpus's number of lines, and whether a step is to work on it.

    The default is one chosen corpus of any length.
    """

    sizes: tuple[int, ...] = (MAX_COUNT,)
    chosen: tuple[bool, ...] = (True,)

    def ranges(self) -> list[range]:
        """Each corpus's line numbers in the split."""
        ends = accumulate(self.sizes)
        return [range(end - size, end) for size, end in zip(self.sizes, ends, strict=True)]

    def in_split(self, numbers: Sequence[int]) -> list[int]:
        """Turn ascending line numbers that count only the chosen corpora into the split's."""
        lines: list[int] = []
        before = 0
        for corpus in compress(self.ranges(), self.chosen):
            inside = numbers[len(lines) : bisect_left(numbers, before + len(corpus))]
            lines += (corpus[number - before] for number in inside)
            before += len(corpus)
        return lines

    def map(
        self, work: Callable[[CorpusPart], Result], texts: Sequence[bytes], first_line: int
    ) -> list[Result]:
        """Call `work` on each corpus's part of a block. A `LineError` counts from the block."""
        results = []
        for part in self._parts(texts, first_line, count_lines(texts[0])):
            try:
                results.append(work(part))
            except LineError as error:
                raise error.after(part.first_line - first_line) from None
        return results

    def _parts(self, texts: Sequence[bytes], first_line: int, lines: int) -> Iterator[CorpusPart]:
        end = first_line + lines
        for corpus, stop in enumerate(accumulate(self.sizes)):
            if end <= stop:
                yield CorpusPart(corpus, self.chosen[corpus], first_line, end - first_line, texts)
                return
            if first_line < stop:
                cuts = [(text, end_of_lines(text, stop - first_line)) for text in texts]
                heads = [text[:cut] for text, cut in cuts]
                yield CorpusPart(corpus, self.chosen[corpus], first_line, stop - first_line, heads)
                texts = [text[cut:] for text, cut in cuts]
                first_line = stop
        raise LineError(0, "from here on the text is longer than its corpora; run again afresh")


@dataclass(frozen=True)
class LimitedSpec(TransformSpec):
    """Transforms the lines of the chosen corpora, and passes the others on."""

    numbered = True

    spec: TransformSpec
    corpora: CorpusRanges

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def chunk_size(self) -> int | None:
        return self.spec.chunk_size

    def run_options(self, options: Any) -> Any:
        return self.spec.run_options(options)

    def load(self) -> Transform:
        return self.load_tallying(Tally())

    def load_tallying(self, tally: Tally) -> Transform:
        transform = self.spec.load_tallying(tally)

        def limited(part: CorpusPart) -> bytes:
            return transform(part.texts[0], part.first_line) if part.is_chosen else part.texts[0]

        return lambda text, first_line: b"".join(self.corpora.map(limited, [text], first_line))
