"""A plug-in function's parameters, as the keys of a recipe's step."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec

from preproc.errors import PreprocError
from preproc.steps.interfaces.scorer import Scorer
from preproc.steps.interfaces.step import Step
from preproc.steps.plugins.decorators import Plugin

# The type of a parameter that has a default and no annotation.
TYPE_BY_DEFAULT = {bool: bool, int: int | float, float: float, str: str, type(Path()): Path}
# The keys that turn a pair filter into a scorer.
LIMITS = "min_score", "keep_best"
# The keys of every step, whose names no parameter may have.
RESERVED = ("do", *Step.__struct_fields__)


class Signature:
    """The checked parameters of a plug-in and of its inverse.

    For `def shout(line, language, marks=1)`, `keys` has `marks`, and `supplied` has `language`.
    """

    def __init__(self, plugin: Plugin) -> None:
        options = options_of(plugin.function, plugin.text_count)
        of_inverse = options_of(plugin.inverse, 1) if plugin.inverse else {}
        # The parameters that preproc fills in, which are no keys.
        applies = {"language": plugin.text_count == 1, "device": plugin.batch}
        self.supplied = {name for name in options | of_inverse if applies.get(name)}
        self.keys = {name: options[name] for name in options if name not in self.supplied}
        # A pair filter's step also takes the limits, unless the function has such parameters.
        self.limits = [key for key in LIMITS if plugin.text_count > 1 and key not in options]
        for name, parameter in of_inverse.items():
            if name not in (*options, *self.supplied) and parameter.default is parameter.empty:
                raise PreprocError(
                    f"the inverse of {plugin.kind} needs {name!r}, which the step lacks"
                )
        try:
            self._types = get_type_hints(plugin.function)
            annotated = get_type_hints(plugin.function, include_extras=True)
            fields = [_field(key, annotated) for key in self.keys.values()]
            fields += [(key, Scorer.__annotations__[key], None) for key in self.limits]
            # The struct that checks a step's table. A key that the table leaves out is UNSET.
            self.table: Any = msgspec.defstruct(
                "Keys", fields, bases=(Step,), kw_only=True, tag="plugin"
            )
            msgspec.inspect.type_info(self.table)  # fails on a type that msgspec cannot check
        except (NameError, TypeError) as error:
            name = plugin.function.__name__
            raise PreprocError(f"the types of {name} cannot be checked: {error}") from None
        returned = self._types.get("return")
        result_types = get_args(returned) if plugin.batch else [returned]
        self.returns_numbers = float in result_types or int in result_types

    def default_paths(self) -> dict[str, str]:
        """The defaults that name a file or a folder, by key."""
        return {
            name: str(key.default)
            for name, key in self.keys.items()
            if isinstance(key.default, Path)
            or (isinstance(key.default, str) and self._types.get(name) in (Path, Path | None))
        }

    def values_in(self, table: Step) -> dict[str, Any]:
        """The values that an instance of `self.table` sets, by key."""
        values = {name: getattr(table, f"key_{name}") for name in self.keys}
        return {name: value for name, value in values.items() if value is not msgspec.UNSET}


def options_of(function: Callable[..., Any], text_count: int) -> dict[str, inspect.Parameter]:
    """The function's parameters by name, without the first `text_count`, which take the text."""
    parameters = [*inspect.signature(function).parameters.values()]
    name = getattr(function, "__name__", repr(function))
    if sum(param.kind <= param.POSITIONAL_OR_KEYWORD for param in parameters) < text_count:
        texts = {1: "a line", 2: "a source and a target"}
        first = texts.get(text_count, "a source and a target, then its columns,")
        raise PreprocError(f"{name} must take {first} first")
    for option in parameters[text_count:]:
        if option.name in RESERVED:
            raise PreprocError(f"every step has the key {option.name!r}; rename it in {name}")
        if option.kind not in (option.POSITIONAL_OR_KEYWORD, option.KEYWORD_ONLY):
            raise PreprocError(f"{name} must take each of its options by name, unlike {option}")
    return {option.name: option for option in parameters[text_count:]}


def _field(key: inspect.Parameter, types: dict[str, Any]) -> tuple[str, Any, Any]:
    """A struct's field for the key. The prefix keeps a key such as `kind` from hiding `Step`'s."""
    annotation = types.get(key.name, TYPE_BY_DEFAULT.get(type(key.default), Any))
    default = msgspec.NODEFAULT if key.default is key.empty else msgspec.UNSET
    return f"key_{key.name}", annotation, msgspec.field(name=key.name, default=default)
