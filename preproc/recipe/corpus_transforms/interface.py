"""The interface of a corpus transform: rows in and other rows out, before any step."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from preproc.corpus.formats.interface import RejectedUnit
from preproc.corpus.settings import CorpusSettings
from preproc.engine.options import RunOptions
from preproc.files.paths import StrPath
from preproc.recipe.schema import Pair, Recipe


class TransformJob(NamedTuple):
    # Files with a line for each row, by language or by the name of a further column.
    inputs: Mapping[str, StrPath]
    outputs: dict[str, Path]
    options: RunOptions
    # What the user gave as --device.
    device: str | None
    # A folder for files that are needed only until the `WayBack` has been read.
    scratch: Path


class WayBack(NamedTuple):
    """How a transform's output relates to its input, whose lines count from 0."""

    # The input line of each output line, never falling. [0, 0, 2] splits line 0 and omits line 1.
    # `origins` is read once, so it may be a stream.
    origins: Iterable[int]
    # What was left out, for rejected.tsv, in the order of the input lines, which are the `row`s.
    rejected: Sequence[RejectedUnit] = ()
    # Counts for the report.
    figures: Mapping[str, int] = {}


class CorpusTransform(ABC):
    """Rewrites one corpus for one language pair, as a cached task."""

    # The words for the task and for its files, such as "translate" and "translated".
    title: ClassVar[str]
    label: ClassVar[str]
    # Whether it takes a corpus in one language, and writes the pair's other language.
    adds_language: ClassVar[bool] = False
    # Whether the rows stay, so that it writes only `new_columns`. If not, it rewrites each input.
    keeps_rows: ClassVar[bool] = False
    # A slow transform reads and writes plain UTF-8, which is kept. A fast one must change the rows,
    # and use the engine: it gets the user's files, and its output may be compressed.
    is_slow: ClassVar[bool] = True

    # The language or the further columns that it adds.
    new_columns: Sequence[str] = ()
    # What the output depends on besides the corpus: files, and a value whose repr is hashed.
    dependencies: Sequence[Path] = ()
    cache_key: object

    @classmethod
    def for_pairs(
        cls, value: Any, recipe: Recipe, split: str, languages: Sequence[str], pairs: Sequence[Pair]
    ) -> Mapping[Pair, Self]:
        """Check the value of the corpus's key. Return a transform for each pair that it serves.

        The corpus is listed under `split` and has `languages`. `pairs` are those that may get it.
        A transform that a step turns on has no such key.
        """
        raise NotImplementedError

    @abstractmethod
    def run(self, job: TransformJob) -> WayBack:
        """Write each of `job.outputs`, all with the same number of lines."""


def transforms_of(corpus: CorpusSettings) -> dict[str, tuple[type[CorpusTransform], Any]]:
    """Each transform's kind and the value of its key, by key, in the order in which they run."""
    return {
        key: (importlib.import_module(f"{__package__}.{key}").KIND, getattr(corpus, key))
        for key in corpus.transform_keys
    }
