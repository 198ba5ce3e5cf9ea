"""Reading and writing preproc's JSON files, each of which holds the version of its format."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from preproc.errors import DamagedFile, PreprocError
from preproc.files.reading.reader import parse_stored
from preproc.files.writing.output import write_output
from preproc.limits import TOO_DEEP, check_extent

# A version beyond these means a damaged file, and not a later release.
VERSIONS = range(1, 10_000)

# A name in a stored file that becomes a file's name, or part of one. It cannot leave its folder.
FileName = Annotated[str, msgspec.Meta(pattern=r"^(?!\.\.?\Z)[^/\x00]{1,255}\Z")]
Stored = TypeVar("Stored")


def refuse_newer(name: object, version: object, known: int) -> None:
    """Refuse a file from a later release. `known` is the newest version that can be read."""
    if isinstance(version, int) and known < version:
        raise PreprocError(
            f"{name} has format version {version}, and this preproc reads up to {known}; "
            "upgrade preproc"
        )


def file_name(path: Path | str) -> str:
    """How a path is stored in JSON: by its last part, so that a shared file reveals no folders."""
    return path.name if isinstance(path, Path) else str(path)


def to_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=file_name)) + b"\n"


def write_json(path: Path, value: object) -> None:
    write_output(path, to_json(value))


def read_json(
    path: Path,
    kind: type[Stored],
    known: int,
    upgrade: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> Stored:
    """Read a stored JSON file as a `kind`, or raise `DamagedFile`.

    `known` is the newest format version that can be read. `upgrade` brings an older table to it.
    """
    text = parse_stored(path, bytes)
    with _damaged_on_failure(path):
        table = msgspec.json.decode(text, type=dict[str, Any])
        check_extent(table)
    if (version := table.get("version", known)) not in VERSIONS:
        raise DamagedFile(path, "it has no valid format version")
    refuse_newer(path, version, known)
    with _damaged_on_failure(path):
        return msgspec.convert(upgrade(table), kind, dec_hook=lambda _, name: Path(name))


@contextmanager
def _damaged_on_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise DamagedFile(path, TOO_DEEP) from None
    except (msgspec.DecodeError, PreprocError, ValueError, OverflowError) as error:
        raise DamagedFile(path, error) from None
