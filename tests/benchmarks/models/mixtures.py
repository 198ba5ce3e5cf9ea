"""What several directions cost to prepare, and whether a model writes the language asked for.

python -m tests.benchmarks.models.mixtures ../shared/data --model work/multi30k-multilingual/model
"""

import argparse
import gzip
import tempfile
from pathlib import Path

import py3langid

import preproc
from preproc.files.reading.reader import read_lines
from tests.benchmarks.measuring import Entry, print_table, race
from tests.recipes import Project

ONE_WAY, BOTH_WAYS = [["en", "*"]], [["en", "*"], ["*", "en"]]


def ntrex(data, folder, runs):
    files = {it.name[5:-3]: str(it) for it in sorted(data.glob("ntrex/[mr]*/news.*.gz"))}
    english = files.pop("en")
    # Spread over the scripts, whose lines differ in size.
    cases = [([*files][::every], BOTH_WAYS) for every in (3, 2, 1)] + [([*files], ONE_WAY)]
    entries, rows = [], []
    for number, (languages, directions) in enumerate(cases):
        Project(folder / str(number)).recipe(
            {"do": "clean", "dedup": True},
            {"do": "hold-out", "size": 100},
            "sentencepiece",
            languages=["en", *languages],
            directions=directions,
            temperature=5,
            splits={"train": [{"files": {"en": english, it: files[it]}} for it in languages]},
        )
        entries.append(Entry("", f"preproc run {number}/recipe.toml", f"{number}/work"))
        texts = (Path(it).read_bytes() for it in (english, *map(files.get, languages)))
        size = sum(len(gzip.decompress(text)) for text in texts) / 1e6
        rows.append([len(languages), len(languages) * len(directions), f"{size:.1f}"])
    for row, entry in zip(rows, race(entries, folder, runs), strict=True):
        row += f"{entry.seconds:.2f}", f"{entry.seconds / entries[-1].seconds:.2f}"
    print_table(
        "English with NTREX's languages", ["Pairs", "Directions", "MB", "Seconds", "Ratio"], rows
    )


def mixed_output(data, folder):
    project, rows = Project(folder), []
    for weight in 10, 100:
        splits = {"train": {"files": str(data / "tatoeba.en-de.tsv.gz"), "weight": weight}}
        project.recipe(splits=splits, output={"formats": ["text"], "mixed": True})
        (entry,) = race([Entry("", "preproc run recipe.toml", "work")], folder, 1)
        size = sum(path.stat().st_size for path in project.work.glob("final/train.*")) / 1e6
        rows.append(
            [
                f"{project.report['mixture'][0]['drawn']:,}",
                f"{size:.0f}",
                f"{entry.seconds:.1f}",
                f"{entry.megabytes:.0f}",
            ]
        )
    print_table("Mixed output", ["Pairs", "MB", "Seconds", "Peak MB"], rows)


def languages_written(data, model):
    lines = [*read_lines(data / "multi30k/raw/test_2016_flickr.en.gz")]
    translator, rows = preproc.Translator(model), []
    for language in "de", "fr":
        references = read_lines(data / f"multi30k/raw/test_2016_flickr.{language}.gz")
        texts = translator.translate(lines, target_lang=language), map(str.lower, references)
        counts = (sum(py3langid.classify(line)[0] == language for line in it) for it in texts)
        rows.append([language, *counts])
    print_table("Lines in that language, by py3langid", ["Language", "Outputs", "References"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", help="that of multi30k-multilingual.toml")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # First, as a child process starts with its parent's peak of memory.
        ntrex(given.data.resolve(), Path(folder), given.runs)
        mixed_output(given.data.resolve(), Path(folder))
    if given.model:
        languages_written(given.data, given.model)


if __name__ == "__main__":
    main()
