"""Capping memory, and recovering when it runs out."""

import ctypes
import gc
import os
import resource
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from preproc.errors import PreprocError
from preproc.limits import MAX_COUNT
from preproc.messages import note
from preproc.nmt.data.batches import Integers, cut
from preproc.nmt.modules.linear import memory_is_limited
from preproc.nmt.settings import ModelSettings

T = TypeVar("T")

MIB, GIB = 1 << 20, 1 << 30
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
    """Call a function of glibc's allocator, if this process has it."""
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


@cache
def machine_memory() -> int:
    """The bytes of memory that the machine has, or the container that this process runs in."""
    size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        return min(size, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return size


def check_trainable(settings: ModelSettings, parameters: int, device: torch.device) -> None:
    """Refuse too large a model before it is built, as Linux kills a process that fills memory."""
    # A weight, its gradient and Adam's two moments. An accelerator holds the last three.
    needed = parameters * (16 if device.type == "cpu" else 4)
    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    room = min([machine_memory(), *(size for size in limits if size != resource.RLIM_INFINITY)])
    if needed > room:
        keys = "encoder_layers", "decoder_layers", "width", "feed_forward"
        shape = ", ".join(f"model.{key} = {getattr(settings, key)}" for key in keys)
        raise PreprocError(
            f"training {parameters:,} parameters ({shape}) takes over {needed / GIB:,.1f} GiB of "
            f"memory, and there are {room / GIB:,.1f}; use a smaller model"
        )


def require_room(floats: int, device: torch.device) -> None:
    """Raise `MemoryError` if these floats cannot fit. Linux would grant them, and then kill."""
    if device.type == "cpu" and 4 * floats > machine_memory():
        raise MemoryError


def check_cap(size: int | None, device: torch.device) -> None:
    if size is not None and not 1 <= size <= MAX_COUNT:
        raise PreprocError(f"max_memory must be at least 1 and at most {MAX_COUNT:,} bytes")
    if size is not None and device.type != "cuda" and sys.platform != "linux":
        raise PreprocError("--max-memory works only on Linux and on CUDA; lower --batch-tokens")


@contextmanager
def shortage_explained() -> Iterator[None]:
    """Turn running out of memory, where no smaller batch can help, into an error for the user."""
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
    """Hold the process to `size` bytes on the device, if given, and explain any shortage."""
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
    """Limit the heap on Linux, and tune the allocators to whether there is a limit."""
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
        for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(variable, "32")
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

    # The most tokens in a batch, with padding.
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

        `sizes` has the tokens of every row. If the work accumulates somewhere, as gradients do,
        pass an `undo` that clears that: a shortage then starts all the rows over.
        """
        return self.map_batches(work, [rows], sizes, leave_out=leave_out, undo=undo)

    def map_batches(
        self,
        work: Callable[[Integers], T],
        batches: Sequence[Integers],
        sizes: Integers,
        *,
        leave_out: Callable[[int], None],
        undo: Callable[[], None] | None = None,
    ) -> list[T]:
        """Like `map`, for rows that come in batches. A batch within the budget stays whole."""

        def within_budget() -> deque[Integers]:
            return deque(piece for rows in batches for piece in cut(rows, sizes, self.budget))

        results: list[T] = []
        pending = within_budget()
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
            batches = batches if undo is not None else [np.concatenate(pending)]
            if len(failed) == 1:
                leave_out(int(failed[0]))
                batches = [rows[rows != failed[0]] for rows in batches]
            else:
                self.budget = len(failed) * int(sizes[failed].max()) // 2
                note(f"out of memory; going on with batches of at most {self.budget} tokens")
            pending = within_budget()
        return results
