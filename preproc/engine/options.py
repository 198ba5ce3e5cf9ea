"""How a stage is run. Only `reading` and `batch` can change the output."""

import os
from dataclasses import dataclass, replace

from preproc.errors import ArgumentError
from preproc.files.reading import DEFAULT_READING, ReadOptions

# The factor by which escapes and subword marks may lengthen a line after it was first read.
MOST_GROWTH = 16
MAX_JOBS = 4096
# A batch of very long lines is cut short at this size, all inputs together.
MAX_BATCH_BYTES = 4 << 20

# Whether this process is a worker of the pool. The worker sets it as it starts.
is_pool_worker = False


@dataclass(frozen=True)
class RunOptions:
    jobs: int | None = None  # None: the cores this process may use
    chunk_size: int | None = None  # None: the stage's own choice
    scheduler: str | None = None  # the address of a Dask scheduler
    start_method: str | None = None  # None: PREPROC_START_METHOD, else fork where it is safe
    reading: ReadOptions = DEFAULT_READING
    batch: int | None = None  # the most lines in a chunk

    def __post_init__(self) -> None:
        if self.jobs and self.jobs > MAX_JOBS:
            raise ArgumentError(f"jobs must be at most {MAX_JOBS:,}, not {self.jobs}")

    @property
    def workers(self) -> int:
        """The number of processes that `jobs` comes to."""
        return self.jobs if self.jobs and self.jobs > 0 else usable_cores()

    def in_batches(self, lines: int) -> "RunOptions":
        """Make each chunk a batch of this many lines, the same for any workers and `chunk_size`."""
        return replace(self, batch=max(lines, self.batch or 0), chunk_size=MAX_BATCH_BYTES)

    def for_intermediate_files(self) -> "RunOptions":
        """The options for reading files that preproc wrote: UTF-8, with room for longer lines."""
        longest = self.reading.max_line_bytes * MOST_GROWTH
        return replace(self, reading=ReadOptions("utf-8", max_line_bytes=longest))


def usable_cores() -> int:
    """The cores this process may run on, or fewer where a container limits its CPU time."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        with open("/sys/fs/cgroup/cpu.max") as file:
            quota, period = map(int, file.read().split())
    except (OSError, ValueError):
        return cores or 1
    return min(cores or 1, -(-quota // period))
