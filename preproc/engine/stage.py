"""The contract between the runner and the work that it fans out."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar, cast

from preproc.engine.options import RunOptions

Total = TypeVar("Total")
Bytes = bytes | bytearray | memoryview


class Block(NamedTuple):
    """The same run of whole lines from each input: valid UTF-8, every line ending in LF."""

    texts: tuple[bytes, ...]
    lines: int
    # The first line's place in the input, from 0. Only known to a `numbered` stage.
    first_line: int


class Worker(ABC):
    """A stage with its resources loaded. Each process makes one and keeps it for the run."""

    @abstractmethod
    def process(self, block: Block) -> Sequence[bytes]:
        """Return this block's part of each output. Raise `LineError` for a bad line."""

    @abstractmethod
    def summarize(self) -> Any:
        """Hand over and forget what was gathered from this chunk's blocks. It is pickled."""


class GatheringWorker(Worker):
    """A worker made of a function `process(block, summary)`, which adds to the chunk's summary."""

    def __init__(
        self, process: Callable[[Block, Any], Sequence[bytes]], new_summary: Callable[[], Any]
    ) -> None:
        self._process, self._new_summary, self._summary = process, new_summary, new_summary()

    def process(self, block: Block) -> Sequence[bytes]:
        return self._process(block, self._summary)

    def summarize(self) -> Any:
        summary, self._summary = self._summary, self._new_summary()
        return summary


class Stage(ABC, Generic[Total]):
    """A description of work: a frozen, picklable dataclass.

    Its `repr` decides whether interrupted work may be resumed, so it must show everything that
    the output depends on: hold a resource's content or digest, not just its path.
    """

    @property
    @abstractmethod
    def name(self) -> str:
        """What progress bars and messages call this work."""

    @property
    def numbered(self) -> bool:
        """Whether blocks need `first_line`, which costs the parent a scan of the input."""
        return False

    @property
    def aligned(self) -> bool:
        """Whether every output has one line per input line. The runner checks it per block."""
        return True

    @property
    def chunk_size(self) -> int:
        """Input bytes in a chunk, unless the user says otherwise. Smaller inputs run inline."""
        return 2 << 20

    @property
    def whole_chunks(self) -> bool:
        """Whether a chunk is one block, for work that has a cost to start on each."""
        return False

    def run_options(self, options: RunOptions) -> RunOptions:
        """The options to run with. Work that needs batches or a device changes them."""
        return options

    @abstractmethod
    def load(self) -> Worker:
        """Load what the work needs, such as a model. It is called once in each process."""

    def new_total(self) -> Total:
        """The mutable, picklable sum of no summaries. The default is a `Counter`."""
        return cast(Total, Counter())

    def merge(self, total: Any, summary: Any) -> Any:
        """Add one chunk's summary to the total. The default calls the total's `update`.

        It runs in the parent, in input order, so it may take a decision that depends on all
        earlier lines. Whatever it returns but None is such a decision, and goes to `revise`.
        """
        total.update(summary)

    def revise(self, outputs: Sequence[Bytes], decision: Any) -> tuple[Sequence[Bytes], Any]:
        """Return what to write in place of a chunk's outputs, and a further summary to merge.

        It runs wherever the outputs are, and may run twice.
        """
        raise NotImplementedError
