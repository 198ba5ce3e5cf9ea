"""The line step, the filter and the scorer that call a plug-in's function."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from preproc.engine.devices import for_device
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.reading.reader import read_all
from preproc.steps.context import Resource, StepContext
from preproc.steps.interfaces.filter import FilterStep
from preproc.steps.interfaces.line import FileCheck, LineStep
from preproc.steps.interfaces.scorer import BatchScorer, Scorer

# Pickles of 0.2.0 look for `PluginCall` in this module.
from preproc.steps.plugins.call import LoadedCall, PluginCall
from preproc.steps.plugins.model_folders import find_model_folder, listing_resource, parse_listing
from preproc.text.cleaning.filter import Filter, Pairs
from preproc.text.cleaning.judge import Judge
from preproc.text.transform import Transform


class _Calling:
    """What the line step, the filter and the scorer have in common."""

    __slots__ = ()
    call: PluginCall

    @property
    def kind(self) -> str:
        return self.call.kind

    @property
    def columns(self) -> Sequence[str]:
        return self.call.columns

    def kind_settings(self) -> dict[str, Any]:
        return dict(json.loads(self.call.arguments))

    def shown_settings(self) -> dict[str, Any]:
        keys = (key for key in Scorer.__struct_fields__ if getattr(self, key, None) is not None)
        return {key: getattr(self, key) for key in keys} | self.kind_settings()

    def cache_key(self, context: StepContext) -> object:
        return self.kind, self.call.arguments, self.call.packages, context.escaped

    def resources(self, context: StepContext) -> Sequence[Resource]:
        """Copies of the modules and of the `Path` files, and a listing of each `Path` folder."""
        call = self.call
        for path in call.files.values():
            if not path.is_file():
                raise PreprocError(f"cannot read {path}: No such file or folder")
        return [
            *(
                Resource.copied(f"{name}.py", path, read_all(path), joint=True)
                for name, path in call.modules.items()
            ),
            *(Resource.copied_file(role, path) for role, path in call.files.items()),
            *(listing_resource(role, path, context) for role, path in call.folders.items()),
        ]

    def run_options(self, options: RunOptions, context: StepContext) -> RunOptions:
        options = options.in_batches(self.call.batch) if self.call.batch else options
        return for_device(options, context.device) if self.call.takes_device else options


class PluginStep(_Calling, LineStep, frozen=True, kw_only=True, tag="plugin"):
    chunk_size = 256 << 10

    call: PluginCall

    @property
    def user_code(self) -> str:
        return " and ".join(f"the plug-in {name + '.py'!r}" for name in self.call.modules)

    def code_folders(self, context: StepContext) -> list[Path]:
        module = self.call.original(next(iter(self.call.modules)), context)
        models = (find_model_folder(*folder, context) for folder in self.call.folders.items())
        return [path.parent for path in (module, *models) if path]

    def file_checks(self) -> dict[str, FileCheck | None]:
        return {
            **{f"{name}.py": bytes.decode for name in self.call.modules},
            **dict.fromkeys(self.call.files),
            **dict.fromkeys(self.call.folders, parse_listing),
        }

    def transform(self, context: StepContext) -> Transform:
        return LoadedCall(self.call, context).transform

    def inverse(self, context: StepContext) -> Transform | None:
        loaded = LoadedCall(self.call, context, inverse=True)
        return loaded.transform if loaded.function else None


class PluginFilter(_Calling, FilterStep, frozen=True, kw_only=True, tag="plugin"):
    needs_pairs = True

    call: PluginCall

    def judge(self, context: StepContext, compared: Iterable[bytes] = ()) -> Judge:
        return Judge(
            context.label, [CallFilter(context.languages, call=self.call, context=context)]
        )


class CallFilter(Filter):
    """Drops the pairs for which a plug-in returns False. The reason is the function's name."""

    @property
    def reasons(self) -> Sequence[str]:
        return [self.settings.call.kind]

    def judge(self, pairs: Pairs) -> None:
        pairs.drop(self.reasons[0], self._call.rejected([*pairs.sides, *pairs.columns]))

    @cached_property
    def _call(self) -> LoadedCall:
        return LoadedCall(self.settings.call, self.settings.context)


class PluginScorer(_Calling, Scorer, frozen=True, kw_only=True, tag="plugin"):
    call: PluginCall

    def load(self, context: StepContext) -> BatchScorer:
        return LoadedCall(self.call, context).score
