"""A folder in which preproc chooses the names, and its record of the files that it made there.

The folder may also hold the user's files, and may come from someone else. So a name is recorded
before it is written, only a recorded file is replaced or removed, and never through a link.
"""

import json
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from preproc import messages
from preproc.errors import PreprocError
from preproc.files.paths import StrPath, remove_if_present
from preproc.files.stored import traces
from preproc.files.writing.atomic import atomic_write, make_folder, remove_unless_file

FORMAT_VERSION = 1
# A name that stays inside the folder.
INNER_NAME = re.compile(r"(?:(?!\.\.?(?:/|\Z))[^/\0]{1,255}(?:/(?!\Z)|\Z))+")


class Kind(NamedTuple):
    """A kind of stored folder. Each kind keeps a separate record, so kinds can share a folder."""

    # The command that writes such a folder.
    command: str
    # The option that chooses the folder.
    option: str
    # Finds preproc's files in a folder that has no record.
    recognise: Callable[[Path], traces.Traces]
    # The subfolders that the user may link to another disk.
    linkable: tuple[str, ...] = ()
    # Whether the record is removed when `recognise` finds the same names without it.
    is_self_describing: bool = False


WORK = Kind(
    "run",
    "--workdir",
    traces.of_work_folder,
    ("text", "data-bin", "final", "preprocessing", "download"),
)
MODEL = Kind("train", "--workdir", traces.of_model, ("checkpoints",))
EXPORT = Kind("export", "-o", traces.of_export, is_self_describing=True)
DATA_BIN = Kind("binarize", "--destdir", traces.of_data_bin, is_self_describing=True)
PROBE = Kind("probe", "-o", traces.of_probe)
PLOT = Kind("plot", "-o", lambda path: traces.Traces())


class Folder:
    """Writes and removes preproc's files in one folder, and refuses to touch the user's.

    Methods take a file as a `str`, which is its name within the folder, or as its whole `Path`.
    A linked subfolder has a second record inside it. The top record may be forged, and so does
    not count for the files that a link leads to.
    """

    def __init__(self, path: StrPath, kind: Kind) -> None:
        self.path, self.kind = Path(path), kind
        # The names in each record, by linked subfolder, with the top record under "".
        # None stands for a missing record.
        self._records: dict[str, set[str] | None] = {}
        self._claimed: set[str] = set()
        # The names that `settle` strikes off, unless they have a file by then.
        self._unsettled: set[str] = set()

    def __enter__(self) -> "Folder":
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(PreprocError):
            self.settle()

    def made(self, file: str | Path) -> bool:
        """Whether preproc made this file, and so may replace it."""
        if not INNER_NAME.fullmatch(name := self._name(file)):
            return False
        if not (link := self._link_above(name)):
            return name in self._listed() or name in self._traces.proven
        return link in self.kind.linkable and (
            name in (self._record(link) or ()) or name in self._traces.proven
        )

    def files(self) -> set[Path]:
        """The recorded files. The record may be forged, so ask `made` before changing one."""
        return {self.path / name for name in self._listed() if INNER_NAME.fullmatch(name)}

    def matching(self, subfolder: str, pattern: str) -> set[str]:
        """The names in a subfolder that match a regular expression, whoever made them."""
        return traces.names_in(self.path, subfolder, pattern)

    def check(self, files: Iterable[str | Path]) -> None:
        """Refuse if writing these would replace anything of the user's. Nothing is changed."""
        taken = sorted({*filter(None, (self._obstacle(self._name(file)) for file in files))})
        if taken:
            more = f" (like {len(taken) - 1} more, such as {taken[1]})" if taken[1:] else ""
            raise PreprocError(
                f"{self.path / taken[0]} exists already{more}, and `preproc {self.kind.command}` "
                f"has no record of making it; move it away, or choose another {self.kind.option}"
            )

    def claim(self, files: Iterable[str | Path]) -> None:
        """Record names that are about to be written, and make their subfolders."""
        if not (names := {*map(self._name, files)} - self._claimed):
            return
        self._records.clear()
        self.check(names)
        for subfolder in sorted({os.path.dirname(name) for name in names}):
            if (link := self._link_above(f"{subfolder}/")) and link not in self.kind.linkable:
                remove_unless_file(self.path / link)
            make_folder(self.path / subfolder)
        self._unsettled |= names - self._listed()
        self._update(add=names)
        self._claimed |= names

    def file(self, file: str | Path) -> Path:
        """Claim a file, and return the path to write it to. A link there is removed first."""
        self.claim([file])
        remove_unless_file(path := self.path / self._name(file))
        return path

    def write(self, file: str | Path, content: bytes) -> None:
        with atomic_write(self.file(file)) as output:
            output.write(content)

    def log(self, name: str, header: bytes | None = None) -> Path:
        """Claim a file to append to, and return its path. A hard link is first made a copy.

        A symlink becomes a copy too if its target starts with the pattern `header`, as in a folder
        kept by DVC. Any other target may be a private file, which must not get into the folder.
        """
        self.claim([name])
        path = self.path / name
        if header and path.is_symlink() and traces.starts_with(path, header):
            messages.warn(f"replacing the link {path} by a copy; {path.readlink()} stays as it is")
            _replace_by_copy(path)
        elif self.file(name).exists() and path.stat().st_nlink > 1:
            _replace_by_copy(path)
        return path

    def remove(self, files: Iterable[str | Path]) -> None:
        """Remove the files that preproc made among these, and leave the others."""
        for name in map(self._name, files):
            is_file = os.path.islink(path := self.path / name) or not os.path.isdir(path)
            if is_file and os.path.lexists(path) and self.made(name):
                remove_if_present(path)
            self._unsettled.add(name)

    def rename(self, old: Path, new: Path) -> None:
        self.check([old])
        old.replace(self.file(new))
        self._unsettled.add(self._name(old))

    def disown(self, files: Iterable[str | Path]) -> None:
        """Strike files off the record, which makes them the user's."""
        names = {*map(self._name, files)} & self._listed()
        self._claimed -= names
        if names:
            self._update(strike=names)

    def settle(self) -> None:
        """End a series of changes, as leaving `with` does.

        Names that were removed or never written are struck off, since the user may take them.
        """
        self._records.clear()
        self.disown(name for name in self._unsettled if not os.path.lexists(self.path / name))
        self._unsettled.clear()
        is_redundant = self.kind.is_self_describing and (
            self._record("") == {*self.kind.recognise(self.path).listed}
        )
        if is_redundant:
            remove_if_present(self._record_path(""))
        self._records.clear()
        self._claimed.clear()
        vars(self).pop("_traces", None)

    def _obstacle(self, name: str) -> str | None:
        """The user's file or link that stands where this name is to be written."""
        if (link := self._link_above(name)) and link not in self.kind.linkable:
            is_recorded = any(listed.startswith(f"{link}/") for listed in self._listed())
            return None if is_recorded else link
        return name if os.path.lexists(self.path / name) and not self.made(name) else None

    def _update(self, *, add: Iterable[str] = (), strike: Iterable[str] = ()) -> None:
        """Add names and strike names off: in the top record, and in their linked subfolders'."""
        links = {name: self._link_above(name) for name in (*add, *strike)}
        for link in {*links.values()} & {*self.kind.linkable} | {""}:
            known = self._listed() if not link else self._record(link) or set()
            added = {name for name in add if link in ("", links[name])}
            if (names := (known | added).difference(strike)) != self._record(link):
                _write_record(self._record_path(link), names)
                self._records[link] = names

    def _listed(self) -> set[str]:
        """The names in the top record, or without one, those that look like preproc's."""
        return {*self._traces.listed} if (record := self._record("")) is None else record

    @cached_property
    def _traces(self) -> traces.Traces:
        return self.kind.recognise(self.path)

    def _record(self, link: str) -> set[str] | None:
        if link not in self._records:
            names = traces.names_from(self._record_path(link), lambda table: table["files"])
            self._records[link] = names or None
        return self._records[link]

    def _record_path(self, link: str) -> Path:
        return self.path / link / "-".join(filter(None, [".preproc", self.kind.command, link]))

    def _link_above(self, name: str) -> str:
        """The innermost subfolder on the way to this name that is a link, or "" if none is."""
        while (name := os.path.dirname(name).rstrip("/")) and not os.path.islink(self.path / name):
            pass
        return name

    def _name(self, file: str | Path) -> str:
        return file if isinstance(file, str) else str(file.relative_to(self.path))


def check_copyable(path: Path, folder: Path) -> None:
    """Refuse to copy a stored file that is a link out of `folder`: its target may be private.

    Call this where no digest vouches for the content. Links of git-annex and DVC pass, since they
    name their targets by a hash of the content, which no stranger knows.
    """
    target = Path(os.path.realpath(path))
    is_inside = target.is_relative_to(os.path.realpath(folder))
    if not is_inside and not re.search("[0-9a-f]{30}", target.name):
        raise PreprocError(
            f"{path} is a link to {target}, and {folder} has no digest of that file; "
            "if it may be passed on, put a copy in the link's place"
        )


def _write_record(path: Path, names: set[str]) -> None:
    remove_unless_file(path)
    if not names:
        remove_if_present(path)
        return
    with atomic_write(path, durable=True) as record:
        table = {"version": FORMAT_VERSION, "files": sorted(names)}
        record.write(json.dumps(table, indent=2).encode() + b"\n")


def _replace_by_copy(path: Path) -> None:
    # Under another name, since `atomic_write` would follow a link.
    remove_unless_file(draft := path.with_name(f".{path.name}.copy"))
    with open(path, "rb") as shared, atomic_write(draft) as copy:
        shutil.copyfileobj(shared, copy)
        # A cache keeps its files read-only.
        with suppress(PermissionError):
            os.fchmod(copy.fileno(), os.stat(path).st_mode & 0o666 | stat.S_IWUSR)
    os.replace(draft, path)
