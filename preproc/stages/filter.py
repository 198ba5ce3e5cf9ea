"""The stage that drops bad lines or pairs, and accounts for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from preproc.engine.stage import Block, Bytes, GatheringWorker, Stage, Worker
from preproc.text.cleaning.duplicates import Seen, new_seen
from preproc.text.cleaning.judge import Judge
from preproc.text.cleaning.rejections import Example, list_rejected
from preproc.text.cleaning.verdicts import DUPLICATE, EXEMPT, KEPT
from preproc.text.corpus_ranges import CorpusPart, CorpusRanges
from preproc.text.selection import lines_at, select_lines
from preproc.text.spreadsheets import escape_listing

if TYPE_CHECKING:
    from preproc.text.cleaning.checks.review import Review

ONE_CORPUS = CorpusRanges()


@dataclass
class FilterTotal:
    # The number of lines dropped for each reason, in the order of their verdicts.
    counts: dict[str, int]
    kept: int = 0
    # The first line that was dropped for each reason.
    examples: dict[str, Example] = field(default_factory=dict)
    review: "Review | None" = None
    # The fingerprints of the kept pairs, and the number of lines that were looked up among them.
    seen: Seen | None = field(default=None, repr=False, compare=False)
    compared: int = field(default=0, repr=False, compare=False)

    @property
    def lines(self) -> int:
        return self.kept + sum(self.counts.values())

    def add(self, later: "FilterTotal") -> None:
        self.kept += later.kept
        self.examples = later.examples | self.examples
        for reason, count in later.counts.items():
            self.counts[reason] += count


@dataclass
class Candidates:
    """Pairs that the filters have judged, but that are not yet compared with each other."""

    review: "Review | None"
    verdicts: bytearray = field(default_factory=bytearray)
    fingerprints: bytearray = field(default_factory=bytearray)
    # Only for ranking: the scores as float32, and the fingerprints of the kept pairs.
    scores: bytearray = field(default_factory=bytearray)
    seen: Seen | None = None


class Verdicts(NamedTuple):
    """The final verdicts of a run of lines, and the first one's place in the input, from 0."""

    marks: bytearray
    first_line: int


@dataclass(frozen=True)
class FilterStage(Stage[FilterTotal]):
    """Writes the kept lines of each input, then the listing of the dropped ones if `rejected`.

    The inputs are the sides, then any further columns, which the filters get and the listing lacks.
    Workers do the dropping, unless duplicates are to go: only the parent can know those, so the
    workers first pass it their verdicts and fingerprints.
    """

    numbered = True
    aligned = False

    judge: Judge
    rejected: bool = False
    # Whether to make the listing safe for spreadsheets. A recipe does that later, in rejected.tsv.
    escapes_listing: bool = False
    # How many of the inputs have an output, if not all.
    copied: int | None = None
    corpora: CorpusRanges = ONE_CORPUS
    # Whether to gather the histograms and examples that a report shows for each limit.
    reviews: bool = False

    @property
    def name(self) -> str:
        return self.judge.name

    @property
    def chunk_size(self) -> int:
        return self.judge.chunk_size

    def load(self) -> Worker:
        if self.judge.dedup:
            return GatheringWorker(self.load_gatherer(), self.new_candidates)
        judge = self._load_judge()

        def drop(block: Block, summary: FilterTotal) -> Sequence[bytes]:
            verdicts = Verdicts(judge(block, summary.review), block.first_line)
            return self._split(block.texts, verdicts, summary)

        return GatheringWorker(drop, self.new_total)

    def load_gatherer(self) -> Callable[[Block, Candidates], Sequence[bytes]]:
        """Return a function that adds a block to the candidates, and drops none of its lines."""
        judge, dedup, sides = self._load_judge(), self.judge.dedup, len(self.judge.languages)

        def gather(block: Block, candidates: Candidates) -> Sequence[bytes]:
            candidates.verdicts += judge(block, candidates.review)
            if dedup:
                candidates.fingerprints += dedup.fingerprints(block.texts[:sides])
            return block.texts[: self.copied]

        return gather

    def _load_judge(self) -> Callable[[Block, "Review | None"], bytearray]:
        """Return a function that gives a block's verdicts, and adds its measures to a review."""
        judge = self.judge.load(self.reviews)
        if self.reviews:
            from preproc.text.cleaning.checks.review import Reviewer

            reviewer = Reviewer()

        def judge_part(review: "Review | None", part: CorpusPart) -> bytearray:
            if not part.is_chosen:
                return bytearray([EXEMPT]) * part.lines
            pairs = judge(part.texts)
            if review and pairs.measures:
                reviewer.review(part, pairs, into=review)
            return pairs.verdicts

        return lambda block, review: bytearray().join(
            self.corpora.map(partial(judge_part, review), block.texts, block.first_line)
        )

    def _new_review(self) -> "Review | None":
        if not self.reviews:
            return None
        from preproc.text.cleaning.checks.review import Review

        return Review.of_corpora(sum(self.corpora.chosen))

    def new_candidates(self) -> Candidates:
        return Candidates(self._new_review())

    def new_total(self) -> FilterTotal:
        return FilterTotal(dict.fromkeys(self.judge.reasons, 0), review=self._new_review())

    def verdict_for(self, reason: str) -> int:
        return self.judge.reasons.index(reason) + 1

    def mark_duplicates(self, total: FilterTotal | Candidates, chunk: Candidates) -> None:
        """Drop the chunk's pairs that repeat a kept one. Chunks must come in input order."""
        total.seen = total.seen or new_seen()
        fingerprints = bytes(chunk.fingerprints)
        total.seen.mark_repeats(fingerprints, chunk.verdicts, self.verdict_for(DUPLICATE))

    def merge(self, total: FilterTotal, summary: FilterTotal | Candidates) -> Verdicts | None:
        decision = None
        if isinstance(summary, Candidates):
            self.mark_duplicates(total, summary)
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
        """Return the stage's outputs for these lines, and count them in the summary."""
        (marks, first_line), texts = verdicts, texts[: self.copied]
        sides = texts[: len(self.judge.languages)]
        if not all(self.corpora.chosen):
            marks = marks.replace(bytes([EXEMPT]), bytes([KEPT]))
        summary.kept += (kept := marks.count(KEPT))
        if kept == len(marks):
            return [*texts, b""] if self.rejected else [*texts]
        for verdict, reason in enumerate(summary.counts, 1):
            summary.counts[reason] += marks.count(verdict)
            if reason not in summary.examples and (index := marks.find(verdict)) >= 0:
                pair = lines_at(sides, [index], len(marks))[index]
                summary.examples[reason] = Example(
                    first_line + index + 1, [*map(bytes.decode, pair)]
                )
        outputs = [select_lines(text, marks, KEPT) for text in texts]
        if self.rejected:
            listing = list_rejected(sides, marks, reasons=self.judge.reasons, first_line=first_line)
            outputs.append(escape_listing(listing) if self.escapes_listing else listing)
        return outputs
