"""The contexts that a recipe's steps run in, and the files that they have learned."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from preproc.recipe.schema import Recipe
from preproc.steps import pipeline
from preproc.steps.bound import BoundStep
from preproc.steps.context import StepContext
from preproc.steps.protected import Protected
from preproc.text.languages import language_code
from preproc.text.transform import TransformSpec


class StepContexts:
    """Makes each step's `StepContext`, cache key and transforms.

    Learned files do not exist while planning, so only a running task may call what reads them.
    """

    def __init__(self, recipe: Recipe, protected: Protected) -> None:
        # What `--device` says, for the steps that run a model.
        self.device: str | None = None
        # Cached, so that an unknown language is warned of once.
        self.language_code = cache(language_code)
        self._folder = recipe.workdir / pipeline.FOLDER
        self._common = StepContext(
            protected=protected,
            recipe_folder=recipe.folder.absolute(),
            resource_folder=self._folder.absolute(),
        )

    def context(self, languages: Sequence[str], label: str = "") -> StepContext:
        return replace(self._common, label=label, languages=(*languages,), device=self.device)

    def cache_keys(self, steps: Iterable[BoundStep], language: str) -> list[object]:
        return [step.cache_key(self.context([language])) for step in steps]

    def learned(self, name: str) -> Path:
        """The path of a step's resource, such as `bpe.codes`."""
        return self._folder / name

    def learned_by(self, steps: Iterable[BoundStep]) -> tuple[Path, ...]:
        """The paths of all these steps' resources."""
        return tuple(self.learned(name) for step in steps for name in step.files.values())

    def read_learned(self, name: str) -> bytes:
        return self.learned(name).read_bytes()

    def step_context(self, step: BoundStep, language: str) -> StepContext:
        """A context that holds the content of the step's learned files."""
        return self.context([language], step.label).with_files(step.files, self.read_learned)

    def specs(
        self, steps: Iterable[BoundStep], language: str, *, undo: bool = False
    ) -> list[TransformSpec]:
        """The steps' transforms or their inverses, with their learned files read."""
        return [step.spec(self.context([language]), self.read_learned, undo) for step in steps]
