"""Finding the files of a recipe's corpora."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from preproc.corpus.formats.tsv import ColumnSpec, fields_of, looks_quoted
from preproc.corpus.settings import LANGUAGE_SLOT, CorpusSettings
from preproc.errors import PreprocError, check_known
from preproc.files.compression import plain_suffix, with_any_compression
from preproc.files.encodings import canonical_encoding
from preproc.files.options import ReadOptions
from preproc.files.reader import read_blocks
from preproc.text.lines import split_lines
from preproc.text.transform import TransformSpec

FORMAT_OF_SUFFIX = {"tsv": "tsv", "sgm": "sgml", "sgml": "sgml", "xml": "xml"}


@dataclass(frozen=True)
class CorpusFiles:
    """The files of one corpus, and how to read them."""

    name: str
    format: str
    files: dict[str, Path]
    # Each language's TSV column, from 0.
    columns: dict[str, int]
    quoted: bool | None
    reading: ReadOptions

    @property
    def cache_key(self) -> object:
        """What its lines depend on, apart from its files' content."""
        return self.columns, self.quoted, self.reading

    @property
    def inputs(self) -> tuple[Path, ...]:
        return tuple(self.files.values())[: 1 if self.columns else None]

    def extractors(self) -> dict[str, list[TransformSpec]]:
        """The transforms that take each language out of the input."""
        if not self.columns:
            return {language: [] for language in self.files}
        (path,) = self.inputs
        first = next(read_blocks(path, self.reading), b"")
        head = [line for line in split_lines(first) if line.strip() or "\t" in line]
        if self.quoted is None and looks_quoted(head):
            raise PreprocError(
                f"{path} seems to have its fields in quotes, as spreadsheets write them; "
                "set the corpus's `quoted` to true or false"
            )
        quoted = bool(self.quoted)
        width = len(fields_of(head[0], quoted)) if head else max(self.columns.values()) + 1
        return {language: [ColumnSpec(at, width, quoted)] for language, at in self.columns.items()}


@dataclass(frozen=True)
class DataFolder:
    path: Path
    # Files that are downloaded before the work starts.
    expected: frozenset[Path]
    reading: ReadOptions

    def locate(self, corpus: CorpusSettings, languages: tuple[str, ...]) -> CorpusFiles:
        """A corpus may have fewer languages than the recipe."""
        files = corpus.files
        named = [*corpus.columns, *(files if isinstance(files, dict) else ())]
        check_known(named, languages, "language")
        if isinstance(files, str):
            names = dict.fromkeys(corpus.columns or languages, files)
        else:
            names = files
        names = {
            each: names[each].replace(LANGUAGE_SLOT, each) for each in languages if each in names
        }
        if not names:
            raise PreprocError("`files` is empty")
        first = next(iter(names.values()))
        by_suffix = FORMAT_OF_SUFFIX.get(plain_suffix(first).lower(), "text")
        format = corpus.format or ("tsv" if corpus.columns else by_suffix)
        distinct = len(set(names.values()))
        if format == "tsv" and distinct > 1:
            raise PreprocError(f"a TSV corpus is one file, but {first} is one of two")
        if format != "tsv" and corpus.columns:
            raise PreprocError(f"{first} has `columns`, so its format must be tsv")
        if format in ("text", "sgml") and distinct < len(names):
            raise PreprocError(
                f"{first} cannot be both languages; write {LANGUAGE_SLOT} in it, or give `format`"
            )
        columns = {each: corpus.columns.get(each, n) - 1 for n, each in enumerate(names, 1)}
        if len(set(columns.values())) < len(columns):
            raise PreprocError(f"{first}: each language needs a column of its own")
        encoding = canonical_encoding(corpus.encoding) if corpus.encoding else self.reading.encoding
        return CorpusFiles(
            corpus.name or (files if isinstance(files, str) else first),
            format,
            {language: self._find(name) for language, name in names.items()},
            columns if format == "tsv" else {},
            corpus.quoted,
            replace(self.reading, encoding=encoding),
        )

    def _find(self, name: str) -> Path:
        """The file may be compressed or not, whichever its name in the recipe says."""
        for candidate in with_any_compression(name):
            path = self.path / os.path.expanduser(candidate)
            if path in self.expected or os.path.isfile(path):
                return path
        path = self.path / name
        if os.path.exists(path):
            raise PreprocError(f"{path} is not a regular file; a recipe reads its sources again")
        raise PreprocError(f"cannot read {path}: no such file; give its folder with --data")
