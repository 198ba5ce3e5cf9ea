"""The lines that a model was trained on, as sorted hashes, so that `evaluate` can omit them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from preproc.dataset.indexed import IndexedDataset
from preproc.dataset.streams import holds_labels
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.files.folder import Folder
from preproc.files.output import write_output
from preproc.files.reader import check_stored, read_lines
from preproc.nmt.data.codec import Codec
from preproc.nmt.data.data_bin import CHECKED_AT_A_TIME, DataBin, split_of, work_folder_around
from preproc.nmt.data.line_hashes import LINES_AT_A_TIME, Hashes, LineHasher
from preproc.nmt.data.mixed_bin import MixedBin
from preproc.nmt.store import TRAINED_LINES, WEIGHTS
from preproc.nmt.store.data_location import possible_data_bins
from preproc.nmt.store.description import ModelDescription, TrainedLinesRecord
from preproc.nmt.store.model_folder import ModelFolder
from preproc.text.vocabulary.dictionary import UNK_TOKEN, Dictionary

# A line with <unk> counts as a match only if it has this many tokens for each <unk>.
TOKENS_PER_UNKNOWN = 10
STORED_TYPE = "<u8"


@dataclass(frozen=True)
class TrainedLines:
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
        parts = [_hash_side(IndexedDataset(prefix), *side) for prefix, side in sides.items()]
        return cls(_sorted(parts))

    @classmethod
    def of_model(cls, model: ModelFolder, *data_bins: Path) -> "TrainedLines | None":
        """The lines in the model's file, else in its training data, which may be in `data_bins`.

        None if neither is at hand.
        """
        if stored := cls.read(model.path, model.description):
            return stored
        for folder in dict.fromkeys([*possible_data_bins(model), *data_bins]):
            with suppress(OSError, PreprocError):
                if data := _unchanged_training_data(model, folder):
                    lines = cls.of_data(data, _training_splits(model))
                    if model.description.origin:
                        parent = _parent_of(model)
                        return lines.with_parent(cls.of_model(parent) if parent else None)
                    return lines
        return None

    @classmethod
    def read(cls, folder: Path, description: ModelDescription) -> "TrainedLines | None":
        """The lines in the model's file. None if it is absent, or not what training wrote."""
        path, record = folder / TRAINED_LINES, description.trained_lines
        with suppress(OSError, PreprocError, ValueError):
            if record and digest_of_file(check_stored(path)) == record.digest:
                return cls(np.memmap(path, STORED_TYPE, "r"), record.is_complete)
        return None

    def write(self, folder: Folder) -> TrainedLinesRecord:
        path = folder.file(TRAINED_LINES)
        write_output(path, self.hashes.astype(STORED_TYPE, copy=False).view(np.uint8).data)
        return TrainedLinesRecord(digest=digest_of_file(path), is_complete=self.is_complete)

    def with_parent(self, parent: "TrainedLines | None") -> "TrainedLines":
        """These lines and those of the model that was fine-tuned, which are None if unknown."""
        if parent is None:
            return TrainedLines(self.hashes, is_complete=False)
        return TrainedLines(_sorted([self.hashes, parent.hashes]), parent.is_complete)

    def contain(self, side: Codec, lines: Sequence[str]) -> NDArray[np.bool_]:
        """For each line, whether training had it in this language, after the model's steps."""
        dictionary = side.dictionary
        hasher, is_trained = LineHasher(side.name, dictionary), np.zeros(len(lines), bool)
        for start in range(0, len(lines), LINES_AT_A_TIME):
            rows = slice(start, start + LINES_AT_A_TIME)
            as_written = [*map(dictionary.split, side.segment(lines[rows]))]
            # A data-bin that came without its text has lost the unknown tokens.
            as_ids = [
                [token if token in dictionary.ids else UNK_TOKEN for token in tokens]
                for tokens in as_written
            ]
            for form in as_written, as_ids:
                hashes = hasher.of_tokens(form)
                places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
                telling = [
                    len(tokens) >= max(1, tokens.count(UNK_TOKEN) * TOKENS_PER_UNKNOWN)
                    for tokens in form
                ]
                is_trained[rows] |= (self.hashes[places] == hashes) & telling
        return is_trained


def _unchanged_training_data(model: ModelFolder, folder: Path) -> MixedBin | None:
    """The data-bin folder as the model read it, if its training files and ids are the same."""
    stored = model.description.data
    data = MixedBin(folder, [*model.description.directions]).keeping(stored)
    splits = _training_splits(model)
    files = [name for name in stored if split_of(name) in splits]
    with suppress(OSError, PreprocError):
        if (
            files
            and all(
                data.dictionary(side.name).tokens == side.dictionary.tokens for side in model.sides
            )
            and all(
                digest_of_file(check_stored(folder / Path(name).name)) == stored[name]
                for name in files
            )
        ):
            return data
    return None


def _training_splits(model: ModelFolder) -> list[str]:
    return sorted({split_of(name) for name in model.description.data if name.startswith("train")})


def _parent_of(model: ModelFolder) -> ModelFolder | None:
    """The model that this one was fine-tuned from, if it can be found.

    `init_from` starts at the recipe's folder, which usually holds the work folder.
    """
    origin, name = model.description.origin, model.description.train.init_from
    with suppress(OSError, PreprocError, ValueError, RuntimeError):
        folder = model.path.absolute().parent.parent / Path(name or "").expanduser()
        is_parent = origin and digest_of_file(check_stored(folder / WEIGHTS)) == origin.weights
        if is_parent and not folder.samefile(model.path):
            return ModelFolder.open(folder)
    return None


def _hash_side(side: IndexedDataset, data: DataBin, split: str, language: str) -> Hashes:
    """A hash for each line. Lines with <unk> are hashed from their text, if that is still there."""
    dictionary = data.read_dictionary(language)
    hasher = LineHasher(language, dictionary)
    hashes, with_unknown = hasher.of_binarized(side), _lines_with_unknown(side, dictionary)
    if with_unknown.any() and (work := work_folder_around(data.folder)):
        with suppress(PreprocError, ValueError):
            path = work.text(work.manifest.split_in(split, data.direction), language)
            lines = compress(read_lines(path, RunOptions().for_own_files().reading), with_unknown)
            tokens = map(dictionary.split, lines)
            batches = iter(lambda: [*islice(tokens, LINES_AT_A_TIME)], [])
            hashes[with_unknown] = np.concatenate([*map(hasher.of_tokens, batches)])
    return hashes


def _lines_with_unknown(side: IndexedDataset, dictionary: Dictionary) -> NDArray[np.bool_]:
    has_unknown, unknown = (
        np.zeros(len(side), bool),
        dictionary.stored_id(dictionary.special_ids.unk),
    )
    for start in range(0, len(side.tokens), CHECKED_AT_A_TIME):
        places = start + np.flatnonzero(side.tokens[start : start + CHECKED_AT_A_TIME] == unknown)
        has_unknown[np.searchsorted(side.offsets, places, "right") - 1] = True
    return has_unknown


def _sorted(parts: Iterable[Hashes]) -> Hashes:
    """The distinct hashes of all parts, in ascending order."""
    hashes = np.concatenate([*parts])
    hashes.sort()
    return hashes.compress(np.append(True, hashes[1:] != hashes[:-1]))
