"""Finding a recipe's unknown keys, each with the nearest valid name."""

from collections.abc import Iterable
from typing import Any

from msgspec import inspect

from preproc.errors import PreprocError


def nearest(name: str, valid: Iterable[str]) -> str:
    """The end of a message about a name that is not valid."""
    import difflib

    choices = list(valid)
    if near := difflib.get_close_matches(name.lower(), choices, 1):
        return f"did you mean {near[0]!r}?"
    return f"choose from {', '.join(choices)}"


def check_keys(value: Any, kind: type) -> None:
    _check(value, inspect.type_info(kind), ())


def _check(value: Any, kind: inspect.Type, place: tuple[str, ...]) -> None:
    """A value of the wrong type is left for msgspec to report."""
    options = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    structs = [option for option in options if isinstance(option, inspect.StructType)]
    if structs and isinstance(value, dict):
        _check_table(value, _choose(value, structs, place), place)
    for option in options:
        if isinstance(option, inspect.DictType) and isinstance(value, dict):
            for key, entry in value.items():
                _check(entry, option.value_type, (*place, key))
        elif isinstance(option, inspect.VarTupleType) and isinstance(value, list):
            for number, entry in enumerate(value, 1):
                _check(entry, option.item_type, (*place, str(number)))
        elif isinstance(option, inspect.LiteralType) and isinstance(value, str):
            _check_choice(value, [*map(str, option.values)], place)


def _check_choice(value: str, choices: list[str], place: tuple[str, ...]) -> None:
    if value not in choices:
        raise PreprocError(f"{'.'.join(place)} cannot be {value!r}; {nearest(value, choices)}")


def _choose(
    table: dict[str, Any], structs: list[inspect.StructType], place: tuple[str, ...]
) -> inspect.StructType:
    if (field := structs[0].tag_field) is None:
        return structs[0]
    by_tag = {str(struct.tag): struct for struct in structs}
    if field not in table:
        raise PreprocError(f"{'.'.join(place)} needs the key {field!r}: {', '.join(by_tag)}")
    _check_choice(str(table[field]), list(by_tag), (*place, field))
    return by_tag[table[field]]


def _check_table(table: dict[str, Any], struct: inspect.StructType, place: tuple[str, ...]) -> None:
    fields = {field.encode_name: field.type for field in struct.fields}
    for key, value in table.items():
        if key in fields:
            _check(value, fields[key], (*place, key))
        elif key != struct.tag_field:
            raise PreprocError(f"unknown key {'.'.join((*place, key))!r}; {nearest(key, fields)}")
