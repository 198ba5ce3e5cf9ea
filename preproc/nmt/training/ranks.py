"""The processes (ranks) of a data-parallel run, and the sum of their gradients.

Without torchrun there is one rank, and nothing is sent. Every rank must make the same calls in the
same order, however often a lack of memory makes one of them redo its batches.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, distributed

from preproc import messages
from preproc.errors import PreprocError
from preproc.files.writing.locking import lock_folder
from preproc.nmt.data.batches import Integers

T = TypeVar("T")

# The timeout for work that only the first rank does, such as preparing a large corpus.
# A rank that dies is noticed at once all the same.
LONG_TIMEOUT = timedelta(days=1)
# How many floats of the gradient are sent together: 25 MiB, as in DistributedDataParallel.
BUCKET_SIZE = 25 << 18
# Even a small model gets this many buckets, so that its sum overlaps with its backward pass.
MIN_BUCKETS = 4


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

    def lock(self, folder: Path) -> AbstractContextManager[None]:
        """Keep other runs out of a folder for the block. The first rank holds the lock."""
        return lock_folder(folder) if self.is_first else nullcontext()

    def _exchange(self, call: Callable[..., object], *arguments: Any, **options: Any) -> None:
        """Make a call of torch.distributed, unless this is the only rank."""
        if self.count > 1:
            with _explained():
                call(*arguments, **options)

    def share(self, rows: Integers) -> Integers:
        """This rank's part of the rows."""
        return rows[self.index :: self.count]

    def share_batches(self, batches: Sequence[Integers]) -> list[Integers]:
        """This rank's batches. Those left over after dealing evenly are split among the ranks."""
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
        distributed.init_process_group("gloo", timeout=LONG_TIMEOUT)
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
    """Make the process groups that are used during training."""
    host_group = device_group = distributed.new_group(backend="gloo", timeout=timeout)
    if device.type == "cuda":
        device_group = distributed.new_group(backend="nccl", timeout=timeout)
        # NCCL allocates its memory at the first sum, so do one while torch's cache has not filled
        # the GPU, and while a failure wastes no hours of preparation.
        distributed.all_reduce(torch.zeros(BUCKET_SIZE, device=device), group=device_group)
        torch.cuda.synchronize(device)
    return Ranks(distributed.get_rank(), distributed.get_world_size(), host_group, device_group)


class GradientSum:
    """Adds up the ranks' gradients while the backward pass of an update's last batch still runs.

    They are sent in buckets, in a fixed order, each as soon as it is complete. What is sent is a
    copy: if a rank runs out of memory after it has begun to send, it redoes its batches, and all
    ranks send their gradients once more.
    """

    def __init__(self, parameters: Sequence[Tensor], ranks: Ranks) -> None:
        self._ranks = ranks
        # The backward pass reaches the last parameters first.
        self._parameters = [*reversed(parameters)] if ranks.count > 1 else []
        sizes = [parameter.numel() for parameter in self._parameters]
        # The copy is allocated now, since a shortage in the middle of a sum would leave the
        # other ranks waiting.
        flat = parameters[0].new_empty(sum(sizes))
        self._copies = [*map(Tensor.view_as, flat.split_with_sizes(sizes), self._parameters)]
        # For each bucket, the indexes of its parameters, and its part of the copy.
        self._buckets: list[tuple[range, Tensor]] = []
        first = start = size = 0
        for number, length in enumerate(sizes, 1):
            size += length
            if size >= min(BUCKET_SIZE, len(flat) / MIN_BUCKETS) or number == len(sizes):
                self._buckets.append((range(first, number), flat[start : start + size]))
                first, start, size = number, start + size, 0
        # For each bucket that was sent, the function that waits for its sum.
        self._sent: list[Callable[[], None]] = []
        # The sentences of this update whose pass has not begun. With none, the gradients are final.
        self._sentences_left = 0
        # The ids of the parameters whose gradients are final.
        self._complete: set[int] = set()
        # Whether this rank has sent gradients that it has dropped since.
        self._is_stale = False
        for parameter in self._parameters:
            parameter.register_post_accumulate_grad_hook(self._completed)  # type: ignore[no-untyped-call]

    def begin_update(self, sentences: int) -> None:
        """Call this before this rank's first batch, and again if it has to redo its batches."""
        self._sentences_left = sentences
        self._complete.clear()
        self._is_stale = bool(self._sent)

    def begin_batch(self, sentences: int) -> None:
        self._sentences_left -= sentences

    def finish(self, figures: Sequence[float]) -> list[float]:
        """Complete the sum of the gradients, and return the sums of `figures` over all ranks.

        A gradient that no rank has stays None.
        """
        self._send_the_rest()
        has_gradient = [parameter.grad is not None for parameter in self._parameters]
        *totals, stale = self._ranks.total([*figures, *has_gradient, self._is_stale])
        self._is_stale = False
        if stale:
            self._send_the_rest()
        holders = totals[len(figures) :]
        for parameter, copy, count in zip(self._parameters, self._copies, holders, strict=True):
            parameter.grad = copy if count else None
        return totals[: len(figures)]

    def _completed(self, parameter: Tensor) -> None:
        """The hook for a parameter's gradient: send the buckets that are complete now."""
        if self._sentences_left:
            return
        self._complete.add(id(parameter))
        for members, _ in self._buckets[len(self._sent) :]:
            if not all(id(self._parameters[number]) in self._complete for number in members[::-1]):
                return
            self._send_next()

    def _send_the_rest(self) -> None:
        """Send the remaining buckets, and wait for all the sums."""
        while len(self._sent) < len(self._buckets):
            self._send_next()
        for wait in self._sent:
            wait()
        self._sent.clear()

    def _send_next(self) -> None:
        members, bucket = self._buckets[len(self._sent)]
        gradients = {at: grad for at in members if (grad := self._parameters[at].grad) is not None}
        if len(gradients) < len(members):
            bucket.zero_()
        if gradients:
            torch._foreach_copy_([self._copies[at] for at in gradients], [*gradients.values()])
        self._sent.append(self._ranks.start_sum(bucket))
