import random
import re

import pytest

from preproc.text.lines import join_lines, split_lines
from preproc.text.repair.repairer import RepairSpec, lines_in_mojibake
from preproc.text.transform import Tally
from tests.corpora import MORE_NEWS, NEWS, as_mojibake, labelled_pairs, news
from tests.engines import both_engines, by_reference
from tests.strategies import FRAGMENTS, random_lines

DAMAGED = {
    "mojibake": {
        "Die GrÃ¶ÃŸe": "Die Größe",
        "sch√∂n": "schön",
        "CAFÃ‰": "CAFÉ",
        "Ð”Ð°": "Да",
        "itâ€™s": "it’s",
        "voilÃ  tout": "voilà tout",
        "РџСЂРёРІРµС‚, РјРёСЂ": "Привет, мир",
        as_mojibake("中文的句子"): "中文的句子",
        as_mojibake("ภาษาไทย"): "ภาษาไทย",
        as_mojibake(as_mojibake("مرحبا")): "مرحبا",
        "Ã¥ret var kallt": "året var kallt",
        "Ã…ret": "Året",
        "(Ã¥r 2020)": "(år 2020)",
        **{as_mojibake(it): it for it in ("Şimdi gel", "şu an", "Świat", "Știu", "Țara")},
        "mano tÄ—vas": "mano tėvas",
        "Ã  la maison": "à la maison",
        "pageÂ 10": "page\xa010",
        as_mojibake("Â phwy? Â ni."): "Â phwy? Â ni.",
        "schön, aber grÃ¼n": "schön, aber grün",
    },
    "tags": {
        "<p>One<br/>two <b>thr</b>ee</p>": "One two three",
        'See <a href="x.html" hidden>this</a> .': "See this .",
        "a <!-- note --> b</DIV>": "a b",
        "Done. <!-- end of the menu --> Next <!-- Start of the page --> one": "Done. Next one",
        '<!DOCTYPE html><td nowrap>x<a title="a>b">y</a><script>var x=1;</script>': "xy",
        "10<sup>6</sup> l, H<SUB>2</SUB>O, 5<sup class=x>&minus;3</sup>": "10⁶ l, H₂O, 5⁻³",
        'in 1990<sup><a href="#n">2</a></sup>, the 1<sup>st</sup> X<sup>®</sup>': (
            "in 1990², the 1st X®"
        ),
        "<i>2<sup>n</sup></i>": "2<sup>n</sup>",
        "<p> hello there </p>": "hello there",
        "now <del>10</del><ins>20</ins> euros": "now 10 20 euros",
        "Main Street <br> London <br /> a </td> <td> b </p>": "Main Street London a b",
        "<li> One. <p> Two <b>bold </b> and <i>...</i>x": "One. Two bold and ...x",
        'a <a href="x"> link </a> and <img src="y"> more': "a link and more",
        "a <script> var x = 1; </script> b <style>p {}</style>": "a b",
        "<p>Put it in a <div> element.</p>": "Put it in a <div> element.",
        "这<b>很</b>重要<br>吗": "这很重要 吗",
        "<title>ชื่อ</title>": "ชื่อ",
    },
    "entities": {
        "caf&eacute; &#x4E2D;&#25991; &amp;amp;quot; &amp; &#146;": 'café 中文 " & ’',
        "a&#10;b&NewLine;c": "a b c",
        "Use &lt;b&gt;": "Use <b>",
    },
    "controls": {"a\x00b\x07\ufeff Sil\xadbe \x1b[31mred\x1b[0m": "ab Silbe red"},
    "spaces": {
        "a\tb \u2003c\u2028d\t": "a b c d",
        "\xa0a\xa0\xa0 b": "a b",
        "wo\u200b\u200brd": "word",
    },
}
GOOD = [
    "if a<b and c>d, or x < 3 > y",
    "cp <source> <target>, press <Enter>, mail <jo@example.org>, <s> <unk> </s>",
    "Â phwy? Cysylltu Â Ni, a mynd Â hi",
    "CYSYLLTU Â NI, HÂLÂ BURADA",
    "Å være eller Î din I",
    "Put the menu in a <div> element.",
    "<div> is a block, unlike <span>",
    "Use <b> and </b> for bold, <br> for a break, and end with </p>.",
    "Code goes between <script> and </script>, and a page begins with <!DOCTYPE html>.",
    "Open with <style>, then set the width (in px) and close with </style>",
    "It starts with <!-- and ends with -->.",
    "Use <!-- to open a note and --> to close it.",
    "Zaczyna się od <!-- i kończy na -->.",
    'Write "<li>" or (<td>) between <tr></tr>, or <a href="x"> for a link',
    "Das <p>-Element und der <br> Tag in HTML",
    "使用<b>和</b>标签。把菜单放在<div>里",
    "x<sub>i</sub> + 2<sup>n</sup> + 10<sup>3.5</sup> + 10<sup>6",
    "R&D; AT&T, Q&A; ?a=1&copy=2 &#0; &nosuch;",
    "«\xa0Déjà\xa0»\u202f! 10\u2009000 km, l’été",
    "Ele disse «AMANHÃ» e “MAÇÃ”",
    "«ĐÃ»",
    'Tubo Ø½" de cobre',
    "5×³",
    "√∂x",
    "»Überall, wo ich bin.",
    "„Das ist groß“, IRMÃ E MAÇÃ, NÃO",
    "می\u200cخواهم \u200fשלום 👩\u200d👩 क्\u200dष",
    "ខ្ញុំ\u200bស្រឡាញ់ ภาษา\u200bไทย 中文\u3000，１０³ ﬁ",
    " two  spaces ",
    "",
]


def repaired(lines, **settings):
    tally = Tally()
    text = RepairSpec(**settings).load_tallying(tally)(join_lines(lines), 0)
    return split_lines(text), +tally


@both_engines
@pytest.mark.parametrize("kind", DAMAGED)
def test_each_kind_is_mended_counted_and_can_be_skipped(kind):
    cases = DAMAGED[kind]
    assert repaired(cases) == (
        [*cases.values()],
        {"repaired": len(cases), kind: len(cases)},
    )
    assert kind not in repaired(cases, skip=(kind,))[1]


@both_engines
def test_good_text_stays():
    assert repaired(GOOD) == (GOOD, {})


@both_engines
def test_one_repair_brings_another_to_light():
    lines, tally = repaired(["caf&Atilde;&copy;&nbsp;&nbsp;x&shy;y"])
    assert lines == ["café xy"]
    assert tally.keys() == {"repaired", "entities", "mojibake", "spaces", "controls"}


def test_a_lost_byte_is_not_guessed():
    lines = ["GyapjÃº hÃ mzett"]
    assert repaired(lines)[0] == lines and lines_in_mojibake(join_lines(lines)) == [0]


@both_engines
def test_squeezing():
    lines = [" a  b\xa0c\u3000d ", "a b", "a\xa0b"]
    assert repaired(lines, squeeze_spaces=True)[0] == ["a b c d", "a b", "a b"]


@pytest.mark.parametrize("squeezes", [False, True])
def test_the_cheap_test_misses_nothing_but_doubtful_mojibake(squeezes):
    fragments = [*FRAGMENTS, "<b>", "</p>", "&amp;", "&#10;", "&#xD800;", "\u200b", "\xad"]
    lines = random_lines(random.Random(1), 5000, fragments)
    settings = {"skip": ("mojibake",), "squeeze_spaces": squeezes}
    assert repaired(lines, **settings) == by_reference(repaired)(lines, **settings)
    assert len(repaired(lines, squeeze_spaces=squeezes)[0]) == len(lines)


def test_the_cheap_test_finds_the_webs_mojibake(data):
    lines = [
        row[2] for language, rows in labelled_pairs(data) if language in "fr hu" for row in rows
    ]
    assert (
        repaired(lines)[1]["mojibake"] >= 0.98 * by_reference(repaired)(lines)[1]["mojibake"] > 100
    )


@pytest.mark.parametrize("language", NEWS + MORE_NEWS)
def test_news_keeps_all_but_its_stray_invisible_characters(data, language):
    lines = news(data, language)
    changed = [old for old, new in zip(lines, repaired(lines)[0], strict=True) if old != new]
    assert len(changed) < 15
    assert all(re.search("\u200b|\xa0[ \xa0]| \xa0|^\xa0|\xa0$", line) for line in changed)
    damaged = [as_mojibake(line) for line in repaired(lines[:150])[0]]
    assert sum(map(str.__eq__, repaired(damaged)[0], repaired(lines[:150])[0])) >= 145
