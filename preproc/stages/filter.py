"""Dropping bad lines or pairs, with an account of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from preproc.engine.stage import Block, Bytes, GatheringWorker, Stage, Worker
from preproc.text.cleaning.duplicates import Seen, new_seen
from preproc.text.cleaning.rejections import Example, list_rejected
from preproc.text.cleaning.verdicts import DUPLICATE, EXEMPT, KEPT, JudgeSpec
from preproc.text.corpus_ranges import CorpusPart, CorpusRanges
from preproc.text.selection import select_lines
from preproc.text.spreadsheets import escape_listing

if TYPE_CHECKING:
    from preproc.text.cleaning.checks.review import Review

ONE_CORPUS = CorpusRanges()


@dataclass
class FilterTotal:
    # The lines dropped for each reason, in the order of their verdicts.
    counts: dict[str, int]
    kept: int = 0
    # The first of each reason.
    examples: dict[str, Example] = field(default_factory=dict)
    review: "Review | None" = None
    seen: Seen | None = field(default=None, repr=False, compare=False)
    # The lines that were looked up in `seen`.
    compared: int = field(default=0, repr=False, compare=False)

    @property
    def lines(self) -> int:
        return self.kept + sum(self.counts.values())

    def add(self, later: "FilterTotal") -> None:
        self.kept += later.kept
        self.examples = later.examples | self.examples
        for reason, count in later.counts.items():
            self.counts[reason] += count


class Candidates(NamedTuple):
    """A chunk's summary while its duplicates are not known."""

    verdicts: bytearray
    fingerprints: bytearray
    review: "Review | None"


class Verdicts(NamedTuple):
    marks: bytearray
    first_line: int


@dataclass(frozen=True)
class FilterStage(Stage[FilterTotal]):
    """Writes what is kept of each input, then the listing of the rest if `rejected`.

    Workers do the dropping, unless duplicates are to go: only the parent can know those, so the
    workers first pass it their verdicts and fingerprints.
    """

    numbered = True
    aligned = False

    judge: JudgeSpec
    # The inputs after the sides are further columns, which the judge gets and the listing lacks.
    sides: int = 2
    rejected: bool = False
    # Off where the listing is only read again, to make a recipe's rejected.tsv.
    escapes_listing: bool = False
    # How many of the inputs have an output, if not all.
    copied: int | None = None
    corpora: CorpusRanges = ONE_CORPUS
    # Whether to gather what a report shows of the judge's limits.
    reviews: bool = False

    @property
    def name(self) -> str:
        return self.judge.name

    @property
    def chunk_size(self) -> int:
        return self.judge.chunk_size

    def load(self) -> Worker:
        judge = self.load_judge()

        def drop(block: Block, summary: FilterTotal) -> Sequence[bytes]:
            verdicts = Verdicts(judge(block, summary.review), block.first_line)
            return self._split(block.texts, verdicts, summary)

        def fingerprint(block: Block, summary: Candidates) -> Sequence[bytes]:
            summary.verdicts.extend(judge(block, summary.review))
            sides = block.texts[: self.sides]
            summary.fingerprints.extend(self.judge.fingerprints(sides))
            return block.texts[: self.copied]

        if self.judge.dedup:
            return GatheringWorker(
                fingerprint, lambda: Candidates(bytearray(), bytearray(), self.new_review())
            )
        return GatheringWorker(drop, self.new_total)

    def load_judge(self) -> Callable[[Block, "Review | None"], bytearray]:
        """It gives a block's verdicts, corpus by corpus, and adds to the review."""
        if self.new_review():
            from preproc.text.cleaning.checks.review import Reviewer

            reviewer = Reviewer(self.judge.limits(self.sides))
            measure = self.judge.load_measuring(self.sides)
        else:
            plain = self.judge.load(self.sides)

        def judge(review: "Review | None", part: CorpusPart) -> bytearray:
            if not part.is_chosen:
                return bytearray([EXEMPT]) * part.lines
            if not review:
                return plain(part.texts)
            verdicts, measures = measure(part.texts)
            sides = part._replace(texts=part.texts[: self.sides])
            reviewer.review(sides, verdicts, measures, into=review)
            return verdicts

        return lambda block, review: bytearray().join(
            self.corpora.map(partial(judge, review), block.texts, block.first_line)
        )

    def new_review(self) -> "Review | None":
        if not (self.reviews and self.judge.limits(self.sides)):
            return None
        from preproc.text.cleaning.checks.review import Review

        return Review.of_corpora(sum(self.corpora.chosen))

    def verdict_for(self, reason: str) -> int:
        return self.judge.reasons(self.sides).index(reason) + 1

    def new_total(self) -> FilterTotal:
        counts = dict.fromkeys(self.judge.reasons(self.sides), 0)
        return FilterTotal(counts, review=self.new_review())

    def merge(self, total: FilterTotal, summary: FilterTotal | Candidates) -> Verdicts | None:
        decision = None
        if isinstance(summary, Candidates):
            total.seen = total.seen or new_seen()
            total.seen.mark_repeats(
                bytes(summary.fingerprints), summary.verdicts, self.verdict_for(DUPLICATE)
            )
            decision = Verdicts(summary.verdicts, total.compared)
            total.compared += len(summary.verdicts)
        else:
            total.add(summary)
        if total.review and summary.review:
            if decision:
                summary.review.settle(*decision)
            total.review.add(summary.review)
        return decision

    def revise(self, outputs: Sequence[Bytes], decision: Verdicts) -> tuple[Sequence[Bytes], Any]:
        summary = self.new_total()
        return self._split(outputs, decision, summary), summary

    def _split(self, texts: Sequence[Bytes], verdicts: Verdicts, summary: FilterTotal) -> list[Any]:
        """The stage's outputs for these lines, which are added to the summary."""
        (marks, first_line), texts = verdicts, texts[: self.copied]
        if not all(self.corpora.chosen):
            marks = marks.replace(bytes([EXEMPT]), bytes([KEPT]))
        summary.kept += (kept := marks.count(KEPT))
        if kept == len(marks):
            return [*texts, *[b""] * self.rejected]
        for verdict, reason in enumerate(summary.counts, 1):
            summary.counts[reason] += marks.count(verdict)
            if reason not in summary.examples and (index := marks.find(verdict)) >= 0:
                summary.examples[reason] = Example(
                    first_line + index + 1, self._pair(texts, index, len(marks))
                )
        outputs = [select_lines(text, marks, KEPT) for text in texts]
        if self.rejected:
            listing = list_rejected(
                texts[: self.sides],
                marks,
                reasons=[*summary.counts],
                first_line=first_line,
            )
            outputs.append(escape_listing(listing) if self.escapes_listing else listing)
        return outputs

    def _pair(self, texts: Sequence[Bytes], index: int, lines: int) -> list[str]:
        marks = bytearray(lines)
        marks[index] = 1
        sides = texts[: self.sides]
        return [select_lines(text, marks, 1)[:-1].decode() for text in sides]
