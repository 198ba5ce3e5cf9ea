"""What a recipe takes from the model that it fine-tunes, its `Parent`: keys, and all its steps.

A step of the recipe that repeats one of the model's is a *marker*. It learns nothing, and only
names a place: each added step runs after the last marker above it, or else first. For a model with
tokenize, truecase and bpe, the recipe [repair, truecase, clean] runs as
[repair, tokenize, truecase, clean, bpe].
"""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from preproc.corpus.settings import ANY
from preproc.dataset.mixture import Direction
from preproc.dataset.streams import TRAINED_AS, annotation_name
from preproc.errors import DamagedFile, PreprocError, within
from preproc.files.stored.versioned import FileName
from preproc.nmt.settings import NOT_SHAPE
from preproc.nmt.store.stored_model import StoredModel
from preproc.settings import convert
from preproc.steps import pipeline
from preproc.steps.bound import BoundStep
from preproc.steps.context import StepContext
from preproc.steps.interfaces.line import LineStep
from preproc.steps.interfaces.step import Step
from preproc.steps.interfaces.subword import SubwordStep
from preproc.steps.protected import Protected

# The keys that a marker may set freely, since they do not change what the model expects.
FREE_KEYS = ("do", "name", "splits", "learn_from")


class Parent(StoredModel):
    """The model that `train.init_from` names."""

    def __init__(self, folder: Path, *, trust_code: bool) -> None:
        super().__init__(folder, trust_code=trust_code)
        self.check_has_weights()
        description = self.description
        description.check_copyable(folder, self.pipeline.stored_files() if self.pipeline else ())
        self.dictionaries = {name: self.dictionary(name) for name in description.languages}
        # The dictionary of each annotation stream, such as de_spans. The fuller stream that the
        # model is trained on in its place, such as de_all_spans, has the same one.
        self.annotations = {
            name: self.dictionary(stored)
            for stream, stored in description.annotations.items()
            for name in (stored, annotation_name(description.target, TRAINED_AS[stream]))
        }

    @classmethod
    def named_in(cls, table: dict[str, Any], folder: Path, *, trust_code: bool) -> "Parent | None":
        """The model that an unchecked recipe names, if any. A wrong type is reported later."""
        train = table.get("train")
        if not isinstance(train, dict) or not isinstance(path := train.get("init_from"), str):
            return None
        with within("train.init_from"):
            return cls(convert(path, Path, folder), trust_code=trust_code)

    @property
    def protected(self) -> Protected:
        return self.pipeline.description.protected if self.pipeline else Protected()

    @property
    def directions(self) -> list[Direction]:
        return [*self.description.directions]

    @property
    def languages(self) -> list[str]:
        """The languages of the model's text. A predicted span stream is not among them."""
        steps = self.pipeline.description.steps if self.pipeline else self.dictionaries
        # The steps may be in the other order, if the work folder was of the other direction.
        return [*(self.dictionaries if self.description.target in steps else steps)]

    @property
    def is_joined(self) -> bool:
        """Whether the source and the target share a dictionary."""
        source, target = self.description.source, self.description.target
        return (
            source is not None
            and self.dictionaries[source].tokens == self.dictionaries[target].tokens
        )

    def complete(self, table: dict[str, Any]) -> None:
        """Fill the recipe's unchecked table with the model's keys. Refuse any other value."""
        languages, has_several = self.languages, len(self.directions) > 1
        translates = self.description.source and self.description.target in languages
        if has_several and "languages" not in table:
            table.setdefault("directions", [[*direction] for direction in self.directions])
        if translates and ("directions" in table or has_several):
            ends = (end for pair in _as_list(table.get("directions")) for end in _as_list(pair))
            named = (end for end in ends if isinstance(end, str) and end != ANY)
            table.setdefault("languages", [*dict.fromkeys([*languages, *named])])
        else:
            remedy = ", or say what to train in `directions`" if translates else ""
            self._require(table, {"languages": languages}, remedy=remedy)
        if "target" in table or self.description.target not in languages:
            self._require(table, {"target": self.description.target})
        if isinstance(model := table.setdefault("model", {}), dict):
            shape = msgspec.to_builtins(self.description.model)
            table["model"] = {key: shape.pop(key) for key in NOT_SHAPE} | model
            self._require(table["model"], shape, "model.")
        binarize = table.setdefault("binarize", {})
        if isinstance(binarize, dict) and [*self.dictionaries] == languages and len(languages) > 1:
            self._require(binarize, {"joined_dictionary": self.is_joined}, "binarize.")

    def _require(
        self, table: dict[str, Any], values: dict[str, Any], prefix: str = "", remedy: str = ""
    ) -> None:
        """Put the model's values into the table, and refuse a key that has another value there."""
        for key, value in values.items():
            if table.setdefault(key, value) != value:
                raise self.contradiction(prefix + key, table[key], value, remedy)

    def contradiction(
        self, key: str, in_recipe: object, in_model: object, remedy: str = ""
    ) -> PreprocError:
        """The error for a key that has another value in the recipe than in the model."""
        recipe_value, model_value = (
            json.dumps(value, ensure_ascii=False, default=str) for value in (in_recipe, in_model)
        )
        return PreprocError(
            f"{key} is {recipe_value}, but {self.folder} has "
            f"{model_value.replace('null', 'none')}; take the key out{remedy}"
        )


def _as_list(value: object) -> list[object]:
    """The value if it is a list, else []. A wrong type is reported when the recipe is checked."""
    return value if isinstance(value, list) else []


@dataclass(frozen=True)
class InheritedStep:
    """One step of the model's pipeline, with all that it has learned."""

    label: str
    # The step as it is bound to each language.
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
    """The model's steps with the recipe's `entries` among them.

    `tables` are the entries as the user wrote them, which shows the keys that were set.
    """
    stored = _stored_steps(parent)
    merged = [StepEntry("train.init_from", step.placed(), step) for step in stored]
    # The indexes in `stored` that have a marker.
    marked: list[int] = []
    # Each added step, with the index in `stored` before which it goes.
    added: list[tuple[int, StepEntry]] = []
    for entry, table in zip(entries, tables, strict=True):
        unmarked = (index for index in range(len(stored)) if index not in marked)
        index = next((index for index in unmarked if _repeats(entry.step, stored[index])), None)
        if index is None:
            _check_addable(parent, entry, stored)
            added.append((max(marked, default=-1) + 1, entry))
            continue
        _check_keys(parent, entry, table, stored[index])
        for later in (stored[other] for other in sorted(marked) if other > index):
            if later.bound.keys() & stored[index].bound.keys():
                raise PreprocError(
                    f"{entry.place}.do: {parent.folder} has {stored[index].label} before "
                    f"{later.label}; keep that order"
                )
        merged[index] = _marked(stored[index], entry)
        marked.append(index)
    for index, entry in reversed(added):
        merged.insert(index, entry)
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
        value = in_recipe.get(key)
        if not isinstance(value, Path) and value != in_model.get(key):
            raise parent.contradiction(f"{place}.{key}", value, in_model.get(key), remedy)
        if isinstance(value, Path) and not _has_same_files(parent, step, stored):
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
            # Where to look for the user's code. Up to 0.2.0, a model stored the recipe's folder.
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
