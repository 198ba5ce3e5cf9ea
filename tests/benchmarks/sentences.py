"""Sentence splitting beside sentencex and ICU, in F1 and speed. `make bench-sentences` runs it.

Each splitter is a whole process, which reads ten sentences a line and writes one a line.
"""

import argparse
import lzma
import statistics
import tempfile
from itertools import accumulate
from pathlib import Path

from preproc.engine.options import usable_cores
from preproc.text.lines import join_lines, split_lines
from tests.benchmarks.measuring import Entry, print_table, race
from tests.corpora import MIXED_NEWS, MORE_NEWS, NEWS, news

# The rules were written with these languages' first lines, and the first half of Kyoto's.
DESIGNED_ON = ("cs", "de", "en", "fa", "fr", "ja", "km", "ru", "th", "zh")
HELD_OUT_FROM = 1000
UNSPACED = ("ja", "zh")
# sentencex knows the sentence ends of neither, so they are left out of the mean.
UNKNOWN_TO_SENTENCEX = ("km", "th")
PEER = """
import sys
{load}
language = sys.argv[1].partition("-")[0]
with open("out", "w", encoding="utf-8") as out:
    for line in open("in", encoding="utf-8", newline="\\n"):
        out.write("\\n".join(map(str.strip, {split})) + "\\n")
"""
PEERS = {
    "sentencex": PEER.format(load="import sentencex", split="sentencex.segment(language, line)"),
    "icu4py": PEER.format(
        load="from icu4py.breakers import SentenceBreaker", split="SentenceBreaker(line, language)"
    ),
}


def kyoto(data):
    """The sentences of each language."""
    _, *rows = split_lines(lzma.decompress((data / "kyoto.ja-en.tsv.xz").read_bytes()))
    _, _, japanese, english = zip(*(row.split("\t") for row in rows), strict=True)
    return {"en": english, "ja": japanese}


def write_paragraphs(folder, language, sentences):
    """Write the file `in`, and return the sentences by paragraph."""
    sentences = [*filter(None, map(str.strip, sentences))]
    tens = [sentences[at : at + 10] for at in range(0, len(sentences), 10)]
    space = "" if language in UNSPACED else " "
    (folder / "in").write_bytes(join_lines(map(space.join, tens)))
    return tens


def ends(lines):
    """Where the lines end, in characters other than spaces."""
    return {*accumulate(len("".join(line.split())) for line in lines)}


def f1(tens, found):
    """The ends of paragraphs are given, and do not count."""
    given = ends(map("".join, tens))
    right, found = ends(line for ten in tens for line in ten) - given, ends(found) - given
    return 200 * len(right & found) / (len(right) + len(found))


def splitters(language, python):
    ours = Entry("preproc", f"preproc split-sentences in -l {language} -o out")
    return [ours, *(Entry(name, f"{python} {name}_peer.py {language}") for name in PEERS)]


def quality_table(data, folder, python):
    texts = [
        ("NTREX", language, news(data, language)[HELD_OUT_FROM * (language in DESIGNED_ON) :])
        for language in sorted(["en", *NEWS, *MORE_NEWS, *MIXED_NEWS])
    ]
    texts += [("Kyoto", name, lines[len(lines) // 2 :]) for name, lines in kyoto(data).items()]
    rows, counted = [], []
    for corpus, language, sentences in texts:
        tens, scores = write_paragraphs(folder, language, sentences), []
        for entry in splitters(language, python):
            entry.run(folder)
            scores.append(f1(tens, split_lines((folder / "out").read_bytes())))
        rows.append([f"{corpus} {language}", *scores])
        counted += [scores] * (language not in UNKNOWN_TO_SENTENCEX)
    rows.append(["Mean, without km and th", *map(statistics.mean, zip(*counted, strict=True))])
    rows = [[name, *(f"{score:.1f}" for score in scores)] for name, *scores in rows]
    print_table("Boundary F1 on held-out text", ["", "preproc", *PEERS], rows)


def speed_table(data, folder, python, runs):
    """Repeated text is kinder to preproc, which remembers words, than Kyoto and the novels are."""
    texts = [(f"Kyoto {name}", name, lines) for name, lines in kyoto(data).items()]
    for name in ("de", "en"):
        novels = split_lines(lzma.decompress((data / f"novels.{name}.xz").read_bytes()))
        texts.append((f"Novels {name}", name, novels))
    texts += [(f"NTREX {name} × 200", name, news(data, name) * 200) for name in ("ru", "zh")]
    rows = []
    for name, language, sentences in texts:
        write_paragraphs(folder, language, sentences)
        size = (folder / "in").stat().st_size / 1e6
        ours, *peers = [
            size / each.seconds for each in race(splitters(language, python), folder, runs)
        ]
        rows.append([name, *(f"{n:.0f}" for n in (size, ours, *peers)), f"{ours / max(peers):.2f}"])
    header = ["", "MB", "preproc", *PEERS, "Ratio to the best peer"]
    print_table(f"MB a second, on {usable_cores()} cores", header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the tests' real corpora")
    parser.add_argument("--peers", type=Path, required=True, help="a Python that has the peers")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for peer, source in PEERS.items():
            (folder / f"{peer}_peer.py").write_text(source)
        quality_table(arguments.data, folder, arguments.peers.absolute())
        speed_table(arguments.data, folder, arguments.peers.absolute(), arguments.runs)


if __name__ == "__main__":
    main()
