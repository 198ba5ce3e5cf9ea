"""A recipe as a table whose keys are not checked yet: parsing its TOML, and applying overrides.

Overrides come from `--set KEY=VALUE`, or as a dict from Python.
"""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from preproc.errors import PreprocError, nearest, within
from preproc.limits import MAX_NESTING, TOO_DEEP, TOO_LARGE, check_extent

# tomllib's time and memory grow with the square of a dotted key's parts.
KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
DEEP_KEY = rf"(?m)(?:^[ \t]*+\[{{0,2}}|[{{,])(?:{KEY_PART}\.){{{20 * MAX_NESTING}}}"
# Holds the place of a list entry that a dict of overrides removed, so that later entries keep
# their numbers until all of the dict is applied.
_GAP = object()


def parse_toml(text: str) -> dict[str, Any]:
    """Parse within limits, beyond which tomllib would crash or eat the memory.

    Bad syntax raises `TOMLDecodeError`, and an exceeded limit `PreprocError`.
    """
    if re.search(DEEP_KEY, text):
        raise PreprocError(TOO_DEEP)
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise PreprocError(TOO_DEEP) from None
    except tomllib.TOMLDecodeError:
        raise
    except ValueError:
        # Python refuses a number of thousands of digits. Shortened, it gets an error with its key.
        if (shorter := re.sub(r"\d(?:_?\d){100,}", "1" * 100, text)) != text:
            parse_toml(shorter)
        raise PreprocError(TOO_LARGE) from None
    check_extent(table)
    return table


def apply_overrides(table: dict[str, Any], overrides: Mapping[str, Any] | Iterable[str]) -> None:
    """Change the table in place, by `KEY=VALUE` strings or by a dict with dotted keys."""
    if isinstance(overrides, Mapping):
        check_extent(overrides)
        changes = [(f"overrides: {key}", str(key), as_toml(overrides[key])) for key in overrides]
    else:
        changes = [(f"--set {override}", *_parsed(override)) for override in overrides]
    for shown, key, value in changes:
        with within(shown):
            if key.count(".") >= MAX_NESTING:
                raise PreprocError(TOO_DEEP)
            _set(table, key.strip().split("."), value, merge=isinstance(overrides, Mapping))
    _close_gaps(table)


def _close_gaps(holder: Any) -> None:
    """Remove each `_GAP` from the lists in a table, at any depth."""
    if isinstance(holder, list):
        holder[:] = [item for item in holder if item is not _GAP]
    if isinstance(holder, list | dict):
        for item in holder.values() if isinstance(holder, dict) else holder:
            _close_gaps(item)


def as_toml(value: Any) -> Any:
    """Copy a Python value into the types that TOML gives: a tuple as a list, a path as a string."""
    if isinstance(value, Mapping):
        return {key: as_toml(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(as_toml, value)]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if getattr(value, "shape", None) == () else value  # a NumPy number


def _parsed(override: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`. The value is read as TOML, or else as a bare string; empty, it is None."""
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
    """Set the value at the path `keys`, or remove it for None.

    With `merge`, a dict is merged into the table that is there, and does not replace it.
    """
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
        changes = [(inner, value)] if inner else [([str(name)], value[name]) for name in value]
        for path, new_value in changes:
            _set(present, path, new_value, merge=merge)
    elif value is not None:
        holder[place] = value
    elif present is None:
        raise PreprocError(f"the recipe has no {key} to remove")
    elif merge and isinstance(holder, list):
        holder[place] = _GAP
    else:
        del holder[place]


def _index(entries: list[Any], name: str) -> int:
    """The index of a list's entry, such as a step, by its number from 1, its `name` or its `do`."""
    numbers = [str(number) for number in range(1, len(entries) + 1)]
    if name in numbers:
        return numbers.index(name)
    tables = {index: entry for index, entry in enumerate(entries) if isinstance(entry, dict)}
    for key in ("name", "do"):
        matches = [index for index, entry in tables.items() if entry.get(key) == name]
        if len(matches) > 1:
            choices = " or ".join(numbers[index] for index in matches)
            raise PreprocError(f"{name} occurs {len(matches)} times; use its number, {choices}")
        if matches:
            return matches[0]
    names = [str(table[key]) for table in tables.values() for key in ("name", "do") if key in table]
    advice = f"; {nearest(name, names or numbers)}" if entries else ""
    raise PreprocError(f"the recipe has no entry {name!r} there{advice}")
