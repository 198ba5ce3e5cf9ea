"""Writing a further column: a line for each pair, made from its sides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.text.corpus_ranges import CorpusPart, CorpusRanges


class ColumnSpec(ABC):
    """Describes the work to workers, as a `TransformSpec` does a transform."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def load(self) -> Callable[[Sequence[bytes]], bytes]: ...


@dataclass(frozen=True)
class ColumnStage(Stage[None]):
    """A corpus that is not chosen gets empty lines."""

    numbered = True
    chunk_size = 256 << 10

    spec: ColumnSpec
    corpora: CorpusRanges

    @property
    def name(self) -> str:
        return self.spec.name

    def load(self) -> Worker:
        column_of = self.spec.load()

        def of_part(part: CorpusPart) -> bytes:
            return column_of(part.texts) if part.is_chosen else b"\n" * part.lines

        def write(block: Block, summary: None) -> Sequence[bytes]:
            return [b"".join(self.corpora.map(of_part, block.texts, block.first_line))]

        return GatheringWorker(write, self.new_total)

    def new_total(self) -> None:
        return None

    def merge(self, total: None, summary: None) -> None:
        return None
