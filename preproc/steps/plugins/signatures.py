"""A plug-in function's parameters, as the keys of a recipe's step."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from preproc.errors import PreprocError
from preproc.steps.interfaces.step import Step

# The parameter that gets the side's language, and is no key.
LANGUAGE = "language"
# The type of a parameter that has a default and no annotation.
TYPE_BY_DEFAULT = {bool: bool, int: int | float, float: float, str: str, type(Path()): Path}
RESERVED = ("do", *Step.__struct_fields__)


def options_of(function: Callable[..., Any], text_count: int) -> dict[str, inspect.Parameter]:
    """The parameters that follow the texts."""
    parameters = [*inspect.signature(function).parameters.values()]
    positional = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    name = getattr(function, "__name__", repr(function))
    if len(positional) < text_count:
        first = "a line" if text_count == 1 else "a source and a target"
        first += ", then its columns," * (text_count > 2)
        raise PreprocError(f"{name} must take {first} first")
    for each in parameters[text_count:]:
        if each.name in RESERVED:
            raise PreprocError(f"every step has the key {each.name!r}; rename it in {name}")
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise PreprocError(f"{name} must take each of its options by name, unlike {each}")
    return {each.name: each for each in parameters[text_count:]}


def keys_of(function: Callable[..., Any], text_count: int) -> type[Step]:
    """A struct that checks a step's table. A key that the table leaves out is UNSET."""
    try:
        types = get_type_hints(function, include_extras=True)
        fields = [
            # Under other names, so that a key such as `kind` hides nothing of `Step`.
            (
                f"key_{key}",
                types.get(key, TYPE_BY_DEFAULT.get(type(each.default), Any)),
                _field(key, each),
            )
            for key, each in options_of(function, text_count).items()
            if key != LANGUAGE or text_count > 1
        ]
        keys: Any = msgspec.defstruct("Keys", fields, bases=(Step,), kw_only=True, tag="plugin")
        msgspec.inspect.type_info(keys)
    except (NameError, TypeError) as error:
        raise PreprocError(f"the types of {function.__name__} cannot be checked: {error}") from None
    checked: type[Step] = keys
    return checked


def default_paths(function: Callable[..., Any], text_count: int) -> dict[str, str]:
    types = get_type_hints(function)
    return {
        key: str(each.default)
        for key, each in options_of(function, text_count).items()
        if isinstance(each.default, Path)
        or (isinstance(each.default, str) and types.get(key) in (Path, Path | None))
    }


def given_values(keys: Step) -> dict[str, Any]:
    return {
        name.removeprefix("key_"): value
        for name, value in msgspec.structs.asdict(keys).items()
        if name.startswith("key_") and value is not msgspec.UNSET
    }


def _field(key: str, parameter: inspect.Parameter) -> Any:
    required = parameter.default is parameter.empty
    return msgspec.field(name=key) if required else msgspec.field(name=key, default=msgspec.UNSET)
