"""What the defaults lose of good text in many scripts, and what language id catches.

Run it as `python -m tests.benchmarks.good_text DATA`, with the folder of the tests' real corpora.
"""

import sys
import tempfile
import tomllib
from collections import Counter
from functools import partial
from pathlib import Path

from preproc import Tokenizer
from preproc.scaffold.project import fill_template
from preproc.text.cleaning.registry import clean_judge
from preproc.text.lines import join_lines, split_lines
from preproc.text.moses.detokenizer import DetokenizerSpec
from tests.benchmarks.measuring import Entry, print_table, race
from tests.corpora import MORE_NEWS, NEWS, labelled_pairs, news

# The margin of language id was chosen on these languages, and the rules of the detokenizer on
# the lines before this one.
TUNED_ON = ("bg", "de", "es", "fr", "lt", "nl")
HELD_OUT_FROM = 1000


def verdicts(rules, *sides):
    return rules.load()([*map(join_lines, sides)]).verdicts


def percent(flags):
    flags = [*map(bool, flags)]
    return f"{100 * sum(flags) / len(flags):.1f}"


def language_id(language):
    return clean_judge(["en", language], min=0, max=0, ratio=0, keep_identical=True, lang_id=True)


def restored(language, lines):
    tokens = join_lines(Tokenizer(language).lines(lines))
    plain = split_lines(DetokenizerSpec(language).load()(tokens, 0))
    return [*map(str.__eq__, lines, plain)]


def news_table(data):
    steps = tomllib.loads(fill_template("recipe.toml").decode())["steps"]
    (limits,) = [step for step in steps if step["do"] == "clean"]
    english, rows = news(data, "en"), []
    for language in sorted(NEWS + MORE_NEWS):
        lines = news(data, language)
        judge = partial(clean_judge, ["en", "other"])
        strict = judge(max=limits["max"], ratio=limits["ratio"])
        rules = judge(plain_count=True), judge(), strict, language_id(language)
        losses = [percent(verdicts(each, english, lines)) for each in rules]
        caught = verdicts(judge(), english, [line[: max(1, len(line) // 20)] for line in lines])
        back = restored(language, lines)
        rows.append(
            [language, *losses, percent(caught), percent(back), percent(back[HELD_OUT_FROM:])]
        )
    heads = ["Lost: plain count", "default", "init", "language id", "Caught: cut to 1/20"]
    print_table("NTREX, %", ["", *heads, "Detokenized: all", "held out"], rows)


def labelled_table(data):
    seen, lost = Counter(), Counter()
    for language, rows in labelled_pairs(data):
        labels, *sides = zip(*rows, strict=True)
        for label, verdict in zip(labels, verdicts(language_id(language), *sides), strict=True):
            kind = {"V": "good", "F": "good"}.get(label, label)
            for part in "all", "tuned on" if language in TUNED_ON else "held out":
                seen[part, kind] += 1
                lost[part, kind] += bool(verdict)
    rows = [
        [part, *(f"{100 * lost[part, kind] / seen[part, kind]:.1f}" for kind in ("good", "L"))]
        for part in ("held out", "tuned on", "all")
    ]
    print_table("ParaCrawl, %", ["Languages", "Good pairs lost", "Wrong language caught"], rows)


def speed_table(data):
    _, *sides = zip(*(row for _, rows in labelled_pairs(data) for row in rows), strict=True)
    command = "preproc clean in.en -o out --lang-id --engine"
    with tempfile.TemporaryDirectory() as folder:
        lines = [line for side in sides for line in side]
        lines += [line for language in NEWS + MORE_NEWS for line in news(data, language)]
        Path(folder, "in.en").write_bytes(join_lines(lines))
        engines = [Entry(each, f"{command} {each}", "out.en") for each in ("native", "reference")]
        rows = [[each.name, f"{each.seconds:.1f}"] for each in race(engines, Path(folder), 3)]
    print_table(f"Language id of {len(lines):,} lines", ["Engine", "Seconds"], rows)


if __name__ == "__main__":
    for table in news_table, labelled_table, speed_table:
        table(Path(sys.argv[1]))
