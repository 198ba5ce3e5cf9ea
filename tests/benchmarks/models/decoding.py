"""What each way of decoding costs and gives: BLEU, a single sentence's time, and batches' speed.

    python -m tests.benchmarks.models.decoding TRANSFORMER SHALLOW SYNST TAUGHT

Each is a model folder in its work folder, and all have the same test set. Times are from raw text
to plain text, on one thread, with the model loaded. The ways take turns, a few sentences at a time.
"""

import argparse
import statistics
import time

import torch

from preproc.dataset.streams import SPANS, TARGET
from preproc.nmt.evaluation import scoring
from preproc.nmt.evaluation.eval_set import EvalSet
from preproc.nmt.inference.predictor import Predictor
from preproc.nmt.search.requests import Search
from tests.benchmarks.measuring import print_table

TURN = 20
ROUNDS = 3


class Way:
    def __init__(self, title, model, split, *, beam=1, gold=False):
        self.title, self.search = title, Search(beam)
        self.predictor = Predictor.open(model, "cpu", None, trust_code=False)
        chosen = EvalSet(split=split, workdir=None, references=[])
        self.scores = scoring.evaluate(
            self.predictor, chosen, Search() if gold else self.search, gold_spans=gold
        )
        (((_, _, text),),) = chosen.read(self.predictor.folder).values()
        self.lines, ids = text.sources, text.encoded(self.predictor.folder)
        rows = range(len(self.lines)) if gold else ()
        self.gold = [{it: ids[it][row] for it in (TARGET, SPANS)} for row in rows]
        # Each line's translations, alone and in batches.
        self.texts = [set() for _ in self.lines]

    def seconds(self, start, stop):
        started = time.perf_counter()
        found = self.predictor.translate(
            self.lines[start:stop], self.search, gold=self.gold[start:stop]
        )
        seconds = time.perf_counter() - started
        for line, (best,) in enumerate(found, start):
            self.texts[line].add(best.text)
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name in "transformer", "shallow", "synst", "taught":
        parser.add_argument(name)
    parser.add_argument("--split", default="test")
    given = parser.parse_args()
    torch.set_num_threads(1)
    ways = [
        Way(f"{title}, {how}", model, given.split, **options)
        for title, model, has_spans in (
            ("Transformer", given.transformer, False),
            ("One-layer decoder", given.shallow, False),
            ("SynST", given.synst, True),
            ("SynST with a teacher", given.taught, True),
        )
        for how, options in (
            ("beam 5", {"beam": 5}),
            ("greedy", {}),
            ("true spans", {"gold": True}),
        )
        if has_spans or "gold" not in options
    ]
    count, single = len(ways[0].lines), dict.fromkeys(ways, 0.0)
    for start in range(0, count, TURN):
        for way in ways:
            single[way] += sum(way.seconds(at, at + 1) for at in range(count)[start : start + TURN])
    rounds = [[way.seconds(0, count) for way in ways] for _ in range(ROUNDS)]
    rows = [
        [
            way.title,
            f"{way.scores.bleu:.2f}",
            f"{way.scores.bleu / ways[0].scores.bleu:.0%}",
            f"{1000 * single[way] / count:.1f}",
            f"{single[ways[0]] / single[way]:.1f}",
            f"{count / statistics.median(times):,.0f}",
            f"{way.scores.span_f1:.1f}" if hasattr(way.scores, "span_f1") else "",
            sum(len(texts) > 1 for texts in way.texts),
        ]
        for way, times in zip(ways, zip(*rounds, strict=True), strict=True)
    ]
    header = ["Model", "BLEU", "Share", "A sentence, ms", "Ratio", "Sentences a second", "Span F1"]
    print_table(f"{count:,} sentences", [*header, "Changed by batching"], rows)


if __name__ == "__main__":
    main()
