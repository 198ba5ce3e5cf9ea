"""Both engines against sacremoses itself, on real text and on text made to provoke its rules."""

import gzip
import re
import sys
from functools import cache
from itertools import product

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from sacremoses import MosesDetokenizer, MosesDetruecaser, MosesPunctNormalizer, MosesTruecaser

from preproc.engine.options import RunOptions
from preproc.native.choice import ENGINES, using_engine
from preproc.stages.lines import count_after
from preproc.text.casing.detruecaser import DetruecaserSpec
from preproc.text.casing.lowercaser import LowercaserSpec
from preproc.text.casing.truecase_model import EvidenceSpec, format_model
from preproc.text.casing.truecaser import TruecaserSpec, split_markup
from preproc.text.lines import join_lines, split_lines
from preproc.text.moses.detokenizer import DetokenizerSpec
from preproc.text.moses.non_printing import NonPrintingSpec
from preproc.text.moses.normalizer import NormalizerSpec
from preproc.text.moses.options import TokenizerOptions
from preproc.text.moses.tokenizer import TokenizerSpec

CHARACTERS = [chr(c) for c in range(sys.maxunicode + 1) if c != 10 and not 0xD800 <= c < 0xE000]
SPACES = [character for character in CHARACTERS if character.isspace()]
NEWS = ["cs", "de", "en", "fa", "fi", "fr", "hi", "it", "ru", "th", "vi", "zh"]

PUNCTUATION = [
    *"().!:?;,%`'\"<„“”–—´‘’‚…«»nºCcmax12٣𝟙\r\t\0\u200b，。、．（）１％」━",
    *[" ", "\xa0", ".", '"'] * 4,
    *["nº", "ºC", "cm", "\u3000", "\u2009", "\x85"],
]
TOKENS = [
    *"$€([{¿)]},.?!:;\\%'\"`„“”-–&@中文한ｶsé1",
    *["@-@", "''", "``", "„“", "'s", "l'", "é'", "中'", "li", "Mail", "20", "a", "EU:", "ssako"],
    *["&amp;", "&lt;", "&gt;", "&quot;", "&apos;", "&#91;", "&#93;", "&#124;", "&bar;", "&bra;"],
    *["&ket;", "amp;", "'", '"', "."],
]
WORDS = [
    *".:?!([\"'|<>,1",
    *["the", "The", "THE", "us", "US", "Us", "of", "ß", "ǆ", "İ", "i̇", "ΟΣ", "ος", "ας", "Élan"],
    *["élan", "<b>", "</b>", "<a b>", "&quot;", "&QUOT;", "&#93;", "al-.+", "中", "|X"],
]


def blocks(pieces, gaps=("",)):
    """A few lines: of the given pieces, or of those mixed with any character."""
    anything = st.characters(codec="utf-8", exclude_characters="\n") | st.sampled_from(SPACES)

    @st.composite
    def block(draw):
        chosen = pieces + draw(st.lists(anything, max_size=12))
        random = draw(st.randoms(use_true_random=True))
        return [
            "".join(
                piece + random.choice(gaps)
                for piece in random.choices(random.sample(chosen, 7), k=random.randrange(14))
            )
            for _ in range(25)
        ]

    return block()


GAPS = (" ", " ", " ", " ", "", "  ")


@cache
def loaded(step, engine):
    with using_engine(engine):
        return step.load()


def check(step, lines, oracle, engines=ENGINES):
    expected = [oracle(line) for line in lines]
    for engine in engines:
        assert split_lines(loaded(step, engine)(join_lines(lines), 0)) == expected


def news(data, language):
    with gzip.open(data / "ntrex" / "raw" / f"news.{language}.gz") as file:
        return split_lines(file.read().replace(b"\r\n", b"\n"))


def tokenized(data, language):
    step = TokenizerSpec(TokenizerOptions(language, "sacremoses", split_hyphens=True))
    return split_lines(step.load()(join_lines(news(data, language)), 0))


def check_normalize(lines, language, *choices, engines=ENGINES):
    library = MosesPunctNormalizer(language, True, *choices)
    step = NormalizerSpec(language, *choices, compose=False, dialect="sacremoses")
    check(step, lines, lambda line: library.normalize(line + "\n"), engines)


@settings(max_examples=25)
@given(blocks(PUNCTUATION))
@pytest.mark.parametrize("language", ["en", "de", "es", "fr", "cs", "zh"])
def test_normalize_with_each_option(language, lines):
    for choices in product([True, False], repeat=4):
        check_normalize(lines, language, *choices, engines=ENGINES[: 1 + choices[0]])


@pytest.mark.parametrize("language", NEWS)
def test_normalize_news(data, language):
    wide = language in ("zh", "th", "fa")
    check_normalize(news(data, language), language, True, True, wide, wide, engines=["native"])


def test_normalize_knows_every_digit_and_space():
    special = [each for each in CHARACTERS if each.isnumeric() or each.isspace()]
    lines = [f'{each}{each} % {each}\xa0{each}。{each}a."{each}' for each in special]
    check_normalize(lines, "de", True, True, True, False, engines=["native"])


def test_every_character_is_lowercased_or_removed_as_in_python():
    lines = [" ".join(CHARACTERS[start : start + 50]) for start in range(0, len(CHARACTERS), 50)]
    check(LowercaserSpec(), lines, str.lower)
    check(
        NonPrintingSpec("sacremoses"),
        lines,
        lambda line: regex.sub(r"\p{C}", " ", line),
        ["native"],
    )


@given(blocks([*"ΣΣΑσ.'\u0301 İIẞȺKÄЖЁ𐐀\0\t\xad", "A" * 31, "Ж" * 17]))
def test_lowercase_and_non_printing_in_context(lines):
    check(LowercaserSpec(), lines, str.lower)
    check(NonPrintingSpec("sacremoses"), lines, lambda line: regex.sub(r"\p{C}", " ", line))


@settings(max_examples=60)
@given(blocks(TOKENS, GAPS), st.booleans())
@pytest.mark.parametrize("language", ["en", "de", "fr", "it", "ga", "fi", "ko", "zh", "cs"])
def test_detokenize(language, lines, unescape):
    step, library = DetokenizerSpec(language, unescape, "sacremoses"), MosesDetokenizer(language)
    if language == "cs":
        check(
            step,
            lines,
            lambda line: loaded(step, "reference")(f"{line}\n".encode(), 0).decode()[:-1],
        )
        lines = [line for line in lines if not re.search("[0-9]|li|Mail", line)]
    check(step, lines, lambda line: library.detokenize(line.split(), unescape=unescape))


@pytest.mark.parametrize("language", NEWS[1:])
def test_detokenize_news(data, language):
    library = MosesDetokenizer(language)
    lines = tokenized(data, language)
    step = DetokenizerSpec(language, dialect="sacremoses")
    check(step, lines, lambda line: library.detokenize(line.split()), ["native"])


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        ("Děti dávají 20 .", "Děti dávají 20."),
        ("je to 3 , 5 metru", "je to 3,5 metru"),
        ("ano , 5 metrů", "ano, 5 metrů"),
        ("e' - mail a je' – LI a je' - list", "e'-mail a je'–LI a je' - list"),
        ("a „ b “ c", "a „b“ c"),
    ],
)
def test_czech_is_corrected(tokens, text):
    check(DetokenizerSpec("cs", dialect="sacremoses"), [tokens], lambda line: text)


def check_truecase(folder, training, lines, first_tokens, asr, engines=ENGINES):
    (folder / "text").write_bytes(join_lines(["", *training]))
    library = MosesTruecaser(is_asr=asr)
    library.train([line.split() for line in training], folder / "model", first_tokens)
    # The library sums tenths as floats.
    expected = re.sub(
        r"(?<=[(/])\d+\.\d+(?=[/)])",
        lambda count: f"{float(count[0]):.1f}".removesuffix(".0"),
        (folder / "model").read_bytes().decode(),
    )
    for engine in engines:
        with using_engine(engine):
            counts = count_after(EvidenceSpec(first_tokens), [folder / "text"], RunOptions(1))
        model = format_model(counts.items())
        assert model.decode() == expected
    check(
        TruecaserSpec(model, asr), lines, lambda line: library.truecase(line, True, True), engines
    )


@settings(max_examples=60)
@given(blocks(WORDS, GAPS), blocks(WORDS, GAPS), st.booleans(), st.booleans())
def test_truecase(tmp_path_factory, training, lines, first_tokens, asr):
    assert [*map(split_markup, lines)] == [*map(MosesTruecaser.split_xml, lines)]
    folder = tmp_path_factory.mktemp("truecase")
    check_truecase(folder, training, lines + training, first_tokens, asr)


@pytest.mark.parametrize("language", ["de", "ru"])
def test_truecase_news(data, tmp_path, language):
    lines = tokenized(data, language)
    check_truecase(tmp_path, lines[:1500], lines[1000:], False, False, ["native"])


# The letters whose title case is not their upper case, where sacremoses is wrong.
TITLED = {each for each in CHARACTERS if each != each.upper() != each.title()}


@given(blocks(WORDS, GAPS), st.booleans())
def test_detruecase(lines, headline):
    library = MosesDetruecaser()
    lines = ["".join(each for each in line if each not in TITLED) for line in lines]
    step = DetruecaserSpec(headline, dialect="sacremoses")
    check(step, lines, lambda line: library.detruecase(line, headline, True))


def test_detruecase_knows_every_small_letter():
    lines = [f"{each}x {each}" for each in CHARACTERS if each != each.upper()]
    library = MosesDetruecaser()

    def expected(line):
        if line[0] in TITLED:
            return f"{line[0].title()}x {line[0].title()}"
        return library.detruecase(line, True, True)

    check(DetruecaserSpec(True, dialect="sacremoses"), lines, expected)


@pytest.mark.parametrize(
    ("language", "line", "cased"),
    [
        ("ka", "ეს არის წიგნი . კარგი", "ეს არის წიგნი . კარგი"),
        ("hy", "և նա", "Եւ նա"),
        ("hr", "ǆep . Ǆ", "ǅep . Ǆ"),
        ("tr", "iyi . ışık iyi", "İyi . Işık iyi"),
        ("tr", "İstanbul".lower(), "İstanbul"),
        ("az", "iki", "İki"),
        ("de", "ich", "Ich"),
        ("en", "iPhone . eBay ! mRNA ? anti-Trump", "iPhone . eBay ! mRNA ? Anti-Trump"),
        (
            "en",
            "www.a.org . https : / / . µm . α-Helix . home",
            "www.a.org . https : / / . µm . α-Helix . Home",
        ),
        (
            "en",
            '" why ? " he asked . " no . " why ? " so',
            '" Why ? " he asked . " No . " Why ? " So',
        ),
        ("el", "ο άνθρωπος", "Ο άνθρωπος"),
        ("ga", "tSeapáin", "tSeapáin"),
        ("zu", "uMandela", "UMandela"),
        ("nl", "ijs . &apos; s ochtends . s &amp; P", "IJs . &apos; s Ochtends . S &amp; P"),
        ("af", "' n man", "' n Man"),
        ("hr", "ijekavica", "Ijekavica"),
        ("fi", 'näin : se on : " ei', 'Näin : se on : " Ei'),
    ],
)
def test_detruecase_gives_each_language_its_own_capitals(language, line, cased):
    check(DetruecaserSpec(language=language), [line], lambda _: cased)


def check_engines(step, lines):
    text = join_lines(lines)
    assert split_lines(loaded(step, "native")(text, 0)) == split_lines(
        loaded(step, "reference")(text, 0)
    )


@settings(max_examples=40)
@given(blocks([*PUNCTUATION, "''", "``", "’’", "-"]), st.sampled_from(["en", "fr"]))
def test_the_unicode_normalizer_agrees_between_engines(lines, language):
    for choices in (None, None, False, False), (True, True, True, True):
        check_engines(NormalizerSpec(language, *choices), lines)


@settings(max_examples=30)
@given(blocks([*"aก中ש\t\0\xad\u200b\u200b\u200c\u200f\u061c\u0600\ue000\U000e0067\U0001e900"]))
def test_non_printing_agrees_between_engines(lines):
    check_engines(NonPrintingSpec(), lines)


@settings(max_examples=30)
@given(blocks([*WORDS, *"st\"'?", "ijs", "iPad", "&apos;", "Işık", "ışık", "İyi", "iyi"], GAPS))
def test_casing_by_language_agrees_between_engines(lines):
    for language, headline in product(["nl", "fi"], [False, True]):
        check_engines(DetruecaserSpec(headline, language), lines)
    for asr in False, True:
        check_engines(TruecaserSpec("ışık (2/2)\nİyi (1/1)\n".encode(), asr, True), lines)


def test_multi30k_is_reproduced(data):
    differing = []
    for split, language in product(["train", "val", "test_2016_flickr"], ["en", "de"]):
        folder = data / "multi30k"
        text = gzip.decompress((folder / "raw" / f"{split}.{language}.gz").read_bytes())
        for step in (
            LowercaserSpec(),
            NormalizerSpec(language, dialect="sacremoses"),
            TokenizerSpec(TokenizerOptions(language, "sacremoses")),
        ):
            text = step.load()(text.rstrip(b"\n") + b"\n", 0)
        theirs = gzip.decompress(
            (folder / "tok" / f"{split}.lc.norm.tok.{language}.gz").read_bytes()
        )
        pairs = zip(split_lines(text), split_lines(theirs), strict=True)
        differing += [pair for pair in pairs if pair[0] != pair[1]]
    # Perl's normalizer turns one apostrophe into a quote.
    [(ours, theirs)] = differing
    assert ours.replace("&apos;", "&quot;").split() == theirs.split()
