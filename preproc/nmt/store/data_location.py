"""Finding a model's data-bin folder. A model holds no path to it, so that it can be published."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from preproc.dataset.layout import read_stored_dictionary
from preproc.errors import PreprocError
from preproc.files.folder import WORK, Folder
from preproc.files.versioned import read_json, write_json
from preproc.nmt.data.codec import Codec
from preproc.nmt.data.data_bin import DataBin
from preproc.nmt.store.model_folder import ModelFolder
from preproc.text.vocabulary.tags import with_tags
from preproc.workdir import DATA_BIN

# The file in the work folder that remembers a --data-bin from elsewhere.
LOCATION = ".data-bin.json"
FORMAT_VERSION = 1


class Location(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    # One path is relative to the work folder and one absolute, so the data may move or stay.
    paths: list[Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*\Z")]]


def remember_data_bin(workdir: Path, data_bin: Path) -> None:
    # The data-bin may itself be a link to another disk, where no work folder is around it.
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
    return [model.path.absolute().parent / DATA_BIN, *remembered_data_bins(model)]


def has_dictionaries_of(folder: Path, model: ModelFolder) -> bool:
    with suppress(OSError, PreprocError):
        return all(
            has_dictionary_of(DataBin(folder, model.direction), side) for side in model.sides
        )
    return False


def has_dictionary_of(data: DataBin, side: Codec) -> bool:
    """Whether the data has the model's dictionary, apart from ids that training added for tags."""
    stored = read_stored_dictionary(data.dictionary(side.name))
    with_ids = with_tags(stored, side.known_tags)
    return side.dictionary.tokens in (stored.tokens, with_ids.tokens)
