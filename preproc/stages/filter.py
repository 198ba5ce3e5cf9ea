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
    # The lines that were looked up in `seen`.
    compared: int = field(default=0, repr=False, compare=False)

    @property
    def lines(self) -> int:
        return self.kept + sum(self.counts.values())


class Candidates(NamedTuple):
    """A chunk's summary while its duplicates are not known."""

    verdicts: bytearray
    fingerprints: bytearray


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

        def drop(block: Block, summary: FilterTotal) -> Sequence[bytes]:
            return self._split(block.texts, Verdicts(judge(block.texts), block.first_line), summary)

        def fingerprint(block: Block, summary: Candidates) -> Sequence[bytes]:
            summary.verdicts.extend(judge(block.texts))
            summary.fingerprints.extend(fingerprints_of(block.texts[: self.sides], self.native))
            return block.texts

        if self.judge.dedup:
            return GatheringWorker(fingerprint, lambda: Candidates(bytearray(), bytearray()))
        return GatheringWorker(drop, self.new_total)

    def new_total(self) -> FilterTotal:
        return FilterTotal(dict.fromkeys(self.judge.reasons(self.sides), 0))

    def merge(self, total: FilterTotal, summary: FilterTotal | Candidates) -> Verdicts | None:
        if isinstance(summary, Candidates):
            total.seen = total.seen or new_seen(self.native)
            total.seen.mark_repeats(
                bytes(summary.fingerprints), summary.verdicts, len(total.counts)
            )
            total.compared += len(summary.verdicts)
            return Verdicts(summary.verdicts, total.compared - len(summary.verdicts))
        total.kept += summary.kept
        total.examples = summary.examples | total.examples
        total.risky |= summary.risky
        for reason, count in summary.counts.items():
            total.counts[reason] += count
        return None

    def revise(self, outputs: Sequence[Bytes], decision: Verdicts) -> tuple[Sequence[Bytes], Any]:
        summary = self.new_total()
        return self._split(outputs, decision, summary), summary

    def _split(self, texts: Sequence[Bytes], verdicts: Verdicts, summary: FilterTotal) -> list[Any]:
        """The stage's outputs for these lines, which are added to the summary."""
        marks, first_line = verdicts
        summary.kept += (kept := marks.count(KEPT))
        if kept == len(marks):
            return [*texts, *[b""] * self.rejected]
        for verdict, reason in enumerate(summary.counts, 1):
            summary.counts[reason] += marks.count(verdict)
            if reason not in summary.examples and (index := marks.find(verdict)) >= 0:
                summary.examples[reason] = Example(
                    first_line + index + 1, self._pair(texts, index, len(marks))
                )
        outputs = [select_lines(text, marks, KEPT, self.native) for text in texts]
        if self.rejected:
            listing = list_rejected(
                texts[: self.sides],
                marks,
                reasons=[*summary.counts],
                first_line=first_line,
                native=self.native,
            )
            summary.risky = summary.risky or (not self.spreadsheet and has_risky_cell(listing))
            outputs.append(for_spreadsheets(listing) if self.spreadsheet else listing)
        return outputs

    def _pair(self, texts: Sequence[Bytes], index: int, lines: int) -> list[str]:
        marks = bytearray(lines)
        marks[index] = 1
        sides = texts[: self.sides]
        return [select_lines(text, marks, 1, self.native)[:-1].decode() for text in sides]
