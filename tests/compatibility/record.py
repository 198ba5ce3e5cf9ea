"""Store what a release makes, for every later one to be tested on.

Run it once with that release installed: python -m tests.compatibility.record FOLDER
A model names the folder that it was trained in, so record in a neutral place and move the result.
"""

import dataclasses
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import preproc
from tests.compatibility.surface import surface

SAVED_AT, RESUMED_TO = 80, 83
TRAINING = """
[model]
encoder_layers = 1
decoder_layers = 1
width = 12
feed_forward = 16
heads = 2

[train]
epochs = 40
batch_tokens = 500
learning_rate = 0.03
warmup_updates = 10
validate_every = 40
keep_last = 1
samples = 1
diagnostics_every = 80
"""
SPLITS = """
[splits]
train = "../train.{lang}"
valid = "../valid.{lang}"
test = "../test.{lang}"
"""
RECIPES = {
    "bpe": f"""languages = ["en", "de"]
steps = [
    {{ do = "remove-non-printing" }},
    {{ do = "normalize" }},
    {{ do = "replace", pattern = "^No, " }},
    {{ do = "tokenize", aggressive_dash_splits = true }},
    {{ do = "drop", patterns = ["Zürich"] }},
    {{ do = "clean", max = 14, dedup = true, exclude = ["test"] }},
    {{ do = "hold-out", into = "valid1", size = 3 }},
    {{ do = "truecase" }},
    {{ do = "bpe", merges = 120 }},
]
protect = {{ patterns = [":web:"], terms = ["Dr. Müller"] }}
binarize.joined_dictionary = true
{SPLITS}{TRAINING}bpe_dropout = 0.05
""",
    "sentencepiece": f"""languages = ["en", "de"]
steps = [{{ do = "lowercase", languages = ["en"] }}, {{ do = "sentencepiece", size = 150 }}]
{SPLITS}{TRAINING}""",
    "language-model": f"""languages = ["en"]
steps = [{{ do = "tokenize" }}, {{ do = "bpe", merges = 80, vocabulary_threshold = 3 }}]
{SPLITS}{TRAINING}""",
    "spans": """languages = ["en", "de"]
splits.train = "../valid.{lang}"
steps = [
    { do = "tokenize" },
    { do = "parse", languages = ["de"], command = 'sed -E "s/[^ ]+/(W &)/g; s/.*/(S &)/"' },
    { do = "bpe", merges = 20 },
    { do = "spans", languages = ["de"], span = 3 },
]
""",
}
LINES = [
    "The old baker buys a red T-shirt in Cologne.",
    "No, Dr. Müller doesn't see „Zoe\u0308“, www.Example.org/A\u200b or 10\xa0000 ｂags!",
    "",
    "Привет, 世界。",
]


def behaviour(model):
    """What a program gets from a model folder."""
    if json.loads((model / "model.json").read_bytes())["source"] is None:
        user = preproc.Generator(model)
        texts = user.generate(LINES, top_k=1, max_length=12)
    else:
        user = preproc.Translator(model)
        texts = user.translate(LINES)
    return {"texts": texts, "scores": dataclasses.asdict(user.evaluate())}


def preprocessing(work_folder):
    pipeline, found = work_folder.pipeline(), {}
    for language in filter(None, [work_folder.source, work_folder.target]):
        encoded = pipeline.encode(LINES, language)
        found[language] = {"encoded": encoded, "decoded": pipeline.decode(encoded, language)}
    return found


def resumed(recipe):
    """The NLL of the updates that follow the stored checkpoint."""
    model = preproc.train(recipe, overrides=[f"train.max_updates={RESUMED_TO}"])
    rows = (model / "train.csv").read_text().splitlines()[1 + SAVED_AT :]
    return [float(row.split(",")[2]) for row in rows]


def record_project(name):
    recipe = Path(name, "recipe.toml")
    recipe.parent.mkdir()
    recipe.write_text(RECIPES[name])
    expected = {"preprocessing": preprocessing(preproc.run_recipe(recipe))}
    if "[model]" in RECIPES[name]:
        expected |= behaviour(preproc.train(recipe, overrides=[f"train.max_updates={SAVED_AT}"]))
        expected["resumed"] = resumed(shutil.copytree(Path(name), Path("copy")) / recipe.name)
        shutil.rmtree("copy")
    return expected


def record_pickles():
    objects = {
        "tokenizer": preproc.Tokenizer(
            "de", aggressive_dash_splits=True, escape=False, protected_patterns=[r"www\S+"]
        ),
        "bpe": preproc.BPE("bpe/work/preprocessing/bpe.codes", separator="##", glossaries=["ake"]),
    }
    for name, each in objects.items():
        Path(f"{name}.pickle").write_bytes(pickle.dumps(each))
    return {name: each.lines(LINES) for name, each in objects.items()}


def main(folder):
    os.makedirs(folder)
    os.chdir(folder)
    subprocess.run([sys.executable, "-m", "preproc", "init", "sample"], check=True)
    for path in Path("sample/data").glob("*.??"):
        lines = path.read_bytes().splitlines(keepends=True)
        Path(path.name).write_bytes(b"".join(lines[: 70 if path.stem == "train" else 6]))
    shutil.rmtree("sample")
    expected = {name: record_project(name) for name in RECIPES}
    expected["pickles"] = record_pickles()
    for lock in Path().rglob(".lock"):
        lock.unlink()
    Path("expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n")
    for part, entries in surface().items():
        rows = [f"{json.dumps(name)}: {json.dumps(facts)}" for name, facts in entries.items()]
        Path(f"{part.replace(' ', '-')}.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main(sys.argv[1])
