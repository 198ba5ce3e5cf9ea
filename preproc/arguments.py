"""Checking the arguments of the Python API against its annotations."""

import functools
import inspect
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin

from preproc.errors import ArgumentError
from preproc.limits import check_extent

Function = TypeVar("Function", bound=Callable[..., Any])
# The types that are checked, with what messages call them.
NOUNS: dict[object, str] = {
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    NoneType: "None",
    os.PathLike: "a path",
    Mapping: "a dict",
}


def checked(function: Function) -> Function:
    """Decorate a function, so that a wrong argument raises `ArgumentError` before any work."""
    signature = inspect.signature(function)
    title = function.__qualname__.removesuffix(".__init__")

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise ArgumentError(f"{title}: {error}") from None
        for name, value in bound.arguments.items():
            bound.arguments[name] = fitted(value, signature.parameters[name].annotation, name)
        return function(*bound.args, **bound.kwargs)

    @functools.wraps(function)
    async def call_later(*arguments: Any, **keywords: Any) -> Any:
        return await call(*arguments, **keywords)

    return cast(Function, call_later if inspect.iscoroutinefunction(function) else call)


def fitted(value: Any, annotation: Any, name: str) -> Any:
    """Convert a value to the annotated type, such as 2.0 to 2, or raise `ArgumentError`."""
    if isinstance(value, int):
        check_extent(value, (name,), ArgumentError)
    options = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    kinds = [get_origin(option) or option for option in options]
    if os.PathLike in kinds and isinstance(value, str | os.PathLike) and "\0" in str(value):
        raise ArgumentError(f"{name} holds a NUL, which no path can")
    for option, kind in zip(options, kinds, strict=True):
        if kind in NOUNS:
            with suppress(TypeError, ValueError, OverflowError):
                return _converted(value, kind)
        elif not get_args(option):
            return value
        elif is_collection(value):
            return [fitted(item, get_args(option)[0], f"each of {name}") for item in value]
    check_extent(value, (name,), ArgumentError)  # or the message could not show the value
    nouns = (NOUNS.get(kind, "a list of strings") for kind in kinds)
    raise ArgumentError(f"{name} must be {' or '.join(nouns)}, not {value!r:.60}")


def is_collection(value: object) -> bool:
    """Whether a value is iterable, and no string. torch's datasets have only `__getitem__`."""
    is_iterable = isinstance(value, Iterable) or hasattr(value, "__getitem__")
    return is_iterable and not isinstance(value, str | bytes)


def _converted(value: Any, kind: type) -> Any:
    if kind is int:
        return (
            int(value) if isinstance(value, float) and value.is_integer() else operator.index(value)
        )
    if kind in (float, bool) and not isinstance(value, str | bytes):
        return kind(value)
    if kind is os.PathLike:
        return os.fsdecode(value)
    if not isinstance(value, kind):
        raise TypeError(kind)
    return value
