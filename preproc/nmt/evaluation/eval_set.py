"""The text that a model is evaluated or probed on."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from preproc.corpus.settings import without_pair
from preproc.dataset.indexed import IndexedDataset
from preproc.dataset.layout import read_stored_dictionary
from preproc.dataset.mixture import Direction, MixturePart, listed
from preproc.dataset.streams import SOURCE, TARGET, annotation_name
from preproc.engine.options import RunOptions
from preproc.errors import DamagedFile, PreprocError
from preproc.files.paths import StrPath
from preproc.files.reading import DEFAULT_READING, ReadOptions
from preproc.files.reading.reader import read_lines
from preproc.messages import note, plural, warn
from preproc.nmt.data.codec import AlreadySegmented, Codec
from preproc.nmt.data.data_bin import DataBin, prepared_sides, work_folder_around, work_folder_at
from preproc.nmt.store.model_folder import ModelFolder
from preproc.nmt.store.training_data import (
    has_dictionaries_of,
    has_dictionary_of,
    remembered_data_bins,
)
from preproc.text.vocabulary.dictionary import UNK_TOKEN
from preproc.workdir import DATA_BIN, MANIFEST, WorkFolder

# Stands for a reference's word that binarizing made <unk>, so that an <unk> in the output does
# not match it. It is a noncharacter.
LOST_WORD = "\uffff"
OTHER_TEXT = "give --workdir, or --source and --reference"
MADE_AGAIN = "`preproc run` makes it again"


@dataclass(frozen=True)
class EvalText:
    """Aligned lines to score: sources, references and any annotations."""

    # The lines of each stream. The target is the first reference, which alone gives the NLL.
    streams: dict[str, list[str]]
    more_references: Sequence[list[str]] = ()

    @property
    def sources(self) -> list[str]:
        return self.streams[SOURCE]

    @property
    def references(self) -> list[str]:
        return self.streams[TARGET]

    def sliced(self, start: int, stop: int | None) -> "EvalText":
        return self.selected(range(len(self.references))[start:stop])

    def selected(self, rows: Sequence[int]) -> "EvalText":
        streams = {name: [lines[row] for row in rows] for name, lines in self.streams.items()}
        return EvalText(streams, [[lines[row] for row in rows] for lines in self.more_references])

    def encoded(self, model: ModelFolder) -> dict[str, list[list[int]]]:
        """The ids of each line, for the streams that the model has too."""
        return {
            stream: [*map(codec.tagged, codec.encode(self.streams[stream]))]
            for stream, codec in model.codecs.items()
            if stream in self.streams
        }

    @classmethod
    def joined(cls, parts: Sequence["EvalText"]) -> "EvalText":
        """The parts end to end. One with fewer references repeats its first, to no effect."""
        most = max(len(part.more_references) for part in parts)
        filled = [
            [*[part.references] * (most - len(part.more_references)), *part.more_references]
            for part in parts
        ]
        streams = {
            stream: [*chain(*(part.streams[stream] for part in parts))]
            for stream in parts[0].streams
        }
        return cls(streams, [[*chain(*column)] for column in zip(*filled, strict=True)])


class EvalCorpus(NamedTuple):
    """One corpus of the text to score, with the tag that the model gets for it."""

    name: str
    tag: str | None
    text: EvalText
    # The data-bin folder of the split. None if the text is from the user's files.
    data: DataBin | None = None
    # The rest is set by `without_trained_lines`, which moves lines from `text` to `left_out`.
    left_out: EvalText | None = None
    # For each line of the whole corpus, whether it is in `text`.
    is_scored: Sequence[bool] = ()
    # By model folder, how many lines of `text` it was trained on, if that is known.
    trained_on: Mapping[Path, int] = {}


@dataclass(frozen=True, kw_only=True)
class EvalSet:
    """Which text to score: a split of a work folder, or files."""

    split: str | None
    workdir: StrPath | None
    source: StrPath | None = None
    references: Sequence[StrPath]
    reading: ReadOptions = DEFAULT_READING
    # --from, --to and --tag, as the user gave them. Without `tag`, a split's corpora keep theirs.
    source_lang: str | None = None
    target_lang: str | None = None
    tag: str | None = None
    # Whether a split is scored whole, with the lines that a model was trained on.
    keep_overlap: bool = False

    def __post_init__(self) -> None:
        if (self.source or self.references) and (self.split or self.workdir):
            raise PreprocError("give a split of a work folder, or files, but not both")
        if self.source and not self.references:
            raise PreprocError("a source file needs its reference file")

    @property
    def split_name(self) -> str:
        return self.split or "test"

    @property
    def files(self) -> list[StrPath]:
        return [*listed_paths(self.source), *self.references]

    def read(
        self, model: ModelFolder, *, only_one: bool = False, others: Sequence[ModelFolder] = ()
    ) -> dict[Direction, list[EvalCorpus]]:
        """The corpora to score, by direction.

        A split gives every direction that it has and that --from and --to allow, unless `only_one`
        is set. Files give one. The text has the annotations that the model or the `others` read,
        as far as they are there.
        """
        stored, ends = model.stored, (self.source_lang, self.target_lang)
        if self.references or only_one:
            directions = [stored.choose_direction(*ends)]
        else:
            directions = stored.choose_directions(*ends)
        if self.references:
            text = self._read_files(model)
            return {
                directions[0]: [EvalCorpus("", stored.choose_tag(self.tag, directions[0]), text)]
            }
        if self.reading.encoding not in (None, "utf-8"):
            warn("--encoding has no effect on a split, which preproc stored as UTF-8")
        if self.reading.on_invalid != "error":
            warn("--on-invalid has no effect on a split, which preproc stored as UTF-8")
        annotations = {
            stream for reader in (model, *others) for stream in reader.description.annotations
        }
        return self._read_split(model, self.split_name, directions, annotations=annotations)

    def _read_files(self, model: ModelFolder) -> EvalText:
        if not model.translates:
            if self.source:
                raise PreprocError(f"{model.path} is a language model; give only a reference file")
            texts = (_read_aligned([path], self.reading)[0] for path in self.references)
            return EvalText({TARGET: [line for lines in texts for line in lines]})
        if not self.source:
            raise PreprocError("a reference file needs its source file")
        sources, first, *more = _read_aligned([self.source, *self.references], self.reading)
        return EvalText({SOURCE: sources, TARGET: first}, more)

    def _read_split(
        self, model: ModelFolder, split: str, directions: list[Direction], *, annotations: set[str]
    ) -> dict[Direction, list[EvalCorpus]]:
        work = None
        if not model.target.takes_raw_text:
            folder = self._find_data_bin(model)
        elif work := work_folder_at(workdir := self._find_workdir(model)):
            folder = work.data_bin
        else:
            raise PreprocError(f"{workdir} is not a work folder; {OTHER_TEXT}")
        prepared = prepared_sides(work or work_folder_around(folder))
        present = [
            direction
            for direction in directions
            if (
                work.manifest.split_in(split, direction) in work.splits
                if work
                else DataBin(folder, direction, (), prepared).prefixes(split)
            )
        ]
        if present and (
            lacking := [direction for direction in directions if direction not in present]
        ):
            note(f"there is no {split} set for {listed(lacking)}")
        by_direction = {}
        for direction in present or directions[:1]:
            steered = model.towards(direction, None)
            data = DataBin(folder, direction, [*model.description.annotations], prepared)
            text = (
                raw_text(steered, work, split, reading=self.reading, annotations=annotations)
                if work
                else binarized_text(steered, data, split, annotations=annotations)
            )
            parts = work.mixture.parts.get(split, []) if work and work.mixture else []
            by_direction[direction] = [
                corpus._replace(data=data) for corpus in self._corpora(steered, text, parts)
            ]
        return by_direction

    def _corpora(
        self, model: ModelFolder, text: EvalText, parts: Sequence[MixturePart]
    ) -> list[EvalCorpus]:
        """Cut the text into its corpora. A corpus keeps its tag only if the model knows that."""
        corpora = [
            EvalCorpus(part.corpus, part.tag, text.sliced(part.start, part.start + part.lines))
            for part in parts
            if part.direction == model.direction and part.lines
        ] or [EvalCorpus("", None, text)]
        known = model.description.corpus_tags
        tag_names = [
            self.tag if self.tag is not None or corpus.tag not in known else corpus.tag
            for corpus in corpora
        ]
        tags = {
            name: model.stored.choose_tag(name, model.direction)
            for name in dict.fromkeys(tag_names)
        }
        return [
            corpus._replace(tag=tags[name]) for corpus, name in zip(corpora, tag_names, strict=True)
        ]

    def _find_workdir(self, model: ModelFolder) -> Path:
        beside = model.path.absolute().parent
        if self.workdir or (beside / MANIFEST).exists():
            return Path(self.workdir or beside)
        remembered = _remembered_data_bin(model)
        return remembered.parent if remembered else beside

    def _find_data_bin(self, model: ModelFolder) -> Path:
        if self.workdir:
            inner = Path(self.workdir, DATA_BIN)
            return inner if inner.exists() else Path(self.workdir)
        # If the data is gone from where it was, it may have moved with the model.
        return _remembered_data_bin(model) or model.path.absolute().parent / DATA_BIN


def raw_text(
    model: ModelFolder,
    work: WorkFolder,
    split: str,
    *,
    reading: ReadOptions = DEFAULT_READING,
    annotations: Iterable[str] = (),
) -> EvalText:
    """A valid or test set of a work folder as raw text, in the model's current direction."""
    pair_split, sets = work.manifest.split_in(split, model.direction), work.splits
    if pair_split not in sets or split == "train":
        names = [name.replace(".", " for ") for name in sets if without_pair(name) != "train"]
        purpose = "to score" if "train" in sets else f"for {model.direction}"
        others = ", ".join(names) or "none"
        raise PreprocError(f"{work.workdir} has no {split} set {purpose}; it has {others}")
    names = [side.name for side in model.sides]
    if missing := {*names} - ({work.source, work.target} if pair_split == split else {*names}):
        raise PreprocError(f"{work.workdir} has no text in {', '.join(sorted(missing))}")
    named = {stream: annotation_name(model.target.name, stream) for stream in annotations}
    present = {
        stream: name
        for stream, name in named.items()
        if name in work.manifest.raw.get(pair_split, ())
    }
    streams = model.direction.streams | present
    text = _read_raw(work, pair_split, names=streams, reading=reading)
    references_path = work.references(pair_split, model.target.name) if model.translates else None
    more = (
        _read_further_references(references_path, text[TARGET], reading) if references_path else []
    )
    return EvalText(text, more)


def binarized_text(
    model: ModelFolder, data: DataBin, split: str, *, annotations: Iterable[str] = ()
) -> EvalText:
    """A split of a data-bin folder, as lines of subwords."""
    if not data.folder.is_dir():
        raise PreprocError(f"{data.folder} is not a folder; {OTHER_TEXT}")
    # A training set's annotations are in the form that training draws from.
    data = data.with_those_present(() if split.startswith("train") else annotations, split)
    corpus, text = data.require(split), {}
    for stream, sentences in corpus.streams.items():
        if stream in data.annotations:
            stored = read_stored_dictionary(data.dictionary(name := data.names[stream]))
            side = Codec(name, stored, AlreadySegmented())
        elif not has_dictionary_of(data, side := model.codecs[stream]):
            raise PreprocError(f"{data.dictionary(side.name)} is not the model's dictionary")
        text[stream] = side.to_subword_lines(sentences[row] for row in range(len(corpus)))
    text[TARGET] = [
        " ".join(LOST_WORD if token == UNK_TOKEN else token for token in line.split())
        for line in text[TARGET]
    ]
    return EvalText(text)


def listed_paths(paths: StrPath | Iterable[StrPath] | None) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())


def _remembered_data_bin(model: ModelFolder) -> Path | None:
    """The data-bin folder that the model was trained on, if it is still where it was.

    Someone else's model may name any place, so the folder must have the model's dictionaries.
    """
    for folder in remembered_data_bins(model):
        if has_dictionaries_of(folder, model):
            note(f"reading the split from where the model was trained, {folder}")
            return folder
    return None


def _read_raw(
    work: WorkFolder, split: str, *, names: dict[str, str], reading: ReadOptions
) -> dict[str, list[str]]:
    paths = [work.raw(split, name) for name in names.values()]
    sides = [_read_stored_lines(path, reading) for path in paths]
    # The binarized set tells which side is wrong. Without it, lost lines are the likelier fault.
    count = max(map(len, sides))
    with suppress(OSError, PreprocError):
        count = len(IndexedDataset(work.prefix(split, names[TARGET])))
    for path, lines in zip(paths, sides, strict=True):
        _check_count(path, lines, count)
    if not count:
        raise PreprocError(f"{paths[0]} is empty")
    return dict(zip(names, sides, strict=True))


def _read_further_references(path: Path, first: list[str], reading: ReadOptions) -> list[list[str]]:
    """The other translators' references. `first` fills in their gaps, which changes no score."""
    lines = _read_stored_lines(path, reading)
    _check_count(path, lines, len(first))
    columns = zip_longest(*(line.split("\t") for line in lines))
    return [
        [reference or same for reference, same in zip(column, first, strict=True)]
        for column in columns
    ]


def _check_count(path: Path, lines: Sequence[str], count: int) -> None:
    if len(lines) != count:
        raise DamagedFile(path, f"it has {len(lines)} lines, not {count}; {MADE_AGAIN}")


def _read_stored_lines(path: Path, reading: ReadOptions) -> list[str]:
    """The lines of a work folder's file, which is UTF-8 whatever the user's `reading` says."""
    if not path.exists():
        raise PreprocError(f"{path} is missing; {MADE_AGAIN}")
    try:
        lines = list(read_lines(path, RunOptions(reading=reading).for_intermediate_files().reading))
    except PreprocError as error:
        if not os.access(path, os.R_OK):
            raise
        raise DamagedFile(path, f"it is not UTF-8 text in lines; {MADE_AGAIN}") from error
    with open(path, "rb") as file:
        file.seek(max(path.stat().st_size - 1, 0))
        if file.read() not in (b"", b"\n"):
            raise DamagedFile(path, f"its last line is cut short; {MADE_AGAIN}")
    return lines


def _read_aligned(paths: Sequence[StrPath], reading: ReadOptions) -> list[list[str]]:
    sides = [list(read_lines(path, reading)) for path in paths]
    shortest = min(sides, key=len)
    count = len(shortest)
    # Surplus blank lines at the very end shift nothing.
    if any(line.strip() for lines in sides for line in lines[count:]):
        counts = (
            f"{path} has {plural(len(lines), 'line')}"
            for path, lines in zip(paths, sides, strict=True)
        )
        raise PreprocError(f"{', but '.join(counts)}; they must be aligned")
    if not count:
        raise PreprocError(f"{paths[sides.index(shortest)]} is empty")
    return [lines[:count] for lines in sides]
