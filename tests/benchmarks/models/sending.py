"""What people really send, to a cased Multi30k model: paragraphs, capitals, numbers, placeholders.

Each is measured with and without the feature that handles it. Run it as
`python -m tests.benchmarks.models.sending DATA WORK`. A second run skips finished training.
"""

import argparse
import gzip
import lzma
import random
import re
import time
from collections import Counter
from functools import cached_property
from itertools import chain, count
from pathlib import Path

import sacrebleu

import preproc
from preproc.nmt.inference.predictor import Predictor
from preproc.nmt.search.requests import Search, translation_request
from preproc.portable.loops import has_loop
from preproc.text.lines import split_lines
from tests.benchmarks.measuring import print_table
from tests.benchmarks.models.using import command
from tests.corpora import MORE_NEWS, NEWS, multi30k, news

TEST = "test_2016_flickr"
CASED = {
    "languages": ["en", "de"],
    "keep_overlap": True,
    "splits": {"train": "train.{lang}.gz", "valid": "val.{lang}.gz"},
    "steps": [{"do": "sentencepiece"}],
    "binarize": {"joined_dictionary": True},
    "model": {"encoder_layers": 3, "decoder_layers": 2},
    "train": {"epochs": 8, "learning_rate": 0.005},
}
# Written apart from preproc's pattern: printf, braces, $VARIABLES, entities, and tags.
PLACEHOLDER = re.compile(
    r"%(?:\d+\$|\(\w+\))?\d*(?:\.\d+)?[sSdf@]|%\d\b|\{+ ?[-$]?[\w.-]+ ?\}+|\$\w+|&[a-z][\w.]*;"
    r"|</?[a-zA-Z][^<>]*>"
)
HEADLINE_WORD = re.compile(r"(?<!\S)(?!(?:an?|the|and|or|in|on|at|of|to|by|for|with) )[a-z]")
CASES = {
    "Upper": str.upper,
    "`str.title`": str.title,
    "Headline": lambda line: HEADLINE_WORD.sub(lambda letter: letter[0].upper(), line),
}


class Setup:
    """The data, and the models, each trained when a part first needs it."""

    def __init__(self, data, work, model, memory_model):
        self.data, self.work, self._model, self._memory_model = data, work, model, memory_model
        self.sources, self.references = (multi30k(data, side, TEST) for side in ("en", "de"))

    @cached_property
    def model(self):
        places = {"data": self.data / "multi30k/raw", "workdir": self.work / "cased"}
        return self._model or preproc.train(CASED, **places)

    @cached_property
    def memory_model(self):
        if self._memory_model:
            return self._memory_model
        project, memory = self.work / "pontoon", self.data / "formats/pontoon.sw.tmx.gz"
        if not project.exists():
            command("preproc", "init", project, "--memory", memory, "-s", "en", "-t", "sw")
        return preproc.train(project / "recipe.toml", overrides=["train.epochs=15"])

    @cached_property
    def plain_chrf(self):
        return chrf(self.translate(self.sources), self.references)

    def translate(self, lines, **options):
        return preproc.Translator(self.model, **options).translate(lines)

    def held_out_strings(self):
        text = self.memory_model.parent / "text"
        return [split_lines((text / f"test.raw.{side}").read_bytes()) for side in ("en", "sw")]


def chrf(translations, references):
    """Without case, so that `STRASSE` equals `Straße`."""
    translations, references = ([*map(str.casefold, side)] for side in (translations, references))
    return sacrebleu.corpus_chrf(translations, [references]).score


def bleu(translations, references):
    return sacrebleu.corpus_bleu(translations, [references], lowercase=True).score


def in_fours(lines):
    return [" ".join(lines[start : start + 4]) for start in range(0, len(lines), 4)]


def plain(setup):
    """Take turns, so that a drift in the machine's speed touches both alike."""
    predictor = Predictor.open(setup.model, None, None, trust_code=False)
    translator = preproc.Translator(setup.model)
    ways = {
        "The search alone": lambda: as_written(predictor, setup.sources, 5),
        "`translate`": lambda: translator.translate(setup.sources),
    }
    seconds, scores = {name: [] for name in ways}, {}
    for name, translate in [*ways.items()] * 5:
        start = time.perf_counter()
        translations = translate()
        seconds[name].append(time.perf_counter() - start)
        scores[name] = bleu(translations, setup.references)
    rows = [[name, f"{scores[name]:.2f}", f"{min(seconds[name]):.2f}"] for name in ways]
    print_table("Plain test2016", ["", "BLEU", "Seconds"], rows)


def as_written(predictor, lines, beam):
    """The model's best hypotheses, with nothing chosen or mended."""
    requests = [*map(translation_request, count(), predictor.folder.source.encode(lines))]
    searched = predictor.decoder.decode(requests, Search(beam))
    return predictor.folder.target.to_text(best.ids for (best,) in searched)


def paragraphs(setup):
    sources, references = in_fours(setup.sources), in_fours(setup.references)
    apart = chrf(in_fours(setup.translate(setup.sources)), references)
    scores = (chrf(setup.translate(sources, split=split), references) for split in (False, True))
    rows = [["In fours", *(f"{score / apart:.1%}" for score in scores)]]
    print_table("The share of chrF that is kept", ["Sentences", "Not split", "Split"], rows)


def capitals(setup):
    rows = []
    for name, change in CASES.items():
        sources = [*map(change, setup.sources)]
        outputs = (setup.translate(sources, recase=recase) for recase in (False, True))
        scores = (chrf(output, setup.references) for output in outputs)
        rows.append([name, *(f"{score / setup.plain_chrf:.1%}" for score in scores)])
    print_table("The share of chrF that is kept", ["Case", "Not recased", "Recased"], rows)


def recased_lines(setup):
    """Lines as their authors wrote them, of which some are headlines."""
    sets = {
        "Multi30k": (setup.model, setup.sources, setup.references),
        "NTREX": (setup.model, news(setup.data, "en"), news(setup.data, "de")),
        "Pontoon": (setup.memory_model, *setup.held_out_strings()),
    }
    rows = []
    for name, (model, sources, references) in sets.items():
        outputs = [
            preproc.Translator(model, recase=recase).translate(sources, beam=1)
            for recase in (False, True)
        ]
        changed = [row for row in zip(*outputs, references, strict=True) if row[0] != row[1]]
        scores = ["", ""]
        if changed:
            *outputs, references = zip(*changed, strict=True)
            scores = [f"{chrf(output, references):.1f}" for output in outputs]
        rows.append([name, f"{len(changed)} of {len(sources)}", *scores])
    heads = ["Text", "Changed lines", "Their chrF, not recased", "Recased"]
    print_table("Recasing unaltered text", heads, rows)


def numbers(setup):
    """The number is a year at the end, a count at the start, or a label after the first noun."""
    training = " ".join(chain(*(multi30k(setup.data, side) for side in ("en", "de"))))
    unseen = [str(number) for number in range(1000, 10_000) if str(number) not in training]
    drawn = random.Random(1).sample(unseen, 300)
    places = {
        "`... in 1987.`": (r"\.$", " in {}."),
        "`1987 men ...`": (r"^(?:Two|Three|Four|Five|Several)\b", "{}"),
        "`A man with the number 1987 ...`": (r"^An? (?:man|woman)\b", r"\g<0> with the number {}"),
    }
    rows = []
    for name, (place, text) in places.items():
        lines = [line for line in setup.sources if re.search(place, line)][:100]
        cases = [(re.sub(place, text.format(n), line), n) for line, n in zip(lines, drawn)]  # noqa: B905
        row = [name, len(cases)]
        for copy in False, True:
            outputs = setup.translate([line for line, _ in cases], copy=copy)
            found = (re.findall(r"\d+", re.sub(r"(?<=\d)[.,](?=\d)", "", o)) for o in outputs)
            row.append(
                sum(digits.count(n) == 1 for digits, (_, n) in zip(found, cases, strict=True))
            )
        rows.append(row)
    print_table("Lines that keep an unseen number", ["", "Lines", "Not copied", "Copied"], rows)


def placeholders(setup):
    sources, references = setup.held_out_strings()
    wanted = [Counter(PLACEHOLDER.findall(line)) for line in sources]
    rows = []
    for name, copy in ("Not copied", False), ("Copied", True):
        outputs = preproc.Translator(setup.memory_model, copy=copy).translate(sources)
        found = (Counter(PLACEHOLDER.findall(line)) for line in outputs)
        exact = sum(a == b for a, b in zip(found, wanted, strict=True))
        rows.append([name, f"{exact} of {len(sources)}", f"{chrf(outputs, references):.1f}"])
    title = f"Held-out Pontoon strings, of which {sum(map(bool, wanted))} have placeholders"
    print_table(title, ["", "With exactly the source's", "chrF"], rows)


def loops(setup):
    predictor = Predictor.open(setup.model, None, None, trust_code=False)
    translator = preproc.Translator(setup.model, split=False, recase=False, copy=False)
    sets = {
        "test2016": (setup.sources, setup.references),
        "NTREX": (news(setup.data, "en")[-500:], news(setup.data, "de")[-500:]),
    }
    rows = []
    for name, (sources, references) in sets.items():
        for beam in 1, 5:
            row = [name, beam]
            before = as_written(predictor, sources, beam)
            for outputs in before, translator.translate(sources, beam=beam):
                row.append(count_loops(zip(sources, outputs, strict=True), "de"))
                row += [f"{score(outputs, references):.2f}" for score in (bleu, chrf)]
            rows.append(row)
    heads = ["Text", "Beam", "Loops as written", "BLEU", "chrF", "Loops in the end", "BLEU", "chrF"]
    print_table("Loops", heads, rows)


def count_loops(pairs, language):
    return sum(has_loop(target, source, language) for source, target in pairs)


def false_loops(setup):
    """People's translations. The rules were made on NTREX and on the others' first rows."""
    data, english = setup.data, news(setup.data, "en")
    tatoeba = split_lines(gzip.decompress((data / "tatoeba.en-de.tsv.gz").read_bytes()))
    kyoto = split_lines(lzma.decompress((data / "kyoto.ja-en.tsv.xz").read_bytes()))
    captions = [multi30k(data, side)[20_000:] for side in ("en", "de")]
    corpora = {
        "NTREX": [
            ("en", code, [*zip(english, news(data, code), strict=True)])
            for code in NEWS + MORE_NEWS
        ],
        "Multi30k": [("en", "de", [*zip(*captions, strict=True)])],
        "Tatoeba": [("en", "de", [row.split("\t")[:2] for row in tatoeba[20_000:40_000]])],
        "Kyoto": [("ja", "en", [row.split("\t")[2:4] for row in kyoto[-20_000:]])],
    }
    rows = []
    for name, parts in corpora.items():
        start, total = time.process_time(), 2 * sum(len(pairs) for *_, pairs in parts)
        found = sum(
            count_loops(pairs, target) + count_loops(map(reversed, pairs), source)
            for source, target, pairs in parts
        )
        rows.append([name, total, found, f"{(time.process_time() - start) / total * 1e6:.0f}"])
    print_table("References in both directions", ["Corpus", "Lines", "Loops", "µs a line"], rows)


def main():
    measures = plain, paragraphs, capitals, recased_lines, numbers, placeholders, loops, false_loops
    parts = {part.__name__.replace("_", "-"): part for part in measures}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "data", "work", "--model", "--memory-model":
        parser.add_argument(name, type=lambda path: Path(path).absolute())
    parser.add_argument("--only", nargs="*", choices=parts, default=parts)
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    setup = Setup(given.data, given.work, given.model, given.memory_model)
    for name in given.only:
        parts[name](setup)


if __name__ == "__main__":
    main()
