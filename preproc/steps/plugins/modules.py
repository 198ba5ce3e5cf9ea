"""Finding plug-in modules, and running them from their source.

The source travels with a step, so every worker and every model runs the code that the cache saw.
It is never taken from `sys.modules`, where an older version may linger.
"""

import builtins
import gc
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of, digest_of_file
from preproc.files.reading.reader import read_all
from preproc.messages import printable
from preproc.steps.plugins.decorators import Plugin, plugin_of


class ModuleSource(NamedTuple):
    # The module's `__file__`.
    path: str
    code: bytes


def find_module(entry: str, folder: Path) -> tuple[str, ModuleSource]:
    """The name and source of a file, of a module beside the recipe, or of an installed one."""
    beside = folder / os.path.expanduser(entry if entry.endswith(".py") else f"{entry}.py")
    if entry.endswith(".py") or os.path.isfile(beside):
        return beside.stem, ModuleSource(os.path.abspath(beside), read_all(beside))
    try:
        spec = importlib.util.find_spec(entry)
    except Exception as error:  # finding a module runs the packages around it
        raise PreprocError(f"cannot import {entry!r}: {describe(error, {})}") from None
    if not (spec and spec.origin and spec.origin.endswith(".py")):
        advice = "; install the package, or list its files" if (folder / entry).is_dir() else ""
        raise PreprocError(f"there is no file {beside}, and no Python module {entry!r}{advice}")
    return entry, ModuleSource(spec.origin, read_all(spec.origin))


def _top_package(name: str, path: str) -> Path | None:
    """The folder of the package `a` for the module `a.b.c`. A file a.b.c.py is in no package."""
    stem = Path(path).stem
    depth = 0 if stem == name else name.count(".") + (stem == "__init__")
    return Path(path).parents[depth - 1] if depth else None


class PluginModules:
    """A recipe's plug-in modules. They can import each other, and shadow nothing elsewhere."""

    def __init__(self, sources: Mapping[str, ModuleSource]) -> None:
        self.sources = sources
        self._modules: dict[str, ModuleType] = {}

    def plugins(self, name: str) -> list[Plugin]:
        """Run the module, and return its marked functions."""
        try:
            return [*filter(None, map(plugin_of, vars(self._run(name)).values()))]
        except (Exception, SystemExit) as error:
            raise PreprocError(f"cannot load {name}: {describe(error, self.sources)}") from None

    def needed_by(self, name: str) -> list[str]:
        """The module, and the listed modules that it may import: any that its source names."""
        needed = [name]
        for module in needed:
            words = set(re.findall(r"\w+", self.sources[module].code.decode()))
            needed += [other for other in self.sources if other in words and other not in needed]
        return needed

    def digest_of_packages(self, names: Iterable[str]) -> str:
        """A digest of every Python file in the packages of these modules, which may import any."""
        packages = filter(None, (_top_package(name, self.sources[name].path) for name in names))
        files = (file for package in packages for file in sorted(package.rglob("[!.]*.py")))
        digests = [digest_of_file(file) for file in files if file.is_file()]
        return digest_of(digests) if digests else ""

    def unload(self) -> None:
        """Free all that the modules hold, such as a cached model. Their functions stop working."""
        for module in self._modules.values():
            sys.modules.pop(module.__name__, None)
            vars(module).clear()
        gc.collect()

    def _run(self, name: str) -> ModuleType:
        """Run a module once. An import of another plug-in module runs that one the same way."""
        if name in self._modules:
            return self._modules[name]
        path, code = self.sources[name]
        folder = os.path.dirname(path)
        # A loose file is neither in a package nor in site-packages.
        is_loose = not (_top_package(name, path) or folder.endswith("-packages"))

        def importing(imported_name: str, *more: Any, **keywords: Any) -> ModuleType:
            if imported_name != name and imported_name in self.sources and "." not in imported_name:
                return self._run(imported_name)
            imported = builtins.__import__(imported_name, *more, **keywords)
            # Refuse an unlisted file beside it: the cache would not watch that, and Python finds it
            # only when started in that folder.
            if is_loose and getattr(imported, "__file__", "") == os.path.join(
                folder, f"{imported_name}.py"
            ):
                raise ModuleNotFoundError(f"No module named {imported_name!r}")
            return imported

        module = self._modules[name] = ModuleType(f"preproc_plugin_{name.replace('.', '_')}")
        package = name if os.path.basename(path) == "__init__.py" else name.rpartition(".")[0]
        vars(module).update(
            __file__=path,
            __package__=package,
            __builtins__=vars(builtins) | {"__import__": importing},
        )
        sys.modules[module.__name__] = module  # dataclasses and pickle look for it there
        exec(compile(code.decode(), path, "exec", dont_inherit=True), vars(module))
        return module


def describe(error: BaseException, sources: Mapping[str, ModuleSource]) -> str:
    """An exception on one line, with its place in the user's code."""
    paths = {source.path for source in sources.values()}
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in paths
    ]
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    if frames:
        message += f" ({os.path.basename(frames[-1].filename)}, line {frames[-1].lineno})"
    if isinstance(error, ModuleNotFoundError) and sources:
        message += "; install it, or add it to `plugins` if it is a file of yours"
    return printable(" ".join(message.splitlines()))
