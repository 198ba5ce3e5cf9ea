"""The step, the filter and the scorer that call a plug-in's function."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import msgspec

from preproc.engine.runner import run
from preproc.errors import LineError, PreprocError
from preproc.files.reader import read_all
from preproc.stages.column import ColumnSpec, ColumnStage
from preproc.steps.code_folders import likely_folders
from preproc.steps.context import Resource, ScoringJob, StepContext
from preproc.steps.interfaces.filter import Filter
from preproc.steps.interfaces.line import FileCheck, LineStep
from preproc.steps.interfaces.scorer import Scorer
from preproc.steps.plugins.decorators import mark_of
from preproc.steps.plugins.modules import ModuleSource, PluginModules, describe, find_module
from preproc.steps.plugins.signatures import LANGUAGE, given_values, keys_of, options_of
from preproc.text.cleaning.verdicts import Judge
from preproc.text.lines import join_lines, split_lines
from preproc.text.transform import Transform


class PluginCall(msgspec.Struct, frozen=True, kw_only=True):
    """A function with its arguments. It is plain data: reading it from a model runs no code."""

    kind: str
    # A JSON object, as text, since that can hold infinity. A file is its key in `files`.
    arguments: str
    # The path of each module that it needs, by name. The first offers the function.
    # Of every path, pipeline.json keeps only the file's name.
    modules: dict[str, Path]
    # The path of each `Path` argument, by its role as a resource.
    files: dict[str, Path]
    # A digest of the installed packages that the modules are part of.
    packages: str

    def __post_init__(self) -> None:
        if not self.modules:
            raise ValueError("a plug-in needs a module")


def _original(name: str, path: Path, context: StepContext) -> Path | None:
    """The file that a module was copied from."""
    if path.is_absolute():
        return path if path.is_file() else None
    if path.stem == name:
        places = (folder / path for folder in likely_folders(context))
        return next(filter(os.path.isfile, places), None)
    with suppress(PreprocError):
        return Path(find_module(name, context.resource_folder)[1].path)  # part of a package
    return None


class _LoadedCall:
    """A function in one worker, called so that a failure names the step and the line."""

    def __init__(self, call: PluginCall, context: StepContext, inverse: bool = False) -> None:
        self._label = context.label
        self._sources = {
            # The copy runs. Messages and `__file__` name the original, while that exists.
            name: ModuleSource(
                str(_original(name, Path(path), context) or context.path(f"{name}.py")),
                context.files[f"{name}.py"],
            )
            for name, path in call.modules.items()
        }
        try:
            self.function = self._bind(call, context, inverse)
        except (
            PreprocError,
            msgspec.DecodeError,
            ValueError,
            LookupError,
            RecursionError,
        ) as error:
            raise PreprocError(f"the step {context.label}: {error}") from None

    def _bind(
        self, call: PluginCall, context: StepContext, inverse: bool
    ) -> Callable[..., Any] | None:
        for function in PluginModules(self._sources).functions(next(iter(call.modules))):
            if (mark := mark_of(function)) and mark.kind == call.kind:
                break
        else:
            raise PreprocError(f"its plug-in no longer offers {call.kind!r}")
        keys = msgspec.convert(
            json.loads(call.arguments),
            keys_of(function, mark.text_count),
            dec_hook=lambda _, role: context.path(role),
        )
        values = {key: each.default for key, each in options_of(function, mark.text_count).items()}
        values |= {LANGUAGE: context.languages[0]} if mark.text_count == 1 else {}
        values |= given_values(keys)
        if (wanted := mark.inverse if inverse else function) is None:
            return None
        taken = options_of(wanted, mark.text_count)
        return partial(wanted, **{key: values[key] for key in taken if key in values})

    def results(self, *sides: list[str]) -> list[Any]:
        assert self.function
        results: list[Any] = []
        try:
            for texts in zip(*sides, strict=True):
                results.append(self.function(*texts))
        except (Exception, SystemExit) as error:
            raise self.error(len(results), f"raised {describe(error, self._sources)}") from None
        return results

    def error(self, index: int, problem: str) -> LineError:
        return LineError(index, f"the step {self._label} {problem}")


class _Calling:
    """What the step, the filter and the scorer have in common."""

    __slots__ = ()
    call: PluginCall

    @property
    def kind(self) -> str:
        return self.call.kind

    def own_settings(self) -> dict[str, Any]:
        return dict(json.loads(self.call.arguments))

    def shown_settings(self) -> dict[str, Any]:
        common = {key: getattr(self, key, None) for key in Scorer.__struct_fields__}
        return {key: it for key, it in common.items() if it is not None} | self.own_settings()

    def cache_key(self, context: StepContext) -> object:
        return self.kind, self.call.arguments, self.call.packages, context.escaped

    def resources(self, context: StepContext) -> Sequence[Resource]:
        modules = [
            Resource.copied(f"{name}.py", path, read_all(path), joint=True)
            for name, path in self.call.modules.items()
        ]
        return modules + [_copy_of(role, path) for role, path in self.call.files.items()]


def _copy_of(role: str, path: Path) -> Resource:
    if not path.is_file():
        problem = "it is a folder; take that as a `str`" if path.is_dir() else "No such file"
        raise PreprocError(f"cannot read {path}: {problem}")
    return Resource.copied_file(role, path)


class PluginStep(_Calling, LineStep, frozen=True, kw_only=True, tag="plugin"):
    chunk_size = 256 << 10

    call: PluginCall

    @property
    def own_code(self) -> str:
        return " and ".join(f"the plug-in {name + '.py'!r}" for name in self.call.modules)

    def code_folder(self, context: StepContext) -> Path | None:
        original = _original(*next(iter(self.call.modules.items())), context)
        return original.parent if original else None

    def file_checks(self) -> dict[str, FileCheck]:
        modules = {f"{name}.py": bytes.decode for name in self.call.modules}
        return {**modules, **dict.fromkeys(self.call.files, len)}

    def verbatim_files(self) -> Iterable[str]:
        return self.call.files

    def transform(self, context: StepContext) -> Transform:
        return partial(_map_lines, _LoadedCall(self.call, context))

    def inverse(self, context: StepContext) -> Transform | None:
        loaded = _LoadedCall(self.call, context, inverse=True)
        return None if loaded.function is None else partial(_map_lines, loaded)


class PluginFilter(_Calling, Filter, frozen=True, kw_only=True, tag="plugin"):
    needs_pairs = True

    call: PluginCall
    column_names: tuple[str, ...] = ()

    @property
    def columns(self) -> Sequence[str]:
        return self.column_names

    def judge(self, context: StepContext) -> Judge:
        return partial(_judge_pairs, _LoadedCall(self.call, context))


class PluginScorer(_Calling, Scorer, frozen=True, kw_only=True, tag="plugin"):
    call: PluginCall
    column_names: tuple[str, ...] = ()

    @property
    def columns(self) -> Sequence[str]:
        return self.column_names

    def score(self, context: StepContext, job: ScoringJob) -> tuple[int, list[list[Any]]]:
        stage = ColumnStage(_PluginColumn(self.call, context), job.corpora)
        return run(stage, job.inputs, [job.output], job.options).lines, []


@dataclass(frozen=True)
class _PluginColumn(ColumnSpec):
    call: PluginCall
    context: StepContext

    @property
    def name(self) -> str:
        return self.context.label

    def load(self) -> Callable[[Sequence[bytes]], bytes]:
        return partial(_score_pairs, _LoadedCall(self.call, self.context))


def _map_lines(call: _LoadedCall, text: bytes, first_line: int) -> bytes:
    lines, encoded = split_lines(text), []
    for index, result in enumerate(call.results(lines)):
        if not isinstance(result, str):
            raise call.error(index, f"returned {_shown(result)}, and must return a string")
        # A stray CR that the line came with may stay in it.
        if "\n" in result or ("\r" in result and "\r" not in lines[index]):
            raise call.error(index, "returned a line end, which would shift the lines after it")
        try:
            encoded.append(result.rstrip("\r").encode())
        except UnicodeEncodeError:
            raise call.error(index, "returned a lone surrogate, which is no text") from None
    return b"\n".join([*encoded, b""])


def _judge_pairs(call: _LoadedCall, texts: Sequence[bytes]) -> bytearray:
    results = call.results(*map(split_lines, texts))
    for index, result in enumerate(results):
        # A forgotten `return` must not empty the corpus. NumPy's booleans have these names too.
        if type(result).__name__ not in ("bool", "bool_"):
            advice = "; for a score, give the step `min_score`" * isinstance(result, Real)
            problem = f"returned {_shown(result)}, and must return True or False{advice}"
            raise call.error(index, problem)
    return bytearray(not keeps for keeps in results)


def _score_pairs(call: _LoadedCall, texts: Sequence[bytes]) -> bytes:
    results = call.results(*map(split_lines, texts))
    for index, result in enumerate(results):
        if not isinstance(result, Real) or isinstance(result, bool):
            raise call.error(index, f"returned {_shown(result)}, and must return a number")
    # NaN is listed as no number.
    return join_lines(repr(float(result)) for result in results)


def _shown(result: object) -> str:
    return "None" if result is None else f"a value of the type {type(result).__name__}"
