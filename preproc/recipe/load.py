"""Reading a recipe file, with `--set` applied, into checked settings."""

import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from preproc.corpus.settings import DataSettings
from preproc.errors import PreprocError, nearest
from preproc.files.paths import StrPath, input_name
from preproc.files.reader import read_all
from preproc.files.versioned import refuse_newer
from preproc.recipe.schema import FORMAT_VERSION, Recipe, RecipeKeys
from preproc.settings import check_choice, convert
from preproc.steps.interface import Step
from preproc.steps.registry import KINDS, step_class


def load_recipe(
    path: StrPath,
    overrides: Iterable[str] = (),
    *,
    data: StrPath | None = None,
    workdir: StrPath | None = None,
) -> Recipe:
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
    if isinstance(source := table.setdefault("data", {}), dict) and not source.get("url"):
        source.setdefault("folder", ".")
    try:
        keys = convert(table, RecipeKeys, folder)
        steps = tuple(_step(entry, folder, f"steps.{n}") for n, entry in enumerate(keys.steps, 1))
    except PreprocError as error:
        raise PreprocError(f"{name}: {error}") from None
    fields: dict[str, Any] = msgspec.structs.asdict(keys) | {"steps": steps, "folder": folder}
    fields["data"] = keys.data if data is None else DataSettings(folder=Path(data))
    fields["workdir"] = keys.workdir if workdir is None else Path(workdir)
    return Recipe(**fields)


def _step(table: object, folder: Path, place: str) -> Step:
    if not isinstance(table, dict) or "do" not in table:
        raise PreprocError(f"{place} needs the key 'do': {', '.join(KINDS)}")
    check_choice(table["do"], KINDS, f"{place}.do")
    return convert(table, step_class(table["do"]), folder, place=place)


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
