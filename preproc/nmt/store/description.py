"""model.json, and checking the files that it vouches for. Nothing here needs torch."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

import preproc
from preproc.dataset.layout import dictionary_path
from preproc.dataset.mixture import Direction
from preproc.dataset.streams import annotation_name
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.files.folder import check_copyable
from preproc.files.reader import check_stored, read_blocks
from preproc.files.versioned import FileName, read_json
from preproc.nmt.settings import ModelSettings, TrainingSettings
from preproc.nmt.store import DESCRIPTION
from preproc.steps import pipeline
from preproc.steps.pipeline import Pipeline, PipelineFile, read_resource
from preproc.text.vocabulary.tags import target_tag
from preproc.upgrade import upgraded_run

# Version 2 adds `origin`, `tags`, `mixture`, and keys of [model] and [train].
FORMAT_VERSION = 2


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    """The model that was fine-tuned."""

    # The digest of its weights' file.
    weights: str
    # How many ids it had, by language. Later ones are new.
    ids: dict[str, int]


class TrainedLinesRecord(msgspec.Struct, frozen=True, kw_only=True):
    # The digest of trained-lines.bin.
    digest: str
    # False if that file lacks the lines of the model that was fine-tuned.
    is_complete: bool
    # False if the training text got other steps than new text, whose lines it then cannot match.
    is_comparable: bool = True


class TrainedDirection(msgspec.Struct, frozen=True, kw_only=True):
    source: FileName | None
    target: FileName
    # Those of its corpora. None stands for one without.
    tags: list[str | None] = msgspec.field(default_factory=lambda: [None])


class TrainedMixture(msgspec.Struct, frozen=True, kw_only=True):
    # If there are several, each source begins with its target's tag.
    directions: Annotated[list[TrainedDirection], msgspec.Meta(min_length=1)]
    # An epoch's sentences of each corpus in each direction, unless it has each line once.
    draws: list[int] = []


class ModelDescription(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    preproc_version: str = preproc.__version__
    # Those of the first direction. A language model has no source.
    source: FileName | None
    target: FileName
    # False for a data-bin folder that came without its preprocessing.
    preprocessed: bool
    # Where the data was. Only releases up to 0.2.0 stored that in the model folder.
    data_bin: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*\Z")] = ""
    # The digest of each data file, by name.
    data: dict[str, str]
    # Likewise for the test sets, as they were when the run first saw them.
    # A change to these does not stop a run from resuming. Release 0.1.0 stored none.
    test_data: dict[str, str] = {}
    # Releases up to 0.2.0 stored none.
    trained_lines: TrainedLinesRecord | None = None
    # The digest of each file in preprocessing/. Release 0.1.0 stored none.
    preprocessing: dict[FileName, str] = {}
    model: ModelSettings
    train: TrainingSettings
    origin: Origin | None = None
    # The protected matches that a translation does not copy. Version 1 has no such list.
    tags: list[str] | None = None
    # Only with several directions, or with corpora that have weights or tags.
    mixture: TrainedMixture | msgspec.UnsetType = msgspec.UNSET

    @property
    def directions(self) -> dict[Direction, list[str | None]]:
        """Each with the tags of its corpora."""
        if not self.mixture:
            return {Direction(self.source, self.target): [None]}
        return {Direction(it.source, it.target): it.tags for it in self.mixture.directions}

    @property
    def languages(self) -> list[str]:
        named = (self.source, self.target), *self.directions
        return [*dict.fromkeys(name for direction in named for name in direction if name)]

    @property
    def annotations(self) -> dict[str, str]:
        """By stream, the names of those that the model reads beside its target."""
        return {it: annotation_name(self.target, it) for it in self.model.annotations}

    @property
    def corpus_tags(self) -> list[str]:
        return sorted({tag for own in self.directions.values() for tag in own if tag})

    @property
    def target_tags(self) -> dict[str, str]:
        """By language. A model of one direction has none."""
        directions = self.directions if len(self.directions) > 1 else ()
        return {target: target_tag(target) for _, target in directions}

    @classmethod
    def read(cls, folder: Path) -> "ModelDescription":
        if (folder / DESCRIPTION).exists():
            return read_json(folder / DESCRIPTION, cls, FORMAT_VERSION, upgraded_run)
        inner = folder / "model"
        remedy = f"use {inner}" if (inner / DESCRIPTION).exists() else "`preproc train` makes one"
        raise PreprocError(f"{folder} is not a model folder; {remedy}")

    def check_files(self, folder: Path) -> None:
        """Refuse a dictionary or a step's file that has changed. Its reader reports a lost one."""
        for path, digest in self._dictionaries(folder).items():
            check_stored(path)
            if digest and _differs(path, digest) and _digest_of_lines(path) != digest:
                raise _changed(path)
        for name, digest in self.preprocessing.items():
            path = check_stored(folder / pipeline.FOLDER / name)
            if _differs(path, digest) and not _differs_in_line_ends_alone(path, digest):
                raise _changed(path)

    def check_copyable(self, folder: Path, step_files: Iterable[str]) -> None:
        """Before files go into an export or another model. `check_files` has seen the digests."""
        digests = self._dictionaries(folder)
        digests |= {folder / pipeline.FOLDER / name: it for name, it in self.preprocessing.items()}
        steps = (folder / pipeline.FOLDER / name for name in step_files)
        for path in *folder.glob("dict.*.txt"), *steps:
            if not digests.get(path):
                check_copyable(path, folder)

    def _dictionaries(self, folder: Path) -> dict[Path, str | None]:
        """Each dictionary's digest. A language model's may have been stored as dict.txt."""
        names = *self.languages, *self.annotations.values()
        paths = (Path(dictionary_path(folder, name)) for name in names)
        return {path: self.data.get(path.name) or self.data.get("dict.txt") for path in paths}


def preprocessing_digests(folder: Path) -> dict[str, str]:
    stored = folder / pipeline.FOLDER
    loaded = Pipeline.load(stored)
    contents = {pipeline.FILE_NAME: read_resource(stored / pipeline.FILE_NAME)}
    contents |= {name: loaded.read(name) for name in loaded.description.file_names()}
    return {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}


def _differs_in_line_ends_alone(path: Path, digest: str) -> bool:
    """Whether `Pipeline.load` will restore the file."""
    if path.name != pipeline.FILE_NAME:
        steps = read_json(path.with_name(pipeline.FILE_NAME), PipelineFile, pipeline.FORMAT_VERSION)
        if path.name in steps.verbatim_names():
            return False
    return hashlib.sha256(read_resource(path)).hexdigest() == digest


def _differs(path: Path, digest: str) -> bool:
    try:
        return path.exists() and digest_of_file(path) != digest
    except OSError as error:
        raise PreprocError(f"cannot read {path}: {error.strerror}") from None


def _digest_of_lines(path: Path) -> str | None:
    """A checkout on Windows may have changed the line ends, which changes no token."""
    digest = hashlib.sha256()
    with suppress(PreprocError):
        for block in read_blocks(path):
            digest.update(block)
        return digest.hexdigest()
    return None


def _changed(path: Path) -> PreprocError:
    return PreprocError(
        f"{path} is damaged or has changed since the model was trained; copy it again from "
        "where you got the model or, if you trained it, delete it and repeat `preproc train`"
    )
