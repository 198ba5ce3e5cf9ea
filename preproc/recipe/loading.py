"""Reading a recipe file, with `--set` applied, into checked settings."""

import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from preproc.errors import PreprocError
from preproc.files.paths import StrPath, input_name
from preproc.files.reader import read_all
from preproc.files.versioned import refuse_newer
from preproc.recipe.keys import check_keys, nearest
from preproc.settings.recipe import FORMAT_VERSION, Recipe
from preproc.settings.steps import Phrase


def load_recipe(path: StrPath, overrides: Iterable[str] = ()) -> Recipe:
    """Paths in the result start at the recipe's folder. An override is `KEY=VALUE`."""
    name, folder = input_name(path), Path(os.path.dirname(path))
    try:
        table = tomllib.loads(read_all(path).decode())
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise PreprocError(f"{name} is not valid TOML: {error}") from None
    refuse_newer(name, table.get("version"), FORMAT_VERSION)
    for override in overrides:
        _apply(override, table)
    table.setdefault("workdir", "work")
    if isinstance(data := table.setdefault("data", {}), dict) and not data.get("url"):
        data.setdefault("folder", ".")

    def located(kind: type, value: object) -> Path | Phrase:
        if not isinstance(value, str) or "\0" in value:
            raise TypeError("Expected a path" if kind is Path else "Expected `str`")
        if kind is Path:
            return folder / os.path.expanduser(value)
        phrase = Phrase(value)
        phrase.folder = folder
        return phrase

    try:
        return msgspec.convert(table, Recipe, dec_hook=located)
    except msgspec.ValidationError as error:
        raise PreprocError(f"{name}: {_explain(error, table)}") from None


def _explain(error: msgspec.ValidationError, table: dict[str, Any]) -> str:
    try:
        check_keys(table, Recipe)
    except PreprocError as unknown:
        return str(unknown)
    problem, _, place = str(error).partition(" - at `$.")
    # Steps count from 1, as in --set.
    place = re.sub(r"\[(\d+)\]", lambda index: f".{int(index[1]) + 1}", place.rstrip("`"))
    problem = problem.replace("Object missing required field", "missing key").replace(" | null", "")
    problem = problem[0].lower() + problem[1:]
    return f"{place.replace('[...]', '')}: {problem}" if place else problem


def _apply(override: str, table: dict[str, Any]) -> None:
    key, equals, text = override.partition("=")
    *outer, last = parts = key.strip().split(".")
    if not equals or not all(parts):
        raise PreprocError(
            f"--set needs KEY=VALUE, such as steps.bpe.merges=8000, not {override!r}"
        )
    if re.search("[\ud800-\udfff]", override):
        raise PreprocError(f"--set {override!a} is not UTF-8, as a recipe must be")
    holder: Any = table
    try:
        for part in outer:
            if isinstance(holder, list):
                holder = holder[_index(holder, part)]
            else:
                holder = holder.setdefault(part, [] if part == "steps" else {})
            if not isinstance(holder, dict | list):
                raise PreprocError(f"{part} is a single value, and has no keys")
        place: Any = _index(holder, last) if isinstance(holder, list) else last
        if text.strip():
            holder[place] = _value(text)
        elif isinstance(holder, list) or place in holder:
            del holder[place]
        else:
            raise PreprocError(f"the recipe has no {key} to remove")
    except PreprocError as error:
        raise PreprocError(f"--set {override}: {error}") from None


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


def _value(text: str) -> Any:
    """TOML, or else a bare string."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()
