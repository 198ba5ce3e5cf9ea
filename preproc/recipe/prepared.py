"""A finished work folder: what it holds, and where."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from preproc.dataset.layout import data_prefix, dictionary_path
from preproc.errors import PreprocError
from preproc.files.paths import StrPath
from preproc.files.versioned import read_json
from preproc.recipe.pipeline import Pipeline
from preproc.recipe.transforms import Applied

FORMAT_VERSION = 1
FILE_NAME = "prepared.json"
DATA_BIN = "data-bin"
PREPROCESSING = "preprocessing"
TEXT = "text"


@dataclass(frozen=True)
class Layout:
    """fairseq's names in data-bin/. The target of a language model goes without a name there."""

    workdir: Path
    source: str | None
    target: str

    @property
    def data_bin(self) -> Path:
        return self.workdir / DATA_BIN

    def prefix(self, split: str, name: str) -> str:
        """Add `.bin` or `.idx`."""
        first, second = (self.source, self.target) if self.source else (self.target, None)
        return data_prefix(self.data_bin, split, first, second, self._written(name))

    def dictionary(self, name: str) -> Path:
        return Path(dictionary_path(self.data_bin, self._written(name)))

    def _written(self, name: str) -> str | None:
        return None if self.source is None and name == self.target else name


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    source: str | None
    target: str
    # Of the content of data-bin/.
    signature: str
    # Files in text/, by split and then by language or span stream.
    texts: dict[str, dict[str, str]]
    raw: dict[str, dict[str, str]]
    # The BPE step that each language of the training split ends in, if it does.
    last_bpe: dict[str, Applied]


@dataclass(frozen=True)
class Prepared(Layout):
    manifest: Manifest

    @classmethod
    def load(cls, workdir: StrPath) -> "Prepared":
        path = Path(workdir, FILE_NAME)
        if not path.is_file():
            raise PreprocError(f"{workdir} holds no finished preparation; `preproc run` makes one")
        manifest = read_json(path, Manifest, FORMAT_VERSION)
        return cls(Path(workdir), manifest.source, manifest.target, manifest)

    @property
    def splits(self) -> tuple[str, ...]:
        return tuple(self.manifest.texts)

    @property
    def signature(self) -> str:
        return self.manifest.signature

    def text(self, split: str, name: str) -> Path:
        """The text that was binarized."""
        return self._file(self.manifest.texts, split, name)

    def raw(self, split: str, name: str) -> Path:
        """The lines of a valid or test set before any step, aligned with `text`."""
        return self._file(self.manifest.raw, split, name)

    def pipeline(self) -> Pipeline:
        return Pipeline.load(self.workdir / PREPROCESSING)

    def _file(self, files: dict[str, dict[str, str]], split: str, name: str) -> Path:
        if name not in files.get(split, {}):
            raise PreprocError(
                f"{self.workdir} has no {split} set in {name}; add one to its recipe"
            )
        return self.workdir / TEXT / files[split][name]
