"""What the scorer catches and loses: `python -m tests.benchmarks.scorer DATA`."""

import gzip
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

from preproc.engine.options import RunOptions
from preproc.files.writing.output import open_output
from preproc.stages.score import learn_scorer, write_scores
from preproc.text.corpus_ranges import CorpusRanges
from preproc.text.lines import join_lines, split_lines
from preproc.text.scoring import SEED
from preproc.text.scoring.classifier import Classifier
from tests.benchmarks.measuring import print_table
from tests.corpora import MIXED_NEWS, MORE_NEWS, NEWS, labelled_pairs, multi30k, news
from tools.scorer.noise import BAD_LABELS, GOOD_LABELS

# The scorer was designed while looking at these, and at Multi30k, Tatoeba and REFreSD.
DESIGNED_ON = "bg", "de", "es", "fr", "lt", "nl"
NEWS_DESIGNED_ON = "de", "fi", "my", "sr-Cyrl", "th", "zh"
# The middle third of NTREX, from 0.
SHIFTED = range(666, 1332)
LATIN = "a b v g d e zh z i y k l m n o p r s t u f kh ts ch sh shch _ y _ e yu ya"
ROMANIZED = {ord("а") + at: it.strip("_") for at, it in enumerate(LATIN.split())}
ROMANIZED |= {ord(chr(code).upper()): it.title() for code, it in ROMANIZED.items()}


def scored(source, target, **learning):
    """The scores that `preproc score` writes, and the stretches that it finds out of step."""
    with tempfile.TemporaryDirectory() as folder:
        *sides, scores = (Path(folder, name) for name in ("source", "target", "scores"))
        for path, lines in zip(sides, (source, target), strict=True):
            path.write_bytes(join_lines(lines))
        model = learn_scorer([sides], options := RunOptions(jobs=1), seed=SEED, **learning)
        with open_output(scores) as output:
            found = write_scores(
                model, sides, output, options, scratch=folder, corpora=CorpusRanges()
            )
        return np.loadtxt(scores), found.drifts[0]


def table_of(path):
    """Its columns."""
    rows = (line.split("\t") for line in split_lines(gzip.decompress(path.read_bytes())))
    return [*zip(*rows, strict=True)]


def refresd(data):
    """Both sides, and whether each pair is good."""
    labels, *sides = (column[1:] for column in table_of(data / "labelled/refresd.en-fr.tsv.gz"))
    return *sides, np.array(labels) == "no_meaning_difference"


def roc_auc(good, bad):
    ordered = np.sort(bad)
    below = ordered.searchsorted(good, "left") + ordered.searchsorted(good, "right")
    return below.mean() / 2 / len(bad)


def shifted(lines):
    """With the first line of SHIFTED moved to its end."""
    start, stop = SHIFTED.start, SHIFTED.stop
    return [*lines[:start], *lines[start + 1 : stop], lines[start], *lines[stop:]]


def mixed(lines, others, every):
    """With one line in `every` from `others`, from the first on."""
    return [pair[at % every == 0] for at, pair in enumerate(zip(lines, others, strict=True))]


def romanized(russian):
    return [line.translate(ROMANIZED) for line in russian]


def separation(good, bad):
    """The ROC-AUC, then the percentages lost and caught at 0.5, and caught for 5% lost."""
    shares = good < 0.5, bad < 0.5, bad < np.quantile(good, 0.05)
    return [roc_auc(good, bad), *(100 * each.mean() for each in shares)]


def labelled_table(data):
    from tools.scorer.fit import all_examples, fit

    examples, figures = all_examples(data), {}
    for language, rows in labelled_pairs(data):
        labels, *sides = zip(*rows, strict=True)
        unseen = fit([examples[other] for other in examples if other != language])
        with patch.object(Classifier, "shipped", return_value=unseen):
            scores, _ = scored(*sides)
        figures[language] = separation(
            *(scores[np.isin(labels, it)] for it in (GOOD_LABELS, BAD_LABELS))
        )
    held_out = [figures[language] for language in figures if language not in DESIGNED_ON]
    figures |= {"mean": np.mean([*figures.values()], 0), "mean, held out": np.mean(held_out, 0)}
    *sides, is_good = refresd(data)
    scores, _ = scored(*sides)
    figures["REFreSD"] = separation(scores[is_good], scores[~is_good])
    rows = [
        [name, f"{auc:.3f}", *(f"{it:.1f}" for it in rest)]
        for name, (auc, *rest) in figures.items()
    ]
    heads = ["", "ROC-AUC", "Good lost at 0.5, %", "Bad caught at 0.5", "Caught for 5% lost"]
    print_table("Labelled pairs, by weights that never saw the language", heads, rows)


def clean_table(data):
    english, rows = news(data, "en"), []
    for language in sorted(NEWS + MORE_NEWS + MIXED_NEWS):
        lines = news(data, language)
        scores, drifts = scored(english, shifted(lines))
        start = min((drift.start for drift in drifts), key=lambda it: abs(it - SHIFTED.start))
        shares = scored(english, lines)[0] < 0.5, scores[SHIFTED] < 0.5
        name = language + " (designed on)" * (language in NEWS_DESIGNED_ON)
        rows.append([name, *(f"{100 * it.mean():.1f}" for it in shares), start - SHIFTED.start])
    others = {
        f"Multi30k, {language}": (multi30k(data, "en"), multi30k(data, language))
        for language in ("de", "fr")
    }
    for name, sides in (others | {"Tatoeba": table_of(data / "tatoeba.en-de.tsv.gz")[:2]}).items():
        rows.append([name, f"{100 * (scored(*sides)[0] < 0.5).mean():.1f}", "", ""])
    heads = ["English with", "Lost at 0.5, %", "Shifted third caught", "Its line is off by"]
    print_table("Clean text", heads, rows)


def minority_table(data):
    english, russian, german = (news(data, each) for each in ("en", "ru", "de"))
    mixtures = {
        "Russian, romanized": (russian, romanized(russian)),
        "Cyrillic Serbian, Latin": (news(data, "sr-Cyrl"), news(data, "sr-Latn")),
        "German, French": (german, news(data, "fr")),
        "German, Russian": (german, russian),
        "French, Italian": (news(data, "fr"), news(data, "it")),
    }
    rows = [
        [
            name,
            *(
                f"{100 * (scored(english, mixed(*sides, n))[0][::n] < 0.5).mean():.1f}"
                for n in (50, 10)
            ),
        ]
        for name, sides in mixtures.items()
    ]
    print_table("A minority's pairs that go at 0.5, %", ["Most, some", "Of 2%", "Of 10%"], rows)


if __name__ == "__main__":
    for table in clean_table, minority_table, labelled_table:
        table(Path(sys.argv[1]))
