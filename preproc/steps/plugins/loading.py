"""From a recipe's `plugins` to the kinds of step that they offer."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from preproc.errors import PreprocError
from preproc.settings import convert
from preproc.steps.interfaces.step import Step
from preproc.steps.plugins.call import PluginCall
from preproc.steps.plugins.decorators import Plugin
from preproc.steps.plugins.modules import ModuleSource, PluginModules, find_module
from preproc.steps.plugins.signatures import Signature
from preproc.steps.plugins.steps import PluginFilter, PluginScorer, PluginStep


class Plugins:
    """The plug-ins of a recipe, whose paths start at `folder`. Creating this runs them."""

    def __init__(self, entries: Sequence[str], folder: Path) -> None:
        self._folder = folder
        sources: dict[str, ModuleSource] = {}
        for name, source in (find_module(entry, folder) for entry in entries):
            if sources.setdefault(name, source) != source:
                raise PreprocError(f"two of them are called {name}; rename one")
        self._modules = PluginModules(sources)
        # For each name that `do` can take: the module that offers it, and the plug-in.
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
        # A default path starts at the recipe and travels with the step, like one in the table.
        table = signature.default_paths() | table | {"do": "plugin"}
        keys = convert(table, signature.table, self._folder, place=place)
        fields = {key: getattr(keys, key) for key in Step.__struct_fields__}
        fields["call"] = self._call(module, plugin, signature, keys)
        limits = {key: getattr(keys, key) for key in signature.limits if key in table}
        try:
            if plugin.text_count == 1:
                return PluginStep(**fields)
            if limits or signature.returns_numbers:
                return PluginScorer(**fields, **limits)
            return PluginFilter(**fields)
        except ValueError as error:
            raise PreprocError(f"{place}: {error}") from None

    def _call(self, module: str, plugin: Plugin, signature: Signature, keys: Step) -> PluginCall:
        """The call with the arguments that the checked table `keys` sets."""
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
