"""From a recipe's `plugins` to the kinds of step that they offer."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from preproc.errors import PreprocError
from preproc.settings import convert
from preproc.steps.interfaces.scorer import Scorer
from preproc.steps.interfaces.step import Step
from preproc.steps.plugins.call import PluginCall
from preproc.steps.plugins.decorators import Plugin
from preproc.steps.plugins.modules import ModuleSource, PluginModules, find_module
from preproc.steps.plugins.signatures import Signature
from preproc.steps.plugins.steps import PluginFilter, PluginScorer, PluginStep

SCORE_KEYS = "min_score", "keep_best"


class Plugins:
    """The plug-ins of a recipe, whose paths start at `folder`. Making this runs their modules."""

    def __init__(self, entries: Sequence[str], folder: Path) -> None:
        self._folder = folder
        sources: dict[str, ModuleSource] = {}
        for name, source in (find_module(entry, folder) for entry in entries):
            if sources.setdefault(name, source) != source:
                raise PreprocError(f"two of them are called {name}; rename one")
        self._modules = PluginModules(sources)
        # The function of each kind, with the name of the module that offers it.
        self.offered: dict[str, tuple[str, Plugin]] = {}
        for name in sources:
            for plugin in self._modules.plugins(name):
                other, first = self.offered.setdefault(plugin.kind, (name, plugin))
                if first.function is not plugin.function:
                    raise PreprocError(f"{other} and {name} both offer {plugin.kind!r}; rename one")

    def step(self, table: dict[str, Any], place: str) -> Step:
        """Check a step's table against the function that it names. Messages begin with `place`."""
        module, plugin = self.offered[table["do"]]
        try:
            signature = Signature(plugin)
        except PreprocError as error:
            raise PreprocError(f"{place}: {error}") from None
        limit_keys = {*SCORE_KEYS} - signature.keys.keys() if plugin.text_count > 1 else ()
        # A default path starts at the recipe and travels with the step, like one in the table.
        table = signature.default_paths() | table | {"do": "plugin"}
        limits = {key: table.pop(key) for key in limit_keys if key in table}
        keys = convert(table, signature.table, self._folder, place=place)
        fields = {key: getattr(keys, key) for key in Step.__struct_fields__}
        fields["call"] = self._call(module, plugin, signature, keys)
        try:
            if plugin.text_count == 1:
                return PluginStep(**fields)
            if limits or signature.returns_numbers:
                checked = convert(limits, Scorer, self._folder, place=place)
                fields |= {key: getattr(checked, key) for key in SCORE_KEYS}
                return PluginScorer(**fields)
            return PluginFilter(**fields)
        except ValueError as error:
            raise PreprocError(f"{place}: {error}") from None

    def _call(self, module: str, plugin: Plugin, signature: Signature, keys: Step) -> PluginCall:
        paths: dict[str, Path] = {}

        def role_of(path: Path) -> str:
            paths[role := f"{len(paths) + 1}-{path.name}"] = Path(os.path.abspath(path))
            return role

        arguments = msgspec.to_builtins(_sets_sorted(signature.values_in(keys)), enc_hook=role_of)
        needed = self._modules.needed_by(module)
        return PluginCall(
            kind=plugin.kind,
            arguments=json.dumps(arguments),
            modules={name: Path(self._modules.sources[name].path) for name in needed},
            files={role: path for role, path in paths.items() if not os.path.isdir(path)},
            folders={role: path for role, path in paths.items() if os.path.isdir(path)},
            packages=self._modules.digest_of_packages(needed),
            columns=plugin.columns,
            batch=plugin.batch,
            takes_device="device" in signature.supplied,
        )


def _sets_sorted(value: Any) -> Any:
    """The value with each set as a sorted list, for a stable cache key. Tables keep their order."""
    if isinstance(value, dict):
        return {key: _sets_sorted(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_sets_sorted, value), key=repr)
    return [*map(_sets_sorted, value)] if isinstance(value, list | tuple) else value
