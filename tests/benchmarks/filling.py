"""Filling in translators' files, beside other libraries, and with ten times the input.

`make bench-filling` runs it. A function stands in for the model, which would take nearly all of
the time. Each peer also loads what preproc wrote, and must find every translation in it.
"""

import argparse
import itertools
import subprocess
import tempfile
import textwrap
from html import escape
from pathlib import Path

import polib

from preproc.files.reading.reader import read_lines
from tests.benchmarks.measuring import Entry, print_table, race

TEXTS = 20_000
# Every program translates its first argument into its second.
START = "import sys\n_, path, output = sys.argv\ndef translate(text): return text + '!'\n"
PREPROC = """
from preproc.files.reading import ReadOptions
from preproc.filling.choice import open_input
from preproc.filling.interface import FillJob, Original, TextTranslator
translator = TextTranslator(lambda texts: [*map(translate, texts)], 'en', 'de')
with open_input(path, None, ReadOptions()) as opened, open(output, 'wb') as file:
    file.writelines(opened.fill(FillJob(Original(opened.source), lambda *_: translator)))
"""
TOOLKIT = """
from translate.storage import factory
store = factory.getobject(path)
for unit in store.units:
    if unit.istranslatable() and not unit.target:
        unit.target = translate(unit.source)
        unit.markfuzzy()
store.savefile(output)
"""
TOOLKIT_CHECK = """
from translate.storage import factory
units = [unit for unit in factory.getobject(path).units if unit.istranslatable()]
assert units and all(unit.target == translate(unit.source) for unit in units)
"""
POLIB = """
import polib
catalog = polib.pofile(path)
for entry in catalog.untranslated_entries():
    entry.msgstr = translate(entry.msgid)
    entry.flags.append('fuzzy')
catalog.save(output)
"""
# preproc translates the lines and columns of a message, and the speakers of a cue, one by one.
POLIB_CHECK = """
import polib
entries = [entry for entry in polib.pofile(path) if any(map(str.isalpha, entry.msgid))]
assert entries and all(entry.fuzzy and '!' in entry.msgstr for entry in entries)
"""
PYSUBS2 = """
import pysubs2
cues = pysubs2.load(path)
for cue in cues:
    cue.plaintext = translate(cue.plaintext)
cues.save(output)
"""
PYSUBS2_CHECK = """
import pysubs2
cues = pysubs2.load(path)
assert cues and all(cue.text for cue in cues) and sum('!' in c.text for c in cues) > len(cues) / 2
"""


def xliff(texts):
    yield '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">\n'
    yield '<file original="a" datatype="html" source-language="en" target-language="de"><body>\n'
    for number, text in enumerate(texts):
        yield f'<trans-unit id="{number}">\n  <source>{escape(text)}</source>\n</trans-unit>\n'
    yield "</body></file></xliff>\n"


def catalog(texts):
    yield 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
    for number, text in enumerate(texts):
        yield f'\n#: a.c:{number}\nmsgctxt "{number}"\nmsgid "{polib.escape(text)}"\nmsgstr ""\n'


def subrip(texts):
    for number, text in enumerate(texts):
        time = f"{number // 3600:02}:{number // 60 % 60:02}:{number % 60:02}"
        yield f"{number + 1}\n{time},000 --> {time},900\n{textwrap.fill(text, 42)}\n\n"


# By suffix: what writes such a file, the peers' programs, and a program that checks preproc's.
KINDS = {
    "xlf": (xliff, {"translate-toolkit": TOOLKIT}, TOOLKIT_CHECK),
    "po": (catalog, {"polib": POLIB, "translate-toolkit": TOOLKIT}, POLIB_CHECK),
    "srt": (subrip, {"pysubs2": PYSUBS2}, PYSUBS2_CHECK),
}


def measure(suffix, texts, folder, options):
    write, peers, check = KINDS[suffix]
    for name, program in {"preproc": PREPROC, "check": check, **peers}.items():
        (folder / f"with-{name}.py").write_text(START + program)
    peer_python = options.peers.absolute()
    for count in TEXTS, 10 * TEXTS:
        path = folder / f"a.{suffix}"
        with open(path, "w") as file:
            file.writelines(write(itertools.islice(itertools.cycle(texts), count)))
        entries = [
            Entry(name, f"{python} with-{name}.py {path} {name}.{suffix}", f"{name}.{suffix}")
            for name, python in {"preproc": "python", **dict.fromkeys(peers, peer_python)}.items()
        ]
        ours, *_ = race(entries, folder, options.runs)
        loading = [peer_python, "with-check.py", f"preproc.{suffix}", ""]
        subprocess.run(loading, cwd=folder, check=True)
        file = f"{suffix}, {count:,} texts, {path.stat().st_size / 1e6:.0f} MB"
        for entry in entries:
            figures = f"{entry.seconds:.2f}", f"{entry.seconds / ours.seconds:.1f}"
            yield [file, entry.name, *figures, f"{entry.megabytes:.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="sentences, a line each")
    parser.add_argument("--peers", type=Path, required=True, help="a Python that has them")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    lines = itertools.islice(read_lines(options.corpus), TEXTS)
    texts = [" ".join(line.split()) for line in lines if line.strip()]
    with tempfile.TemporaryDirectory() as folder:
        rows = [row for suffix in KINDS for row in measure(suffix, texts, Path(folder), options)]
    print_table(
        "Filling in files", ["File", "Program", "Seconds", "Over preproc", "Peak, MB"], rows
    )


if __name__ == "__main__":
    main()
