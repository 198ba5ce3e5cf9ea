"""The keys of a recipe."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from preproc.corpus.settings import Corpora, DataSettings, Language, check_split_name
from preproc.nmt.settings import ModelSettings, TrainingSettings
from preproc.recipe.inheritance import Inheritance
from preproc.settings import Count, Names, Positive
from preproc.steps.interface import Step
from preproc.steps.protected import ProtectSettings

# Version 2 writes rejected.tsv for spreadsheets. A recipe that names no version has version 1.
FORMAT_VERSION = 2


class BinarizeSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    joined_dictionary: bool = False
    threshold: Count = 0
    size: Positive | None = None
    learn_from: Names = ("train",)
    # Files to use instead of counting, by language.
    dictionaries: dict[str, Path] = {}
    # By falling count, as in fairseq, or those that a kind of step has of its own.
    ids: Literal["counted", "sentencepiece"] = "counted"

    def __post_init__(self) -> None:
        if self.ids != "counted" and (self.threshold or self.size or self.dictionaries):
            raise ValueError(f'ids = "{self.ids}" takes no threshold, size or dictionaries')


class OutputSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    formats: Annotated[
        tuple[Literal["data-bin", "text", "jsonl", "parquet"], ...], msgspec.Meta(min_length=1)
    ] = ("data-bin",)
    # Whether JSONL and Parquet hold each text's ids too.
    ids: bool = False
    # What becomes of the text between the steps, in the train and mono splits.
    intermediate: Literal["keep", "compress", "drop"] = "keep"

    def __post_init__(self) -> None:
        if self.ids and not {"jsonl", "parquet"} & {*self.formats}:
            raise ValueError("ids go into jsonl or parquet; add one of them to `formats`")

    @property
    def binarizes(self) -> bool:
        return "data-bin" in self.formats


class RecipeKeys(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    version: Positive = 1
    # The source and the target, or the one language of a language model.
    languages: Annotated[tuple[Language, ...], msgspec.Meta(min_length=1, max_length=2)]
    # A span stream for the model to predict, in place of the last language.
    target: str | None = None
    workdir: Path = Path("work")
    # Python files or modules that offer further kinds of step.
    plugins: tuple[str, ...] = ()
    data: DataSettings = DataSettings()
    # Not needed to train on a data-bin folder from elsewhere.
    splits: dict[str, Corpora] = {}
    protect: ProtectSettings = ProtectSettings()
    # Tables, each of which is checked against its own kind.
    steps: tuple[Any, ...] = ()
    binarize: BinarizeSettings = BinarizeSettings()
    output: OutputSettings = OutputSettings()
    model: ModelSettings = ModelSettings()
    train: TrainingSettings = TrainingSettings()

    def __post_init__(self) -> None:
        if len({language.lower() for language in self.languages}) < len(self.languages):
            raise ValueError("the two languages need different names, such as en and en_simple")
        for split in self.splits:
            check_split_name(split)
        if len(self.languages) == 1 and self.train.translation_metrics:
            key = "valid_metrics" if self.train.choose_by == "nll" else "choose_by"
            raise ValueError(f"train.{key}: a language model has no BLEU or chrF")
        if len(self.languages) == 1 and "encoder" in self.train.freeze:
            raise ValueError("train.freeze: a language model has no encoder")


class Recipe(RecipeKeys, frozen=True, kw_only=True):
    steps: tuple[Step, ...]
    # Where its paths start.
    folder: Path
    # What `train.init_from` brings. Its steps are among `steps`.
    inheritance: Inheritance | None = None

    @property
    def source(self) -> str | None:
        """A language model has none."""
        return self.languages[0] if len(self.languages) > 1 else None

    @property
    def predicted(self) -> str:
        """The language or stream that the model writes."""
        return self.target or self.languages[-1]
