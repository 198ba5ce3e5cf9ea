"""What it costs a recipe to take its held-out lines out of training.

python -m tests.benchmarks.overlap tatoeba.en-de.tsv.gz
"""

import argparse
import tempfile
from pathlib import Path

from preproc.files.reading.reader import read_lines
from tests.benchmarks.measuring import Entry, print_table, race
from tests.recipes import Project, lines_of

HOLDING_OUT = {"do": "clean", "dedup": True}, {"do": "hold-out", "size": 2000, "into": "test"}
RECIPES = {
    "No further step": [*HOLDING_OUT],
    "SentencePiece": [*HOLDING_OUT, "sentencepiece"],
    "Tokenizing, truecasing and BPE": ["tokenize", *HOLDING_OUT, "truecase", "bpe"],
}


def leaked(project):
    """The held-out lines, of either side, that are in the final training text."""
    splits = project.report["splits"]

    def lines(split, language):
        return lines_of(project.work / splits[split]["sides"][language]["text"])

    trained = {language: {*lines("train", language)} for language in ("en", "de")}
    return sum(
        line in trained[language] for language in trained for line in lines("test", language)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", help="a TSV of two columns, without a header")
    parser.add_argument("--runs", type=int, default=11)
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.pairs("a", [line.split("\t") for line in read_lines(arguments.pairs)])
        for name, steps in RECIPES.items():
            project.recipe(*steps, splits={"train": "a.{lang}"})
            keeping, removing = (
                Entry(name, f"preproc run recipe.toml --set keep_overlap={keep}", "work")
                for keep in ("true", "false")
            )
            counts = []
            for entry in race([keeping, removing], project.folder, arguments.runs - 1):
                entry.run(project.folder)
                counts.append(f"{leaked(project):,}")
            times = f"{keeping.seconds:.2f}", f"{removing.seconds:.2f}"
            rows.append([name, *counts, *times, f"{removing.seconds / keeping.seconds:.2f}"])
    heads = ["Recipe", "Leaked with keep_overlap", "By default", "Seconds with it", "By default"]
    print_table("Removing overlap", [*heads, "Ratio"], rows)


if __name__ == "__main__":
    main()
