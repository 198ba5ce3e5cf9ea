"""Reading a recipe, with its overrides applied, into checked settings."""

import os
import sys
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import msgspec

from preproc import messages
from preproc.corpus.settings import DataSettings
from preproc.errors import PreprocError, within
from preproc.files.paths import StrPath, input_name
from preproc.files.reading.reader import read_all
from preproc.files.stored.versioned import refuse_newer
from preproc.limits import check_extent
from preproc.nmt.store.stored_model import is_trained_in
from preproc.recipe.inheritance import Parent, StepEntry, with_inherited_steps
from preproc.recipe.schema import FORMAT_VERSION, Recipe, RecipeKeys, directions_of
from preproc.recipe.table import apply_overrides, as_toml, parse_toml
from preproc.settings import check_choice, convert
from preproc.steps.interfaces.annotator import Annotator
from preproc.steps.registry import KINDS, step_class


def load_recipe(
    recipe: StrPath | Mapping[str, Any],
    overrides: Mapping[str, Any] | Iterable[str] = (),
    *,
    data: StrPath | None = None,
    workdir: StrPath | None = None,
    trust_code: bool = False,
) -> Recipe:
    """Load a TOML file or a dict. Relative paths start at the file's folder, or the current one.

    `data` and `workdir` replace the recipe's data folder and work folder.
    """
    if isinstance(recipe, Mapping):
        check_extent(recipe)
        name, folder, table = "the recipe", Path(), as_toml(recipe)
    else:
        name, folder = input_name(recipe), Path(os.path.dirname(recipe))
        text = read_all(recipe).decode()
        try:
            with within(name):
                table = parse_toml(text)
        except tomllib.TOMLDecodeError as error:
            raise PreprocError(f"{name} is not valid TOML: {error}") from None
    apply_overrides(table, overrides)
    refuse_newer(name, table.get("version"), FORMAT_VERSION)
    # Default paths go into the table, so that they too start at the recipe's folder.
    table.setdefault("workdir", "work")
    if isinstance(source := table.setdefault("data", {}), dict) and not source.get("url"):
        source.setdefault("folder", ".")
    with within(name):
        if parent := Parent.named_in(table, folder, trust_code=trust_code):
            parent.complete(table)
        keys = convert(table, RecipeKeys, folder)
        trained, entries = directions_of(keys), [*_steps(keys, folder)]
        if parent:
            entries = with_inherited_steps(parent, entries, keys.steps)
    fields: dict[str, Any] = msgspec.structs.asdict(keys) | {
        "steps": tuple(entry.step for entry in entries),
        "entries": (*entries,),
        "data": keys.data if data is None else DataSettings(folder=Path(data)),
        "workdir": keys.workdir if workdir is None else Path(workdir),
    }
    loaded = Recipe(**fields, folder=folder, parent=parent, trust_code=trust_code, trained=trained)
    if parent and is_trained_in(parent.folder, loaded.workdir):
        raise PreprocError(
            f"{name}: train.init_from is the model that this recipe would write; "
            "give the recipe another workdir"
        )
    if keys.temperature and len(trained) == 1:
        messages.warn(f"{name}: temperature balances directions, and there is only one")
    if not loaded.is_multilingual:
        return loaded
    if keys.target:
        raise PreprocError(f"{name}: `target` is for a recipe of one direction")
    for step in loaded.steps:
        if isinstance(step, Annotator) and step.binarized:
            raise PreprocError(f"{name}: {step.stream} are for a recipe of one direction")
    # With several directions, the default is a joined dictionary.
    is_joined = table.get("binarize", {}).get("joined_dictionary", True)
    binarize = msgspec.structs.replace(keys.binarize, joined_dictionary=is_joined)
    return msgspec.structs.replace(loaded, binarize=binarize)


def _steps(keys: RecipeKeys, folder: Path) -> Iterator[StepEntry]:
    """Check each step's table. A plug-in hides a built-in kind, so a new kind breaks no recipe."""
    plugins = None
    if keys.plugins:
        from preproc.steps.plugins.loading import Plugins

        # What a plug-in prints is no part of a command's output.
        with within("plugins"), redirect_stdout(sys.stderr):
            plugins = Plugins(keys.plugins, folder)
    kinds = [*(plugins.offered if plugins else ()), *KINDS]
    for number, table in enumerate(keys.steps, 1):
        place = f"steps.{number}"
        if not isinstance(table, dict) or "do" not in table:
            raise PreprocError(f"{place} needs the key 'do': {', '.join(kinds)}")
        check_choice(table["do"], kinds, f"{place}.do")
        if plugins and table["do"] in plugins.offered:
            yield StepEntry(place, plugins.step(table, place))
        else:
            yield StepEntry(place, convert(table, step_class(table["do"]), folder, place=place))
