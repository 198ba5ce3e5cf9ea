"""Planning the side of a corpus that a model writes: back-translation and distillation."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import msgspec

from preproc.corpus.settings import CorpusSettings, TranslationSettings
from preproc.dataset.layout import dictionary_path, read_stored_dictionary
from preproc.dataset.mixture import Direction, listed
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of, stamp_of
from preproc.files.options import ReadOptions
from preproc.nmt import require_torch
from preproc.nmt.search.requests import Search
from preproc.nmt.store import WEIGHTS
from preproc.nmt.store.description import ModelDescription
from preproc.nmt.store.steering import Steering
from preproc.recipe.directions import Pair
from preproc.recipe.plan.corpora import CorpusLines
from preproc.recipe.plan.graph import Plan
from preproc.recipe.plan.mixture.teacher_text import case_problem, subword_problem, training_steps
from preproc.recipe.plan.task import TaskContext, TaskResult
from preproc.recipe.schema import Recipe
from preproc.steps import pipeline
from preproc.steps.pipeline import Pipeline
from preproc.text.languages import closest_name

# Raise it when a fix changes what a model writes.
REVISION = 1


@dataclass(frozen=True, kw_only=True)
class Teacher:
    """The model that translates a corpus. Its weights are left to the workers."""

    folder: Path
    description: ModelDescription
    steps: Pipeline
    # The language that the corpus has.
    given: str
    search: Search
    tag: str | None
    trust_code: bool

    @classmethod
    def of(cls, corpus: CorpusSettings, languages: Sequence[str], recipe: Recipe) -> "Teacher":
        given = corpus.translate_with
        settings = (
            given
            if isinstance(given, TranslationSettings)
            else TranslationSettings(model=given or "")
        )
        keys = {k: v for k, v in msgspec.structs.asdict(settings).items() if v is not None}
        name, tag = keys.pop("model"), keys.pop("tag", None)
        try:
            if len(languages) > 1:
                raise PreprocError(
                    f"the corpus has {' and '.join(languages)}; name the one to translate, "
                    f'as in languages = ["{languages[-1]}"]'
                )
            if not name or "\0" in name:
                raise PreprocError("expected a model folder")
            folder = recipe.folder / os.path.expanduser(name)
            if os.path.realpath(folder) == os.path.realpath(recipe.workdir / "model"):
                raise PreprocError("it is the model that this recipe would write; use a copy")
            search = Search(**keys)
            if "seed" in keys and search.top_k is None:
                raise PreprocError("seed applies to sampling, so it needs top_k")
            description, steps = _usable_model(folder, trust_code=recipe.trust_code)
        except PreprocError as error:
            raise PreprocError(f"translate_with: {error}") from None
        return cls(
            folder=folder,
            description=description,
            steps=steps,
            given=languages[0],
            search=search,
            tag=tag,
            trust_code=recipe.trust_code,
        )

    def direction_for(self, pair: Pair) -> Direction | None:
        """In the model's own names for the languages."""
        if self.given not in pair:
            return None
        ends = self.given, *(each for each in pair if each != self.given)
        own = [closest_name(name, self.description.languages) for name in ends]
        return next((it for it in self.description.directions if [*it] == own), None)

    def serves(self, pair: Pair) -> bool:
        return self.direction_for(pair) is not None

    def check_suits(self, pair: Pair, recipe: Recipe) -> None:
        direction = self.direction_for(pair)
        assert direction
        (language,), name = (each for each in pair if each != self.given), direction.target
        student = training_steps(recipe.steps, language, f"train.{'-'.join(pair)}")
        dictionary = read_stored_dictionary(dictionary_path(self.folder, name))
        problem = case_problem(self.steps, name, student, language)
        if problem and not recipe.inheritance:  # a fine-tuned model cannot add that step
            problem += f', or begin `steps` with {{ do = "lowercase", languages = ["{language}"] }}'
        if problem := problem or subword_problem(self.steps, name, dictionary, student):
            raise PreprocError(f"translate_with: {self.folder} {problem}")

    def why_unused(self, pairs: Sequence[Pair]) -> str:
        others = [
            name for pair in pairs if self.given in pair for name in pair if name != self.given
        ]
        if not others:
            return f"none of its directions has {self.given}"
        return (
            f"translate_with needs a model from {self.given} into {' or '.join(others)}, and "
            f"{self.folder} has {listed(self.description.directions)}"
        )

    @property
    def files(self) -> list[Path]:
        """Those that its translations depend on."""
        folder, description = self.folder, self.description
        dictionaries = (Path(dictionary_path(folder, name)) for name in description.languages)
        steps = sorted(filter(os.path.isfile, (folder / pipeline.FOLDER).iterdir()))
        return [folder / WEIGHTS, *dictionaries, *steps]


def _usable_model(folder: Path, *, trust_code: bool) -> tuple[ModelDescription, Pipeline]:
    description = ModelDescription.read(folder)
    description.check_files(folder)
    if not (folder / WEIGHTS).exists():
        raise PreprocError(f"{folder} has no {WEIGHTS}; train it until it saves")
    if not description.preprocessed:
        raise PreprocError(f"{folder} takes subwords, as it was trained on a bare data-bin folder")
    steps = Pipeline.load(folder / pipeline.FOLDER)
    steps.trusted = trust_code
    steps.check_trusted()
    return description, steps


def plan_translation(
    plan: Plan, corpus: CorpusLines, teacher: Teacher, *, pair: Pair, split: str
) -> CorpusLines:
    """Return the corpus with both its sides."""
    direction = teacher.direction_for(pair)
    assert direction
    tag = Steering(teacher.description, teacher.folder).tag(teacher.tag, direction)
    (written,) = (each for each in pair if each != teacher.given)
    files = _files_for(plan, corpus, given=teacher.given, written=written)
    given, output = files.values()
    model = teacher.description.model, teacher.description.tags, len(teacher.description.directions)

    # So that the slow task depends on the text alone, however the recipe comes to read it.
    @plan.task(
        f"copy {corpus.name}",
        split,
        [teacher.given],
        inputs=corpus.inputs,
        texts={given: teacher.given},
        corpus=corpus.source,
        key=corpus.cache_key,
    )
    def copy(context: TaskContext) -> TaskResult:
        return context.write_sides([*corpus.files.values()], [[]], [given], reading=corpus.reading)

    @plan.task(
        f"translate {corpus.name}",
        split,
        files,
        inputs=[given, *teacher.files],
        texts={output: written},
        key=(REVISION, model, direction, tag, teacher.search),
    )
    def translate(context: TaskContext) -> TaskResult:
        require_torch()
        from preproc.nmt.inference.synthesis import TranslationSpec

        spec = TranslationSpec(
            model=os.path.abspath(teacher.folder),
            stamps=digest_of(*map(stamp_of, teacher.files)),
            direction=direction,
            tag=tag,
            search=teacher.search,
            trust_code=teacher.trust_code,
            device=plan.contexts.device,
        )
        return context.write_sides([given], [[spec]], [output])

    reading = ReadOptions("utf-8", max_line_bytes=corpus.reading.max_line_bytes)
    inputs = (*files.values(),)
    return replace(corpus, files={**files}, inputs=inputs, reading=reading, synthetic=written)


def _files_for(plan: Plan, corpus: CorpusLines, *, given: str, written: str) -> dict[str, Path]:
    """Named for the corpus's files, and not for its place, which an edit of the recipe changes."""
    source = corpus.source
    names = [os.path.relpath(str(path), source.folder) for shard in source.shards for path in shard]
    for number in count():
        own = digest_of(names, source.request.skip, source.request.limit, written, number)[:12]
        files = {it: plan.paths.part("train", "translated", own, it) for it in (given, written)}
        if files[written] not in plan.writers:
            break
    return files
