"""Dropping bad lines or pairs, with an account of each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from preproc.engine.stage import Block, Bytes, Stage, Worker
from preproc.text.duplicates import Seen, fingerprints_of, new_seen
from preproc.text.filters import KEPT, VERDICTS, Rules, load_judge
from preproc.text.rejections import list_rejected
from preproc.text.selection import select_lines


@dataclass
class CleanTotal:
    # The filters that are on, in their order, with the lines that each dropped.
    counts: dict[str, int]
    kept: int = 0
    seen: Seen | None = field(default=None, repr=False, compare=False)

    @property
    def lines(self) -> int:
        return self.kept + sum(self.counts.values())


class _Findings(NamedTuple):
    """About one chunk."""

    verdicts: bytearray
    fingerprints: list[bytes]


@dataclass(frozen=True)
class CleanStage(Stage[CleanTotal]):
    """Writes what is kept of each side, then the listing of the rest if `rejected`.

    Workers do the dropping, unless duplicates are to go: only the parent can know those, so the
    workers then pass it all the lines, with their verdicts and fingerprints.
    """

    rules: Rules
    sides: int = 2
    native: bool = True
    rejected: bool = False

    @property
    def name(self) -> str:
        return "clean"

    @property
    def numbered(self) -> bool:
        return True

    @property
    def aligned(self) -> bool:
        return False

    @property
    def chunk_size(self) -> int:
        return 64 << 10 if self.rules.languages else 1 << 20

    def load(self) -> Worker:
        return _CleanWorker(self)

    def new_total(self) -> CleanTotal:
        return CleanTotal(dict.fromkeys(self.rules.reasons(self.sides), 0))

    def merge(self, total: CleanTotal, summary: Any, outputs: Sequence[Bytes]) -> Sequence[Bytes]:
        verdicts, fingerprints = summary
        if self.rules.dedup:
            total.seen = total.seen or new_seen(self.native)
            total.seen.mark_repeats(b"".join(fingerprints), verdicts, VERDICTS.index("duplicate"))
            outputs = self.split(outputs, verdicts, total.lines)
        total.kept += verdicts.count(KEPT)
        for reason in total.counts:
            total.counts[reason] += verdicts.count(VERDICTS.index(reason))
        return outputs

    def split(self, texts: Sequence[Bytes], verdicts: bytearray, first_line: int) -> list[Any]:
        """The stage's outputs for these lines."""
        if verdicts.count(KEPT) == len(verdicts):
            return [*texts, *[b""] * self.rejected]
        kept = [select_lines(text, verdicts, KEPT, self.native) for text in texts]
        if self.rejected:
            kept.append(list_rejected(texts, verdicts, first_line, self.native))
        return kept


class _CleanWorker(Worker):
    def __init__(self, stage: CleanStage) -> None:
        self._stage = stage
        self._judge = load_judge(stage.rules, stage.native)
        self._findings = _Findings(bytearray(), [])

    def process(self, block: Block) -> Sequence[bytes]:
        stage, findings = self._stage, self._findings
        verdicts = self._judge(block.texts)
        findings.verdicts.extend(verdicts)
        if stage.rules.dedup:
            findings.fingerprints.append(fingerprints_of(block.texts, stage.native))
            return block.texts
        return stage.split(block.texts, verdicts, block.first_line)

    def summarize(self) -> _Findings:
        findings, self._findings = self._findings, _Findings(bytearray(), [])
        return findings
