"""Back-translation and distillation: a model, the teacher, writes a corpus's other side."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import msgspec

from preproc.corpus.settings import kind_of
from preproc.dataset.layout import dictionary_path
from preproc.dataset.mixture import Direction, listed
from preproc.engine.runner import run
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of, stamp_of
from preproc.nmt import require_torch
from preproc.nmt.search.requests import Search
from preproc.nmt.store import WEIGHTS
from preproc.nmt.store.stored_model import StoredModel, is_trained_in
from preproc.recipe.corpus_transforms.interface import CorpusTransform, TransformJob, WayBack
from preproc.recipe.schema import Pair, Recipe
from preproc.settings import convert
from preproc.stages.lines import LinePass, LineStage
from preproc.steps import pipeline
from preproc.steps.interfaces.line import LineStep
from preproc.steps.interfaces.subword import SubwordStep
from preproc.text.languages import closest_name, script_of
from preproc.text.sentencepiece.spelling import SPACE_MARK

# Raise this when a fix changes what a model writes, so that the cache translates again.
REVISION = 2
CASED_SCRIPTS = {"Latn", "Cyrl", "Grek", "Armn", "Copt", "Adlm"}
# A word that no truecaser knows. If it comes back in lower case, one of a model's steps lowercases.
CAPITALS = "TEANIS"
# How many of a dictionary's most frequent tokens are searched for the marks of subwords.
FREQUENT_TOKENS = 100


class TranslationSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The table of `translate_with`. An unset key has the default of `preproc translate`."""

    # A bare string in place of the table stands for this key.
    model: Path
    beam: int | None = None
    length_penalty: float | None = None
    top_k: int | None = None
    temperature: float | None = None
    seed: int | None = None
    # One of the corpus tags that the teacher was trained with.
    tag: str | None = None
    # False gives the model each line whole, as `--no-split` does.
    split: bool = True


class Teacher(StoredModel):
    """The model that translates a corpus, and how it searches."""

    def __init__(self, value: Any, recipe: Recipe) -> None:
        table = {"model": value} if isinstance(value, str) else value
        keys = msgspec.structs.asdict(convert(table, TranslationSettings, recipe.folder))
        folder, self.tag, self.trust_code = keys.pop("model"), keys.pop("tag"), recipe.trust_code
        self.split: bool = keys.pop("split")
        self.search = Search(**{key: keys[key] for key in keys if keys[key] is not None})
        if keys["seed"] is not None and self.search.top_k is None:
            raise PreprocError("seed applies to sampling, so it needs top_k")
        if is_trained_in(folder, recipe.workdir):
            raise PreprocError("it is the model that this recipe would write; use a copy")
        super().__init__(folder, trust_code=recipe.trust_code)
        self.check_has_weights()
        if self.pipeline is None:
            raise PreprocError(
                f"{self.folder} takes subwords, as it was trained on a bare data-bin folder"
            )
        self.pipeline.check_trusted()

    def direction(self, source: str, target: str) -> Direction | None:
        """The model's direction between these languages, for which it may have other names."""
        ends = tuple(closest_name(name, self.description.languages) for name in (source, target))
        return next((known for known in self.description.directions if known == ends), None)

    def files(self) -> list[Path]:
        """The files that the model's translations depend on."""
        dictionaries = (
            Path(dictionary_path(self.folder, name)) for name in self.description.languages
        )
        steps = sorted(filter(os.path.isfile, (self.folder / pipeline.FOLDER).iterdir()))
        return [self.folder / WEIGHTS, *dictionaries, *steps]

    def writes_lower_case(self, name: str, student: Sequence[LineStep]) -> bool:
        """Whether the model writes the language `name` in lower case, and `student` does not."""
        stored = self.pipeline
        assert stored
        if any(step.lowercases for step in student):
            return False
        # If both run the user's code, that may lowercase in both.
        if stored.lowercases(name) or (
            stored.user_code and any(step.user_code for step in student)
        ):
            return stored.lowercases(name)
        (round_trip,) = stored.decode(stored.encode([f"a {CAPITALS} a"], name), name)
        return CAPITALS.lower() in round_trip

    def writes_subwords(self, name: str) -> bool:
        """Whether the model was trained on ready-made subwords, and has no step that joins them."""
        assert self.pipeline
        frequent = self.dictionary(name).tokens[:FREQUENT_TOKENS]
        marked = sum(token.endswith("@@") or token.startswith(SPACE_MARK) for token in frequent)
        steps = [bound.step for bound in self.pipeline.description.steps.get(name, [])]
        may_join = any(isinstance(step, SubwordStep) or step.user_code for step in steps)
        return marked > len(frequent) / 10 and not may_join


class CorpusTranslation(CorpusTransform):
    title, label = "translate", "translated"
    adds_language = keeps_rows = True

    def __init__(self, teacher: Teacher, direction: Direction, language: str) -> None:
        """`language` is the recipe's name for the direction's target."""
        self._teacher, self._direction = teacher, direction
        description = teacher.description
        self._tag = teacher.choose_tag(teacher.tag, direction)
        self.new_columns, self.dependencies = [language], teacher.files()
        model = description.model, description.tags, len(description.directions)
        cutting = teacher.split, description.paragraphs, description.longest_source
        self.cache_key = REVISION, model, cutting, direction, self._tag, teacher.search

    @classmethod
    def for_pairs(
        cls, value: Any, recipe: Recipe, split: str, languages: Sequence[str], pairs: Sequence[Pair]
    ) -> dict[Pair, Self]:
        if kind_of(split) != "train":
            raise PreprocError("only training corpora take it; list the corpus under train")
        if recipe.source is None:
            raise PreprocError("a language model has no source")
        if len(languages) > 1:
            raise PreprocError(
                f"the corpus has {' and '.join(languages)}; name the one to translate, "
                f'as in languages = ["{languages[-1]}"]'
            )
        teacher, source = Teacher(value, recipe), languages[0]
        targets = {pair: name for pair in pairs for name in pair if source in {*pair} - {name}}
        if not targets:
            raise PreprocError(f"none of the corpus's directions has {source}")
        transforms = {}
        for pair, target in targets.items():
            if direction := teacher.direction(source, target):
                _check_suits(teacher, direction.target, recipe, pair, target)
                transforms[pair] = cls(teacher, direction, target)
        if not transforms:
            raise PreprocError(
                f"it needs a model from {source} into {' or '.join(targets.values())}, and "
                f"{teacher.folder} has {listed(teacher.description.directions)}"
            )
        return transforms

    def run(self, job: TransformJob) -> WayBack:
        require_torch()
        from preproc.nmt.inference.synthesis import TranslationSpec

        spec = TranslationSpec(
            model=os.path.abspath(self._teacher.folder),
            stamps=digest_of(self.cache_key, *map(stamp_of, self.dependencies)),
            direction=self._direction,
            tag=self._tag,
            search=self._teacher.search,
            split=self._teacher.split,
            trust_code=self._teacher.trust_code,
            device=job.device,
        )
        stage = LineStage([LinePass([spec])])
        outcome = run(stage, [*job.inputs.values()], [*job.outputs.values()], job.options)
        return WayBack(range(outcome.lines))


def _check_suits(teacher: Teacher, name: str, recipe: Recipe, pair: Pair, language: str) -> None:
    """Refuse a teacher whose output is not the kind of text that the recipe's steps take.

    `name` is the teacher's name for the `language` that it writes.
    """
    splits = {"train", f"train.{'-'.join(pair)}"}
    # The line-wise steps that all of the pair's training text in that language gets.
    student = [
        step
        for step in recipe.steps
        if isinstance(step, LineStep)
        and language in (step.languages or [language])
        and splits.intersection(step.splits or splits)
        and not step.corpora
    ]
    if script_of(language) in {None, *CASED_SCRIPTS} and teacher.writes_lower_case(name, student):
        # A recipe that fine-tunes cannot add that step.
        remedy = f', or begin `steps` with {{ do = "lowercase", languages = ["{language}"] }}'
        raise PreprocError(
            f"{teacher.folder} writes {language} in lower case, and this recipe keeps its case; "
            f"use a cased model{'' if recipe.parent else remedy}"
        )
    if any(isinstance(step, SubwordStep) for step in student) and teacher.writes_subwords(name):
        raise PreprocError(
            f"{teacher.folder} writes subwords, as its training text was split already, and this "
            "recipe would split them again; use a model that was trained on raw text"
        )


KIND = CorpusTranslation
