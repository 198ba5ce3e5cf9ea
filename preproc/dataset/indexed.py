"""Reading binarized lines, memory-mapped."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from preproc.dataset.index import HEADER, MAGIC, TYPES, VERSION
from preproc.errors import DamagedFile, PreprocError
from preproc.files.paths import StrPath
from preproc.files.reading.reader import check_stored


class IndexedDataset:
    """The lines of `PREFIX.bin` and `PREFIX.idx`. Line i starts at `tokens[offsets[i]]`."""

    def __init__(self, prefix: StrPath, read_as: Sequence[int] = ()) -> None:
        """Map both files. If `read_as` is given, the stored id n is read as `read_as[n]`."""
        self._read_as = np.array(read_as, np.int32)
        index_path, data_path = f"{prefix}.idx", f"{prefix}.bin"
        index, data = _mapped(index_path), _mapped(data_path)
        if len(index) < HEADER.size or index[: len(MAGIC)].tobytes() != MAGIC:
            raise _damaged(index_path, "is not an index in fairseq's mmap format")
        _, version, code, lines = HEADER.unpack(index[: HEADER.size].tobytes())
        if version != VERSION or code not in TYPES:
            raise _damaged(index_path, f"has the unknown version {version} or id type {code}")
        if len(index) != HEADER.size + 12 * lines:
            raise _damaged(index_path, f"has the wrong size for {lines} lines")

        width = np.dtype(TYPES[code]).itemsize
        starts = index[HEADER.size + 4 * lines :].view("<i8")
        self.sizes: NDArray[np.int32] = index[HEADER.size :][: 4 * lines].view("<i4").copy()
        self.offsets: NDArray[np.int64] = np.cumsum(self.sizes, dtype=np.int64) - self.sizes
        if (self.sizes < 0).any() or not np.array_equal(starts, self.offsets * width):
            raise _damaged(index_path, "has lengths and offsets that disagree")
        if len(data) != int(self.sizes.sum(dtype=np.int64)) * width:
            raise _damaged(data_path, "does not have the size that its index gives")
        self.tokens: NDArray[Any] = data.view(TYPES[code])

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, line: int) -> NDArray[Any]:
        start = self.offsets[line]
        stored = self.tokens[start : start + self.sizes[line]]
        return self._read_as[stored] if len(self._read_as) else stored


def _mapped(path: str) -> NDArray[np.uint8]:
    try:
        if not os.path.getsize(check_stored(path)):
            return np.empty(0, np.uint8)
        return np.asarray(np.memmap(path, np.uint8, "r"))
    except OSError as error:
        raise PreprocError(
            f"cannot read {path}: {error.strerror}; binarize the data first"
        ) from None


def _damaged(path: str, problem: str) -> PreprocError:
    return DamagedFile(path, f"it {problem}; binarize the data again")
