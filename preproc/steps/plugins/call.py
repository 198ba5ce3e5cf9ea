"""Calling a plug-in's function in a worker, so that a failure names the step and the line."""

import json
import os
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import msgspec

from preproc.engine.devices import device_name, share_cores
from preproc.errors import LineError, PreprocError
from preproc.settings import Positive
from preproc.steps.code_folders import likely_folders
from preproc.steps.context import StepContext
from preproc.steps.plugins.model_folders import find_model_folder
from preproc.steps.plugins.modules import ModuleSource, PluginModules, describe, find_module
from preproc.steps.plugins.signatures import Signature, options_of
from preproc.text.lines import split_lines


class PluginCall(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A function with its arguments. It is plain data: reading it from a model runs no code.

    Of each path, pipeline.json keeps only the last part.
    """

    kind: str
    # A JSON object, as text, since that can hold infinity. A path is its role there.
    arguments: str
    # The path of each module that the function needs, by name. The first offers the function.
    modules: dict[str, Path]
    # The `Path` arguments, by their roles as resources. Files are copied, and folders only watched.
    files: dict[str, Path]
    folders: dict[str, Path] = {}
    # A digest of the installed packages that the modules are part of.
    packages: str
    # The further columns that a pair filter reads.
    columns: tuple[str, ...] = ()
    # The most lines in one call, if the function takes lists.
    batch: Positive | None = None
    takes_device: bool = False

    def __post_init__(self) -> None:
        if not self.modules:
            raise ValueError("a plug-in needs a module")

    def original(self, module: str, context: StepContext) -> Path | None:
        """The file that the module was copied from, if it can still be found."""
        if (path := Path(self.modules[module])).is_absolute():  # pickles of 0.2.0 hold strings
            return path if path.is_file() else None
        if path.stem == module:
            places = (folder / path for folder in likely_folders(context))
            return next(filter(os.path.isfile, places), None)
        with suppress(PreprocError):
            return Path(find_module(module, context.resource_folder)[1].path)  # part of a package
        return None

    def path(self, role: str, context: StepContext) -> Path:
        """What the function gets for a `Path` argument: a file's copy, or the folder itself."""
        if role in self.folders:
            return find_model_folder(role, self.folders[role], context)
        return context.path(role)


class LoadedCall:
    """A plug-in's function, or its inverse, with its modules run and its keys filled in."""

    def __init__(self, call: PluginCall, context: StepContext, *, inverse: bool = False) -> None:
        self._label, self._batch = context.label, call.batch
        self._sources = {
            # The copy runs. Messages and `__file__` name the original, while that exists.
            name: ModuleSource(
                str(call.original(name, context) or context.path(f"{name}.py")),
                context.files[f"{name}.py"],
            )
            for name in call.modules
        }
        share_cores()
        modules = PluginModules(self._sources)
        if call.takes_device:  # the next task, or training, needs the device's memory
            weakref.finalize(self, modules.unload)
        try:
            # The function is None if the inverse is asked for, and the step has none.
            self.function: Any = _bind(call, modules, context, inverse=inverse)
        except (
            PreprocError,
            msgspec.DecodeError,
            ValueError,
            LookupError,
            RecursionError,
        ) as error:
            raise PreprocError(f"the step {context.label}: {error}") from None

    def transform(self, text: bytes, first_line: int) -> bytes:
        lines, encoded = split_lines(text), []
        for index, result in enumerate(self._results(lines)):
            if not isinstance(result, str):
                raise self._wrong_type(index, result, "a string")
            # A stray CR that the line came with may stay in it.
            if "\n" in result or ("\r" in result and "\r" not in lines[index]):
                raise self._error(
                    index, "returned a line end, which would shift the lines after it"
                )
            try:
                encoded.append(result.rstrip("\r").encode())
            except UnicodeEncodeError:
                raise self._error(index, "returned a lone surrogate, which is no text") from None
        return b"\n".join([*encoded, b""])

    def rejected(self, texts: Sequence[bytes]) -> list[int]:
        """The indexes of the pairs that the function does not keep."""
        results = self._results(*map(split_lines, texts))
        for index, result in enumerate(results):
            # A forgotten `return` must not empty the corpus. NumPy's booleans have these names too.
            if type(result).__name__ not in ("bool", "bool_"):
                advice = (
                    "; for a score, give the step `min_score`" if isinstance(result, Real) else ""
                )
                raise self._wrong_type(index, result, f"True or False{advice}")
        return [index for index, keeps in enumerate(results) if not keeps]

    def score(self, *texts: list[str]) -> list[float]:
        results = self._results(*texts)
        for index, result in enumerate(results):
            if not isinstance(result, Real) or isinstance(result, bool):
                raise self._wrong_type(index, result, "a number")
        return results

    def _results(self, *texts: list[str]) -> list[Any]:
        """The function's result for each line. `texts` has a list for each side and column."""
        results: list[Any] = []
        if self._batch:
            for start in range(0, len(texts[0]), self._batch):
                results += self._batch_results(texts, start, self._batch)
            return results
        try:
            for line in zip(*texts, strict=True):
                results.append(self.function(*line))
        except (Exception, SystemExit) as error:
            raise self._error(len(results), f"raised {describe(error, self._sources)}") from None
        return results

    def _batch_results(self, texts: Sequence[list[str]], start: int, size: int) -> list[Any]:
        size = min(size, len(texts[0]) - start)
        try:
            results = _plain(self.function(*(lines[start : start + size] for lines in texts)))
        except (Exception, SystemExit) as error:
            problem = f"raised {describe(error, self._sources)}"
        else:
            if not isinstance(results, list | tuple):
                raise self._wrong_type(start, results, "a list, an array or a tensor")
            if len(results) == size:
                return [*map(_plain, results)]
            problem = f"returned {len(results)} results, and must return {size}"
        if size > 1:
            for index in range(start, start + size):  # a line that fails alone is named
                self._batch_results(texts, index, 1)
            problem += f", on the batch of {size} lines from here and on none of them alone"
        raise self._error(start, problem)

    def _wrong_type(self, index: int, result: object, expected: str) -> LineError:
        shown = "None" if result is None else f"a value of the type {type(result).__name__}"
        return self._error(index, f"returned {shown}, and must return {expected}")

    def _error(self, index: int, problem: str) -> LineError:
        return LineError(index, f"the step {self._label} {problem}")


def _bind(
    call: PluginCall, modules: PluginModules, context: StepContext, *, inverse: bool
) -> Callable[..., Any] | None:
    offered = {plugin.kind: plugin for plugin in modules.plugins(next(iter(call.modules)))}
    if not (plugin := offered.get(call.kind)):
        raise PreprocError(f"its plug-in no longer offers {call.kind!r}")
    if (function := plugin.inverse if inverse else plugin.function) is None:
        return None
    signature = Signature(plugin)
    paths = {role: call.path(role, context) for role in call.files | call.folders}
    keys = msgspec.convert(
        json.loads(call.arguments), signature.table, dec_hook=lambda _, role: paths[role]
    )
    values = {name: key.default for name, key in signature.keys.items()} | signature.values_in(keys)
    if "language" in signature.supplied:
        values["language"] = context.languages[0]
    if "device" in signature.supplied:
        values["device"] = device_name(context.device)
    taken = options_of(function, plugin.text_count)
    return partial(function, **{name: values[name] for name in taken if name in values})


def _plain(value: Any) -> Any:
    """A NumPy array or a tensor as a list, and a scalar of theirs as Python's."""
    return value.tolist() if hasattr(value, "tolist") else value
