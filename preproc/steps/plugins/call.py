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
    """A plug-in's function with its arguments, as plain data: reading it runs no code.

    pipeline.json keeps only the last part of each path, since a model may be published.
    """

    # The function's name in a recipe's `do`.
    kind: str
    # The step's keys, as the text of a JSON object, which may hold infinity. A `Path` is written as
    # its role: a number and its name, such as "1-words.txt".
    arguments: str
    # The path of each module that the function needs, by name. The first offers the function.
    modules: dict[str, Path]
    # The `Path` arguments by role. Files are copied, and folders only watched.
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
        """The user's file that the stored module was copied from, if it can still be found."""
        if (path := Path(self.modules[module])).is_absolute():  # pickles of 0.2.0 hold strings
            return path if path.is_file() else None
        if path.stem == module:
            places = (folder / path for folder in likely_folders(context))
            return next(filter(os.path.isfile, places), None)
        with suppress(PreprocError):
            return Path(find_module(module, context.resource_folder)[1].path)  # part of a package
        return None


class LoadedCall:
    """A plug-in's function, or its inverse, with its modules run and its keys filled in.

    `transform`, `rejected` and `score` call it for a step, a filter and a scorer.
    """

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
        if call.takes_device:  # free its model, since the next task or training needs the memory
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
        results = self._results([lines], lambda kind: issubclass(kind, str), "a string")
        for index, result in enumerate(results):
            # A CR is allowed only in a line that came with one.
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
        results = self._results(
            [*map(split_lines, texts)],
            # A forgotten `return` must not empty the corpus. NumPy's booleans have these names too.
            lambda kind: kind.__name__ in ("bool", "bool_"),
            "True or False (or a score, if the step has `min_score` or `keep_best`)",
        )
        return [index for index, keeps in enumerate(results) if not keeps]

    def score(self, *texts: list[str]) -> list[float]:
        return self._results(
            texts, lambda kind: kind is not bool and issubclass(kind, Real), "a number"
        )

    def _results(
        self, texts: Sequence[list[str]], is_allowed: Callable[[type], bool], expected: str
    ) -> list[Any]:
        """The function's result for each line. `texts` has a list for each side and column.

        A result's type must pass `is_allowed`, which `expected` puts into words.
        """
        results: list[Any] = []
        if self._batch:
            for start in range(0, len(texts[0]), self._batch):
                results += self._batch_results(texts, start, self._batch)
        else:
            try:
                for line in zip(*texts, strict=True):
                    results.append(self.function(*line))
            except (Exception, SystemExit) as error:
                raise self._error(
                    len(results), f"raised {describe(error, self._sources)}"
                ) from None
        if not all(map(is_allowed, {*map(type, results)})):
            index = [is_allowed(type(result)) for result in results].index(False)
            raise self._wrong_type(index, results[index], expected)
        return results

    def _batch_results(self, texts: Sequence[list[str]], start: int, size: int) -> list[Any]:
        """The results of one call, on up to `size` lines. A failure is traced to its line."""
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
            problem = f"returned {len(results)} results, and must return one for each line"
        if size > 1:
            for index in range(start, start + size):  # this raises if a line fails alone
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
    """The function or its inverse, as one that takes text alone. None if there is no inverse."""
    offered = {plugin.kind: plugin for plugin in modules.plugins(next(iter(call.modules)))}
    if not (plugin := offered.get(call.kind)):
        raise PreprocError(f"its plug-in no longer offers {call.kind!r}")
    if (function := plugin.inverse if inverse else plugin.function) is None:
        return None
    signature = Signature(plugin)
    # The function gets a file's copy, but a folder itself.
    paths = {role: context.path(role) for role in call.files} | {
        role: find_model_folder(role, folder, context) for role, folder in call.folders.items()
    }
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
    """A NumPy array or a tensor as a list, and one of their scalars as a plain number."""
    return value.tolist() if hasattr(value, "tolist") else value
