"""Dropping bad lines or pairs, with an account of each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from preproc.engine.stage import Block, Bytes, Stage, Worker
from preproc.text.cleaning.duplicates import Seen, fingerprints_of, new_seen
from preproc.text.cleaning.rejections import list_rejected
from preproc.text.cleaning.verdicts import KEPT, JudgeSpec
from preproc.text.selection import select_lines


@dataclass
class FilterTotal:
    # The lines dropped for each reason, in the order of their verdicts.
    counts: dict[str, int]
    kept: int = 0
    seen: Seen | None = field(default=None, repr=False, compare=False)

    @property
    def lines(self) -> int:
        return self.kept + sum(self.counts.values())


class _ChunkVerdicts(NamedTuple):
    verdicts: bytearray
    fingerprints: list[bytes]


@dataclass(frozen=True)
class FilterStage(Stage[FilterTotal]):
    """Writes what is kept of each side, then the listing of the rest if `rejected`.

    Workers do the dropping, unless duplicates are to go: only the parent can know those, so the
    workers then pass it all the lines, with their verdicts and fingerprints.
    """

    judge: JudgeSpec
    sides: int = 2
    native: bool = True
    rejected: bool = False

    @property
    def name(self) -> str:
        return self.judge.name

    @property
    def numbered(self) -> bool:
        return True

    @property
    def aligned(self) -> bool:
        return False

    @property
    def chunk_size(self) -> int:
        return self.judge.chunk_size

    def load(self) -> Worker:
        return _FilterWorker(self)

    def new_total(self) -> FilterTotal:
        return FilterTotal(dict.fromkeys(self.judge.reasons(self.sides), 0))

    def merge(self, total: FilterTotal, summary: Any, outputs: Sequence[Bytes]) -> Sequence[Bytes]:
        verdicts, fingerprints = summary
        if self.judge.dedup:
            total.seen = total.seen or new_seen(self.native)
            total.seen.mark_repeats(b"".join(fingerprints), verdicts, len(total.counts))
            outputs = self.split(outputs, verdicts, total.lines)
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
            kept.append(
                list_rejected(
                    texts, verdicts, reasons=reasons, first_line=first_line, native=self.native
                )
            )
        return kept


class _FilterWorker(Worker):
    def __init__(self, stage: FilterStage) -> None:
        self._stage = stage
        self._judge = stage.judge.load(stage.sides, stage.native)
        self._found = _ChunkVerdicts(bytearray(), [])

    def process(self, block: Block) -> Sequence[bytes]:
        stage, found = self._stage, self._found
        verdicts = self._judge(block.texts)
        found.verdicts.extend(verdicts)
        if stage.judge.dedup:
            found.fingerprints.append(fingerprints_of(block.texts, stage.native))
            return block.texts
        return stage.split(block.texts, verdicts, block.first_line)

    def summarize(self) -> _ChunkVerdicts:
        found, self._found = self._found, _ChunkVerdicts(bytearray(), [])
        return found
