"""The model that a recipe fine-tunes, and the keys that the recipe takes from it."""

import json
import os
from pathlib import Path
from typing import Any

import msgspec

from preproc.corpus.settings import ANY
from preproc.dataset.layout import dictionary_path, read_stored_dictionary
from preproc.dataset.mixture import Direction
from preproc.dataset.streams import TRAINED_AS, annotation_name
from preproc.errors import PreprocError
from preproc.nmt.settings import NOT_SHAPE
from preproc.nmt.store import WEIGHTS
from preproc.nmt.store.description import ModelDescription
from preproc.steps import pipeline
from preproc.steps.pipeline import Pipeline
from preproc.steps.protected import Protected


class Parent:
    """Its weights are left to the trainer, so that preparing needs no torch."""

    def __init__(self, folder: Path, *, trust_code: bool) -> None:
        self.folder = folder
        self.description = description = ModelDescription.read(folder)
        description.check_files(folder)
        if not (folder / WEIGHTS).exists():
            raise PreprocError(f"{folder} has no {WEIGHTS}; train it until it saves")
        # None if it was trained on a bare data-bin folder.
        self.pipeline: Pipeline | None = None
        if description.preprocessed:
            self.pipeline = Pipeline.load(folder / pipeline.FOLDER)
            self.pipeline.trusted = trust_code
        description.check_copyable(folder, self.pipeline.stored_files() if self.pipeline else ())
        self.dictionaries = {
            name: read_stored_dictionary(dictionary_path(folder, name))
            for name in description.languages
        }
        # Those of the streams beside the target, and of the streams that training reads for them.
        self.annotations = {
            each: read_stored_dictionary(dictionary_path(folder, name))
            for stream, name in description.annotations.items()
            for each in (name, annotation_name(description.target, TRAINED_AS[stream]))
        }

    @classmethod
    def named_in(cls, table: dict[str, Any], folder: Path, *, trust_code: bool) -> "Parent | None":
        """A value of the wrong type is left for the check of all keys."""
        train = table.get("train")
        if not isinstance(train, dict) or not isinstance(path := train.get("init_from"), str):
            return None
        try:
            if not path or "\0" in path:
                raise PreprocError("expected a model folder")
            return cls(folder / os.path.expanduser(path), trust_code=trust_code)
        except PreprocError as error:
            raise PreprocError(f"train.init_from: {error}") from None

    @property
    def protected(self) -> Protected:
        return self.pipeline.description.protected if self.pipeline else Protected()

    @property
    def directions(self) -> list[Direction]:
        return [*self.description.directions]

    @property
    def languages(self) -> list[str]:
        """Without a span stream."""
        steps = self.pipeline.description.steps if self.pipeline else self.dictionaries
        # A model may have been trained on a work folder of the other direction.
        return [*(self.dictionaries if self.description.target in steps else steps)]

    @property
    def is_joined(self) -> bool:
        source, target = self.description.source, self.description.target
        return (
            source is not None
            and self.dictionaries[source].tokens == self.dictionaries[target].tokens
        )

    def complete(self, table: dict[str, Any]) -> None:
        """Give the recipe's table the model's keys. Refuse any that it has with another value."""
        languages = self.languages
        translates = self.description.source and self.description.target in languages
        if len(self.directions) > 1 and "languages" not in table:
            table.setdefault("directions", [[*each] for each in self.directions])
        if translates and ("directions" in table or len(self.directions) > 1):
            ends = (end for it in _listed(table.get("directions")) for end in _listed(it))
            named = (end for end in ends if isinstance(end, str) and end != ANY)
            table.setdefault("languages", [*dict.fromkeys([*languages, *named])])
        else:
            remedy = ", or say what to train in `directions`" * bool(translates)
            self._agree(table, {"languages": languages}, remedy=remedy)
        if "target" in table or self.description.target not in languages:
            self._agree(table, {"target": self.description.target})
        if isinstance(model := table.setdefault("model", {}), dict):
            own = msgspec.to_builtins(self.description.model)
            table["model"] = {key: own.pop(key) for key in NOT_SHAPE} | model
            self._agree(table["model"], own, "model.")
        binarize = table.setdefault("binarize", {})
        if isinstance(binarize, dict) and [*self.dictionaries] == languages and len(languages) > 1:
            self._agree(binarize, {"joined_dictionary": self.is_joined}, "binarize.")

    def _agree(
        self, table: dict[str, Any], own: dict[str, Any], prefix: str = "", remedy: str = ""
    ) -> None:
        for key, value in own.items():
            if table.setdefault(key, value) != value:
                raise self.contradiction(prefix + key, table[key], value, remedy)

    def contradiction(self, key: str, given: object, own: object, remedy: str = "") -> PreprocError:
        given, own = (json.dumps(it, ensure_ascii=False, default=str) for it in (given, own))
        return PreprocError(
            f"{key} is {given}, but {self.folder} has {own.replace('null', 'none')}; "
            f"take the key out{remedy}"
        )


def _listed(value: object) -> list[object]:
    """A value of the wrong type is left for the check of all keys."""
    return value if isinstance(value, list) else []
