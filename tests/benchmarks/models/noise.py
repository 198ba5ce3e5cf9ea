"""Whether cleaning pays: Multi30k as it is, with as much synthetic noise, and cleaned of that.

Run it as `python -m tests.benchmarks.models.noise DATA WORK`. A second run skips what is done.
"""

import argparse
import json
import statistics
import subprocess
from collections import Counter
from pathlib import Path

from preproc.scaffold.project import TEMPLATE
from preproc.text.lines import join_lines
from tests.benchmarks.measuring import ENVIRONMENT, print_table
from tests.corpora import multi30k, noisy_multi30k

RECIPE = """
languages = ["en", "de"]
splits = {{train = "{corpus}.{{lang}}", valid = "valid.{{lang}}", test = "test.{{lang}}"}}
binarize = {{joined_dictionary = true}}
model = {{encoder_layers = 2, decoder_layers = 2, width = 128, feed_forward = 256, heads = 4, dropout = 0.1}}
train = {{epochs = {epochs}, batch_tokens = 2048, learning_rate = 0.005, warmup_updates = 300}}
{cleaning}
[[steps]]
do = "sentencepiece"
size = 4000
"""  # noqa: E501
# Twice the pairs get half the passes.
RUNS = {
    "clean": {"corpus": "clean", "epochs": 6, "cleaning": ""},
    "mixed": {"corpus": "mixed", "epochs": 3, "cleaning": ""},
    "cleaned": {
        "corpus": "mixed",
        "epochs": 6,
        "cleaning": (TEMPLATE / "web.cleaning").read_text(),
    },
}


def write_corpora(data, folder):
    rows = noisy_multi30k(data)
    for side, language in (1, "en"), (2, "de"):
        texts = {
            "mixed": [row[side] for row in rows],
            "clean": [row[side] for row in rows if row[0] == "clean"],
            "valid": multi30k(data, language, "val"),
            "test": multi30k(data, language, "test_2016_flickr"),
        }
        for name, lines in texts.items():
            (folder / f"{name}.{language}").write_bytes(join_lines(lines))
    return [row[0] for row in rows]


def trained(name, seed, folder):
    """Return the pairs, the updates and the BLEU on test2016."""
    (folder / f"{name}.toml").write_text(RECIPE.format(**RUNS[name]))
    work, where = folder / f"{name}{seed}", {"cwd": folder, "env": ENVIRONMENT}
    train = f"preproc train {name}.toml --workdir {work.name} --seed {seed} -q"
    subprocess.run(train.split(), check=True, **where)
    scores = subprocess.check_output(
        ["preproc", "evaluate", f"{work.name}/model", "--json"], **where
    )
    pairs = json.loads((work / "report.json").read_bytes())["splits"]["train"]["kept"]
    updates = len((work / "model/train.csv").read_text().splitlines()) - 1
    return pairs, updates, json.loads(scores)["bleu"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the tests' real corpora")
    parser.add_argument("work", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    kinds, rows, means = write_corpora(arguments.data, arguments.work), [], {}
    for name in RUNS:
        pairs, updates, bleu = zip(
            *(trained(name, seed, arguments.work) for seed in arguments.seeds), strict=True
        )
        means[name] = statistics.mean(bleu)
        rows.append([name, f"{pairs[0]:,}", f"{updates[0]:,}", *(f"{each:.1f}" for each in bleu)])
    heads = ["Data", "Pairs", "Updates", *(f"BLEU, seed {seed}" for seed in arguments.seeds)]
    print_table("Multi30k with synthetic noise", heads, rows)
    won = (means["cleaned"] - means["mixed"]) / (means["clean"] - means["mixed"])
    print(f"\nCleaning wins back {won:.0%} of what the noise cost.")
    listing = (arguments.work / f"cleaned{arguments.seeds[0]}/rejected.tsv").read_text()
    cells = (row.split("\t") for row in listing.split("\n")[1:-1])
    dropped = Counter((kinds[int(row[2]) - 1], row[4] == "duplicate") for row in cells)
    rows = [
        [kind, count, dropped[kind, False], dropped[kind, True]]
        for kind, count in sorted(Counter(kinds).items())
    ]
    print_table("What went", ["Kind", "Pairs", "Dropped as bad", "As a duplicate"], rows)


if __name__ == "__main__":
    main()
