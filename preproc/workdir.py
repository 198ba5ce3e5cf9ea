"""A finished work folder, and what it offers to training."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from preproc.dataset.builder import binarize_split
from preproc.dataset.layout import DataBinLayout, read_dictionary
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of, stamp_of
from preproc.files.output import write_output
from preproc.files.paths import StrPath
from preproc.files.reader import read_bytes
from preproc.files.versioned import read_json
from preproc.stages.encode import SideEncoding
from preproc.steps import pipeline
from preproc.steps.bound import BoundStep
from preproc.steps.context import SubwordDropout
from preproc.steps.pipeline import Pipeline

FORMAT_VERSION = 1
MANIFEST = "prepared.json"
DATA_BIN = "data-bin"
TEXT = "text"
MADE_HERE = ".made-here"


def layout_of(workdir: Path, source: str | None, target: str) -> DataBinLayout:
    if source is None:
        return DataBinLayout(workdir / DATA_BIN, target, None, nameless=target)
    return DataBinLayout(workdir / DATA_BIN, source, target)


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    source: str | None
    target: str
    # A digest of the content of data-bin/.
    signature: str
    # Files in text/, by split and then by language or span stream.
    texts: dict[str, dict[str, str]]
    raw: dict[str, dict[str, str]]
    # By language: the training split's last step, if that can segment anew with dropout.
    last_bpe: dict[str, BoundStep]


@dataclass(frozen=True)
class WorkFolder:
    workdir: Path
    # A language model has no source.
    source: str | None
    target: str
    manifest: Manifest
    # The content of report.json, in the result of a run.
    report: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def load(cls, workdir: StrPath) -> "WorkFolder":
        path = Path(workdir, MANIFEST)
        if not path.is_file():
            raise PreprocError(f"{workdir} holds no finished preparation; `preproc run` makes one")
        manifest = read_json(path, Manifest, FORMAT_VERSION)
        return cls(Path(workdir), manifest.source, manifest.target, manifest)

    @property
    def data_bin(self) -> Path:
        return self.workdir / DATA_BIN

    @property
    def splits(self) -> tuple[str, ...]:
        return tuple(self.manifest.texts)

    @property
    def signature(self) -> str:
        return self.manifest.signature

    def prefix(self, split: str, name: str) -> str:
        """Add `.bin` or `.idx`."""
        return layout_of(self.workdir, self.source, self.target).prefix(split, name)

    def dictionary(self, name: str) -> Path:
        return Path(layout_of(self.workdir, self.source, self.target).dictionary(name))

    def text(self, split: str, name: str) -> Path:
        """The text that was binarized."""
        return self._file(self.manifest.texts, split, name)

    def raw(self, split: str, name: str) -> Path:
        """The lines of a valid or test set before any step, aligned with `text`."""
        return self._file(self.manifest.raw, split, name)

    def pipeline(self) -> Pipeline:
        """Its plug-ins and commands are trusted if this user's own run stored them there."""
        loaded = Pipeline.load(self.workdir / pipeline.FOLDER)
        mark = self.workdir / MADE_HERE
        with suppress(OSError):
            ours = mark.stat().st_uid == os.geteuid() and mark.is_file()
            loaded.trusted = ours and mark.read_bytes() == _stamps_of_steps(self.workdir)
        return loaded

    def _file(self, files: dict[str, dict[str, str]], split: str, name: str) -> Path:
        if name not in files.get(split, {}):
            raise PreprocError(
                f"{self.workdir} has no {split} set in {name}; add one to its recipe"
            )
        return self.workdir / TEXT / files[split][name]


def mark_as_made_here(workdir: Path) -> None:
    write_output(workdir / MADE_HERE, _stamps_of_steps(workdir))


def _stamps_of_steps(workdir: Path) -> bytes:
    """No copy or archive keeps a file's inode and change time, so no download can bear the mark."""
    return digest_of(*map(stamp_of, sorted((workdir / pipeline.FOLDER).iterdir()))).encode()


@dataclass(frozen=True)
class DropoutEncoder:
    """Segments the training split anew with BPE dropout. The lines and the ids stay the same."""

    work: WorkFolder
    rate: float
    seed: int

    def __post_init__(self) -> None:
        if not self.work.manifest.last_bpe.keys() & {self.work.source, self.work.target}:
            raise PreprocError(
                "train.bpe_dropout needs a bpe step that no other step changes the text after; "
                "add one, or set it to 0"
            )

    def encode(self, epoch: int, folder: StrPath, options: RunOptions) -> dict[str, str]:
        """Return the prefix of each side's .bin and .idx."""
        os.makedirs(folder, exist_ok=True)
        names = [name for name in (self.work.source, self.work.target) if name]
        prefixes = [os.path.join(folder, f"train.{name}") for name in names]
        texts = [self.work.text("train", name) for name in names]
        sides = [self._side(name, epoch) for name in names]
        binarize_split(texts, sides, prefixes, options.for_own_files())
        return dict(zip(names, prefixes, strict=True))

    def _side(self, name: str, epoch: int) -> SideEncoding:
        dictionary = read_dictionary(self.work.dictionary(name))
        if not (step := self.work.manifest.last_bpe.get(name)):
            return SideEncoding(dictionary)
        seed = 2 * self.seed + (name == self.work.target)
        dropout = SubwordDropout(self.rate, seed, epoch, tuple(map(str.encode, dictionary.ids)))
        context = replace(self.work.pipeline().context(name), dropout=dropout)

        def read(file: str) -> bytes:
            return read_bytes(self.work.workdir / pipeline.FOLDER / file)

        undo, segment = step.spec(context, read, undo=True), step.spec(context, read)
        return SideEncoding(dictionary, (undo, segment))
