"""The .idx file of fairseq's `mmap` format: a header, int32 lengths, then int64 byte offsets."""

import os
import struct
from array import array
from itertools import accumulate

from preproc.files.paths import StrPath
from preproc.files.writing.atomic import atomic_write

MAGIC = b"MMIDIDX\0\0"
VERSION = 1
HEADER = struct.Struct("<9sQBQ")
# fairseq's codes for the integer types of a .bin file.
TYPES = {1: "u1", 2: "i1", 3: "<i2", 4: "<i4", 5: "<i8", 8: "<u2", 9: "<u4", 10: "<u8"}
# The code to write, by the bytes of an id.
CODE_OF_WIDTH = {2: 8, 4: 9}
PIECE_BYTES = 1 << 18


def write_index(path: StrPath, lengths_path: StrPath, id_bytes: int, report: object) -> None:
    """Build the index from a file of int32 line lengths, in bounded memory.

    This runs as a `FileJob`, and is too quick to `report` its progress.
    """
    with open(lengths_path, "rb") as lengths, atomic_write(path) as index:
        lines = os.fstat(lengths.fileno()).st_size // 4
        index.write(HEADER.pack(MAGIC, VERSION, CODE_OF_WIDTH[id_bytes], lines))
        while piece := lengths.read(PIECE_BYTES):
            index.write(piece)
        lengths.seek(0)
        end = 0
        while piece := lengths.read(PIECE_BYTES):
            sizes = [length * id_bytes for length in array("i", piece)]
            *offsets, end = accumulate(sizes, initial=end)
            index.write(array("q", offsets))
