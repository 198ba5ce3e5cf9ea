"""The processes of a data-parallel run. Without torchrun there is one, and nothing is sent.

Ranks meet once per update, after their own batches are done. So one rank can split and redo its
share any number of times, and the others are never left inside a collective call.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar, cast

import torch
from torch import Tensor, distributed

from preproc.errors import PreprocError
from preproc.nmt.data.batches import Integers

T = TypeVar("T")

# Long enough for the first rank to prepare a large corpus. A rank that dies is noticed at once.
PATIENCE = timedelta(days=1)


@contextmanager
def _losing_a_rank_explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        raise PreprocError(f"lost touch with another rank: {reason}") from None


@dataclass(frozen=True)
class Ranks:
    index: int = 0
    count: int = 1

    @property
    def is_first(self) -> bool:
        """The first rank alone writes files and shows progress."""
        return self.index == 0

    def share(self, rows: Integers) -> Integers:
        return rows[self.index :: self.count]

    def total(self, numbers: Sequence[float]) -> list[float]:
        summed = torch.tensor(numbers, dtype=torch.float64)
        self._add_up(summed)
        return summed.tolist()

    def gather(self, number: int) -> list[int]:
        """Every rank's number, in the ranks' order."""
        own = [number if index == self.index else 0 for index in range(self.count)]
        return [int(value) for value in self.total(own)]

    def total_gradients(self, parameters: Sequence[Tensor]) -> None:
        """Sum the gradients over the ranks. One that no rank has stays missing."""
        if self.count == 1:
            return
        holders = self.total([parameter.grad is not None for parameter in parameters])
        reached = [parameter for parameter, held in zip(parameters, holders, strict=True) if held]
        if not reached:
            return
        flat = torch.cat(
            [(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in reached]
        )
        self._add_up(flat)
        for parameter, part in zip(
            reached, torch.split(flat, [p.numel() for p in reached]), strict=True
        ):
            parameter.grad = part.view_as(parameter)

    def from_first(self, work: Callable[[], T]) -> T:
        """Do the work on the first rank, and give every rank its result."""
        result = [work() if self.is_first else None]
        if self.count > 1:
            with _losing_a_rank_explained():
                distributed.broadcast_object_list(result, device=torch.device("cpu"))
        return cast(T, result[0])

    def _add_up(self, tensor: Tensor) -> None:
        if self.count > 1:
            with _losing_a_rank_explained():
                distributed.all_reduce(tensor)


@contextmanager
def join_ranks(device: torch.device) -> Iterator[Ranks]:
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "RANK" not in os.environ:
        yield Ranks()
        return
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=PATIENCE)
    try:
        yield Ranks(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
