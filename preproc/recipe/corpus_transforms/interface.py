"""The interface of a corpus transform: rows in and other rows out, before any step."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from preproc.corpus.formats.interface import RejectedUnit
from preproc.corpus.settings import CorpusSettings
from preproc.engine.options import RunOptions
from preproc.recipe.schema import Pair, Recipe


class TransformJob(NamedTuple):
    # Files of UTF-8 with a line for each row, by language or by the name of a further column.
    inputs: dict[str, Path]
    outputs: dict[str, Path]
    options: RunOptions
    # What the user gave as --device.
    device: str | None


class WayBack(NamedTuple):
    """How a transform's output relates to its input, whose lines count from 0."""

    # The input line of each output line, never falling. [0, 0, 2] splits line 0 and omits line 1.
    origins: Sequence[int]
    # What was left out, for rejected.tsv, in the order of the input lines, which are the `row`s.
    rejected: Sequence[RejectedUnit] = ()


class CorpusTransform(ABC):
    """Rewrites one corpus for one language pair, as a cached task."""

    # The words for the task and for its files, such as "translate" and "translated".
    title: ClassVar[str]
    label: ClassVar[str]
    # Whether it takes a corpus in one language, and writes the pair's other language.
    adds_language: ClassVar[bool] = False
    # Whether the rows stay, so that it writes only `new_columns`. If not, it rewrites each input.
    keeps_rows: ClassVar[bool] = False

    # The language or the further columns that it adds.
    new_columns: Sequence[str] = ()
    # What the output depends on besides the corpus: files, and a value whose repr is hashed.
    dependencies: Sequence[Path] = ()
    cache_key: object

    @classmethod
    @abstractmethod
    def for_pairs(
        cls, value: Any, recipe: Recipe, split: str, languages: Sequence[str], pairs: Sequence[Pair]
    ) -> Mapping[Pair, Self]:
        """Check the value of the corpus's key. Return a transform for each pair that it serves.

        The corpus is listed under `split` and has `languages`. `pairs` are those that may get it.
        """

    @abstractmethod
    def run(self, job: TransformJob) -> WayBack:
        """Write each of `job.outputs`, all with the same number of lines."""


def transforms_of(corpus: CorpusSettings) -> dict[str, tuple[type[CorpusTransform], Any]]:
    """Each transform's kind and the value of its key, by key, in the order in which they run."""
    return {
        key: (importlib.import_module(f"{__package__}.{key}").KIND, getattr(corpus, key))
        for key in corpus.transform_keys
    }
