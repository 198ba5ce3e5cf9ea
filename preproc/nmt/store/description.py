"""model.json: a model's languages, settings and file digests. Reading it needs no torch."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated

import msgspec

import preproc
from preproc.dataset.layout import dictionary_path
from preproc.dataset.mixture import Direction
from preproc.dataset.streams import annotation_name
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.files.reading.reader import check_stored, read_blocks
from preproc.files.stored.folder import check_copyable
from preproc.files.stored.versioned import FileName, read_json
from preproc.nmt.settings import ModelSettings, TrainingSettings
from preproc.nmt.store import DESCRIPTION
from preproc.steps import pipeline
from preproc.steps.pipeline import Pipeline, PipelineFile, read_resource
from preproc.text.vocabulary.tags import target_tag
from preproc.upgrade import upgraded_run

# Version 2 adds `origin`, `tags`, `mixture`, and keys of [model] and [train].
FORMAT_VERSION = 2


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    """The parent model, from which this one was fine-tuned."""

    # The digest of the parent's weights file.
    weights: str
    # The size of the parent's dictionary, by language. Higher ids were added by fine-tuning.
    ids: dict[str, int]


class TrainedLinesRecord(msgspec.Struct, frozen=True, kw_only=True):
    """What is known of trained-lines.bin, which has a hash of each training line."""

    # The file's digest.
    digest: str
    # False if this model was fine-tuned, and the file lacks the parent's training lines.
    is_complete: bool
    # False if some steps ran on the training text only. A test line may then hash differently from
    # the same line in training.
    is_comparable: bool = True


class TrainedDirection(msgspec.Struct, frozen=True, kw_only=True):
    source: FileName | None
    target: FileName
    # The tags of the direction's corpora. None stands for a corpus without a tag.
    tags: list[str | None] = msgspec.field(default_factory=lambda: [None])


class TrainedMixture(msgspec.Struct, frozen=True, kw_only=True):
    # With several directions, each source sentence begins with the tag of its target language.
    directions: Annotated[list[TrainedDirection], msgspec.Meta(min_length=1)]
    # How many sentences an epoch draws from each corpus in each direction. Empty if an epoch
    # has every line once.
    draws: list[int] = []


class ModelDescription(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    preproc_version: str = preproc.__version__
    # The languages of the first direction. A language model has no source.
    source: FileName | None
    target: FileName
    # Whether preprocessing/ holds the steps. A model of a bare data-bin folder has none.
    preprocessed: bool
    # The path of the data-bin folder. Only releases up to 0.2.0 stored it in the model folder.
    data_bin: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*\Z")] = ""
    # The digest of each data file, by name.
    data: dict[str, str]
    # The digests of the test sets' files, as they were when the run first saw them.
    # A change to these does not stop a run from resuming. Release 0.1.0 stored none.
    test_data: dict[str, str] = {}
    # Releases up to 0.2.0 did not record the training lines.
    trained_lines: TrainedLinesRecord | None = None
    # The digest of each file in preprocessing/. Release 0.1.0 stored none.
    preprocessing: dict[FileName, str] = {}
    model: ModelSettings
    train: TrainingSettings
    origin: Origin | None = None
    # Protected strings that are left to the model and not copied into a translation, such as a
    # <polite> that only sources have. Version 1 has no such list.
    tags: list[str] | None = None
    # Set only if there are several directions, or corpora with weights or tags.
    mixture: TrainedMixture | msgspec.UnsetType = msgspec.UNSET

    @property
    def directions(self) -> dict[Direction, list[str | None]]:
        """The trained directions, each with the tags of its corpora."""
        if not self.mixture:
            return {Direction(self.source, self.target): [None]}
        return {
            Direction(trained.source, trained.target): trained.tags
            for trained in self.mixture.directions
        }

    @property
    def languages(self) -> list[str]:
        return [*dict.fromkeys(filter(None, chain((self.source, self.target), *self.directions)))]

    @property
    def annotations(self) -> dict[str, str]:
        """The streams that the model reads beside its target, such as {"spans": "de_spans"}."""
        return {stream: annotation_name(self.target, stream) for stream in self.model.annotations}

    @property
    def corpus_tags(self) -> list[str]:
        return sorted({tag for tags in self.directions.values() for tag in tags if tag})

    @property
    def target_tags(self) -> dict[str, str]:
        """The tag that asks for each target language. A model of one direction has none."""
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
        """Refuse a dictionary or a step's file that has changed. A missing file fails when read.

        The CRLF line ends of a checkout on Windows do not count as a change.
        """
        for path, digest in self._digests(folder).items():
            try:
                differs = check_stored(path).exists() and digest and digest_of_file(path) != digest
            except OSError as error:
                raise PreprocError(f"cannot read {path}: {error.strerror}") from None
            with_lf = _dictionary_digest if path.parent == folder else _step_file_digest
            if differs and with_lf(path) != digest:
                raise PreprocError(
                    f"{path} is damaged or has changed since the model was trained; copy it again "
                    "from where you got the model or, if you trained it, delete it and repeat "
                    "`preproc train`"
                )

    def check_copyable(self, folder: Path, step_files: Iterable[str]) -> None:
        """Refuse links that lead out of the folder, before files go into an export or a model.

        A file with a digest is exempt, since `check_files` has confirmed its content.
        """
        digests = self._digests(folder)
        steps = (folder / pipeline.FOLDER / name for name in step_files)
        for path in *folder.glob("dict.*.txt"), *steps:
            if not digests.get(path):
                check_copyable(path, folder)

    def _digests(self, folder: Path) -> dict[Path, str | None]:
        """The recorded digest, if any, of each dictionary and each step's file."""
        names = *self.languages, *self.annotations.values()
        paths = (Path(dictionary_path(folder, name)) for name in names)
        # A language model's dictionary may have been called dict.txt in its data-bin folder.
        return {path: self.data.get(path.name) or self.data.get("dict.txt") for path in paths} | {
            folder / pipeline.FOLDER / name: digest for name, digest in self.preprocessing.items()
        }


def preprocessing_digests(folder: Path) -> dict[str, str]:
    """The digest of each file in a model's preprocessing/, by name."""
    steps = Pipeline.load(folder / pipeline.FOLDER)
    contents = {pipeline.FILE_NAME: read_resource(folder / pipeline.FOLDER / pipeline.FILE_NAME)}
    contents |= {name: steps.read(name) for name in steps.description.file_names()}
    return {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}


def _step_file_digest(path: Path) -> str | None:
    """The digest of a step's file with LF line ends. None if its line ends may matter."""
    if path.name != pipeline.FILE_NAME:
        steps = read_json(path.with_name(pipeline.FILE_NAME), PipelineFile, pipeline.FORMAT_VERSION)
        if path.name in steps.verbatim_names():
            return None
    return hashlib.sha256(read_resource(path)).hexdigest()


def _dictionary_digest(path: Path) -> str | None:
    """The digest of a dictionary with LF line ends. None if it is not text."""
    digest = hashlib.sha256()
    with suppress(PreprocError):
        for block in read_blocks(path):
            digest.update(block)
        return digest.hexdigest()
    return None
