"""The shipped recipes, against the libraries that the usual scripts call."""

import contextlib
import gzip
import hashlib
import io
import re

import pytest
from sacremoses import MosesPunctNormalizer, MosesTokenizer
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

from preproc.api import run_recipe
from preproc.dataset.indexed import IndexedDataset
from preproc.errors import PreprocError
from preproc.recipe.load import load_recipe
from preproc.text.vocabulary.dictionary import FAIRSEQ_IDS
from tests.recipes import CONFIGS, SAMPLE, lines_of

LANGUAGES = ("en", "de")
TEXT = {language: SAMPLE[f"train.{language}"].decode().split("\n") for language in LANGUAGES}
MERGES = 60


def run_config(project, name, *overrides):
    overrides = f"steps.bpe.merges={MERGES}", *overrides
    path = CONFIGS / f"{name}.toml"
    return run_recipe(path, data=project.folder, workdir=project.work, overrides=overrides, jobs=1)


def segments(lines):
    rows = (f'<seg id="{number}"> {line} </seg>' for number, line in enumerate(lines, 1))
    return ['<srcset setid="test">', '<doc docid="1">', *rows, "</doc>", "</srcset>"]


def tokenized(lines, language, **options):
    tokenizer = MosesTokenizer(language)
    return [tokenizer.tokenize(line, return_str=True, **options) for line in lines]


def cleaned(pairs, longest):
    sizes = (sorted(len(side.split()) for side in pair) for pair in pairs)
    return [
        pair
        for pair, (fewest, most) in zip(pairs, sizes, strict=True)
        if fewest and most <= longest and most / fewest <= 1.5
    ]


def held_out_and_segmented(pairs, test, every):
    train = [pair for number, pair in enumerate(pairs, 1) if number % every]
    codes = io.StringIO()
    with contextlib.redirect_stderr(io.StringIO()):
        learn_bpe(io.StringIO("\n".join(side for pair in train for side in pair)), codes, MERGES)
    segment = BPE(codes).process_line
    splits = {"train": train, "valid": pairs[every - 1 :: every], "test": test}
    return {name: [(*map(segment, pair),) for pair in each] for name, each in splits.items()}


def pairs_of(prepared):
    return {
        split: [*zip(*(lines_of(prepared.text(split, each)) for each in LANGUAGES), strict=True)]
        for split in prepared.splits
    }


def test_wmt14(project):
    names = "training/europarl-v7.de-en", "commoncrawl.de-en", "training/news-commentary-v9.de-en"
    train, test = [], []
    for language, role in zip(LANGUAGES, ("src", "ref"), strict=True):
        lines, held = TEXT[language][:330], ["It’s well-known.", "long " * 300]
        lines[120] = "" if language == "de" else "zero\u200bwidth"
        lines[121] = "zero\u200bwidth"
        for number, name in enumerate(names):
            project.write(f"{name}.{language}", lines[110 * number :][:110])
        project.write(f"test-full/newstest2014-deen-{role}.{language}.sgm", segments(held))
        normalize = MosesPunctNormalizer(language).normalize
        for done, raw in (train, lines), (test, [line.replace("’", "'") for line in held]):
            normal = [normalize(f"{line}\n").replace("\u200b", " ") for line in raw]
            done.append(tokenized(normal, language, aggressive_dash_splits=True))
    expected = held_out_and_segmented([*zip(*train, strict=True)], [*zip(*test, strict=True)], 100)
    expected |= {split: cleaned(expected[split], 250) for split in ("train", "valid")}
    assert pairs_of(run_config(project, "wmt14-en-de")) == expected
    (empty,) = (row for row in project.rejected() if row["reason"] == "empty")
    assert (empty["corpus"], empty["line"]) == ("commoncrawl.de-en.{lang}", "11")


def test_iwslt14(project):
    sets = "TED.dev2010", "TEDX.dev2012", "TED.tst2010", "TED.tst2011", "TED.tst2012"
    tags = ["<url>http://www.ted.com/1</url>", "<keywords>a, b</keywords>", "<talkid>1</talkid>"]
    train, test = [], []
    for language in LANGUAGES:
        title, *lines = TEXT[language][:200]
        project.write(f"train.tags.de-en.{language}", [*tags, f"<title>{title}</title>", *lines])
        held = [f"It’s {name} & more." for name in sets]
        for name, line in zip(sets, held, strict=True):
            project.write(f"IWSLT14.{name}.de-en.{language}.xml", segments([line]))
        train.append(tokenized([title, *lines], language))
        test.append(tokenized([line.replace("’", "'") for line in held], language))
    train, test = (
        [(*map(str.lower, pair),) for pair in pairs]
        for pairs in (cleaned([*zip(*train, strict=True)], 175), zip(*test, strict=True))
    )
    assert pairs_of(run_config(project, "iwslt14-de-en")) == held_out_and_segmented(train, test, 23)


@pytest.mark.parametrize(
    ("name", "parameters"), [("iwslt14-de-en", 31_543_296), ("wmt14-en-de", 44_138_496)]
)
def test_fairseqs_architectures(name, parameters):
    """Without embeddings. A pre-norm model has two more layer norms."""
    recipe = load_recipe(CONFIGS / f"{name}.toml")
    assert (recipe.model.norm, recipe.train.clip_norm) == ("post", 0)
    assert recipe.model.layer_parameters(with_encoder=True) == parameters


def test_multi30k_gives_the_authors_text(project, data):
    raw, path = data / "multi30k/raw", CONFIGS / "multi30k.toml"
    for name, sha256 in load_recipe(path).data.sha256.items():
        assert hashlib.sha256((raw / name).read_bytes()).hexdigest() == sha256
    run_recipe(path, data=raw, workdir=project.work)
    differing = []
    for split, name in {"train": "train", "valid": "val", "test": "test_2016_flickr"}.items():
        for language in LANGUAGES:
            packed = (data / f"multi30k/tok/{name}.lc.norm.tok.{language}.gz").read_bytes()
            ours = lines_of(project.work / f"text/{split}.tok.{language}")
            pairs = zip(ours, gzip.decompress(packed).decode().split("\n")[:-1], strict=True)
            differing += [mine for mine, theirs in pairs if mine != theirs]
    # Perl's normalizer turns this one apostrophe into a quote.
    assert len(differing) == 1 and "hook &apos; em" in differing[0]


def test_the_authors_text_gives_fairseqs_data_bin(project, data):
    names = {"train": "train", "valid": "val", "test": "test_2016_flickr"}
    splits = {split: f"{name}.lc.norm.tok.{{lang}}" for split, name in names.items()}
    binarize = {"joined_dictionary": True, "dialect": "fairseq"}
    bpe = {"do": "bpe", "dialect": "subword-nmt"}
    project.recipe(bpe, splits=splits, binarize=binarize, keep_overlap=True)
    project.run(data=data / "multi30k/tok")
    expected = re.findall(r"(\w+) +(data-bin/\S+)", (data / "SHA256SUMS").read_text())
    assert len(expected) == len([*(project.work / "data-bin").iterdir()])
    for sha256, name in expected:
        assert hashlib.sha256((project.work / name).read_bytes()).hexdigest() == sha256


def check_spans(prepared, language):
    name = f"{language}_spans"
    for split in prepared.splits:
        words, spans = (lines_of(prepared.text(split, each)) for each in (language, name))
        sizes = [sum(map(int, re.findall(r"(\d+)>", line))) for line in spans]
        assert sizes == [len(line.split()) for line in words]
        assert len(IndexedDataset(prepared.prefix(split, name))) == len(words) > 0
    assert FAIRSEQ_IDS.unk not in IndexedDataset(prepared.prefix("train", name)).tokens


def test_multi30k_parsed_and_synst(project):
    pytest.importorskip("de_core_news_sm")
    for number, name in enumerate(("train", "val", "test_2016_flickr")):
        for language in LANGUAGES:
            project.write(f"{name}.{language}", TEXT[language][20 * number :][:20])
    prepared = run_config(project, "multi30k-parsed")
    check_spans(prepared, "de")
    assert prepared.target == "de_spans"
    assert prepared.prefix("valid", "en").endswith("valid.en-de_spans.en")
    assert prepared.raw("valid", "de_spans") == prepared.text("valid", "de_spans")

    prepared = run_config(project, "multi30k-synst")
    assert prepared.target == "de" and not [it for it in project.redone() if "parse" in it]
    texts = (lines_of(prepared.text("train", it)) for it in ("de", "de_spans", "de_all_spans"))
    for words, spans, all_spans in zip(*texts, strict=True):
        sizes, length = [*map(int, re.findall(r"(\d+)>", all_spans))], len(words.split())
        assert all_spans.endswith(spans) and sum(sizes) == min(length, 6) * length
        assert sizes[:length] == [1] * length and max(sizes) <= 6
    dictionaries = (prepared.dictionary(it).read_bytes() for it in ("de_spans", "de_all_spans"))
    assert len({*dictionaries}) == 1


def test_trees_and_spans_follow_later_filters(project):
    english = {"languages": ["en"]}
    parse, spans = {"do": "parse"} | english, {"do": "spans", "span": 3} | english
    bpe, shorter = {"do": "bpe", "merges": MERGES}, {"do": "clean", "max": 22}
    held = {"do": "hold-out", "every": 4}
    project.sample(40).recipe("tokenize", bpe, parse, held, spans, shorter)
    check_spans(project.run("splits={train='train.{lang}'}"), "en")
    assert project.rejected()
    for steps, message in (
        ((parse, "truecase", spans), "put it before parse"),
        ((parse, spans, bpe), "spans have measured"),
    ):
        with pytest.raises(PreprocError, match=message):
            project.recipe(*steps).run()
