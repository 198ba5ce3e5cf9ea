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
PLUGIN = """from pathlib import Path

import preproc


def unmark(line: str, mark: Path) -> str:
    return line.removeprefix(mark.read_text("utf-8").strip() + " ")


@preproc.step(inverse=unmark)
def marked(line: str, mark: Path) -> str:
    return mark.read_text("utf-8").strip() + " " + line
"""
PARSE = (
    """{ do = "parse", languages = ["de"], command = 'sed -E "s/[^ ]+/(W &)/g; s/.*/(S &)/"' }"""
)
RECIPES = {
    "bpe": f"""version = 2
languages = ["en", "de"]
steps = [
    {{ do = "repair" }},
    {{ do = "remove-non-printing" }},
    {{ do = "normalize" }},
    {{ do = "replace", pattern = "^No, " }},
    {{ do = "tokenize", aggressive_dash_splits = true }},
    {{ do = "drop", patterns = ["Zürich"] }},
    {{ do = "clean", max = 14, dedup = true }},
    {{ do = "hold-out", into = "valid1", size = 3 }},
    {{ do = "truecase" }},
    {{ do = "bpe", merges = 120 }},
]
protect = {{ patterns = [":web:"], terms = ["Dr. Müller"] }}
binarize.joined_dictionary = true
{SPLITS}{TRAINING}bpe_dropout = 0.05
""",
    "sentencepiece": f"""version = 2
languages = ["en", "de"]
steps = [{{ do = "lowercase", languages = ["en"] }}, {{ do = "sentencepiece", size = 380 }}]
{SPLITS}{TRAINING}sentencepiece_alpha = 0.5
""",
    "without-version": f"""languages = ["en", "de"]
steps = [{{ do = "tokenize" }}, {{ do = "sentencepiece", size = 150 }}]
{SPLITS}{TRAINING}update_tokens = 700
""",
    "mixture": f"""version = 2
languages = ["en", "de"]
directions = [["en", "de"], ["de", "en"]]
steps = [{{ do = "tokenize" }}, {{ do = "bpe", merges = 60 }}]

[splits]
train = [
    {{ files = "../train.{{lang}}", weight = 0.5 }},
    {{ files = "../valid.{{lang}}", tag = "bt" }},
]
valid = "../valid.{{lang}}"
test = "../test.{{lang}}"
{TRAINING}""",
    "synst": f"""version = 2
languages = ["en", "de"]
steps = [
    {{ do = "tokenize" }},
    {PARSE},
    {{ do = "bpe", merges = 60 }},
    {{ do = "spans", languages = ["de"], span = 3 }},
]
{SPLITS}{TRAINING.replace("[model]", "[model]" + chr(10) + 'architecture = "synst"')}""",
    "plugin": f"""version = 2
languages = ["en", "de"]
plugins = ["../mine.py"]
steps = [{{ do = "marked", mark = "../mark.txt" }}, {{ do = "bpe", merges = 60 }}]
{SPLITS}{TRAINING}""",
    # The sample's sides stand in for two languages that have rules of their own.
    "french-turkish": """version = 2
languages = ["fr", "tr"]
splits.train = "../valid.{lang}"
steps = [{ do = "remove-non-printing" }, { do = "normalize" }, { do = "lowercase" }]
""",
}
LINES = [
    "The old baker buys a red T-shirt in Cologne.",
    "No, Dr. Müller doesn't see „Zoe\u0308“, www.Example.org/A\u200b or 10\xa0000 ｂags!",
    "",
    "Привет, 世界。",
]
# For the rules of other languages and scripts. Releases from 0.2.0 on record these too.
FURTHER_LINES = ["Işık, İzmir: 12\xa0500 t.", "نامه\u200cها Sil\xadbe น้ำแข็ง 5 m²？"]


def behaviour(model, **handling):
    """What a program gets from a model folder."""
    description, ends = json.loads((model / "model.json").read_bytes()), {}
    if description["source"] is None:
        user = preproc.Generator(model)
        texts = user.generate(LINES, top_k=1, max_length=12)
    else:
        ends = {"source_lang": "de", "target_lang": "en"} if "mixture" in description else {}
        user = preproc.Translator(model, trust_code=True, **handling)
        texts = user.translate(LINES, **ends)
    return {"texts": texts, "scores": dataclasses.asdict(user.evaluate(**ends))}


def preprocessing(folder, languages, lines):
    found = {}
    for language in languages:
        encoded = preproc.Preprocessor(folder, language, trust_code=True).lines(lines)
        decoded = preproc.Preprocessor(folder, language, undo=True, trust_code=True).lines(encoded)
        found[language] = {"encoded": encoded, "decoded": decoded}
    return found


def scores(model):
    command = [sys.executable, "-m", "preproc", "score", "-q", "--model", model]
    sides = [model.with_name(f"test.{language}") for language in ("en", "de")]
    return [*map(float, subprocess.check_output([*command, *sides]).split())]


def resumed(recipe):
    """The NLL of the updates that follow the stored checkpoint."""
    model = preproc.train(recipe, overrides=[f"train.max_updates={RESUMED_TO}"])
    rows = (model / "train.csv").read_text().splitlines()[1 + SAVED_AT :]
    return [float(row.split(",")[2]) for row in rows]


def record_project(name):
    recipe = Path(name, "recipe.toml")
    recipe.parent.mkdir()
    recipe.write_text(RECIPES[name])
    work = preproc.run_recipe(recipe)
    languages = filter(None, [work.source, work.target])
    expected = {"preprocessing": preprocessing(work.workdir, languages, LINES + FURTHER_LINES)}
    if "[model]" in RECIPES[name]:
        expected |= behaviour(preproc.train(recipe, overrides=[f"train.max_updates={SAVED_AT}"]))
        expected["resumed"] = resumed(shutil.copytree(Path(name), Path("copy")) / recipe.name)
        shutil.rmtree("copy")
    return expected


def record_pickles():
    pieces = "sentencepiece/work/preprocessing/sentencepiece.model"
    objects = {
        "tokenizer": preproc.Tokenizer(
            "de", aggressive_dash_splits=True, escape=False, protected_patterns=[r"www\S+"]
        ),
        "bpe": preproc.BPE("bpe/work/preprocessing/bpe.codes", separator="##", glossaries=["ake"]),
        "sentencepiece": preproc.SentencePiece(pieces, ids=True),
        "sentencepiece-undo": preproc.SentencePiece(pieces, undo=True),
        "preprocessor-bpe": preproc.Preprocessor("bpe/work/model", "de"),
        "preprocessor-bpe-undo": preproc.Preprocessor("bpe/work/model", "de", undo=True),
        "preprocessor-sentencepiece": preproc.Preprocessor("sentencepiece/work", "en"),
        "preprocessor-without-version": preproc.Preprocessor("without-version/work", "de"),
        "preprocessor-french": preproc.Preprocessor("french-turkish/work", "fr"),
        "preprocessor-turkish": preproc.Preprocessor("french-turkish/work", "tr"),
    }
    for name, each in objects.items():
        Path(f"{name}.pickle").write_bytes(pickle.dumps(each))
    return {name: each.lines(LINES + FURTHER_LINES) for name, each in objects.items()}


def command(*arguments):
    subprocess.run([sys.executable, "-m", "preproc", *arguments], check=True)


def main(folder):
    os.makedirs(folder)
    os.chdir(folder)
    command("init", "sample")
    for path in Path("sample/data").glob("*.??"):
        lines = path.read_bytes().splitlines(keepends=True)
        Path(path.name).write_bytes(b"".join(lines[: 70 if path.stem == "train" else 6]))
    command("score", "sample/data/train.en", "sample/data/train.de", "-o", os.devnull,
            "--save-model", "en-de.scorer")  # fmt: skip
    Path("sample/data/README.md").rename("README.md")
    shutil.rmtree("sample")
    # A leak, so that a release which removes it would prepare other data.
    for language in "en", "de":
        with open(f"train.{language}", "ab") as train:
            train.write(Path(f"valid.{language}").read_bytes().splitlines(keepends=True)[0])
    for language, stand_in in {"fr": "en", "tr": "de"}.items():
        shutil.copy(f"valid.{stand_in}", f"valid.{language}")
    Path("mine.py").write_text(PLUGIN)
    Path("mark.txt").write_text("»\n")
    expected = {name: record_project(name) for name in RECIPES}
    expected["pickles"] = record_pickles()
    expected["scores"] = scores(Path("en-de.scorer"))
    command("export", "bpe/work/model", "--format", "ctranslate2", "-o", "export")
    for path in *Path().rglob(".lock"), *Path().rglob("__pycache__"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    Path("expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
