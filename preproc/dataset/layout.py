"""The names of the files in a data-bin folder."""

import os
from typing import NamedTuple

from preproc.files.paths import StrPath
from preproc.files.reading.reader import parse_file, parse_stored
from preproc.text.vocabulary.dictionary import Dictionary


class DataBinLayout(NamedTuple):
    folder: StrPath
    source: str | None
    target: str | None
    # A language that is left out of file names: a language model has `train.bin` and `dict.txt`.
    nameless: str | None = None

    def prefix(self, split: str, language: str | None) -> str:
        """The path of a split's files, without `.bin` or `.idx`."""
        if "." in split:  # the name has its language pair already, as in `train.en-de`
            return os.path.join(self.folder, f"{split}.{language}")
        return data_prefix(self.folder, split, self.source, self.target, self._written(language))

    def data_files(self, split: str, language: str | None) -> list[str]:
        return [f"{self.prefix(split, language)}.{suffix}" for suffix in ("bin", "idx")]

    def dictionary(self, language: str | None) -> str:
        return dictionary_path(self.folder, self._written(language))

    def _written(self, language: str | None) -> str | None:
        return None if language == self.nameless else language


def read_dictionary(path: StrPath) -> Dictionary:
    return parse_file(path, Dictionary.parse)


def read_stored_dictionary(path: StrPath) -> Dictionary:
    """Read a dictionary of a data-bin or model folder, with the checks for stored files."""
    return parse_stored(path, Dictionary.parse)


def dictionary_path(folder: StrPath, language: str | None) -> str:
    return os.path.join(folder, f"dict.{language}.txt" if language else "dict.txt")


def data_prefix(
    folder: StrPath, split: str, source: str | None, target: str | None, language: str | None
) -> str:
    """The path without `.bin` or `.idx`. As in fairseq, a missing target is spelled `None`."""
    return os.path.join(folder, f"{split}.{source}-{target}.{language}" if language else split)
