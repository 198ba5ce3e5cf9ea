"""Dropping bad lines or pairs, with an account of each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from preproc.engine.stage import Block, Bytes, GatheringWorker, Stage, Worker
from preproc.text.cleaning.duplicates import Seen, fingerprints_of, new_seen
from preproc.text.cleaning.rejections import (
    Example,
    for_spreadsheets,
    has_risky_cell,
    list_rejected,
)
from preproc.text.cleaning.verdicts import KEPT, JudgeSpec
from preproc.text.selection import select_lines


@dataclass
class FilterTotal:
    # The lines dropped for each reason, in the order of their verdicts.
    counts: dict[str, int]
    kept: int = 0
    # The first of each reason.
    examples: dict[str, Example] = field(default_factory=dict)
    # Whether a spreadsheet would misread the listing.
    risky: bool = False
    seen: Seen | None = field(default=None, repr=False, compare=False)

    @property
    def lines(self) -> int:
        return self.kept + sum(self.counts.values())


class ChunkSummary(NamedTuple):
    verdicts: bytearray
    fingerprints: list[bytes]
    examples: dict[str, Example]


@dataclass(frozen=True)
class FilterStage(Stage[FilterTotal]):
    """Writes what is kept of each side, then the listing of the rest if `rejected`.

    Workers do the dropping, unless duplicates are to go: only the parent can know those, so the
    workers then pass it all the lines, with their verdicts and fingerprints.
    """

    numbered = True
    aligned = False

    judge: JudgeSpec
    sides: int = 2
    native: bool = True
    rejected: bool = False
    spreadsheet: bool = False  # the listing's format

    @property
    def name(self) -> str:
        return self.judge.name

    @property
    def chunk_size(self) -> int:
        return self.judge.chunk_size

    def load(self) -> Worker:
        judge = self.judge.load(self.sides, self.native)

        def process(block: Block, summary: ChunkSummary) -> Sequence[bytes]:
            summary.verdicts.extend(verdicts := judge(block.texts))
            if not self.judge.dedup:
                self.add_examples(
                    summary.examples, block.texts, verdicts, first_line=block.first_line
                )
                return self.split(block.texts, verdicts, block.first_line)
            summary.fingerprints.append(fingerprints_of(block.texts, self.native))
            return block.texts

        return GatheringWorker(process, lambda: ChunkSummary(bytearray(), [], {}))

    def new_total(self) -> FilterTotal:
        return FilterTotal(dict.fromkeys(self.judge.reasons(self.sides), 0))

    def merge(self, total: FilterTotal, summary: Any, outputs: Sequence[Bytes]) -> Sequence[Bytes]:
        verdicts, fingerprints, examples = summary
        total.examples = examples | total.examples
        if self.judge.dedup:
            total.seen = total.seen or new_seen(self.native)
            total.seen.mark_repeats(b"".join(fingerprints), verdicts, len(total.counts))
            self.add_examples(total.examples, outputs, verdicts, first_line=total.lines)
            outputs = self.split(outputs, verdicts, total.lines)
        if self.rejected and not (self.spreadsheet or total.risky):
            total.risky = has_risky_cell(bytes(outputs[-1]))
        total.kept += verdicts.count(KEPT)
        for verdict, reason in enumerate(total.counts, 1):
            total.counts[reason] += verdicts.count(verdict)
        return outputs

    def split(self, texts: Sequence[Bytes], verdicts: bytearray, first_line: int) -> list[Any]:
        """The stage's outputs for these lines."""
        if verdicts.count(KEPT) == len(verdicts):
            return [*texts, *[b""] * self.rejected]
        kept = [select_lines(text, verdicts, KEPT, self.native) for text in texts]
        if self.rejected:
            reasons = self.judge.reasons(self.sides)
            listing = list_rejected(
                texts, verdicts, reasons=reasons, first_line=first_line, native=self.native
            )
            kept.append(for_spreadsheets(listing) if self.spreadsheet else listing)
        return kept

    def add_examples(
        self,
        examples: dict[str, Example],
        texts: Sequence[Bytes],
        verdicts: bytearray,
        *,
        first_line: int,
    ) -> None:
        for verdict, reason in enumerate(self.judge.reasons(self.sides), 1):
            if reason not in examples and (index := verdicts.find(verdict)) >= 0:
                marks = bytearray(len(verdicts))
                marks[index] = 1
                sides = [select_lines(text, marks, 1, self.native)[:-1].decode() for text in texts]
                examples[reason] = Example(first_line + index + 1, sides)
