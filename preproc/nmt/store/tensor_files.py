"""Named tensors and a JSON record in one safetensors file, which holds no pickle."""

import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, float32

from preproc.errors import DamagedFile, PreprocError
from preproc.files.reading.reader import check_stored
from preproc.files.stored.versioned import refuse_newer
from preproc.files.writing.atomic import unwritable
from preproc.files.writing.scratch import open_scratch, remove_scratch
from preproc.upgrade import upgraded_run

T = TypeVar("T")

# The records of version 2 have BLEU and chrF, a loss scale, and more settings.
FORMAT_VERSION = 2


def shapes_of(tensors: Mapping[str, Tensor]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in tensors.items()}


def under(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """The tensors whose names have the prefix, named without it."""
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


def _checksum(tensors: dict[str, Tensor], record: str) -> str:
    checksum = zlib.crc32(record.encode())
    for name, tensor in sorted(tensors.items()):
        checksum = zlib.crc32(tensor.numpy().data, zlib.crc32(name.encode(), checksum))
    return f"{checksum:08x}"


def write_tensors(path: Path, tensors: dict[str, Tensor], record: msgspec.Struct) -> None:
    """Write the tensors as float32, with the record and a checksum. The file appears whole."""
    tensors = {name: tensor.detach().cpu().float().contiguous() for name, tensor in tensors.items()}
    text = msgspec.json.encode(record).decode()
    metadata = {"version": str(FORMAT_VERSION), "record": text, "crc32": _checksum(tensors, text)}
    # safetensors writes under a random name first, which a kill would leave in the model folder.
    scratch = open_scratch(path.parent / ".writing")
    draft = scratch / path.name
    try:
        save_file(tensors, draft, metadata)
        _finish_file(
            draft, metadata, mode=(path if path.exists() else scratch).stat().st_mode & 0o666
        )
        draft.replace(path)
    except (OSError, SafetensorError) as error:
        raise unwritable(path, error if isinstance(error, OSError) else OSError(error)) from None
    finally:
        remove_scratch(scratch)


def _finish_file(draft: Path, metadata: dict[str, str], mode: int) -> None:
    """Set the file's permissions, fix the order of its metadata, which is random, and sync it."""
    with open(draft, "r+b", buffering=0) as file:
        size = int.from_bytes(file.read(8), "little")
        header = msgspec.json.decode(file.read(size)) | {"__metadata__": metadata}
        os.pwrite(file.fileno(), msgspec.json.encode(header).ljust(size), 8)
        os.fchmod(file.fileno(), mode)
        os.fsync(file.fileno())


def read_tensors(path: Path, record_type: type[T], prefix: str = "") -> tuple[dict[str, Tensor], T]:
    """Return the tensors under `prefix`, named without it, and the record. Checks the checksum."""
    try:
        with safe_open(check_stored(path), "pt") as file:
            metadata = file.metadata() or {}
            refuse_newer(path, int(metadata["version"]), FORMAT_VERSION)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if any(tensor.dtype != float32 for tensor in tensors.values()):
            raise DamagedFile(path, "its numbers are not float32")
        if _checksum(tensors, metadata["record"]) != metadata["crc32"]:
            raise DamagedFile(path, "its checksum does not match")
        # The tensors are copied, so that nothing stays mapped to a file that may be replaced.
        kept = {name: tensor.clone() for name, tensor in under(tensors, prefix).items()}
        record = upgraded_run(msgspec.json.decode(metadata["record"], type=dict[str, Any]))
        return kept, msgspec.convert(record, record_type, str_keys=True)
    except KeyError as error:
        raise DamagedFile(path, f"its header lacks {error}") from None
    except (SafetensorError, msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
        raise DamagedFile(path, error) from None
    except OSError as error:
        raise PreprocError(f"cannot read {path}: {error.strerror or error}") from None
