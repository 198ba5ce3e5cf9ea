"""A device's memory: measuring it, capping it, and recovering when it runs out."""

import ctypes
import gc
import os
import resource
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from preproc.engine.devices import device_name
from preproc.errors import PreprocError
from preproc.limits import MAX_COUNT
from preproc.messages import note
from preproc.nmt.data.batches import Integers, cut
from preproc.nmt.modules.linear import memory_is_limited
from preproc.nmt.settings import ModelSettings

T = TypeVar("T")

MIB, GIB = 1 << 20, 1 << 30
# On the CPU, a shortage is a plain RuntimeError. oneDNN's messages do not even mention memory.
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
# The numbers of two options of glibc's mallopt.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def choose_device(name: str | None) -> torch.device:
    """The named device, or else CUDA if it is there. Under torchrun, `cuda` is this rank's GPU."""
    return torch.device(device_name(name))


def _tell_glibc(function: str, *arguments: int) -> None:
    """Call a function of glibc's allocator, if this process has it."""
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), function):
        getattr(library, function)(*arguments)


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
    """Raise `MemoryError` if this many floats cannot fit, before Linux kills the process."""
    if device.type == "cpu" and 4 * floats > machine_memory():
        raise MemoryError


def check_cap(size: int | None, device: torch.device) -> None:
    """Refuse a --max-memory of `size` bytes that is out of range, or that cannot be enforced."""
    if size is not None and not 1 <= size <= MAX_COUNT:
        raise PreprocError(f"max_memory must be at least 1 and at most {MAX_COUNT:,} bytes")
    if size is not None and device.type != "cuda" and sys.platform != "linux":
        raise PreprocError("--max-memory works only on Linux and on CUDA; lower --batch-tokens")


@contextmanager
def suppress_shortage() -> Iterator[None]:
    """Like `contextlib.suppress`, for all the errors that mean running out of memory."""
    try:
        with suppress(MemoryError, torch.OutOfMemoryError):
            yield
    except RuntimeError as error:
        if not any(text in str(error) for text in SHORTAGE_MESSAGES):
            raise


@contextmanager
def shortage_explained() -> Iterator[None]:
    """Turn running out of memory, where no smaller batch can help, into an error for the user."""
    with suppress_shortage():
        yield
        return
    raise PreprocError(
        "out of memory, and not for the size of a batch; allow more, or use a smaller model"
    ) from None


@contextmanager
def managed_memory(size: int | None, device: torch.device) -> Iterator[None]:
    """Hold the process to `size` bytes on the device, if given, and explain any shortage."""
    check_cap(size, device)
    # Under a tight limit, failing to create OpenMP's threads ends the process: start them now.
    torch.ones(1 << 20).sum()
    with shortage_explained(), ExitStack() as undo:
        if device.type == "cuda" and size is not None:
            total = torch.cuda.get_device_properties(device).total_memory
            torch.cuda.set_per_process_memory_fraction(min(1.0, size / total), device)
            undo.callback(torch.cuda.set_per_process_memory_fraction, 1.0, device)
        elif device.type != "cuda" and sys.platform == "linux":
            limits = resource.getrlimit(resource.RLIMIT_DATA)
            undo.callback(resource.setrlimit, resource.RLIMIT_DATA, limits)
            if size is not None:
                _limit_heap(size, hard_limit=limits[1])
            _tune_allocators()
        yield


def _limit_heap(size: int, *, hard_limit: int) -> None:
    used = int(Path("/proc/self/status").read_bytes().split(b"VmData:")[1].split()[0]) << 10
    if size <= used:
        raise PreprocError(
            f"--max-memory is {size // MIB} MiB, but {used // MIB} MiB are in use "
            "before the first batch"
        )
    allowed = size if hard_limit == resource.RLIM_INFINITY else min(size, hard_limit)
    resource.setrlimit(resource.RLIMIT_DATA, (allowed, hard_limit))


def _tune_allocators() -> None:
    """Tune for space under a memory limit, and otherwise for speed. The user's settings win."""
    if limited := memory_is_limited():
        # bfloat16 needs oneDNN, whose caches would fill the limit with a kernel for each shape.
        for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(variable, "32")
    if not any(name.startswith("MALLOC_") and "THRESHOLD" in name for name in os.environ):
        # Freed tensors that stay in the heap save page faults in the next batch, but they also
        # count against a limit.
        _tell_glibc("mallopt", M_MMAP_THRESHOLD, MIB if limited else 32 * MIB)
        _tell_glibc("mallopt", M_TRIM_THRESHOLD, MIB if limited else 1024 * MIB)


@dataclass
class Splitter:
    """Runs work in batches, and learns from each shortage how large they can be."""

    # The most tokens in a batch, with padding.
    budget: int
    # How often memory has run out.
    shortages: int = 0

    def map(
        self,
        work: Callable[[Integers], T],
        batches: Sequence[Integers],
        sizes: Integers,
        leave_out: Callable[[int], None],
        undo: Callable[[], None] | None = None,
    ) -> list[T]:
        """Call `work` on each batch of row numbers, or on its pieces if it exceeds the budget.

        `sizes` has the tokens of every row. `leave_out` gets a row that does not fit even alone.
        If the work accumulates somewhere, as gradients do, pass an `undo` that clears that: a
        shortage then starts all the batches over.
        """

        def within_budget() -> deque[Integers]:
            return deque(piece for rows in batches for piece in cut(rows, sizes, self.budget))

        results: list[T] = []
        pending = within_budget()
        while pending:
            with suppress_shortage():
                results.append(work(pending[0]))
                pending.popleft()
                continue
            # Memory ran out. The error's traceback, which held the tensors, is gone by now.
            if undo is not None:
                undo()
                results.clear()
            gc.collect()
            _tell_glibc("malloc_trim", 0)
            torch.cuda.empty_cache()  # does nothing unless CUDA is in use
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
