"""How a stage is run. Apart from `reading`, nothing here changes the output."""

from dataclasses import dataclass

from preproc.files.options import DEFAULT_READING, ReadOptions


@dataclass(frozen=True)
class RunOptions:
    jobs: int | None = None  # None: the cores this process may use
    chunk_size: int | None = None  # None: the stage's own choice
    scheduler: str | None = None  # the address of a Dask scheduler
    start_method: str | None = None  # None: PREPROC_START_METHOD, else fork on Linux, else spawn
    native: bool = True  # compiled kernels, or the reference libraries
    reading: ReadOptions = DEFAULT_READING
