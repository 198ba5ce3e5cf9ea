"""The value types of a recipe's tables, and checking a table with a message that names the key."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import inspect

from preproc.errors import PreprocError, nearest
from preproc.limits import MAX_COUNT

Positive = Annotated[int, msgspec.Meta(ge=1, le=MAX_COUNT)]
Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_COUNT)]
Amount = Annotated[float, msgspec.Meta(ge=0)]
Portion = Annotated[float, msgspec.Meta(gt=0, le=1)]
Seconds = Annotated[float, msgspec.Meta(gt=0)]
Names = Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]

Settings = TypeVar("Settings")


def convert(table: object, kind: type[Settings], folder: Path, *, place: str = "") -> Settings:
    """Check a recipe's table, and convert it to a `kind`.

    Relative paths start at `folder`. Messages put `place`, such as "steps.2", before a key.
    """

    def located(field_type: type, value: object) -> Path:
        if field_type is not Path:
            raise TypeError(f"A recipe cannot give a value of the type {field_type.__name__}")
        if not isinstance(value, str) or "\0" in value:
            raise TypeError("Expected a path")
        # A file on the Hugging Face hub lies in no folder.
        return Path(value) if value.startswith("hf://") else folder / os.path.expanduser(value)

    try:
        return msgspec.convert(table, kind, dec_hook=located)
    except (msgspec.ValidationError, PreprocError) as error:
        problem, _, within = str(error).partition(" - at `$")
    _check_keys(table, inspect.type_info(kind), place)
    # Entries count from 1, as in --set.
    within = re.sub(r"\[(\d+)\]", lambda index: f".{int(index[1]) + 1}", within.rstrip("`"))
    place = (place + within.replace("[...]", "")).lstrip(".")
    problem = problem.replace("Object missing required field", "missing key").replace(" | null", "")
    raise PreprocError(f"{place}: {problem[0].lower()}{problem[1:]}".removeprefix(": "))


def non_default(settings: msgspec.Struct) -> dict[str, Any]:
    """The settings that differ from their defaults, by recipe key."""
    values = ((field, getattr(settings, field.name)) for field in msgspec.structs.fields(settings))
    return {field.encode_name: value for field, value in values if value not in (field.default, {})}


def check_choice(value: object, choices: Iterable[str], place: str) -> None:
    if value not in [*choices]:
        raise PreprocError(f"{place} cannot be {value!r}; {nearest(str(value), choices)}")


def _check_keys(value: Any, kind: inspect.Type, place: str) -> None:
    """Name the nearest valid key or choice. A value of the wrong type is left for msgspec."""
    options = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    for option in options:
        if isinstance(option, inspect.StructType) and isinstance(value, dict):
            fields = {field.encode_name: field.type for field in option.fields}
            for key, entry in value.items():
                inner = f"{place}.{key}".lstrip(".")
                if key in fields:
                    _check_keys(entry, fields[key], inner)
                elif key != option.tag_field:
                    raise PreprocError(f"unknown key {inner!r}; {nearest(str(key), fields)}")
        elif isinstance(option, inspect.DictType) and isinstance(value, dict):
            for key, entry in value.items():
                _check_keys(entry, option.value_type, f"{place}.{key}")
        elif isinstance(option, inspect.VarTupleType) and isinstance(value, list):
            for number, entry in enumerate(value, 1):
                _check_keys(entry, option.item_type, f"{place}.{number}")
        elif isinstance(option, inspect.LiteralType) and isinstance(value, str):
            choices = [*map(str, option.values)]
            if value not in choices and inspect.IntType in map(type, options):
                raise PreprocError(f"{place}: expected `int` or {choices[0]!r}, got {value!r}")
            check_choice(value, choices, place)
