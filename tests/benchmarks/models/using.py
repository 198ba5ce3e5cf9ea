"""What can be done with a Multi30k model: fine-tuning on Tatoeba, exporting, and placing markup.

Run it as `python -m tests.benchmarks.models.using MODEL DATA WORK`. A second run
skips finished training.
"""

import argparse
import gzip
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import sacrebleu

import preproc
from preproc.text.lines import join_lines, split_lines
from tests.benchmarks.measuring import ENVIRONMENT, print_table
from tests.corpora import multi30k
from tests.recipes import CONFIGS

TATOEBA = {"train": 10_000, "valid": 500, "test": 2000}
SPLITS = {"train": "train.{lang}", "valid": "valid.{lang}", "test": "test.{lang}"}
RATES = {"epochs": 5, "batch_tokens": 1024, "learning_rate": 0.002, "warmup_updates": 50}
# Words that have one translation, by which to tell whether markup has gone to the right place.
NOUNS = {
    "dog": "hund",
    "woman": "frau",
    "girl": "mädchen",
    "water": "wasser",
    "street": "straße",
    "table": "tisch",
    "beach": "strand",
    "child": "kind",
    "hat": "hut",
    "building": "gebäude",
}


def command(*words, **options):
    return subprocess.check_output([*map(str, words)], env=ENVIRONMENT, **options)


def write_tatoeba(data, folder):
    """The file is shuffled. No sentence is in two splits, though many have several translations."""
    rows = (
        row.split("\t")
        for row in split_lines(gzip.decompress((data / "tatoeba.en-de.tsv.gz").read_bytes()))
    )
    seen = set()

    def is_new(pair):
        keys = {re.sub(r"\W", "", side.lower()) for side in pair[:2]}
        return seen.isdisjoint(keys) and not seen.update(keys)

    pairs = filter(is_new, rows)
    for split, count in TATOEBA.items():
        own = [next(pairs) for _ in range(count)]
        for side, language in enumerate(("en", "de")):
            (folder / f"{split}.{language}").write_bytes(join_lines(pair[side] for pair in own))


def updates_of(model):
    return len((model / "train.csv").read_text().splitlines()) - 1


def fine_tuning(model, data, folder):
    write_tatoeba(data, folder)
    recipe = {"splits": SPLITS, "train": RATES | {"init_from": str(model)}}
    tuned = preproc.train(recipe, data=folder, workdir=folder / "tuned")
    untouched = preproc.train(
        recipe, data=folder, workdir=folder / "untouched", overrides=["train.max_updates=0"]
    )
    # The same shape, batches and updates, with the rate and the warm-up of a fresh start.
    overrides = {
        "train": RATES | {"warmup_updates": 150, "learning_rate": 0.003, "average_last": 1}
    }
    places = {"data_bin": folder / "tuned/data-bin", "workdir": folder / "fresh"}
    fresh = preproc.train(CONFIGS / "multi30k.toml", overrides=overrides, **places)
    models = {
        "Fine-tuned": tuned,
        "The original": model,
        "With no update": untouched,
        "From nothing": fresh,
    }
    found = json.loads(
        command("preproc", "evaluate", *models.values(), "--save", folder / "out", "--json")
    )
    rows = [
        [
            name,
            updates_of(it) if it in (tuned, fresh) else 0,
            f"{row['bleu']:.2f}",
            f"{row['chrf']:.2f}",
            f"{row['bleu_p_value']:.3f}" if row["bleu_p_value"] else "",
        ]
        for (name, it), row in zip(models.items(), found, strict=True)
    ]
    print_table("Held-out Tatoeba", ["Model", "Updates on Tatoeba", "BLEU", "chrF", "p"], rows)
    same = agreeing(*((folder / f"out.{number}").read_bytes() for number in (2, 3)))
    print(f"\nWith no update, {same} of {TATOEBA['test']} translations are the original's.")


def agreeing(first, second):
    return sum(a == b for a, b in zip(split_lines(first), split_lines(second), strict=True))


def exporting(model, data, folder):
    source = join_lines(multi30k(data, "en", "test_2016_flickr"))
    references = [multi30k(data, "de", "test_2016_flickr")]
    own = command("preproc", "translate", model, "--beam", 1, input=source)

    def row(name, text, weights):
        bleu = sacrebleu.corpus_bleu(split_lines(text), references, lowercase=True).score
        return [name, agreeing(own, text), f"{bleu:.2f}", f"{weights.stat().st_size / 1e6:.1f}"]

    rows = [row("translate", own, model / "weights.safetensors")]
    for options in ["ctranslate2"], ["ctranslate2", "--int8"], ["huggingface"]:
        output = folder / "".join(options)
        command("preproc", "export", model, "--format", *options, "-o", output)
        text = command(sys.executable, output / "translate.py", 1, "--raw", input=source)
        rows.append(row(" ".join(options), text, next(output.glob("model.*"))))
    print_table("Greedy output on test2016", ["Format", "Same lines", "BLEU", "MB"], rows)


def placing(model, data, folder):
    """A noun gets <b> and </b>, which the model has never seen."""
    recipe = {"splits": {"train": "one.{lang}"}, "protect": {"patterns": ["</?b>"]}}
    recipe["train"] = {"init_from": str(model), "max_updates": 0}
    shutil.rmtree(folder / "marked", ignore_errors=True)
    for language in "en", "de":
        (folder / f"one.{language}").write_text("a\n")
    translator = preproc.Translator(preproc.train(recipe, data=folder, workdir=folder / "marked"))
    cases = [
        (re.sub(rf"\b{noun}\b", f"<b>{noun}</b>", line), german)
        for line in multi30k(data, "en", "test_2016_flickr")
        for noun, german in NOUNS.items()
        if len(re.findall(rf"\b{noun}\b", line)) == 1
    ]
    outputs = translator.translate([line for line, _ in cases])
    judged = [
        (text, german)
        for text, (_, german) in zip(outputs, cases, strict=True)
        if re.search(rf"\b{german}\b", text)
    ]
    exact = sum(f"<b>{german}</b>" in text for text, german in judged)
    within = sum(bool(re.search(rf"<b>.*\b{german}\b.*</b>", text)) for text, german in judged)
    print(f"\nOf {len(judged)} marked nouns, {exact} are exact, and {within} are within the tags.")


def main():
    parts = {"fine-tuning": fine_tuning, "export": exporting, "markup": placing}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "model", "data", "work":
        parser.add_argument(name, type=lambda path: Path(path).absolute())
    parser.add_argument("--only", choices=parts)
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    for name, part in parts.items():
        if given.only in (None, name):
            part(given.model, given.data, given.work)


if __name__ == "__main__":
    main()
