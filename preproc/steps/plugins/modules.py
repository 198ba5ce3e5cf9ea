"""Finding plug-in modules, and running them from their source.

The source travels with a step, so every worker and every model runs the code that the cache saw,
and none of it is taken from `sys.modules`, where an older version may linger.
"""

import builtins
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of, digest_of_file
from preproc.files.reader import read_all
from preproc.messages import printable
from preproc.steps.plugins.decorators import mark_of


class ModuleSource(NamedTuple):
    # Its `__file__`.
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
        advice = "; install the package, or list its files" * (folder / entry).is_dir()
        raise PreprocError(f"there is no file {beside}, and no Python module {entry!r}{advice}")
    return entry, ModuleSource(spec.origin, read_all(spec.origin))


def _package_depth(name: str, path: str) -> int:
    """How many folders around a module are packages. A file's name may have dots too."""
    stem = Path(path).stem
    return 0 if stem == name else name.count(".") + (stem == "__init__")


def digest_of_packages(paths: Mapping[str, str]) -> str:
    """Of all Python files in the packages that these modules belong to, as they may import any."""
    digests: list[str] = []
    for name, path in paths.items():
        if depth := _package_depth(name, path):
            files = sorted(Path(path).parents[depth - 1].rglob("[!.]*.py"))
            digests += map(digest_of_file, filter(Path.is_file, files))
    return digest_of(digests) if digests else ""


class PluginModules:
    """The modules of one recipe. They can import each other, and shadow nothing elsewhere."""

    def __init__(self, sources: Mapping[str, ModuleSource]) -> None:
        self.sources = sources
        self._modules: dict[str, ModuleType] = {}

    def functions(self, name: str) -> list[Callable[..., Any]]:
        """Run the module, and return its marked functions."""
        try:
            return [each for each in vars(self._run(name)).values() if mark_of(each)]
        except (Exception, SystemExit) as error:
            raise PreprocError(f"cannot load {name}: {describe(error, self.sources)}") from None

    def needed_by(self, name: str) -> list[str]:
        """The module, and those that it may import: any whose name occurs in its source."""
        needed = [name]
        for each in needed:
            words = set(re.findall(r"\w+", self.sources[each].code.decode()))
            needed += [other for other in self.sources if other in words and other not in needed]
        return needed

    def _run(self, name: str) -> ModuleType:
        if name in self._modules:
            return self._modules[name]
        path, code = self.sources[name]
        folder = os.path.dirname(path)
        is_loose = not (_package_depth(name, path) or folder.endswith("-packages"))

        def importing(wanted: str, *more: Any, **keywords: Any) -> ModuleType:
            if wanted != name and wanted in self.sources and "." not in wanted:
                return self._run(wanted)
            found = builtins.__import__(wanted, *more, **keywords)
            # Python finds a neighbour only from some folders, and the cache would not watch it.
            if is_loose and getattr(found, "__file__", "") == os.path.join(folder, f"{wanted}.py"):
                raise ModuleNotFoundError(f"No module named {wanted!r}")
            return found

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
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename in paths]
    told = f"{type(error).__name__}: {error}".removesuffix(": ")
    if frames:
        told += f" ({os.path.basename(frames[-1].filename)}, line {frames[-1].lineno})"
    if isinstance(error, ModuleNotFoundError) and sources:
        told += "; install it, or add it to `plugins` if it is a file of yours"
    return printable(told)
