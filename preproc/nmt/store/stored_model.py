"""What can be read of a model folder without torch: model.json, the dictionaries and the steps."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated

import msgspec

import preproc
from preproc.dataset.layout import dictionary_path, read_stored_dictionary
from preproc.dataset.mixture import Direction, listed
from preproc.dataset.streams import annotation_name
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.files.reading.reader import check_stored, read_blocks
from preproc.files.stored.folder import check_copyable
from preproc.files.stored.versioned import FileName, read_json
from preproc.messages import warn
from preproc.nmt.settings import ModelSettings, TrainingSettings
from preproc.nmt.store import DESCRIPTION, WEIGHTS
from preproc.settings import Positive
from preproc.steps import pipeline
from preproc.steps.pipeline import Pipeline, PipelineFile, read_resource
from preproc.text.languages import closest_name
from preproc.text.vocabulary.dictionary import Dictionary
from preproc.text.vocabulary.tags import as_tag, target_tag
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
    """The content of model.json."""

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
    # Strings that are left to the model and not copied into a translation, such as a <polite> that
    # only sources have. They are in lower case if the steps lowercase. Version 1 has no such list.
    tags: list[str] | None = None
    # Whether the model has practised sources of several sentences, and so is given whole lines.
    paragraphs: bool = False
    # The subwords that hardly any training source exceeded. Releases up to 0.2.0 did not record it.
    longest_source: Positive | None = None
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


def is_trained_in(folder: Path, workdir: Path) -> bool:
    """Whether training in `workdir` would write this model folder."""
    return os.path.realpath(folder) == os.path.realpath(workdir / "model")


class StoredModel:
    """A model's description and steps, and the meaning of --from, --to and --tag for it."""

    def __init__(self, folder: Path, *, trust_code: bool = False) -> None:
        self.folder, self.description = folder, ModelDescription.read(folder)
        self.description.check_files(folder)
        self._trained = self.description.directions
        # None if the model was trained on a bare data-bin folder.
        self.pipeline: Pipeline | None = None
        if self.description.preprocessed:
            self.pipeline = Pipeline.load(folder / pipeline.FOLDER)
            self.pipeline.trusted = trust_code

    def dictionary(self, name: str) -> Dictionary:
        return read_stored_dictionary(dictionary_path(self.folder, name))

    def check_has_weights(self) -> None:
        if not (self.folder / WEIGHTS).exists():
            raise PreprocError(
                f"{self.folder} has no {WEIGHTS}; run `preproc train` until it saves"
            )

    def choose_directions(self, source: str | None, target: str | None) -> list[Direction]:
        """The trained directions between these languages, where None stands for any.

        A zero-shot direction, from a known source to a known target, is returned with a warning.
        """
        source, target = (self._language(name) if name else None for name in (source, target))
        if matching := [
            direction
            for direction in self._trained
            if source in (None, direction.source) and target in (None, direction.target)
        ]:
            return matching
        sources, targets = zip(*self._trained, strict=True)
        if source not in sources or target not in targets or source == target:
            ends = " ".join(
                f"{word} {name}" for word, name in (("from", source), ("into", target)) if name
            )
            raise PreprocError(
                f"{self.folder} does not translate {ends}; it has {listed(self._trained)}"
            )
        warn(
            f"{self.folder} was not trained on {source}-{target}, so expect little; "
            f"it has {listed(self._trained)}"
        )
        return [Direction(source, str(target))]

    def choose_direction(self, source: str | None, target: str | None) -> Direction:
        """The one direction between these languages. It is an error if several fit."""
        first, *others = self.choose_directions(source, target)
        if others:
            ends = zip(("--from", "--to"), zip(first, *others, strict=True), strict=True)
            flags = (flag for flag, languages in ends if len({*languages}) > 1)
            raise PreprocError(
                f"name the direction with {' and '.join(flags)} (in Python, source_lang and "
                f"target_lang); {self.folder} has {listed(self._trained)}"
            )
        return first

    def choose_tag(self, name: str | None, direction: Direction) -> str | None:
        """The corpus tag that `name` means, such as <bt> for bt, or None for no name.

        Warns if the model was never trained on this direction with that tag, or without one.
        """
        known = self.description.corpus_tags
        try:
            tag = as_tag(name) if name else None
        except ValueError:
            tag = name
        if tag is not None and tag not in known:
            others = f"it has {', '.join(known)}" if known else "its corpora had none"
            raise PreprocError(f"{self.folder} has no tag {name!r:.80}; {others}")
        if tag not in (seen := self._trained.get(direction, [tag])):
            way = f"with the tag {tag}" if tag else "without a tag"
            others = " or ".join(other or "none" for other in seen)
            warn(f"{self.folder} never saw {direction} {way}; for --tag it knows {others}")
        return tag

    def _language(self, name: str) -> str:
        """The model's name for the language that the user means, such as en for en-GB."""
        if not (language := closest_name(name, self.description.languages)):
            raise PreprocError(
                f"{self.folder} does not know the language {name!r:.80}; "
                f"it has {listed(self._trained)}"
            )
        return language
