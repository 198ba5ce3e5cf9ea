"""Named tensors and a JSON record in one safetensors file, which holds no pickle."""

import zlib
from pathlib import Path
from typing import TypeVar

import msgspec
from safetensors import SafetensorError, safe_open
from torch import Tensor

from preproc.errors import PreprocError
from preproc.files.atomic import atomic_write

T = TypeVar("T")

FORMAT = 1


class DamagedFile(PreprocError):
    def __init__(self, path: Path, problem: object) -> None:
        super().__init__(f"{path} is damaged ({problem})")


def refuse_newer(path: Path, version: int) -> None:
    if version > FORMAT:
        raise PreprocError(
            f"{path} has format {version}, and this preproc reads up to {FORMAT}; upgrade preproc"
        )


def _checksum(tensors: dict[str, Tensor], record: str) -> str:
    checksum = zlib.crc32(record.encode())
    for name, tensor in sorted(tensors.items()):
        checksum = zlib.crc32(tensor.numpy().data, zlib.crc32(name.encode(), checksum))
    return f"{checksum:08x}"


def _header(tensors: dict[str, Tensor], metadata: dict[str, str]) -> bytes:
    entries: dict[str, object] = {"__metadata__": metadata}
    end = 0
    for name, tensor in tensors.items():
        start, end = end, end + tensor.nbytes
        entries[name] = {"dtype": "F32", "shape": list(tensor.shape), "data_offsets": [start, end]}
    text = msgspec.json.encode(entries)
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text


def write_tensors(path: Path, tensors: dict[str, Tensor], record: msgspec.Struct) -> None:
    tensors = {name: tensor.detach().cpu().float().contiguous() for name, tensor in tensors.items()}
    text = msgspec.json.encode(record).decode()
    metadata = {"version": str(FORMAT), "record": text, "crc32": _checksum(tensors, text)}
    # The library's writer copies all the data, and aborts the process if memory runs out for that.
    with atomic_write(path, durable=True) as file:
        file.write(_header(tensors, metadata))
        for tensor in tensors.values():
            file.write(tensor.numpy().astype("<f4", copy=False).data)


def read_tensors(path: Path, record_type: type[T], prefix: str = "") -> tuple[dict[str, Tensor], T]:
    """All of the file is checked. The tensors whose names have the prefix are kept, without it."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            refuse_newer(path, int(metadata["version"]))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _checksum(tensors, metadata["record"]) != metadata["crc32"]:
            raise DamagedFile(path, "its checksum does not match")
        # Copies, so that nothing stays mapped to a file that may be replaced.
        kept = {
            k.removeprefix(prefix): v.clone() for k, v in tensors.items() if k.startswith(prefix)
        }
        return kept, msgspec.json.decode(metadata["record"], type=record_type)
    except KeyError as error:
        raise DamagedFile(path, f"its header lacks {error}") from None
    except (SafetensorError, ValueError, TypeError) as error:
        raise DamagedFile(path, error) from None
    except OSError as error:
        raise PreprocError(f"cannot read {path}: {error.strerror or error}") from None
