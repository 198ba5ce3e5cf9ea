"""What is a loop, and what is left of one."""

import random

import pytest

from preproc.portable.loops import has_loop, without_loops
from tests.corpora import MORE_NEWS, NEWS, news
from tests.unit.portable.models import always, translate

PLAIN = "Nothing here comes twice."


@pytest.mark.parametrize(
    ("language", "written", "mended"),
    [
        ("de", "Er sitzt auf der Bank auf der Bank.", "Er sitzt auf der Bank."),
        ("de", "Der Hund der Hund der Hund bellt.", "Der Hund bellt."),
        ("de", "Sie hält einen Stock und hält einen Stock.", "Sie hält einen Stock."),
        ("de", "Das ist das das das Haus.", "Das ist das Haus."),
        ("de", "Zwei kleine kleine Boote", "Zwei kleine Boote"),
        ("de", "Ein Elekekekektriker", "Ein Elektriker"),
        ("de", "Hunde und Katzen und Katzen und Katzen und Mäuse", "Hunde und Katzen und Mäuse"),
        ("en", "a cat, cat, cat, cat, cat, cat.", "a cat."),
        ("en", "In 1111111111 it burned, , , , , , , ,", "In 1 it burned,"),
        ("en", "<unk> <unk> <unk> <unk>", "<unk>"),
        ("en", "Far" + " " * 30 + "apart", "Far apart"),
        ("ru", "Он в в в в в домеееее", "Он в доме"),
        ("ru", "м и р м и р м и р м и р", "м и р"),
        ("ar", "قال كان كان كان هنا", "قال كان هنا"),
        ("hi", "वह घर में घर में है", "वह घर में है"),
        ("zh", "他在在在在在家。", "他在家。"),
        ("zh", "请打开文件打开文件。", "请打开文件。"),
        ("ja", "京都の寺の寺の寺の寺である。", "京都の寺である。"),
        ("th", "เขาไปโรงเรียนไปโรงเรียนไปโรงเรียน", "เขาไปโรงเรียน"),
    ],
)
def test_a_loop_is_cut_to_one_copy(language, written, mended):
    assert has_loop(written, PLAIN, language)
    assert without_loops(written, PLAIN, language) == mended


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Frauen, die die Schifffahrt lieben, weil Fliegen fliegen."),
        ("de", "Was du machst, machst du an der U-Bahn-Bahn-Station."),
        ("en", "Oh, no, no, it is very very cold, day by day, and more and more so......"),
        ("en", "A man in a hat and a man in a coat paid 1000000000 or 1,000,000,000,000."),
        ("en", "There are 5 men on the left, 6 men on the left."),
        ("fr", "Nous nous levons, Louis XIII."),
        ("ms", "Kanak-kanak itu berlari-lari."),
        ("tr", "Yavaş yavaş geldi."),
        ("sw", "Nataka kukukumbuka."),
        ("zh", "我们研究研究，高高兴兴，哈哈哈。"),
        ("ja", "どんどん、もっともっと。"),
        ("ipa", "K UW1 S K UW1 S"),
        ("ru", "ч а у ч а у _ т а м т а м"),
        ("en", ""),
    ],
)
def test_what_people_write_is_no_loop(language, text):
    assert not has_loop(text, PLAIN, language)


@pytest.mark.parametrize(
    ("source", "written", "mended"),
    [
        ("Go go go go!", "Los los los los!", None),
        ("Go go go!", "Los" + " los" * 20 + "!", "Los los los!"),
        ("Noooooo", "Neeeeeein", None),
        ("Index " + "." * 20 + " 5", "Inhalt " + "." * 24 + " 5", None),
        ("0.33333333", "0,33333333", None),
        ("快跑，快跑，快跑！", "Lauf weg, lauf weg, lauf weg!", None),
        ("A dog barks here, and far away a dog barks.", "Ein Hund bellt und ein Hund bellt.", None),
        ("次の年の寺", "Das Jahr das Jahr", "Das Jahr"),
        # Neither dots, digits nor small words excuse a phrase.
        ("One of the 1000 best films of the year...", "Eins der Jahre der Jahre", "Eins der Jahre"),
    ],
)
def test_a_translation_may_repeat_as_its_source_does(source, written, mended):
    assert without_loops(written, source, "de") == (mended or written)


@pytest.mark.parametrize(
    ("line", "beam", "output"),
    [
        ("A dog runs.", ["Ein Hund ein Hund rennt.", "Ein Hund läuft."], "Ein Hund läuft."),
        ("A dog runs.", ["Ein Hund ein Hund rennt.", "Er er er läuft."], "Ein Hund rennt."),
        ("Go on, go on!", ["Mach weiter mach weiter!", "Los!"], "Mach weiter mach weiter!"),
        ("Open %s now", ["Öffne %s jetzt %s jetzt %s jetzt"], "Öffne %s jetzt"),
        ("Open it", ["Öffne es %s es %d es"], "Öffne es"),
        (
            "Open %s now",
            ["Öffne die Datei %s Öffne die Datei"],
            "Öffne die Datei %s Öffne die Datei",
        ),
    ],
)
def test_a_hypothesis_with_a_loop_is_passed_over_or_else_cut(line, beam, output):
    assert translate(line, always(beam), known=["%s"]) == output


def test_a_loop_is_cut_if_only_unlikely_hypotheses_have_none():
    beam = ["Nie nie nie nie."] * 9 + ["Gern."]
    assert translate("Never.", always(beam)) == "Nie."


def test_no_hypothesis_of_an_nbest_list_has_a_loop():
    beam = ["Er er er rennt.", "Er läuft.", "Er geht geht geht."]
    assert translate("He runs.", always(beam), nbest=3) == ["Er läuft.", "Er geht.", "Er rennt."]


def test_labels_may_repeat():
    labels = "NP NP NP NP"
    assert translate("Ann Bob Cy Di", always(labels), profile={"is_for_words": False}) == labels


def test_any_text_ends_without_a_loop():
    draws = random.Random(1)
    for _ in range(500):
        parts = draws.sample(["ab", "house ", " ", "a ", ", ", "猫", "の", "1", "É", "-", "ก่"], 3)
        text, source = ("".join(draws.choices(parts, k=draws.randrange(n))) for n in (60, 6))
        mended = without_loops(text, source, "de")
        assert not has_loop(mended, source, "de") and set(mended) == set(text)


@pytest.mark.parametrize("language", NEWS + MORE_NEWS)
def test_news_has_hardly_any_loop(data, language):
    pairs = [*zip(news(data, language), news(data, "en"), strict=True)][::4]
    assert sum(has_loop(*pair, language) for pair in pairs) <= 1
