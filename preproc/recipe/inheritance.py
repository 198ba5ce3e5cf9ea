"""The steps of a recipe that fine-tunes a model: the model's whole pipeline, and the added steps.

A step of the recipe that repeats one of the model's is a *marker*. It learns nothing, and only
names a place: each added step runs after the last marker above it, or else first. For a model with
tokenize, truecase and bpe, the recipe [repair, truecase, clean] runs as
[repair, tokenize, truecase, clean, bpe].
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from preproc.errors import DamagedFile, PreprocError
from preproc.files.stored.versioned import FileName
from preproc.recipe.parent import Parent
from preproc.steps import pipeline
from preproc.steps.bound import BoundStep
from preproc.steps.context import StepContext
from preproc.steps.interfaces.line import LineStep
from preproc.steps.interfaces.step import Step
from preproc.steps.interfaces.subword import SubwordStep

# The keys that a marker may set freely, since they do not change what the model expects.
FREE_KEYS = ("do", "name", "splits", "learn_from")


@dataclass(frozen=True)
class InheritedStep:
    """One step of the model's pipeline, with all that it has learned."""

    label: str
    # By language.
    bound: dict[str, BoundStep]
    # The content of its files, by name.
    files: dict[str, bytes]
    # The symbols that a marker adds. They get ids whether or not the new text has them.
    new_symbols: tuple[str, ...] = ()

    @property
    def step(self) -> LineStep:
        return next(iter(self.bound.values())).step

    def placed(self, name: str | None = None, splits: tuple[str, ...] | None = None) -> LineStep:
        """The step's settings, with the keys that say where it applies in the new recipe."""
        languages = self.step.languages and (*self.bound,)
        return msgspec.structs.replace(self.step, name=name, splits=splits, languages=languages)


class StepEntry(NamedTuple):
    """A step that the recipe runs, and where it comes from."""

    # What messages call it, such as `steps.2`.
    place: str
    step: Step
    inherited: InheritedStep | None = None


def with_inherited_steps(
    parent: Parent, entries: Sequence[StepEntry], tables: Iterable[dict[str, Any]]
) -> list[StepEntry]:
    """The model's steps with the recipe's `entries` among them. `tables` are those as written."""
    stored = _stored_steps(parent)
    merged = [StepEntry("train.init_from", step.placed(), step) for step in stored]
    # The indexes in `stored` that have a marker, and each added step after its index there.
    marked: list[int] = []
    added: list[tuple[int, StepEntry]] = []
    for entry, table in zip(entries, tables, strict=True):
        unmarked = (at for at in range(len(stored)) if at not in marked)
        at = next((at for at in unmarked if _repeats(entry.step, stored[at])), None)
        if at is None:
            _check_addable(parent, entry, stored)
            added.append((max(marked, default=-1) + 1, entry))
            continue
        _check_keys(parent, entry, table, stored[at])
        for later in (stored[index] for index in sorted(marked) if index > at):
            if later.bound.keys() & stored[at].bound.keys():
                raise PreprocError(
                    f"{entry.place}.do: {parent.folder} has {stored[at].label} before "
                    f"{later.label}; keep that order"
                )
        merged[at] = _marked(stored[at], entry)
        marked.append(at)
    for at, entry in reversed(added):
        merged.insert(at, entry)
    return merged


def _repeats(step: Step, stored: InheritedStep) -> bool:
    """Whether the recipe's step is a marker for this step of the model.

    A step that shapes tokens cannot be added, so its kind and a common language are enough. Any
    other is a further step of its kind if it has another name, or applies to other text.
    """
    original = stored.step
    if step.kind != original.kind or step.corpora:
        return False
    if original.shapes_tokens:
        return not stored.bound.keys().isdisjoint(step.languages or stored.bound)
    return (
        step.name in (None, stored.label)
        and step.splits in (None, original.splits)
        and step.languages in (None, original.languages)
    )


def _marked(stored: InheritedStep, marker: StepEntry) -> StepEntry:
    """The model's step, with the marker's name, splits and symbols."""
    step = marker.step
    stored = replace(stored, label=step.name or stored.label)
    if isinstance(step, SubwordStep) and step.user_symbols:
        files = {name: step.add_user_symbols(content) for name, content in stored.files.items()}
        stored = replace(stored, files=files, new_symbols=step.user_symbols)
    return StepEntry(marker.place, stored.placed(step.name, step.splits), stored)


def _check_addable(parent: Parent, entry: StepEntry, stored: Sequence[InheritedStep]) -> None:
    """Refuse a step that would change the tokens of a language that the model knows."""
    step = entry.step
    is_for_new_language = step.languages and {*parent.languages}.isdisjoint(step.languages)
    shapes_tokens = isinstance(step, LineStep) and step.shapes_tokens
    if parent.pipeline and shapes_tokens and not is_for_new_language:
        labels = ", ".join(known.label for known in stored) or "none"
        raise PreprocError(
            f"{entry.place}.do: a further {step.kind} step would make other tokens than "
            f"{parent.folder} knows; take it out (the model's steps: {labels})"
        )


def _check_keys(
    parent: Parent, marker: StepEntry, table: dict[str, Any], stored: InheritedStep
) -> None:
    """Refuse a key in the marker's table that contradicts the model's step."""
    place, step, _ = marker
    in_recipe = _values(step) | {"languages": sorted(step.languages or ())}
    in_model = _values(stored.step) | {"languages": sorted(stored.bound)}
    # A step that shapes no tokens may well be meant as a second one of its kind.
    remedy = "" if stored.step.shapes_tokens else ", or give a further step a `name` of its own"
    adds_symbols = isinstance(step, SubwordStep) and step.user_symbols
    free = (*FREE_KEYS, "symbols") if adds_symbols else FREE_KEYS
    for key in (key for key in table if key not in free):
        ours, theirs = in_recipe.get(key), in_model.get(key)
        if not isinstance(ours, Path) and ours != theirs:
            raise parent.contradiction(f"{place}.{key}", ours, theirs, remedy)
        if isinstance(ours, Path) and not _has_same_files(parent, step, stored):
            raise PreprocError(
                f"{place}.{key} is not the file that {parent.folder} has; take the key out"
            )


def _values(step: Step) -> dict[str, Any]:
    """The step's settings, by their keys in a recipe. A plug-in's arguments are among them."""
    fields = msgspec.structs.fields(step)
    return step.kind_settings() | {field.encode_name: getattr(step, field.name) for field in fields}


def _has_same_files(parent: Parent, step: Step, stored: InheritedStep) -> bool:
    """Whether each file that the marker supplies has the content of the model's."""
    context = StepContext(languages=(*stored.bound,), protected=parent.protected)
    return all(
        resource.original in (None, stored.files.get(bound.files.get(resource.role, "")))
        for resource in step.resources(context)
        for bound in stored.bound.values()
    )


def _stored_steps(parent: Parent) -> list[InheritedStep]:
    """The model's steps as one list. Its pipeline has a list for each language."""
    if (stored := parent.pipeline) is None:
        return []
    order = TopologicalSorter[str]()
    steps: dict[str, InheritedStep] = {}
    for language, side in stored.description.steps.items():
        for bound in side:
            order.add(bound.label)
            # The user's code is looked for as the model would. Up to 0.2.0, it named the place.
            folder = bound.recipe_folder or stored.description.recipe_folder or ""
            if not os.path.isdir(folder):
                folder = os.path.abspath(parent.folder / pipeline.FOLDER)
            step = steps.setdefault(bound.label, InheritedStep(bound.label, {}, {}))
            step.bound[language] = msgspec.structs.replace(
                bound, recipe_folder=folder if bound.step.user_code else None
            )
            step.files.update({name: stored.read(name) for name in bound.files.values()})
        for earlier, later in pairwise(side):
            order.add(later.label, earlier.label)
    try:
        # A label becomes part of a file's name.
        return [steps[msgspec.convert(label, FileName)] for label in order.static_order()]
    except (CycleError, msgspec.ValidationError):
        path = parent.folder / pipeline.FOLDER / pipeline.FILE_NAME
        raise DamagedFile(path, "its steps' labels are not a recipe's") from None
