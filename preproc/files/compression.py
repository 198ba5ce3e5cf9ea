"""gzip, bzip2, xz and zstd: recognised by content, chosen for output by suffix.

The decompressor objects are driven directly, because `bz2.open` and `lzma.open` take a damaged
later stream for trailing garbage and silently drop its lines.
"""

import importlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from preproc.errors import DamagedInput

PIECE_BYTES = 1 << 20
MAGIC_BYTES = 10


class Compression(NamedTuple):
    """A compression format. Its library is imported on first use, to keep start-up short."""

    name: str
    suffixes: tuple[str, ...]
    magic: tuple[bytes, ...]
    decompressor: Callable[[], Any]
    compress: Callable[[bytes], bytes]
    # Output is a series of members of this much text, so that threads can share the work.
    member_bytes: int


def _zlib() -> Any:
    """ISA-L's faster stand-in for zlib, where it is installed."""
    try:
        return importlib.import_module("isal.isal_zlib")
    except ModuleNotFoundError:
        return importlib.import_module("zlib")


def _zstd() -> Any:
    package = "compression" if sys.version_info >= (3, 14) else "backports"
    return importlib.import_module(f"{package}.zstd")


def _zstd_decompressor() -> Any:
    zstd = _zstd()
    window = zstd.DecompressionParameter.window_log_max  # for `zstd --long`
    return zstd.ZstdDecompressor(options={window: window.bounds()[1]})


def _zstd_compress(text: bytes) -> Any:
    zstd = _zstd()
    return zstd.compress(text, options={zstd.CompressionParameter.checksum_flag: 1})


COMPRESSIONS = (
    Compression(
        "gzip",
        (".gz",),
        (b"\x1f\x8b",),
        lambda: _zlib().decompressobj(31),
        lambda text: _zlib().compress(text, 2, 31),
        1 << 20,
    ),
    Compression(
        "bzip2",
        (".bz2",),
        # "BZh9" alone could start a line of text, so the first block's mark counts too.
        tuple(
            b"BZh%d%b" % (n, mark) for n in range(1, 10) for mark in (b"1AY&SY", b"\x17rE8P\x90")
        ),
        lambda: importlib.import_module("bz2").BZ2Decompressor(),
        lambda text: importlib.import_module("bz2").compress(text),
        890_000,
    ),
    Compression(
        "xz",
        (".xz",),
        (b"\xfd7zXZ\x00",),
        lambda: importlib.import_module("lzma").LZMADecompressor(),
        lambda text: importlib.import_module("lzma").compress(text, preset=2),
        2 << 20,
    ),
    Compression(
        "zstd",
        (".zst", ".zstd"),
        # pzstd starts with a skippable frame.
        (b"\x28\xb5\x2f\xfd", *(b"%c\x2a\x4d\x18" % first for first in range(0x50, 0x60))),
        _zstd_decompressor,
        _zstd_compress,
        2 << 20,
    ),
)
ZSTD = COMPRESSIONS[-1]
SUFFIXES = tuple(suffix for format in COMPRESSIONS for suffix in format.suffixes)


def format_of_content(head: bytes) -> Compression | None:
    return next((format for format in COMPRESSIONS if head.startswith(format.magic)), None)


def format_of_name(path: str) -> Compression | None:
    return next((format for format in COMPRESSIONS if path.lower().endswith(format.suffixes)), None)


def split_compression(path: str) -> tuple[str, str]:
    """`train.de.gz` gives `train.de` and `.gz`, and `train.de` gives itself and nothing."""
    return os.path.splitext(path) if format_of_name(path) else (path, "")


def plain_suffix(path: str) -> str:
    """`de` for both `train.de` and `train.de.gz`."""
    return os.path.splitext(split_compression(path)[0])[1][1:]


def with_any_compression(path: str) -> list[str]:
    """The names that a file may have: this one, then those with another compression or none."""
    stem = split_compression(path)[0]
    return [path, stem, *(stem + suffix for suffix in SUFFIXES)]


def is_stump(content: bytes, path: str) -> bool:
    """Whether a file with a compressed name is empty, or ends within its magic bytes."""
    format = format_of_name(path)
    return format is not None and any(
        magic.startswith(content) and magic != content for magic in format.magic
    )


def decompressed(pieces: Iterator[bytes], format: Compression) -> Iterator[bytes]:
    """Decompress all members of a stream, in pieces of at most `PIECE_BYTES`.

    An empty piece, which marks a pause in a pipe, is passed on.
    """
    member = None
    for data in pieces:
        if not data:
            yield data
        while True:
            if member is None:
                # Members may be padded with zeros.
                if not (data := data.lstrip(b"\0")):
                    break
                member = format.decompressor()
            try:
                text = member.decompress(data, PIECE_BYTES)
            except MemoryError:
                raise
            except Exception as error:  # each library has its own class
                raise _damaged(format, f"damaged ({error})") from None
            if text:
                yield text
            if member.eof:
                data, member = member.unused_data, None
            elif not (data := getattr(member, "unconsumed_tail", b"")) and not text:
                break
    if member is not None:
        raise _damaged(format, "truncated")


def _damaged(format: Compression, how: str) -> DamagedInput:
    return DamagedInput(f"the {format.name} data is {how}; copy or download the file again")
