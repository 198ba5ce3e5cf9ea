"""The stage that drops bad lines or pairs, and accounts for each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from preproc.engine.stage import Block, Bytes, GatheringWorker, Stage, Worker
from preproc.text.cleaning.duplicates import Seen, new_seen
from preproc.text.cleaning.filter import DUPLICATE, EXEMPT, KEPT
from preproc.text.cleaning.judge import Judge
from preproc.text.cleaning.rejections import Example, list_rejected
from preproc.text.corpus_ranges import CorpusPart, CorpusRanges
from preproc.text.selection import lines_at, select_lines
from preproc.text.spreadsheets import escape_listing

if TYPE_CHECKING:
    from preproc.text.cleaning.checks.review import Review

# The final verdicts on a run of lines, and the first line's place in the input, from 0.
Decision = tuple[bytearray, int]


@dataclass
class FilterTotal:
    """The account of the lines that were kept and dropped."""

    # The number of lines dropped for each reason, in the order of their verdicts.
    counts: dict[str, int]
    kept: int = 0
    # The first line that was dropped for each reason.
    examples: dict[str, Example] = field(default_factory=dict)
    review: "Review | None" = None
    # For duplicates: the fingerprints of the kept pairs, and how many lines were looked up so far.
    seen: Seen | None = field(default=None, repr=False, compare=False)
    compared: int = field(default=0, repr=False, compare=False)

    @property
    def lines(self) -> int:
        return self.kept + sum(self.counts.values())


@dataclass
class Candidates:
    """Pairs that the filters have judged, but that are not yet compared with each other."""

    review: "Review | None"
    verdicts: bytearray = field(default_factory=bytearray)
    fingerprints: bytearray = field(default_factory=bytearray)
    # Only for ranking: the scores as float32, and the fingerprints of the kept pairs.
    scores: bytearray = field(default_factory=bytearray)
    seen: Seen | None = None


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
    # How many of the inputs, from the first, have an output. None means all.
    copied: int | None = None
    corpora: CorpusRanges = field(default_factory=CorpusRanges)
    # Whether to gather the histograms and examples that a report shows for each limit.
    reviews: bool = False

    @property
    def name(self) -> str:
        return self.judge.name

    @property
    def chunk_size(self) -> int:
        return self.judge.chunk_size

    def load(self) -> Worker:
        judge = self.judge.load(self.reviews)
        cutoffs: dict[Any, float] = {}

        def judge_part(review: "Review | None", part: CorpusPart) -> bytearray:
            if not part.is_chosen:
                return bytearray([EXEMPT]) * part.lines
            pairs = judge(part.texts)
            if review and pairs.measures:
                review.add_block(part, pairs, cutoffs)
            return pairs.verdicts

        def process(block: Block, summary: FilterTotal | Candidates) -> Sequence[bytes]:
            texts, _, first_line = block
            parts = self.corpora.map(partial(judge_part, summary.review), texts, first_line)
            if isinstance(summary, Candidates):
                return self.gather(texts, bytearray().join(parts), summary)
            return self._split(texts, bytearray().join(parts), first_line, summary)

        compares_pairs = self.judge.dedup or self.judge.ranks
        return GatheringWorker(process, self.new_candidates if compares_pairs else self.new_total)

    def gather(
        self, texts: Sequence[bytes], verdicts: bytearray, candidates: Candidates
    ) -> Sequence[bytes]:
        """Add a judged block to the candidates. Return its outputs, with no line dropped yet."""
        candidates.verdicts += verdicts
        if dedup := self.judge.dedup:
            candidates.fingerprints += dedup.fingerprints(texts[: len(self.judge.languages)])
        return texts[: self.copied]

    def _new_review(self) -> "Review | None":
        if not self.reviews:
            return None
        from preproc.text.cleaning.checks.review import Review  # this imports NumPy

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
        duplicate = self.verdict_for(DUPLICATE)
        total.seen.mark(bytes(chunk.fingerprints), chunk.verdicts, duplicate, remembers=True)

    def merge(self, total: FilterTotal, summary: FilterTotal | Candidates) -> Decision | None:
        decision = None
        if isinstance(summary, Candidates):
            self.mark_duplicates(total, summary)
            decision = summary.verdicts, total.compared
            total.compared += len(summary.verdicts)
        else:
            total.kept += summary.kept
            total.examples = summary.examples | total.examples
            for reason, count in summary.counts.items():
                total.counts[reason] += count
        if total.review and summary.review:
            if decision:
                summary.review.settle(*decision)
            total.review.add(summary.review)
        return decision

    def revise(self, outputs: Sequence[Bytes], decision: Decision) -> tuple[Sequence[Bytes], Any]:
        summary = self.new_total()
        return self._split(outputs, *decision, summary), summary

    def _split(
        self, texts: Sequence[Bytes], verdicts: bytearray, first_line: int, summary: FilterTotal
    ) -> list[Any]:
        """Return the outputs for lines with these verdicts, and count the lines in the summary."""
        texts, sides = texts[: self.copied], texts[: len(self.judge.languages)]
        if not all(self.corpora.chosen):
            verdicts = verdicts.replace(bytes([EXEMPT]), bytes([KEPT]))
        summary.kept += (kept := verdicts.count(KEPT))
        if kept == len(verdicts):
            return [*texts, b""] if self.rejected else [*texts]
        for verdict, reason in enumerate(summary.counts, 1):
            summary.counts[reason] += verdicts.count(verdict)
            if reason not in summary.examples and (index := verdicts.find(verdict)) >= 0:
                pair = lines_at(sides, [index], len(verdicts))[index]
                summary.examples[reason] = Example(
                    first_line + index + 1, [*map(bytes.decode, pair)]
                )
        outputs = [select_lines(text, verdicts, KEPT) for text in texts]
        if self.rejected:
            listing = list_rejected(
                sides, verdicts, reasons=self.judge.reasons, first_line=first_line
            )
            outputs.append(escape_listing(listing) if self.escapes_listing else listing)
        return outputs
