"""The text that a model is evaluated or probed on."""

from dataclasses import dataclass
from pathlib import Path

from preproc.dataset.layout import read_dictionary
from preproc.errors import PreprocError
from preproc.files.paths import StrPath
from preproc.files.reader import read_lines
from preproc.nmt.data.codec import Codec
from preproc.nmt.data.data_bin import DataBin, work_folder_at
from preproc.nmt.store.model_folder import ModelFolder
from preproc.text.vocabulary.dictionary import SPECIALS, UNK
from preproc.workdir import DATA_BIN

# For a word that binarizing lost. A noncharacter, so that an <unk> in the output is no match.
LOST_WORD = "\uffff"


@dataclass(frozen=True)
class EvalText:
    # A language model has no sources.
    sources: list[str] | None
    references: list[str]

    def first(self, count: int | None) -> "EvalText":
        return EvalText(self.sources and self.sources[:count], self.references[:count])


@dataclass(frozen=True)
class EvalSet:
    """Which text to score: a split of a work folder, or files."""

    split: str | None
    workdir: StrPath | None
    source: StrPath | None
    reference: StrPath | None

    def __post_init__(self) -> None:
        if (self.source or self.reference) and (self.split or self.workdir):
            raise PreprocError("give a split of a work folder, or files, but not both")
        if self.source and not self.reference:
            raise PreprocError("a source file needs its reference file")

    def read(self, model: ModelFolder) -> EvalText:
        if not self.reference:
            return self._read_split(model, self.split or "test")
        if model.source is None and self.source:
            raise PreprocError(f"{model.path} is a language model; give only a reference file")
        if model.source is not None and not self.source:
            raise PreprocError("a reference file needs its source file")
        return _read_files([path for path in (self.source, self.reference) if path])

    def _read_split(self, model: ModelFolder, split: str) -> EvalText:
        sides = [side for side in (model.source, model.target) if side is not None]
        trained_on = Path(model.description.data_bin)
        beside = model.path.absolute().parent
        if not model.target.takes_raw_text:
            # If the data is gone from where it was, it may have moved with the model.
            moved = not trained_on.exists() and (beside / DATA_BIN).exists()
            workdir = self.workdir or (beside if moved else None)
            folder = Path(workdir, DATA_BIN) if workdir else trained_on
            return _read_binarized(model, sides, folder, split)
        places = [Path(self.workdir)] if self.workdir else [beside, trained_on.parent]
        prepared = next(filter(None, map(work_folder_at, places)), None)
        if prepared is None:
            raise PreprocError(
                f"{places[0]} is not a work folder; give --workdir, or --source and --reference"
            )
        if split not in prepared.splits or split == "train":
            others = ", ".join(name for name in prepared.splits if name != "train") or "none"
            raise PreprocError(f"{prepared.workdir} has no {split} set to score; it has {others}")
        if missing := {side.name for side in sides} - {prepared.source, prepared.target}:
            raise PreprocError(f"{prepared.workdir} has no text in {', '.join(sorted(missing))}")
        return _read_files([prepared.raw(split, side.name) for side in sides])


def _read_files(paths: list[StrPath]) -> EvalText:
    sides = [list(read_lines(path)) for path in paths]
    shorter, longer = min(sides, key=len), max(sides, key=len)
    # Surplus blank lines at the very end shift nothing.
    if any(line.strip() for line in longer[len(shorter) :]):
        counts = (
            f"{path} has {len(lines)} lines" for path, lines in zip(paths, sides, strict=True)
        )
        raise PreprocError(f"{', but '.join(counts)}; they must be aligned")
    if not shorter:
        raise PreprocError(f"{paths[sides.index(shorter)]} is empty")
    del longer[len(shorter) :]
    return EvalText(sides[0] if len(sides) > 1 else None, sides[-1])


def _read_binarized(model: ModelFolder, sides: list[Codec], folder: Path, split: str) -> EvalText:
    if not folder.is_dir():
        raise PreprocError(f"{folder} is not a folder; give --workdir, or --source and --reference")
    data = DataBin(folder, model.description.source, model.description.target)
    corpus = data.require(split)
    texts = []
    for side, sentences in zip(sides, filter(None, (corpus.source, corpus.target)), strict=True):
        if read_dictionary(data.dictionary(side.name)).tokens != side.dictionary.tokens:
            raise PreprocError(f"{data.dictionary(side.name)} is not the model's dictionary")
        texts.append(side.to_subword_lines(sentences[row] for row in range(len(corpus))))
    references = [
        " ".join(LOST_WORD if token == SPECIALS[UNK] else token for token in line.split())
        for line in texts[-1]
    ]
    return EvalText(texts[0] if len(texts) > 1 else None, references)
