"""The processes of a data-parallel run. Without torchrun there is one, and nothing is sent.

Every rank makes the same calls in the same order, however often it has to redo its own batches.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import chain
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, distributed

from preproc import messages
from preproc.errors import PreprocError
from preproc.nmt.data.batches import Integers

T = TypeVar("T")

# The timeout for work that only the first rank does, such as preparing a large corpus.
# A rank that dies is noticed at once all the same.
PATIENCE = timedelta(days=1)
# The most numbers of a gradient that are sent together: 25 MiB, as in torch's own wrapper.
BUCKET_SIZE = 25 << 18


def reason_of(error: Exception) -> str:
    """An error's whole message on one line, without torch's stack trace in C++.

    The first line is not enough, since NCCL gives its reason after it.
    """
    message = re.split(r"\n(?:Exception raised from|frame #|C\+\+ Captured)", str(error))[0]
    return " ".join(message.split())


@contextmanager
def _explained(problem: str = "lost touch with another rank") -> Iterator[None]:
    """Turn a failure of torch.distributed into a message for the user."""
    try:
        yield
    except (RuntimeError, ValueError) as error:
        timed_out = re.search("(?i)timed out", reason := reason_of(error))
        remedy = "; if a rank is only slow, raise train.rank_timeout" if timed_out else ""
        raise PreprocError(f"{problem}: {reason}{remedy}") from None


@dataclass(frozen=True)
class Ranks:
    """This process's place among the ranks, and the calls in which all of them take part."""

    index: int = 0
    count: int = 1
    # The process groups that have `train.rank_timeout`: for values on the host, and for gradients.
    host_group: Any = None
    device_group: Any = None

    @property
    def is_first(self) -> bool:
        """The first rank alone writes files and shows progress."""
        return self.index == 0

    def note(self, message: str) -> None:
        """Show a message once, though every rank calls this."""
        if self.is_first:
            messages.note(message)

    def warn(self, message: str) -> None:
        if self.is_first:
            messages.warn(message)

    def _exchange(self, call: Callable[..., object], *arguments: Any, **options: Any) -> None:
        """Make a call of torch.distributed, unless this is the only rank."""
        if self.count > 1:
            with _explained():
                call(*arguments, **options)

    def share(self, rows: Integers) -> Integers:
        """This rank's part of the rows."""
        return rows[self.index :: self.count]

    def share_batches(self, batches: Sequence[Integers]) -> list[Integers]:
        """This rank's batches. The batches left after even rounds are split, so few ranks idle."""
        whole = len(batches) - len(batches) % self.count
        parts = self.count // max(1, len(batches) - whole)
        pieces = (batch[part::parts] for batch in batches[whole:] for part in range(parts))
        shared = [*chain(batches[:whole], pieces)][self.index :: self.count]
        return [batch for batch in shared if len(batch)]

    def total(self, numbers: Sequence[float]) -> list[float]:
        """The sum of each number over all ranks."""
        summed = torch.tensor(numbers, dtype=torch.float64)
        self._exchange(distributed.all_reduce, summed, group=self.host_group)
        return summed.tolist()

    def gather(self, number: int) -> list[int]:
        """Every rank's number, in the ranks' order."""
        numbers = [number if index == self.index else 0 for index in range(self.count)]
        return [int(value) for value in self.total(numbers)]

    def unshare(self, results: list[T]) -> list[T]:
        """The results for all rows in order, given this rank's results for its `share`."""
        shares: list[Any] = [results] * self.count
        self._exchange(distributed.all_gather_object, shares, results, group=self.host_group)
        rows = range(sum(map(len, shares)))
        return [shares[row % self.count][row // self.count] for row in rows]

    def start_sum(self, tensor: Tensor) -> Callable[[], None]:
        """Add the tensor up in the background. The function that is returned waits for that."""
        with _explained():
            work = distributed.all_reduce(tensor, group=self.device_group, async_op=True)

        return partial(self._exchange, work.wait)

    def from_first(self, work: Callable[[], T]) -> T:
        """Do the work on the first rank, however long it takes, and give every rank its result."""
        result = [work() if self.is_first else None]
        self._exchange(distributed.broadcast_object_list, result)
        return cast(T, result[0])

    def wait_for_all(self) -> None:
        """A barrier with the long timeout, for after uneven work such as reading the data."""
        self._exchange(distributed.all_reduce, torch.zeros(1))


@contextmanager
def join_ranks(device: torch.device, timeout: float) -> Iterator[Ranks]:
    """Connect to torchrun's other processes. Once training runs, a rank waits `timeout` seconds."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "RANK" not in os.environ:
        yield Ranks()
        return
    if device.type == "mps":
        raise PreprocError("several ranks cannot share an MPS device; start one, without torchrun")
    with _explained("cannot join the other ranks"):
        distributed.init_process_group("gloo", timeout=PATIENCE)
    try:
        yield _with_short_timeout(device, timedelta(seconds=timeout))
    except BaseException:
        # Shutting NCCL down would wait for the other ranks, which may be waiting for this one.
        if device.type != "cuda":
            distributed.destroy_process_group()
        raise
    distributed.destroy_process_group()


@_explained("cannot join the other ranks")
def _with_short_timeout(device: torch.device, timeout: timedelta) -> Ranks:
    host_group = device_group = distributed.new_group(backend="gloo", timeout=timeout)
    if device.type == "cuda":
        device_group = distributed.new_group(backend="nccl", timeout=timeout)
        # NCCL allocates its memory at the first sum, so do one while torch's cache has not filled
        # the GPU, and while a failure wastes no hours of preparation.
        distributed.all_reduce(torch.zeros(BUCKET_SIZE, device=device), group=device_group)
        torch.cuda.synchronize(device)
    return Ranks(distributed.get_rank(), distributed.get_world_size(), host_group, device_group)
