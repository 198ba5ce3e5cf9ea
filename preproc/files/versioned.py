"""Files in preproc's own formats. Each holds the version of its format."""

import os
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from preproc.errors import DamagedFile as DamagedFile
from preproc.errors import PreprocError
from preproc.files.confined import check_stored, own_file
from preproc.files.output import write_output
from preproc.files.reader import read_blocks
from preproc.limits import MAX_COUNT, MAX_NESTING, nests_too_deeply

MAX_JSON_BYTES = 256 << 20

# A name in a stored file that becomes a file's name, or part of one. It cannot leave its folder.
FileName = Annotated[str, msgspec.Meta(pattern=r"^(?!\.\.?\Z)[^/\x00]{1,255}\Z")]
Stored = TypeVar("Stored")


def refuse_newer(name: object, version: object, known: int) -> None:
    if isinstance(version, int) and known < version <= MAX_COUNT:
        raise PreprocError(
            f"{name} has format version {version}, and this preproc reads up to {known}; "
            "upgrade preproc"
        )


def file_name(path: Path | str) -> str:
    """Stored settings say which file they came from, but not where it was."""
    return path.name if isinstance(path, Path) else str(path)


def write_json(path: Path, value: object) -> None:
    """`path` is one of preproc's own names, so a link there is replaced."""
    text = msgspec.json.format(msgspec.json.encode(value, enc_hook=file_name))
    write_output(own_file(path), text + b"\n")


def read_json(path: Path, kind: type[Stored], known: int) -> Stored:
    try:
        table = msgspec.json.decode(_read_text(check_stored(path)), type=dict[str, Any])
        if nests_too_deeply(table):
            raise RecursionError
        refuse_newer(path, version := table.get("version", known), known)
        if version not in range(1, known + 1):
            raise ValueError("it has no valid format version")
        return msgspec.convert(table, kind, dec_hook=lambda _, name: Path(name))
    except RecursionError:
        raise DamagedFile(path, f"it nests more than {MAX_NESTING} deep") from None
    except (msgspec.DecodeError, ValueError, OverflowError) as error:
        raise DamagedFile(path, error) from None


def _read_text(path: Path) -> bytearray:
    text = bytearray()
    try:
        for block in read_blocks(path):
            text += block
            if len(text) > MAX_JSON_BYTES:
                raise ValueError(f"it is larger than {MAX_JSON_BYTES >> 20} MiB")
    except PreprocError as error:
        if not os.access(path, os.R_OK):
            raise
        raise ValueError("it is not UTF-8 text in lines") from error
    return text
