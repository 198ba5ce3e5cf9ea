"""From a recipe's `plugins` to the kinds of step that they offer."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from preproc.errors import PreprocError
from preproc.settings import convert
from preproc.steps.interfaces.scorer import Scorer
from preproc.steps.interfaces.step import Step
from preproc.steps.plugins.decorators import Mark, mark_of
from preproc.steps.plugins.modules import (
    ModuleSource,
    PluginModules,
    digest_of_packages,
    find_module,
)
from preproc.steps.plugins.signatures import (
    LANGUAGE,
    default_paths,
    given_values,
    keys_of,
    options_of,
)
from preproc.steps.plugins.steps import PluginCall, PluginFilter, PluginScorer, PluginStep

SCORE_KEYS = "min_score", "keep_best"


class Plugins:
    """Making one runs the plug-ins."""

    def __init__(self, entries: Sequence[str], folder: Path) -> None:
        self._folder = folder
        sources: dict[str, ModuleSource] = {}
        for name, source in (find_module(entry, folder) for entry in entries):
            if sources.setdefault(name, source) != source:
                raise PreprocError(f"two of them are called {name}; rename one")
        self._modules = PluginModules(sources)
        # Each function with its module and its mark, by kind.
        self.offered: dict[str, tuple[str, Callable[..., Any], Mark]] = {}
        for name in sources:
            for function in self._modules.functions(name):
                mark = mark_of(function)
                assert mark
                other, found, _ = self.offered.setdefault(mark.kind, (name, function, mark))
                if found is not function:
                    raise PreprocError(f"{other} and {name} both offer {mark.kind!r}; rename one")

    def step(self, table: dict[str, Any], place: str) -> Step:
        """Check a step's table against the parameters of the function that it names."""
        module, function, mark = self.offered[table["do"]]
        try:
            options, checker = (
                options_of(function, mark.text_count),
                keys_of(function, mark.text_count),
            )
            _check_inverse(mark, [*options, LANGUAGE])
        except PreprocError as error:
            raise PreprocError(f"{place}: {error}") from None
        is_pair = mark.text_count > 1
        limits = {
            key: table[key] for key in SCORE_KEYS if is_pair and key in table.keys() - options
        }
        table = {key: value for key, value in table.items() if key not in limits}
        # A default that is a file starts at the recipe and travels with the step, as a given one.
        files_by_default = default_paths(function, mark.text_count)
        keys = convert(
            files_by_default | table | {"do": "plugin"}, checker, self._folder, place=place
        )
        files: dict[str, Path] = {}

        def role_of(path: Path) -> str:
            files[role := f"{len(files) + 1}-{path.name}"] = Path(os.path.abspath(path))
            return role

        arguments = msgspec.to_builtins(_sets_sorted(given_values(keys)), enc_hook=role_of)
        modules = {
            name: self._modules.sources[name].path for name in self._modules.needed_by(module)
        }
        call = PluginCall(
            kind=mark.kind,
            arguments=json.dumps(arguments),
            modules={name: Path(path) for name, path in modules.items()},
            files=files,
            packages=digest_of_packages(modules),
        )
        common: dict[str, Any] = {key: getattr(keys, key) for key in Step.__struct_fields__}
        try:
            if not is_pair:
                return PluginStep(call=call, **common)
            if limits or get_type_hints(function).get("return") in (float, int):
                checked = convert(limits, Scorer, self._folder, place=place)
                common |= {key: getattr(checked, key) for key in SCORE_KEYS}
                return PluginScorer(call=call, column_names=mark.columns, **common)
            return PluginFilter(call=call, column_names=mark.columns, **common)
        except ValueError as error:
            raise PreprocError(f"{place}: {error}") from None


def _sets_sorted(value: Any) -> Any:
    """The cache needs a set in one order. A table keeps the recipe's order, which may matter."""
    if isinstance(value, dict):
        return {key: _sets_sorted(each) for key, each in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_sets_sorted, value), key=repr)
    return [*map(_sets_sorted, value)] if isinstance(value, list | tuple) else value


def _check_inverse(mark: Mark, known: Sequence[str]) -> None:
    for key, each in options_of(mark.inverse, 1).items() if mark.inverse else ():
        if key not in known and each.default is each.empty:
            raise PreprocError(f"the inverse of {mark.kind} needs {key!r}, which the step lacks")
