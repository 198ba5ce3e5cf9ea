"""Files in preproc's own formats. Each holds the version of its format."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from preproc.errors import PreprocError
from preproc.files.output import write_output
from preproc.files.reader import read_all

Stored = TypeVar("Stored")


class DamagedFile(PreprocError):
    def __init__(self, path: Path, problem: object) -> None:
        super().__init__(f"{path} is damaged ({problem})")


def refuse_newer(name: object, version: object, known: int) -> None:
    if isinstance(version, int) and version > known:
        raise PreprocError(
            f"{name} has format version {version}, and this preproc reads up to {known}; "
            "upgrade preproc"
        )


def file_name(path: Path | str) -> str:
    """Stored settings say which file they came from, but not where it was."""
    return path.name if isinstance(path, Path) else str(path)


def write_json(path: Path, value: object) -> None:
    write_output(path, msgspec.json.format(msgspec.json.encode(value, enc_hook=file_name)) + b"\n")


def read_json(path: Path, kind: type[Stored], known: int) -> Stored:
    try:
        table = msgspec.json.decode(read_all(path), type=dict[str, Any])
        refuse_newer(path, table.get("version"), known)
        return msgspec.convert(table, kind, dec_hook=lambda _, name: Path(name))
    except msgspec.DecodeError as error:
        raise DamagedFile(path, error) from None
