"""Short messages between two processes, without the 20 ms that importing multiprocessing takes."""

import os
import pickle
from typing import Any, NamedTuple

SIZE_BYTES = 8


class Channel(NamedTuple):
    """One process's ends of two pipes."""

    incoming: int
    outgoing: int

    def send(self, message: object) -> None:
        pickled = pickle.dumps(message)
        rest = len(pickled).to_bytes(SIZE_BYTES) + pickled
        while rest:
            rest = rest[os.write(self.outgoing, rest) :]

    def receive(self) -> Any:
        """Raises `EOFError` once the other process is gone."""
        return pickle.loads(self._read(int.from_bytes(self._read(SIZE_BYTES))))

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (piece := os.read(self.incoming, size - len(data))):
                raise EOFError
            data += piece
        return data
