"""What a model was trained on: where that data is, and the hashes of its lines.

A model folder holds no path to its data, so that it can be published; the work folder around it
does. With the hashes, `evaluate` leaves out the test lines that the model was trained on.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from preproc.dataset.indexed import IndexedDataset
from preproc.dataset.layout import read_stored_dictionary
from preproc.dataset.streams import holds_labels
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.files.reading.reader import check_stored, read_lines
from preproc.files.stored.folder import WORK, Folder
from preproc.files.stored.versioned import read_json, write_json
from preproc.files.writing.output import write_output
from preproc.nmt.data.codec import Codec
from preproc.nmt.data.data_bin import CHECKED_AT_A_TIME, DataBin, split_of, work_folder_around
from preproc.nmt.data.line_hashes import LINES_AT_A_TIME, Hashes, LineHasher
from preproc.nmt.data.mixed_bin import MixedBin
from preproc.nmt.store import TRAINED_LINES, WEIGHTS
from preproc.nmt.store.model_folder import ModelFolder
from preproc.nmt.store.stored_model import ModelDescription, TrainedLinesRecord
from preproc.text.vocabulary.dictionary import UNK_TOKEN
from preproc.text.vocabulary.tags import with_tags
from preproc.workdir import DATA_BIN

# The file in the work folder that remembers a --data-bin from elsewhere.
LOCATION = ".data-bin.json"
FORMAT_VERSION = 1
# A line with <unk> counts as a match only if it has this many tokens for each <unk>.
TOKENS_PER_UNKNOWN = 10
# trained-lines.bin is a sorted array of this type.
STORED_TYPE = "<u8"


class Location(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    # A path relative to the work folder and an absolute one: the data may move with it, or stay.
    paths: list[Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*\Z")]]


def remember_data_bin(workdir: Path, data_bin: Path) -> None:
    """Record in the work folder where the data is, unless it is the folder's usual data-bin."""
    # Resolve only the parent: data-bin may be a link to another disk, outside any work folder.
    path = data_bin.absolute().parent.resolve() / data_bin.absolute().name
    if (relative := os.path.relpath(path, workdir.resolve())) != DATA_BIN:
        write_json(Folder(workdir, WORK).file(LOCATION), Location(paths=[relative, str(path)]))


def remembered_data_bins(model: ModelFolder) -> Iterator[Path]:
    """The places outside the model's work folder where its data may be."""
    workdir = model.path.absolute().parent
    with suppress(OSError, PreprocError):
        for path in read_json(workdir / LOCATION, Location, FORMAT_VERSION).paths:
            yield Path(os.path.normpath(workdir.resolve() / path))
    if model.description.data_bin:
        yield Path(model.description.data_bin)


def possible_data_bins(model: ModelFolder) -> list[Path]:
    """The data-bin folder beside the model, and then the remembered ones."""
    return [model.path.absolute().parent / DATA_BIN, *remembered_data_bins(model)]


def has_dictionaries_of(folder: Path, model: ModelFolder) -> bool:
    """Whether this data-bin folder has the model's dictionaries."""
    with suppress(OSError, PreprocError):
        return all(
            has_dictionary_of(DataBin(folder, model.direction), side) for side in model.sides
        )
    return False


def has_dictionary_of(data: DataBin, side: Codec) -> bool:
    """Whether the data has the model's dictionary, apart from ids that training added for tags."""
    stored = read_stored_dictionary(data.dictionary(side.name))
    return side.dictionary.tokens in (stored.tokens, with_tags(stored, side.known_tags).tokens)


@dataclass(frozen=True)
class TrainedLines:
    """The sorted hashes of the lines that a model was trained on, in all its languages."""

    hashes: Hashes
    # False if a model was fine-tuned from one whose lines are unknown.
    is_complete: bool = True

    @classmethod
    def of_data(cls, data: MixedBin, splits: Sequence[str]) -> "TrainedLines":
        # Both directions of a pair read the same files.
        sides = {
            prefixes[stream]: (data_bin, split, language)
            for data_bin in data.bins.values()
            for split in splits
            if (prefixes := data_bin.prefixes(split))
            for stream, language in data_bin.direction.streams.items()
            if not holds_labels(language)
        }
        return cls(_distinct([_hash_side(prefix, *side) for prefix, side in sides.items()]))

    @classmethod
    def of_model(cls, model: ModelFolder, *data_bins: Path) -> "TrainedLines | None":
        """Read the model's trained-lines.bin or, without one, hash its training data anew.

        The data is looked for in the usual places and in `data_bins`. None if it is gone too.
        """
        if stored := cls.read(model.path, model.description):
            return stored
        files = [name for name in model.description.data if name.startswith("train")]
        for folder in dict.fromkeys([*possible_data_bins(model), *data_bins]) if files else ():
            with suppress(OSError, PreprocError):
                data = MixedBin(
                    folder, [*model.description.directions], kept=model.description.data
                )
                if _is_unchanged(data, model, files):
                    lines = cls.of_data(data, sorted({*map(split_of, files)}))
                    return (
                        lines.with_parent(_parent_lines(model))
                        if model.description.origin
                        else lines
                    )
        return None

    @classmethod
    def read(cls, folder: Path, description: ModelDescription) -> "TrainedLines | None":
        """Read trained-lines.bin. None if it is absent, or not what training wrote."""
        path, record = folder / TRAINED_LINES, description.trained_lines
        with suppress(OSError, PreprocError, ValueError):
            if record and digest_of_file(check_stored(path)) == record.digest:
                return cls(np.memmap(path, STORED_TYPE, "r"), record.is_complete)
        return None

    def write(self, folder: Folder, *, is_comparable: bool) -> TrainedLinesRecord:
        path = folder.file(TRAINED_LINES)
        write_output(path, self.hashes.astype(STORED_TYPE, copy=False).view(np.uint8).data)
        return TrainedLinesRecord(
            digest=digest_of_file(path), is_complete=self.is_complete, is_comparable=is_comparable
        )

    def with_parent(self, parent: "TrainedLines | None") -> "TrainedLines":
        """Add the lines of the model that this one was fine-tuned from, or None if unknown."""
        if parent is None:
            return TrainedLines(self.hashes, is_complete=False)
        return TrainedLines(_distinct([self.hashes, parent.hashes]), parent.is_complete)

    def contain(self, side: Codec, lines: Sequence[str]) -> NDArray[np.bool_]:
        """For each raw line, whether the training data of this side's language had it."""
        dictionary = side.dictionary
        hasher, is_trained = LineHasher(side.name, dictionary), np.zeros(len(lines), bool)
        for start in range(0, len(lines), LINES_AT_A_TIME):
            rows = slice(start, start + LINES_AT_A_TIME)
            as_written = [*map(dictionary.split, side.segment(lines[rows]))]
            # If a data-bin came without its text, its lines were hashed with their <unk>.
            with_unknown = [
                [token if token in dictionary.ids else UNK_TOKEN for token in tokens]
                for tokens in as_written
            ]
            for form in as_written, with_unknown:
                hashes = hasher.of_tokens(form)
                places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
                is_distinctive = [
                    len(tokens) >= max(1, tokens.count(UNK_TOKEN) * TOKENS_PER_UNKNOWN)
                    for tokens in form
                ]
                is_trained[rows] |= (self.hashes[places] == hashes) & is_distinctive
        return is_trained


def _is_unchanged(data: MixedBin, model: ModelFolder, files: Iterable[str]) -> bool:
    """Whether the data's dictionaries and these files are still those that the model read."""
    return all(
        data.dictionary(side.name).tokens == side.dictionary.tokens for side in model.sides
    ) and all(
        digest_of_file(check_stored(data.folder / Path(name).name)) == model.description.data[name]
        for name in files
    )


def _parent_lines(model: ModelFolder) -> TrainedLines | None:
    """The training lines of the model that this one was fine-tuned from, if that can be found.

    `init_from` is relative to the recipe's folder, which is usually two levels above the model.
    """
    origin, name = model.description.origin, model.description.train.init_from
    with suppress(OSError, PreprocError, ValueError, RuntimeError):
        folder = model.path.absolute().parent.parent / Path(name or "").expanduser()
        is_parent = origin and digest_of_file(check_stored(folder / WEIGHTS)) == origin.weights
        if is_parent and not folder.samefile(model.path):
            return TrainedLines.of_model(ModelFolder.open(folder))
    return None


def _hash_side(prefix: str, data: DataBin, split: str, language: str) -> Hashes:
    """A hash for each line in the binarized file at `prefix`.

    Lines with <unk> are hashed from their text, if that is still there.
    """
    side, dictionary = IndexedDataset(prefix), data.read_dictionary(language)
    hasher = LineHasher(language, dictionary)
    unknown = dictionary.stored_id(dictionary.special_ids.unk)
    hashes, has_unknown = hasher.of_binarized(side), np.zeros(len(side), bool)
    for start in range(0, len(side.tokens), CHECKED_AT_A_TIME):
        places = start + np.flatnonzero(side.tokens[start : start + CHECKED_AT_A_TIME] == unknown)
        has_unknown[np.searchsorted(side.offsets, places, "right") - 1] = True
    if has_unknown.any() and (work := work_folder_around(data.folder)):
        with suppress(PreprocError, ValueError):
            path = work.text(work.manifest.split_in(split, data.direction), language)
            lines = read_lines(path, RunOptions().for_intermediate_files().reading)
            tokens = map(dictionary.split, compress(lines, has_unknown))
            batches = iter(lambda: [*islice(tokens, LINES_AT_A_TIME)], [])
            hashes[has_unknown] = np.concatenate([*map(hasher.of_tokens, batches)])
    return hashes


def _distinct(parts: Sequence[Hashes]) -> Hashes:
    """The distinct hashes of all parts, in ascending order. `np.unique` would take more memory."""
    hashes = np.concatenate(parts)
    hashes.sort()
    return hashes.compress(np.append(True, hashes[1:] != hashes[:-1]))
