"""The native tokenizer, the reference engine and sacremoses as it comes."""

import gzip
import random
import re
from functools import cache

import pytest
from hypothesis import example, given, settings
from sacremoses import MosesTokenizer
from sacremoses.corpus import NonbreakingPrefixes

from preproc.files.reading.reader import read_all
from preproc.native.choice import current_engine, using_engine
from preproc.portable.matching.patterns import BUILT_IN, SACREMOSES_LISTS
from preproc.text.lines import join_lines, split_lines
from preproc.text.moses.options import TokenizerOptions
from preproc.text.moses.tokenizer import TokenizerSpec
from tests.engines import both_engines, by_reference
from tests.strategies import FRAGMENTS, mixed_lines, random_lines

LANGUAGES = sorted({*NonbreakingPrefixes().available_langs.values(), "ja", "ko", "cjk", "sw"})


@cache
def loaded(options, engine):
    with using_engine(engine):
        transform = TokenizerSpec(options, compose=False).load()
    return lambda text: transform(text, 0)


def tokenized(lines, dialect="sacremoses", **options):
    tokenize = loaded(TokenizerOptions(dialect=dialect, **options), current_engine())
    return split_lines(tokenize(join_lines(lines)))


@cache
def library(language, prefixes=None):
    tokenizer = MosesTokenizer(language, prefixes)
    # The same answers as the library's own methods, which build these sets for every word.
    tokenizer.islower = set(tokenizer.IsLower).issuperset
    alpha = set(tokenizer.IsAlpha)
    tokenizer.isanyalpha = lambda text: not alpha.isdisjoint(text)
    return tokenizer


def expected(lines, language="en", split_hyphens=False, escape=True, protected=None):
    tokenize = library(language).tokenize
    return [tokenize(line, split_hyphens, True, escape, protected) for line in lines]


def assert_same(lines, found, wanted):
    assert [each for each in zip(lines, found, wanted, strict=True) if each[1] != each[2]][:3] == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_with_its_own_prefixes(language):
    prefixes = [line.split()[0] + "." for line in library(language).NONBREAKING_PREFIXES]
    lines = [f"{prefix} X {prefix} 5 {prefix} a {prefix}" for prefix in prefixes]
    lines += random_lines(random.Random(language), 600)
    wanted = expected(lines, language)
    assert_same(lines, tokenized(lines, language=language), wanted)
    assert_same(lines, by_reference(tokenized)(lines, language=language), wanted)


@pytest.mark.parametrize("language", ["en", "fr", "de", "zh"])
@pytest.mark.parametrize("options", [{}, {"split_hyphens": True, "escape": False}], ids=str)
@settings(max_examples=150)
@given(line=mixed_lines)
@example(line="5' '5 and ' ' ' x")
@example(line="a.'\x01")
def test_any_text(language, options, line):
    assert tokenized([line], language=language, **options) == expected([line], language, **options)


@pytest.mark.parametrize("language", ["en", "it", "de"])
def test_words_that_depend_on_their_neighbours(language):
    fragments = [*"  '',..a5A-\t\x01", "No", "Mr", "s"]
    lines = random_lines(random.Random(1), 15_000, fragments, longest=9)
    assert_same(lines, tokenized(lines, language=language), expected(lines, language))


@pytest.mark.parametrize("language", ["en", "cjk"])
def test_every_character(language):
    points = [*range(11, 0xD800), *range(0xE000, 0x20000), *range(0x20000, 0x110000, 97)]
    lines = [
        " ".join(f"x. {chr(point)}'a{chr(point)},5" for point in points[start : start + 200])
        for start in range(0, len(points), 200 if language == "en" else 4000)
    ]
    assert_same(lines, tokenized(lines, language=language), expected(lines, language))


@pytest.mark.parametrize("dialect", ["perl", "unicode"])
@pytest.mark.parametrize("language", ["en", "fr", "de", "fi", "ca", "tdt", "so"])
def test_dialects_agree_between_engines(dialect, language):
    lines = random_lines(random.Random(language), 4000)
    options = {"dialect": dialect, "language": language, "split_hyphens": language < "f"}
    assert_same(lines, tokenized(lines, **options), by_reference(tokenized)(lines, **options))


@pytest.mark.parametrize(
    ("options", "line", "tokens"),
    [
        ({"dialect": "perl", "language": "ca"}, "col·lecció·X d'or", "col·lecció · X d&apos; or"),
        ({"dialect": "perl", "language": "sv"}, "S:t: Eriks", "S:t : Eriks"),
        ({"dialect": "perl"}, " \t", " \t"),
        ({"dialect": "unicode"}, "我们走。❤️!👩‍👧", "我们走 。 ❤️ ! 👩‍👧"),
        ({}, "DOTDOTMULTI... DOT\x01MULTI", "DOTDOTMULTI ... DOTMULTI"),
        ({"prefixes": ("Foo", "Bar #NUMERIC_ONLY#")}, "Foo. Mr. Bar. 1", "Foo. Mr . Bar. 1"),
        # sacremoses finds the second 0 in its own placeholder, and matches nothing everywhere.
        ({"protected": (r"\d+/\d+|0",)}, "1/2 of 0.", "1/2 of 0 ."),
        ({"dialect": "perl", "terms": (r"\bA/T\b",)}, "A/T CA/T a/t", "A/T CA / T a / t"),
        ({"protected": ("x*",)}, "a, b", "a , b"),
        ({"protected": ("a/b",)}, "THISISPROTECTED000 a/b", "THISISPROTECTED000 a/b"),
        ({"protected": (r"\d+/x",)}, " ".join(f"{n}/x" for n in range(1500)), None),
    ],
)
@both_engines
def test_known_results(options, line, tokens):
    assert tokenized([line], **options) == [tokens or line]


def test_built_in_patterns_are_the_librarys():
    assert list(BUILT_IN[":basic:"]) == MosesTokenizer.BASIC_PROTECTED_PATTERNS
    assert list(BUILT_IN[":web:"]) == MosesTokenizer.WEB_PROTECTED_PATTERNS


@pytest.mark.parametrize(
    "patterns", [*SACREMOSES_LISTS.values(), (r"a[.']+ ?z", "^<.", "z'$")], ids=str
)
def test_protected_patterns(patterns):
    parts = ["<b>", "</a>", ' x="y"', "a@b.cc", "HTTP://a.b/c", "Www.", "#tag", "@", "<", "z", "a."]
    lines = random_lines(random.Random(2), 4000, [*FRAGMENTS[:30], "\x01", "\t", *parts * 2])
    found = tokenized(lines, protected=tuple(patterns))
    assert_same(lines, found, expected(lines, protected=list(patterns)))


def test_the_cache_starts_again_when_full():
    lines = [f"w{number}, the end." for number in range(700_000)]
    assert tokenized(lines) == [line.replace(",", " ,").replace(".", " .") for line in lines]


def test_real_text(data):
    for path in sorted([*data.glob("ntrex/raw/*"), *data.glob("multi30k/raw/val*")]):
        language = path.suffixes[-2][1:]
        lines = split_lines(read_all(path))
        assert_same(lines, tokenized(lines, language=language), expected(lines, language))


def test_perl_dialect_on_real_text(data, cli):
    paths = sorted(data.glob("ntrex/perl/*"))
    assert len(paths) == 7
    for path in paths:
        raw = data / "ntrex/raw" / re.sub(r"\.tok", "", path.name)
        done = cli("tokenize", raw, "--dialect", "perl", "--no-compose")
        assert done.stdout == gzip.decompress(path.read_bytes()), path.name
