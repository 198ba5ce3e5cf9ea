"""Small projects for the tests of recipes."""

import json
from pathlib import Path

import msgspec

from preproc.engine.options import RunOptions
from preproc.recipe.execute import prepare
from preproc.recipe.load import load_recipe
from preproc.scaffold.sample import sample_corpus

CONFIGS = Path(__file__).parent.parent / "configs"
SPLITS = {split: f"{split}.{{lang}}" for split in ("train", "valid", "test")}


def lines_of(path):
    return Path(path).read_bytes().decode().split("\n")[:-1]


def inline(value):
    """A value as TOML."""
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {inline(each)}' for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inline, value))}]"
    return msgspec.json.encode(value).decode()


class Project:
    """A folder with raw files, a recipe and its work folder."""

    def __init__(self, folder):
        self.folder = folder
        self.work = folder / "work"
        self.path = folder / "recipe.toml"

    def write(self, name, content):
        if isinstance(content, list | tuple):
            content = "".join(f"{line}\n" for line in content)
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )

    def pairs(self, stem, pairs):
        for side, language in enumerate(("en", "de")):
            self.write(f"{stem}.{language}", [pair[side] for pair in pairs])

    def sample(self, lines=300):
        for name, text in SAMPLE.items():
            self.write(name, b"".join(text.splitlines(keepends=True)[:lines]))
        return self

    def recipe(self, *steps, **tables):
        tables = {"languages": ["en", "de"], "splits": SPLITS} | tables
        tables["steps"] = [{"do": step} if isinstance(step, str) else step for step in steps]
        self.write("recipe.toml", [f"{key} = {inline(value)}" for key, value in tables.items()])
        return self

    def run(self, *overrides, data=None, **options):
        recipe = load_recipe(self.path, overrides, data=data, workdir=self.work)
        return prepare(recipe, RunOptions(**{"jobs": 1} | options))

    @property
    def report(self):
        return json.loads((self.work / "report.json").read_bytes())

    def redone(self):
        """What the last run did not reuse, as `SPLIT STEP LANGUAGES`."""
        return {
            " ".join(filter(None, [step["split"], step["steps"][-1], *step["languages"]]))
            for step in self.report["steps"]
            if not step["reused"]
        }

    def rejected(self):
        heads, *rows = (line.split("\t") for line in lines_of(self.work / "rejected.tsv"))
        return [dict(zip(heads, row, strict=True)) for row in rows]

    def results(self):
        """The content of every file that a run leaves, but for those that hold times."""
        return {
            str(path.relative_to(self.work)): path.read_bytes()
            for path in self.work.rglob("*")
            if path.is_file() and not path.name.startswith(("report.", ".ledger"))
        }


SAMPLE = sample_corpus()
CYRILLIC = str.maketrans("abdeghiklmnorstuwzDEKMNS", "абдегхиклмнорстувзДЕКМНС")


def third_language(german):
    """A language that a tiny model can learn, and that its script tells from German."""
    return [line.translate(CYRILLIC) for line in german]
