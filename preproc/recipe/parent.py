"""The model that a recipe fine-tunes, and the keys that the recipe takes from it."""

import json
from pathlib import Path
from typing import Any

import msgspec

from preproc.corpus.settings import ANY
from preproc.dataset.mixture import Direction
from preproc.dataset.streams import TRAINED_AS, annotation_name
from preproc.errors import PreprocError
from preproc.nmt.settings import NOT_SHAPE
from preproc.nmt.store.stored_model import StoredModel
from preproc.settings import convert
from preproc.steps.protected import Protected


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
        """The parent of a recipe that is not checked yet. The check reports a wrong type later."""
        train = table.get("train")
        if not isinstance(train, dict) or not isinstance(path := train.get("init_from"), str):
            return None
        try:
            return cls(convert(path, Path, folder), trust_code=trust_code)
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
        for key, value in values.items():
            if table.setdefault(key, value) != value:
                raise self.contradiction(prefix + key, table[key], value, remedy)

    def contradiction(
        self, key: str, in_recipe: object, in_model: object, remedy: str = ""
    ) -> PreprocError:
        """The error for a key that has another value in the recipe than in the model."""
        ours, theirs = (
            json.dumps(value, ensure_ascii=False, default=str) for value in (in_recipe, in_model)
        )
        return PreprocError(
            f"{key} is {ours}, but {self.folder} has {theirs.replace('null', 'none')}; "
            f"take the key out{remedy}"
        )


def _as_list(value: object) -> list[object]:
    """Any other type counts as empty here, and is reported when the recipe is checked."""
    return value if isinstance(value, list) else []
