"""The keys of a recipe, and what follows from them, such as its directions and language pairs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from preproc.corpus.settings import (
    ANY,
    Corpora,
    DataSettings,
    Directions,
    Language,
    Temperature,
    check_split_name,
    corpora_of,
)
from preproc.dataset.mixture import Direction
from preproc.dataset.streams import annotation_name, holds_labels
from preproc.errors import PreprocError, nearest
from preproc.nmt.settings import ModelSettings, TrainingSettings
from preproc.recipe.inheritance import InheritedStep, Parent, StepEntry
from preproc.settings import Count, Names, Positive
from preproc.steps.interfaces.step import Step
from preproc.steps.protected import ProtectSettings
from preproc.text.vocabulary.counts import Dialect
from preproc.text.vocabulary.tags import target_tag

# A recipe's `version` has no effect, except that one above this is refused.
FORMAT_VERSION = 2
MAX_LANGUAGES = 500

# Two languages, in the order of the first direction between them. A language model has one.
Pair = tuple[str, ...]


class BinarizeSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    joined_dictionary: bool = False
    threshold: Count = 0
    size: Positive | None = None
    learn_from: Names = ("train",)
    # Files to use instead of counting, by language.
    dictionaries: dict[str, Path] = {}
    # "counted" is by falling count, as in fairseq. A kind of subword step gives that step's ids.
    ids: str = "counted"
    # In "fairseq", only the tokens that were counted get ids, and any whitespace ends a token.
    dialect: Dialect = "lossless"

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
    # Whether final/ has the training text as one epoch would draw it. By default it does if the
    # recipe has weights or a temperature.
    mixed: bool | None = None

    def __post_init__(self) -> None:
        if self.ids and not {"jsonl", "parquet"} & {*self.formats}:
            raise ValueError("ids go into jsonl or parquet; add one of them to `formats`")
        if self.mixed and {*self.formats} == {"data-bin"}:
            raise ValueError("mixed is for text, jsonl or parquet; add one of them to `formats`")

    @property
    def binarizes(self) -> bool:
        return "data-bin" in self.formats


class RecipeKeys(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A recipe as it is written."""

    version: Positive = FORMAT_VERSION
    # The source and the target, the one language of a language model, or those of `directions`.
    languages: Annotated[tuple[Language, ...], msgspec.Meta(min_length=1, max_length=MAX_LANGUAGES)]
    directions: Directions | None = None
    # Above 1, small languages get more than their share of the subwords and of the batches.
    temperature: Temperature | None = None
    # A span stream for the model to predict, in place of the last language.
    target: str | None = None
    # Whether training keeps the pairs that have a side in a valid or test set.
    keep_overlap: bool = False
    workdir: Path = Path("work")
    # Python files or modules that offer further kinds of step.
    plugins: tuple[str, ...] = ()
    data: DataSettings = DataSettings()
    # The corpora of each split. Training on a data-bin folder from elsewhere needs none.
    splits: dict[str, Corpora] = {}
    protect: ProtectSettings = ProtectSettings()
    # The steps' tables, which `load_recipe` checks against their kinds.
    steps: tuple[Any, ...] = ()
    binarize: BinarizeSettings = BinarizeSettings()
    output: OutputSettings = OutputSettings()
    model: ModelSettings = ModelSettings()
    train: TrainingSettings = TrainingSettings()

    def __post_init__(self) -> None:
        if len({language.lower() for language in self.languages}) < len(self.languages):
            raise ValueError("the two languages need different names, such as en and en_simple")
        if len(self.languages) > 2 and not self.directions:
            raise ValueError(
                "languages: with more than two, say what to train, "
                f'as in directions = [["{self.languages[0]}", "*"]]'
            )
        for split in self.splits:
            check_split_name(split)
        if len(self.languages) == 1 and self.train.translation_metrics:
            key = "valid_metrics" if self.train.choose_by == "nll" else "choose_by"
            raise ValueError(f"train.{key}: a language model has no BLEU or chrF")
        if len(self.languages) == 1 and "encoder" in self.train.freeze:
            raise ValueError("train.freeze: a language model has no encoder")
        if self.target and holds_labels(self.target) and "chrf" in self.train.translation_metrics:
            raise ValueError(f"train: {self.target} is labels, which have no chrF; use bleu")
        for stream in self.model.annotations:
            self._check_annotated(stream)

    def _check_annotated(self, stream: str) -> None:
        setting = f'model.architecture = "{self.model.architecture}"'
        if self.target and holds_labels(self.target):
            raise ValueError(f"{setting} writes words, and finds its {stream}; take `target` out")
        if directions_of(self) != (self.languages,):
            raise ValueError(f"{setting} needs two languages, the source first, and one direction")
        for key in self.train.sampling_rates:
            raise ValueError(
                f"train.{key} cannot go with {setting}, since {stream} count subwords; set it to 0"
            )


class Recipe(RecipeKeys, frozen=True, kw_only=True):
    """A loaded recipe: its checked keys, and what follows from them."""

    steps: tuple[Step, ...]
    # The same steps, each with its place in the recipe or in the model that is fine-tuned.
    entries: tuple[StepEntry, ...]
    # The folder that the recipe's relative paths start from.
    folder: Path
    # The model that `train.init_from` names. Its steps are among `steps`.
    parent: Parent | None = None
    # Whether other models' plug-ins and commands may run.
    trust_code: bool = False
    # The directions to train: those of `directions`, or else the one that `languages` implies.
    trained: tuple[Direction, ...]

    @property
    def inherited_steps(self) -> list[InheritedStep]:
        return [entry.inherited for entry in self.entries if entry.inherited]

    @property
    def source(self) -> str | None:
        """The source language of the first direction. A language model has none."""
        return self.trained[0].source

    @property
    def predicted(self) -> str:
        """The language or stream that the first direction writes."""
        return self.trained[0].target

    @property
    def annotations(self) -> list[str]:
        """The names of the streams that the model reads beside its target."""
        return [annotation_name(self.predicted, stream) for stream in self.model.annotations]

    @property
    def inherited_directions(self) -> list[Direction]:
        """The directions that a fine-tuned multilingual model had before, and keeps."""
        directions = self.parent.directions if self.parent else []
        return directions if len(directions) > 1 else []

    @property
    def model_directions(self) -> tuple[Direction, ...]:
        return (*dict.fromkeys([*self.inherited_directions, *self.trained]),)

    @property
    def is_multilingual(self) -> bool:
        """Whether each language pair has splits of its own."""
        usual = Direction(self.languages[0], self.target or self.languages[-1])
        return self.source is not None and (
            len(self.languages) > 2 or self.model_directions != (usual,)
        )

    @property
    def used_languages(self) -> tuple[str, ...]:
        """The languages that some direction has, among them those of a fine-tuned model."""
        if self.target:
            return self.languages
        used = dict.fromkeys(name for ends in self.model_directions for name in ends if name)
        return (*dict.fromkeys([*(name for name in self.languages if name in used), *used]),)

    @property
    def pairs(self) -> dict[Pair, list[Direction]]:
        """The trained directions by language pair: en-de and de-en both go under ("en", "de")."""
        pairs: dict[Pair, list[Direction]] = {}
        for direction in self.trained:
            pair = self.languages if self.target else (*filter(None, direction),)
            pairs.setdefault(pair[::-1] if pair[::-1] in pairs else pair, []).append(direction)
        return pairs

    @property
    def subword_temperature(self) -> float | None:
        """The temperature that balances the languages of joint subwords."""
        return self.temperature if self.is_multilingual else None

    @property
    def is_mixture(self) -> bool:
        """Whether the work folder and the model keep track of corpora, weights and directions."""
        corpora = (corpus for entry in self.splits.values() for corpus in corpora_of(entry))
        return self.is_multilingual or any(
            corpus.mixing_keys or corpus.transform_keys for corpus in corpora
        )

    @property
    def target_tags(self) -> dict[str, str]:
        """The tag of each target language, such as `<2de>`. A model of one direction has none."""
        directions = self.model_directions if len(self.model_directions) > 1 else ()
        return {target: target_tag(target) for _, target in directions}


def directions_of(keys: RecipeKeys) -> tuple[Direction, ...]:
    """The directions to train: those of `directions`, or else the one that `languages` implies."""
    languages = keys.languages
    named = expanded(keys.directions, languages) if keys.directions else ()
    if named and (len(languages) > 2 or named != (languages,)):
        return named
    return (Direction(languages[0] if len(languages) > 1 else None, keys.target or languages[-1]),)


def expanded(patterns: Directions, languages: Sequence[str]) -> tuple[Direction, ...]:
    """The distinct directions that match patterns such as ["en", "*"]. `*` is any language."""
    directions: list[Direction] = []
    for ends in patterns:
        for name in ends:
            if name not in (*languages, ANY):
                raise PreprocError(
                    f"directions: {name!r} is not in `languages`; {nearest(name, languages)}"
                )
        sources, targets = (languages if name == ANY else [name] for name in ends)
        matching = [Direction(a, b) for a in sources for b in targets if a != b]
        if not matching:
            raise PreprocError(f"directions: {'-'.join(ends)} needs two different languages")
        directions += matching
    return (*dict.fromkeys(directions),)
