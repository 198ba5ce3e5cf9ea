from collections import Counter

import numpy as np
import py3langid
import pytest

from preproc import Tokenizer
from preproc.errors import PreprocError
from preproc.text.cleaning import language_id
from preproc.text.cleaning.registry import clean_judge
from preproc.text.lines import join_lines
from tests.corpora import MORE_NEWS, NEWS, labelled_pairs, news
from tests.engines import both_engines

ENGLISH = "The town library will stay closed next week because the roof has to be repaired."
GERMAN = "Die Stadtbücherei bleibt nächste Woche geschlossen, weil das Dach repariert wird."
CHINESE = "因为屋顶需要维修，镇图书馆下周将不开放。"
SAMOAN = (
    "O le a tapunia le faletusi o le taulaga i le vaiaso a sau ona e tatau ona lipea le taualuga."
)


def dropped(languages, *sides):
    judge = clean_judge(languages, min=0, max=0, ratio=0, keep_identical=True, lang_id=True)
    return [*map(bool, judge.load()([*map(join_lines, sides)]).verdicts)]


def test_the_kernel_gives_the_scores_of_the_library():
    lines = [
        ENGLISH,
        GERMAN,
        CHINESE,
        SAMOAN * 9,
        "ห้องสมุด",
        "Библиотека ради",
        "a" * 999,
        "12 € \0",
    ]
    found = language_id._kernel_scores([line.encode() for line in lines])
    labels = np.array(language_id._model().nb_classes)
    for line, scores in zip(lines, found, strict=True):
        expected = dict(language_id._model().rank(line))
        ours = {label: scores[labels == label].max() for label in expected}
        assert ours == pytest.approx(expected, rel=1e-4)


@both_engines
def test_only_clear_evidence_drops_a_line():
    wrong = [ENGLISH, ENGLISH.upper(), CHINESE]
    good = [
        GERMAN,
        GERMAN.upper(),
        "",
        " ",
        "Thank you!",
        "Да",
        "Hotel Adlon Kempinski",
        "1.234,50 € (12:30 – 14:45)",
    ]
    assert dropped(("de",), wrong + good) == [True] * 3 + [False] * len(good)
    assert dropped(("de",), []) == []


def test_subwords_and_entities_do_not_mislead():
    forms = [
        lambda line: " ".join("@@ ".join(word) for word in line.split()),
        lambda line: " ".join(f" {line}".replace(" ", "▁")),
        lambda line: " ".join(f"&quot; {word} &quot;" for word in line.split()),
    ]
    lines = [form(line) for form in forms for line in (GERMAN, ENGLISH)]
    assert dropped(("de",), lines) == [False, True] * 3


@pytest.mark.parametrize("name", ["zh", "zh_CN", "zho_Hans", "zho_Hant", "cmn", "yue"])
def test_any_name_of_a_language_serves(name):
    assert dropped((name,), [CHINESE, GERMAN]) == [False, True]


@pytest.mark.parametrize("name", ["smo", "mey", "de-Cyrl"])
def test_beside_a_language_that_the_model_lacks_only_the_other_side_is_wrong(name, capsys):
    assert dropped(("en", name), [ENGLISH, ENGLISH, GERMAN], [SAMOAN, ENGLISH, SAMOAN]) == [
        False,
        True,
        True,
    ]
    assert f"does not know {name}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("names", "known", "relative"),
    [
        (("am", "ti"), "ቤተ መጻሕፍቱ በሚቀጥለው ሳምንት ዝግ ይሆናል።", "እቲ ቤተ መጻሕፍቲ ኣብ ዝመጽእ ሰሙን ዕጹው ክኸውን እዩ።"),
        (("arb_Arab", "ars_Arab"), "ستبقى المكتبة مغلقة غدا", "المكتبة مسكرة الأسبوع الجاي"),
        (
            ("de", "nds"),
            GERMAN,
            "De Stadtbökeree blifft nächste Week to, wiel dat Dack repareert warrt.",
        ),
        (("en", "sco"), ENGLISH, "The toun library will bide closed next week for the roof."),
    ],
)
def test_a_language_that_the_model_lacks_is_not_taken_for_its_relative(names, known, relative):
    assert dropped(names, [known, CHINESE], [relative] * 2) == [False, True]


def test_japanese_without_kana_is_kept():
    kanji = ["日本国憲法第九条改正問題", "東京都 交通局 総務部 企画 調整課"]
    wrong = [CHINESE, "这个图书馆下个星期不对外开放", ENGLISH]
    assert dropped(("ja",), kanji + wrong) == [False] * 2 + [True] * 3


@pytest.mark.parametrize("names", [("smo",), ("smo", "ton"), ("en", "tgt"), ("en", "xx")])
def test_what_cannot_be_checked_is_refused(names):
    with pytest.raises(PreprocError, match="cannot identify"):
        clean_judge(names, lang_id=True)


def test_a_cache_or_journal_does_not_outlive_the_identifier():
    assert f"py3langid {py3langid.__version__}" in repr(clean_judge(["en"], lang_id=True))


@pytest.mark.parametrize("language", NEWS + MORE_NEWS)
def test_good_news_is_kept(data, language):
    english, lines = news(data, "en")[::3], news(data, language)[::3]
    tokenized = Tokenizer(language).lines(lines)
    for side in lines, tokenized:
        assert np.mean(dropped(("en", language), english, side)) < 0.01
    assert np.mean(dropped((language,), english)) > 0.95


def test_crawled_pairs_that_people_labelled(data):
    seen, lost = Counter(), Counter()
    for language, rows in labelled_pairs(data):
        labels, *sides = zip(*rows, strict=True)
        seen.update(labels)
        lost.update(np.array(labels)[dropped(("en", language), *sides)].tolist())
    assert (lost["V"] + lost["F"]) / (seen["V"] + seen["F"]) <= 0.05
    assert lost["L"] / seen["L"] >= 0.55
