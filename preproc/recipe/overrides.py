"""Changing a recipe's table: by `--set KEY=VALUE`, or by values from Python."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from preproc.errors import PreprocError, nearest
from preproc.limits import MAX_NESTING, TOO_DEEP, check_extent
from preproc.recipe.toml import parse_toml

# Where a dict removed an entry. Its other numbers must still mean the entries of the recipe.
_GAP = object()


def apply_overrides(table: dict[str, Any], overrides: Mapping[str, Any] | Iterable[str]) -> None:
    if isinstance(overrides, Mapping):
        check_extent(overrides)
        changes = [(f"overrides: {key}", str(key), as_toml(overrides[key])) for key in overrides]
    else:
        changes = [(f"--set {each}", *_parsed(each)) for each in overrides]
    for shown, key, value in changes:
        try:
            if key.count(".") >= MAX_NESTING:
                raise PreprocError(TOO_DEEP)
            _set(table, key.strip().split("."), value, merge=isinstance(overrides, Mapping))
        except PreprocError as error:
            raise PreprocError(f"{shown}: {error}") from None
    _close_gaps(table)


def _close_gaps(holder: Any) -> None:
    if isinstance(holder, list):
        holder[:] = [each for each in holder if each is not _GAP]
    if isinstance(holder, list | dict):
        for each in holder.values() if isinstance(holder, dict) else holder:
            _close_gaps(each)


def as_toml(value: Any) -> Any:
    """A copy of a Python value, made of what TOML would have given."""
    if isinstance(value, Mapping):
        return {key: as_toml(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(as_toml, value)]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if getattr(value, "shape", None) == () else value  # a NumPy number


def _parsed(override: str) -> tuple[str, Any]:
    """The key, and the value as TOML, or else as a bare string. An empty value is None."""
    key, equals, text = override.partition("=")
    if not equals or not all(key.strip().split(".")):
        raise PreprocError(
            f"--set needs KEY=VALUE, such as steps.bpe.merges=8000, not {override!r}"
        )
    if re.search("[\ud800-\udfff]", override):
        raise PreprocError(f"--set {override!a} is not UTF-8, as a recipe must be")
    try:
        return key, parse_toml(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return key, text.strip() or None
    except PreprocError as error:
        raise PreprocError(
            f"--set {key}: {str(error).removeprefix('value').lstrip('.: ')}"
        ) from None


def _set(holder: Any, keys: list[str], value: Any, *, merge: bool) -> None:
    """None removes the key. With `merge`, a dict changes only the keys that it has."""
    key, *inner = keys
    if isinstance(holder, list):
        place: Any = _index(holder, key)
        present = holder[place]
    else:
        place, present = key, holder.get(key)
    # A dict with `do` is a whole new step.
    into_table = merge and isinstance(value, dict) and "do" not in value
    if inner or (into_table and (present is None or key == "steps" or isinstance(present, dict))):
        if present is None:
            present = holder[place] = [] if key == "steps" else {}
        if not isinstance(present, dict | list):
            raise PreprocError(f"{key} is a single value, and has no keys")
        for rest, each in [(inner, value)] if inner else [([str(k)], v) for k, v in value.items()]:
            _set(present, rest, each, merge=merge)
    elif value is not None:
        holder[place] = value
    elif present is None:
        raise PreprocError(f"the recipe has no {key} to remove")
    elif merge and isinstance(holder, list):
        holder[place] = _GAP
    else:
        del holder[place]


def _index(entries: list[Any], wanted: str) -> int:
    """An entry goes by its number from 1, its name or its kind."""
    numbers = [str(number) for number in range(1, len(entries) + 1)]
    if wanted in numbers:
        return numbers.index(wanted)
    tables = {index: entry for index, entry in enumerate(entries) if isinstance(entry, dict)}
    for key in ("name", "do"):
        found = [index for index, entry in tables.items() if entry.get(key) == wanted]
        if len(found) > 1:
            choices = " or ".join(numbers[index] for index in found)
            raise PreprocError(f"{wanted} occurs {len(found)} times; use its number, {choices}")
        if found:
            return found[0]
    names = [str(each[key]) for each in tables.values() for key in ("name", "do") if key in each]
    advice = f"; {nearest(wanted, names or numbers)}" if entries else ""
    raise PreprocError(f"the recipe has no entry {wanted!r} there{advice}")
