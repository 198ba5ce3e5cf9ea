"""The steps of a fine-tuned model, among the recipe's own.

A recipe may repeat a step of the model, to say where it belongs or because it is a copy of the
model's recipe. The steps that it does not repeat come as late as they can.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec

from preproc.errors import DamagedFile, PreprocError
from preproc.files.versioned import FileName
from preproc.recipe.parent import Parent
from preproc.steps import pipeline
from preproc.steps.bound import BoundStep
from preproc.steps.context import StepContext
from preproc.steps.interfaces.line import LineStep
from preproc.steps.interfaces.step import Step

# They say where a step applies or what it learns from, and nothing of what the model expects.
PLACING_KEYS = ("do", "name", "splits", "learn_from")


@dataclass(frozen=True)
class InheritedStep:
    label: str
    # By language.
    bound: dict[str, BoundStep]
    # By name.
    files: dict[str, bytes]
    # Tokens that need ids, whether or not the new text has them.
    new_symbols: tuple[str, ...] = ()

    @property
    def step(self) -> LineStep:
        return next(iter(self.bound.values())).step


class Inheritance:
    def __init__(self, parent: Parent, tables: Iterable[Any], own: Iterable[Step]) -> None:
        self.parent = parent
        # All steps in their order, and which of those are the model's, by their index.
        self.steps: list[Step] = []
        self.inherited: dict[int, InheritedStep] = {}
        # Each step's place in the recipe's file, if it has one.
        self.places: list[str] = []
        self._waiting = _stored_steps(parent)
        self._unrepeated = [*self._waiting]
        for number, (table, step) in enumerate(zip(tables, own, strict=True), 1):
            self._add(table, step, f"steps.{number}")
        while self._waiting:
            self._inherit(self._waiting.pop(0))

    def _add(self, table: dict[str, Any], step: Step, place: str) -> None:
        is_for_new = step.languages and {*self.parent.languages}.isdisjoint(step.languages)
        if isinstance(step, LineStep) and self.parent.pipeline and not is_for_new:
            if stored := next((it for it in self._unrepeated if _is_repeated(it, step)), None):
                self._repeat(table, step, stored, place)
                return
            if step.shapes_tokens:
                labels = ", ".join(it.label for it in _stored_steps(self.parent)) or "none"
                raise PreprocError(
                    f"{place}.do: a further {step.kind} step would make other tokens than "
                    f"{self.parent.folder} knows; take it out (the model's steps: {labels})"
                )
        self.steps.append(step)
        self.places.append(place)

    def _repeat(
        self, table: dict[str, Any], step: LineStep, stored: InheritedStep, place: str
    ) -> None:
        self._unrepeated.remove(stored)
        self._check_keys(table, step, stored, place)
        if stored not in self._waiting:
            at = next(at for at, it in self.inherited.items() if it is stored)
            for later in (it for index, it in self.inherited.items() if index > at):
                if later not in self._unrepeated and later.bound.keys() & stored.bound.keys():
                    raise PreprocError(
                        f"{place}.do: {self.parent.folder} has {stored.label} before "
                        f"{later.label}; keep that order"
                    )
        else:
            while (earlier := self._waiting.pop(0)) is not stored:
                self._inherit(earlier)
            at = self._inherit(stored)
        self.steps[at] = msgspec.structs.replace(self.steps[at], name=step.name, splits=step.splits)
        self.inherited[at] = replace(_with_symbols(stored, step), label=step.name or stored.label)
        self.places[at] = place

    def _inherit(self, stored: InheritedStep) -> int:
        languages = stored.step.languages and (*stored.bound,)
        self.inherited[at := len(self.steps)] = stored
        self.steps.append(
            msgspec.structs.replace(stored.step, name=None, splits=None, languages=languages)
        )
        self.places.append("train.init_from")
        return at

    def _check_keys(
        self, table: dict[str, Any], step: LineStep, stored: InheritedStep, place: str
    ) -> None:
        given, own = _values(step), _values(stored.step)
        # A step that changes no token may well be meant as a second of its kind.
        remedy = "" if stored.step.shapes_tokens else ", or give a further step a `name` of its own"
        free = (*PLACING_KEYS, "symbols") if step.own_symbols else PLACING_KEYS
        for key in (key for key in table if key not in free):
            if key == "languages":
                given[key], own[key] = sorted(step.languages or ()), sorted(stored.bound)
            if isinstance(given.get(key), Path):
                if not self._has_same_files(step, stored):
                    raise PreprocError(
                        f"{place}.{key} is not the file that {self.parent.folder} has; "
                        "take the key out"
                    )
            elif given.get(key) != own.get(key):
                raise self.parent.contradiction(
                    f"{place}.{key}", given.get(key), own.get(key), remedy
                )

    def _has_same_files(self, step: Step, stored: InheritedStep) -> bool:
        context = StepContext(languages=(*stored.bound,), protected=self.parent.protected)
        return all(
            resource.original in (None, stored.files.get(bound.files.get(resource.role, "")))
            for resource in step.resources(context)
            for bound in stored.bound.values()
        )


def _stored_steps(parent: Parent) -> list[InheritedStep]:
    """The languages' lists of steps as one."""
    if (stored := parent.pipeline) is None:
        return []
    order = TopologicalSorter[str]()
    by_label: dict[str, dict[str, BoundStep]] = {}
    for language, side in stored.description.steps.items():
        for bound in side:
            order.add(bound.label)
            stored.check_files(bound)
            # Its code is looked for as the model would. Up to 0.2.0, a pipeline named the place.
            named = bound.recipe_folder or stored.description.recipe_folder or ""
            start = (
                named if os.path.isdir(named) else os.path.abspath(parent.folder / pipeline.FOLDER)
            )
            placed = msgspec.structs.replace(
                bound, recipe_folder=start if bound.step.own_code else None
            )
            by_label.setdefault(bound.label, {})[language] = placed
        for earlier, later in pairwise(side):
            order.add(later.label, earlier.label)
    try:
        labels = [*order.static_order()]
        for label in labels:
            msgspec.convert(label, FileName)
    except (CycleError, msgspec.ValidationError):
        path = parent.folder / pipeline.FOLDER / pipeline.FILE_NAME
        raise DamagedFile(path, "its steps' labels are not a recipe's") from None
    return [
        InheritedStep(
            label,
            by_label[label],
            {
                name: stored.read(name)
                for it in by_label[label].values()
                for name in it.files.values()
            },
        )
        for label in labels
    ]


def _is_repeated(stored: InheritedStep, step: LineStep) -> bool:
    own = stored.step
    if step.kind != own.kind or step.corpora:
        return False
    if own.shapes_tokens:
        return not stored.bound.keys().isdisjoint(step.languages or stored.bound)
    same_place = step.splits in (None, own.splits) and step.languages in (None, own.languages)
    return same_place and step.name in (None, stored.label)


def _values(step: Step) -> dict[str, Any]:
    """By the recipe's keys."""
    fields = {
        field.encode_name: getattr(step, field.name) for field in msgspec.structs.fields(step)
    }
    return step.own_settings() | fields


def _with_symbols(stored: InheritedStep, repeated: LineStep) -> InheritedStep:
    if not (symbols := repeated.own_symbols):
        return stored
    files = {name: repeated.add_symbols(content) for name, content in stored.files.items()}
    return replace(stored, files=files, new_symbols=symbols)
