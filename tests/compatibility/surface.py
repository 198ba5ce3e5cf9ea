"""Every flag, recipe key and public name, as plain data that a later release must still cover."""

import inspect
import tempfile
from pathlib import Path

import click
import msgspec

import preproc
from preproc.cli.main import COMMANDS, SUBWORD_NMT_NAMES
from preproc.cli.main import preproc as command_group
from preproc.recipe.load import load_recipe

# Each kind of step and table, with only the keys that it cannot do without.
RECIPE = """
languages = ["en", "de"]
splits.train = { files = "train" }
steps = [
    { do = "lowercase" },
    { do = "remove-non-printing" },
    { do = "normalize" },
    { do = "replace", pattern = "a" },
    { do = "tokenize" },
    { do = "truecase" },
    { do = "bpe" },
    { do = "sentencepiece" },
    { do = "drop", patterns = ["a"] },
    { do = "clean" },
    { do = "hold-out", every = 2 },
    { do = "parse" },
    { do = "spans", span = 3 },
]
"""


def surface():
    return {"flags": flags(), "recipe keys": recipe_keys(), "names": public_names()}


def flags():
    found = {}
    context = command_group.make_context("preproc", ["run"])
    for name in [*COMMANDS, *SUBWORD_NMT_NAMES]:
        place = 0
        for parameter in command_group.get_command(context, name).params:
            info = parameter.to_info_dict()
            facts = {key: info.get(key) for key in ("required", "nargs", "multiple", "is_flag")}
            facts["default"] = info["default"]
            facts["choices"] = [*info["type"].get("choices", ())]
            if isinstance(parameter, click.Argument):
                found[f"{name} argument {(place := place + 1)}"] = facts
            else:
                found |= {f"{name} {flag}": facts for flag in info["opts"] + info["secondary_opts"]}
    return found


def recipe_keys():
    """The value of each key in `RECIPE`, which is mostly its default, and the choices it has."""
    found = {}

    def walk(place, table):
        for field in msgspec.inspect.type_info(type(table)).fields:
            value = getattr(table, field.name)
            if isinstance(value, msgspec.Struct):
                walk(f"{place}{field.encode_name}.", value)
            elif place or field.name not in ("steps", "splits"):
                found[place + field.encode_name] = {
                    "default": msgspec.to_builtins(value, enc_hook=plain),
                    "choices": choices(field.type),
                }

    with tempfile.TemporaryDirectory() as folder:

        def plain(path):
            return str(path).replace(folder, "FOLDER")

        Path(folder, "recipe.toml").write_text(RECIPE)
        recipe = load_recipe(Path(folder, "recipe.toml"))
        walk("", recipe)
        walk("splits.train.", recipe.splits["train"])
        for step in recipe.steps:
            walk(f"steps.{step.kind}.", step)
    return found


def choices(kind):
    inner = getattr(kind, "types", None) or filter(None, [getattr(kind, "item_type", None)])
    return [*getattr(kind, "values", ()), *(value for each in inner for value in choices(each))]


def public_names():
    """The parameters of each function, class and method, in their order."""
    found = {}
    for name in preproc.__all__:
        value = getattr(preproc, name)
        if inspect.isclass(value) and issubclass(value, Exception):
            found[name] = []
            continue
        found[name] = parameters(value)
        if inspect.isclass(value):
            for method, function in inspect.getmembers(value, inspect.isfunction):
                if method == "__call__" or not method.startswith("_"):
                    found[f"{name}.{method}"] = parameters(function)
    return found


def parameters(function):
    return [
        {"name": each.name, "kind": each.kind.name}
        | ({} if each.default is each.empty else {"default": repr(each.default)})
        for each in inspect.signature(function).parameters.values()
    ]
