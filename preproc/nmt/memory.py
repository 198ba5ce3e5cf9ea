"""Capping memory, and recovering when it runs out."""

import ctypes
import gc
import os
import resource
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch

from preproc.errors import PreprocError
from preproc.messages import note
from preproc.nmt.data.batches import Integers, cut
from preproc.nmt.models.linear import memory_is_limited

T = TypeVar("T")

MIB = 1 << 20
# CPU failures are plain RuntimeErrors, and oneDNN's do not even mention memory.
SHORTAGE_MESSAGES = (
    "can't allocate memory",
    "Cannot allocate memory",
    "not enough memory",
    "std::bad_alloc",
    "out of memory",
    "CUBLAS_STATUS_ALLOC_FAILED",
    "could not create a primitive",
    "could not execute a primitive",
    "could not create a memory",
    "can't start new thread",
)
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and any(text in str(error) for text in SHORTAGE_MESSAGES)


def _tell_glibc(function: str, *arguments: int) -> None:
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), function):
        getattr(library, function)(*arguments)


def _status_bytes(field: str) -> int:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith(field))


def peak_memory(device: torch.device) -> int:
    """The most bytes that this process has held on the device."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak << 10


def check_cap(size: int | None, device: torch.device) -> None:
    if size is not None and device.type != "cuda" and sys.platform != "linux":
        raise PreprocError("--max-memory works only on Linux and on CUDA; lower --batch-tokens")


@contextmanager
def shortage_explained() -> Iterator[None]:
    """Report a shortage that no split could cure."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise PreprocError(
            "out of memory, and not for the size of a batch; allow more, or use a smaller model"
        ) from None


@contextmanager
def managed_memory(size: int | None, device: torch.device) -> Iterator[None]:
    """Hold the process to `size` bytes."""
    check_cap(size, device)
    # Under a tight limit, failing to create OpenMP's threads ends the process: start them now.
    torch.ones(1 << 20).sum()
    cap = _cuda_cap(size, device) if device.type == "cuda" else _data_cap(size)
    with shortage_explained(), cap:
        yield


@contextmanager
def _cuda_cap(size: int | None, device: torch.device) -> Iterator[None]:
    if size is None:
        yield
        return
    total = torch.cuda.get_device_properties(device).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, size / total), device)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, device)


@contextmanager
def _data_cap(size: int | None) -> Iterator[None]:
    if sys.platform != "linux":
        yield
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if size is not None:
        if size <= (used := _status_bytes("VmData")):
            raise PreprocError(
                f"--max-memory is {size // MIB} MiB, but {used // MIB} MiB are in use "
                "before the first batch"
            )
        allowed = size if hard == resource.RLIM_INFINITY else min(size, hard)
        resource.setrlimit(resource.RLIMIT_DATA, (allowed, hard))
    _tune_allocator()
    if memory_is_limited():
        # bfloat16 needs oneDNN, whose caches would fill the limit with a kernel for each shape.
        for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(cache, "32")
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def _tune_allocator() -> None:
    if any(name.startswith("MALLOC_") and "THRESHOLD" in name for name in os.environ):
        return
    # Freed tensors that stay in the heap save their page faults at the next batch, but they also
    # count against a limit.
    limited = memory_is_limited()
    _tell_glibc("mallopt", M_MMAP_THRESHOLD, MIB if limited else 32 * MIB)
    _tell_glibc("mallopt", M_TRIM_THRESHOLD, MIB if limited else 1024 * MIB)


def _release() -> None:
    gc.collect()
    _tell_glibc("malloc_trim", 0)
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.empty_cache()


@dataclass
class Splitter:
    """Runs work in batches, and learns from each shortage how large they can be."""

    budget: int
    shortages: int = 0

    def map(
        self,
        work: Callable[[Integers], T],
        rows: Integers,
        sizes: Integers,
        leave_out: Callable[[int], None],
        undo: Callable[[], None] | None = None,
    ) -> list[T]:
        """Call `work` on batches of the rows, and `leave_out` on a row that does not fit alone.

        Work that accumulates somewhere gives `undo`, and then a shortage starts it all over.
        """
        results: list[T] = []
        pending = deque(cut(rows, sizes, self.budget))
        while pending:
            try:
                results.append(work(pending[0]))
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error):
                    raise
            else:
                pending.popleft()
                continue
            # Only here, past the except block, does the traceback let go of the tensors.
            if undo is not None:
                undo()
                results.clear()
            _release()
            self.shortages += 1
            failed = pending[0]
            rows = rows if undo is not None else np.concatenate(pending)
            if len(failed) == 1:
                leave_out(int(failed[0]))
                rows = rows[rows != failed[0]]
            else:
                self.budget = len(failed) * int(sizes[failed].max()) // 2
                note(f"out of memory; going on with batches of at most {self.budget} tokens")
            pending = deque(cut(rows, sizes, self.budget))
        return results
