"""Letting other machines write ranges of an output's partial file."""

import os
from contextlib import suppress
from typing import NamedTuple

from preproc.errors import PreprocError
from preproc.files.atomic import PartialFile, writing
from preproc.files.paths import LEASE, remove_if_present


class Lease(NamedTuple):
    """The right to write into a partial file, proved by a random token in a file beside it.

    The next writer of that output removes the token. So a worker that finds it shares the file
    system, and does not work for a run that is over.
    """

    name: str
    partial: str
    token_file: str
    token: bytes

    @classmethod
    def grant(cls, partial: PartialFile, name: str) -> "Lease":
        lease = cls(name, partial.hidden, partial.journal + LEASE, os.urandom(16).hex().encode())
        with writing(name):
            remove_if_present(lease.token_file)
            with open(lease.token_file, "xb") as file:
                file.write(lease.token)
        return lease

    def is_held(self) -> bool:
        with suppress(OSError), open(self.token_file, "rb") as file:
            return file.read(100) == self.token and os.access(self.partial, os.W_OK)
        return False

    def write_at(self, offset: int, data: bytes | bytearray | memoryview) -> None:
        if not (rest := memoryview(data)):
            return
        with writing(self.name):
            # Without O_DSYNC, an NFS client may round a write up to whole pages, and so wipe out
            # its neighbour's bytes. It also keeps the data if this machine goes down.
            descriptor = os.open(self.partial, os.O_WRONLY | os.O_DSYNC | os.O_NOFOLLOW)
            try:
                if not self.is_held():
                    raise PreprocError(f"another run has taken over {self.name}")
                while rest:
                    written = os.pwrite(descriptor, rest, offset)
                    offset, rest = offset + written, rest[written:]
            finally:
                os.close(descriptor)
