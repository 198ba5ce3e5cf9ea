"""How the pool and its workers talk: text in shared memory, and short messages in pipes."""

import mmap
import os
import pickle
from collections.abc import Iterable
from typing import Any, NamedTuple

from preproc.engine.chunks import Chunk
from preproc.files.descriptors import write_at


class Slot:
    """Shared memory as a nameless file, which vanishes with its last process however that ends."""

    def __init__(self, descriptor: int | None = None) -> None:
        self.descriptor = _nameless_file() if descriptor is None else descriptor
        self._mapped = memoryview(b"")

    def write(self, start: int, pieces: Iterable[bytes]) -> int:
        """Write the pieces from the offset `start`, and return the offset after them."""
        for piece in pieces:
            start = write_at(self.descriptor, start, piece)
        return start

    def view(self, start: int, end: int) -> memoryview:
        if end > len(self._mapped):
            self._mapped = memoryview(mmap.mmap(self.descriptor, 0, access=mmap.ACCESS_READ))
        return self._mapped[start:end]

    def dump(self, start: int, value: object) -> None:
        """Pickle a value from the offset `start` on, for `load`."""
        # Through a file, since `dumps` and `loads` would each hold a second copy of a large value.
        with open(self.descriptor, "wb", closefd=False) as file:
            file.seek(start)
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)

    def load(self, start: int) -> Any:
        with open(self.descriptor, "rb", closefd=False) as file:
            file.seek(start)
            return pickle.load(file)


def _nameless_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("preproc")
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


# Each message starts with its length, in this many bytes.
SIZE_BYTES = 8


class Channel(NamedTuple):
    """One process's ends of two pipes. Importing multiprocessing for this would take 20 ms."""

    incoming: int
    outgoing: int

    def send(self, message: object) -> None:
        pickled = pickle.dumps(message)
        rest = len(pickled).to_bytes(SIZE_BYTES) + pickled
        while rest:
            rest = rest[os.write(self.outgoing, rest) :]

    def receive(self) -> Any:
        """Wait for a message. Raises `EOFError` once the other process is gone."""
        return pickle.loads(self._read(int.from_bytes(self._read(SIZE_BYTES))))

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (piece := os.read(self.incoming, size - len(data))):
                raise EOFError
            data += piece
        return data


class Order(NamedTuple):
    """The message that has a worker process a chunk. Text that the parent read lies in the slot.

    The worker writes each output into the slot, and then pickles the number of lines and the
    summary there. It answers with the offset at which each of these starts, or with an exception.
    """

    chunk: Chunk
    slot: int  # the slot's descriptor, which has the same number in the parent and every worker
    free_from: int  # the offset in the slot at which to write the outputs
