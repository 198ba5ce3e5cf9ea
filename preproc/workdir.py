"""A finished work folder, and what it offers to training."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from preproc.corpus.settings import without_pair
from preproc.dataset.builder import binarize_split
from preproc.dataset.layout import DataBinLayout, read_stored_dictionary
from preproc.dataset.mixture import Direction, Mixture
from preproc.engine.options import RunOptions
from preproc.errors import DamagedFile, PreprocError
from preproc.files.fingerprint import digest_of, stamp_of
from preproc.files.paths import StrPath
from preproc.files.reading.reader import check_stored
from preproc.files.stored.folder import Folder, check_copyable
from preproc.files.stored.versioned import FileName, read_json
from preproc.files.writing.scratch import open_scratch
from preproc.stages.encode import SideEncoding
from preproc.steps import pipeline
from preproc.steps.bound import BoundStep
from preproc.steps.code_folders import CODE_FOLDERS
from preproc.steps.context import SubwordDropout
from preproc.steps.pipeline import Pipeline
from preproc.text.transform import fuse

# Version 2 adds `mixture`, and version 3 `release` and `keep_overlap`.
FORMAT_VERSION = 3
MANIFEST = "prepared.json"
LEDGER, LEDGER_LOG = ".ledger.json", ".ledger.log"
DATA_BIN = "data-bin"
FINAL = "final"
TEXT = "text"
DOWNLOAD = "download"
MADE_HERE = ".made-here"
REPORT, REPORT_PAGE = "report.json", "report.html"
# What a run writes besides the outputs of its tasks.
RUN_FILES = MANIFEST, LEDGER, LEDGER_LOG, MADE_HERE, CODE_FOLDERS, REPORT, REPORT_PAGE

# File names in text/, by split and then by language or span stream.
FileTable = dict[FileName, dict[FileName, FileName]]


def layout_of(workdir: Path, source: str | None, target: str, *, binarized: bool) -> DataBinLayout:
    """The names of the binarized files. Without data-bin/, dictionaries are in final/."""
    folder = workdir / (DATA_BIN if binarized else FINAL)
    if source is None:
        return DataBinLayout(folder, target, None, nameless=target if binarized else None)
    return DataBinLayout(folder, source, target)


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """The content of prepared.json, which a run writes last."""

    version: int = FORMAT_VERSION
    # The version of preproc that prepared the folder.
    release: str | None = None
    # Whether the recipe asked to keep the training pairs that have a side in a valid or test set.
    keep_overlap: bool = False
    # Whether some training text got other steps than new text gets.
    has_training_steps: bool = False
    # The languages of the first direction.
    source: FileName | None
    target: FileName
    # A digest of the content of data-bin/.
    signature: str
    # The text that was binarized, and the valid and test sets before any step.
    texts: FileTable
    raw: FileTable
    # By language: the training split's last step, if it can sample subwords (BPE or another kind).
    last_bpe: dict[str, BoundStep]
    # The digest of each file of the built-in steps. Release 0.1.0 wrote none.
    resources: dict[FileName, str] = {}
    # By split: the file in text/ that has the target's further references, with tabs between.
    references: dict[FileName, FileName] = {}
    # The files of `texts` that the recipe does not keep.
    dropped: tuple[FileName, ...] = ()
    binarized: bool = True
    mixture: Mixture | msgspec.UnsetType = msgspec.UNSET

    def split_in(self, split: str, direction: Direction) -> str:
        """The split's name in `texts`, such as `train`, or `train.en-de` for en-de and de-en."""
        names = f"{split}.{direction}", f"{split}.{direction.target}-{direction.source}"
        return next((name for name in names if name in self.texts), split)

    def __post_init__(self) -> None:
        parts = self.mixture.parts.get("train", []) if self.mixture else []
        for direction in [part.direction for part in parts] or [
            Direction(self.source, self.target)
        ]:
            if not {*direction} <= {None, *self.texts.get(self.split_in("train", direction), ())}:
                raise ValueError("its source or target has no training text")
        for bound in self.last_bpe.values():
            if not bound.sampling_key:
                raise ValueError(f"the step {bound.label} has no dropout")


@dataclass(frozen=True)
class WorkFolder:
    """Finds the files of a prepared folder. A side's `name` is a language or a span stream."""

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
        if not os.path.exists(path):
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
    def mixture(self) -> Mixture | None:
        return self.manifest.mixture or None

    def prefix(self, split: str, name: str) -> str:
        """The path of a split's binarized files in one language, without `.bin` or `.idx`."""
        return self._layout.prefix(split, name)

    def dictionary(self, name: str) -> Path:
        return Path(self._layout.dictionary(name))

    def text(self, split: str, name: str) -> Path:
        """The text that was binarized."""
        path = self._file(self.manifest.texts, split, name)
        if path.name in self.manifest.dropped:
            raise PreprocError(
                f'{path} was dropped; set output.intermediate = "keep" and run again'
            )
        return path

    def raw(self, split: str, name: str) -> Path:
        """The lines of a valid or test set before any step, aligned with `text`."""
        return self._file(self.manifest.raw, split, name)

    def pipeline(self) -> Pipeline:
        """The steps for new text. Their code is trusted only if this user's run stored it here."""
        loaded = Pipeline.load(folder := self.workdir / pipeline.FOLDER)
        if not loaded.description.steps or self.source not in (None, *loaded.description.steps):
            raise DamagedFile(folder / pipeline.FILE_NAME, "a language is missing")
        for name in loaded.description.file_names():
            digest = hashlib.sha256(loaded.read(name)).hexdigest()
            if self.manifest.resources.get(name, digest) != digest:
                problem = f"it is not the file that {MANIFEST} lists; `preproc run` makes it again"
                raise DamagedFile(folder / name, problem)
        mark = self.workdir / MADE_HERE
        with suppress(OSError):
            stamps, status = _stamps_of_steps(self.workdir), mark.stat()
            may_match = status.st_uid == os.geteuid() and status.st_size == len(stamps)
            loaded.trusted = may_match and mark.read_bytes() == stamps
        return loaded

    def check_copyable(self, steps: Pipeline) -> None:
        """Before a model copies the steps' files, refuse links that may lead to private files."""
        folder = self.workdir / pipeline.FOLDER
        for name in steps.description.file_names():
            if not steps.trusted and name not in self.manifest.resources:
                check_copyable(folder / name, folder)

    def references(self, split: str, language: str | None = None) -> Path | None:
        """The split's further references, if they are in `language` (by default the target)."""
        name = self.manifest.references.get(split, "")
        is_in_language = name.endswith(f".{language or self.target}")
        return check_stored(self.workdir / TEXT / name) if is_in_language else None

    @property
    def _layout(self) -> DataBinLayout:
        return layout_of(self.workdir, self.source, self.target, binarized=self.manifest.binarized)

    def _file(self, files: dict[str, dict[str, str]], split: str, name: str) -> Path:
        if name not in files.get(split, {}):
            raise PreprocError(
                f"{self.workdir} has no {split} set in {name}; add one to its recipe"
            )
        return check_stored(self.workdir / TEXT / files[split][name])


def mark_as_made_here(folder: Folder) -> None:
    """Record that this user's run stored the steps, so that their code may run unasked."""
    folder.write(MADE_HERE, _stamps_of_steps(folder.path))


def _stamps_of_steps(workdir: Path) -> bytes:
    """A digest of the step files' inodes and change times, which no copy or download keeps."""
    paths = filter(os.path.exists, sorted((workdir / pipeline.FOLDER).glob("[!.]*")))
    return digest_of(*map(stamp_of, paths)).encode()


@dataclass(frozen=True)
class DropoutEncoder:
    """Binarizes the training text for each epoch with sampled subwords, as in BPE-dropout."""

    work: WorkFolder
    # The sampling rates above 0, by their key in [train].
    rates: dict[str, float]
    seed: int

    @property
    def _names(self) -> dict[str, list[str]]:
        """The names of the sides of each training split."""
        work = self.work
        if "train" in work.splits:
            return {"train": [name for name in (work.source, work.target) if name]}
        return {
            split: [*work.manifest.texts[split]]
            for split in work.splits
            if without_pair(split) == "train"
        }

    def __post_init__(self) -> None:
        last = self.work.manifest.last_bpe
        names = last.keys() & {name for sides in self._names.values() for name in sides}
        for key in self.rates.keys() - {last[name].sampling_key for name in names}:
            raise PreprocError(
                f"train.{key} needs a {key.partition('_')[0]} step that no other step changes "
                "the text after; add one, or set it to 0"
            )
        # So that a rate which a step cannot take is refused before the training starts.
        for name in names:
            fuse(self._side(name, 0, 0).transforms)

    def encode(self, epoch: int, folder: StrPath, options: RunOptions) -> dict[str, dict[str, str]]:
        """Write an epoch into `folder`. Return each .bin and .idx's prefix by split and side."""
        open_scratch(folder)
        written = {}
        for number, (split, names) in enumerate(self._names.items()):
            prefixes = [os.path.join(folder, f"{split}.{name}") for name in names]
            texts = [self.work.text(split, name) for name in names]
            # Each side gets its own seed. Those of later pairs lie beyond any value of train.seed.
            seeds = (2 * (self.seed + (number << 32)) + (name == names[-1]) for name in names)
            sides = [self._side(name, epoch, next(seeds)) for name in names]
            binarize_split(texts, sides, prefixes, options.for_intermediate_files())
            written[split] = dict(zip(names, prefixes, strict=True))
        return written

    def _side(self, name: str, epoch: int, seed: int) -> SideEncoding:
        dictionary = read_stored_dictionary(self.work.dictionary(name))
        step = self.work.manifest.last_bpe.get(name)
        if not step or not (rate := self.rates.get(str(step.sampling_key))):
            return SideEncoding(dictionary)
        dropout = SubwordDropout(rate, seed, epoch, tuple(map(str.encode, dictionary.ids)))
        stored = self.work.pipeline()
        stored.check_files(step)
        context = replace(stored.context(name), dropout=dropout)
        undo, segment = step.spec(context, stored.read, undo=True), step.spec(context, stored.read)
        return SideEncoding(dictionary, (undo, segment))
