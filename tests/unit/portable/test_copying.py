"""Placeholders, tags, addresses, emoji and numbers survive whatever a model writes."""

import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preproc.portable.choosing import Draft
from preproc.portable.matching.matcher import Matcher
from preproc.portable.profile import Profile
from preproc.portable.translation import Handling, LineTranslator
from tests.unit.portable.models import always, by_table, segment, translate


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("Ask AT&T, then go.", "Ask, then go."),
        ("A <b>dog</b> runs", "A dog runs"),
        ("one<br>two", "one two"),
        ("我用%s拍照", "我用拍照"),
        ("www.a.org is down 😢", "is down"),
    ],
)
def test_a_sentence_closes_up_without_its_matches(line, shown):
    seen = []
    translate(line, lambda text: seen.append(text) or "x", protect=["AT&T"])
    assert seen[0] == shown


@pytest.mark.parametrize(
    ("source", "output", "result"),
    [
        ("A <b>dog</b> runs", "Ein Hund rennt", "Ein <b>Hund</b> rennt"),
        ("A <b>dog</b>.", "Ein Hund.", "Ein <b>Hund</b>."),
        ("<b><i>Go</i></b>", "Geh", "<b><i>Geh</i></b>"),
        ("Ask %s.", "Frag jetzt.", "Frag jetzt %s."),
        ("我用%s拍照", "I shoot with today", "I shoot %s with today"),
        ("See www.a.org now", "请看吧", "请看 www.a.org 吧"),
        ("%s बेचता है", "बिक्री", "%s बिक्री"),
        ("Go <b>on</b> now", "请继续", "请<b>继</b>续"),
        ("Wait <b>on</b> now", "เขาน้ำเขา", "เขา<b>น้ำ</b>เขา"),
        ("Open the file. 😍", "Datei öffnen.", "Datei öffnen. 😍"),
        ("At 6am he left", "Kello aamulla hän lähti", "Kello 6 aamulla hän lähti"),
        ("他走了，3个包", "He left, bags", "He left, 3 bags"),
        ("Delete “%s”?", "„“ wirklich löschen?", "„%s“ wirklich löschen?"),
    ],
)
def test_a_hidden_match_is_inserted_with_the_spaces_that_it_needs(source, output, result):
    assert translate(source, always(output)) == result


@pytest.mark.parametrize(
    ("output", "result"),
    [
        ("Siehe www.seen.org.", "Siehe www.new.org."),
        ("Siehe www.old.org.", "Siehe www.new.org."),
        ("Siehe WWW . seen . org hier", "Siehe www.new.org hier"),
        ("Siehe <unk> hier", "Siehe www.new.org hier"),
        ("www.seen.org und www.seen.org", "www.new.org und"),
        ("Siehe www.seen.org/12 hier", "Siehe www.new.org hier"),
    ],
)
def test_what_the_model_wrote_in_a_matchs_place_is_replaced(output, result):
    model = by_table({"See www.seen.org": output})
    assert translate("See www.new.org", model, profile={"learned": ["www.seen.org"]}) == result


@pytest.mark.parametrize(
    ("output", "result"),
    [("AT&Ts Netz", "AT&Ts Netz"), ("Netz AT&TV", "AT&T Netz AT&TV")],
)
def test_a_protected_term_may_have_an_ending(output, result):
    facts = {"term_patterns": [r"AT&T\b"]}
    assert translate("AT&T net", always(output), known=["AT&T"], profile=facts) == result


@pytest.mark.parametrize(
    ("beam", "result"),
    [
        (["Datei %s öffnen", "Die Datei öffnen"], "Die Datei öffnen"),
        (["Datei %s öffnen."], "Datei öffnen."),
        (["<b>Datei { $na öffnen 😀"], "Datei öffnen"),
        (["Datei $%söffnen"], "Datei $ öffnen"),
        (["%s"], "Open the file"),
        ([" "], "Open the file"),
    ],
)
def test_nothing_is_invented_and_no_line_is_left_empty(beam, result):
    assert translate("Open the file", always(beam)) == result


def test_no_sentence_gains_a_sign_that_breaks_the_format_of_its_line():
    model = by_table({"Use %s.": "Nimm %s.", "It is half full.": "Zu 50 % voll <unk>."})
    assert translate("Use %s. It is half full.", model, known=["%s"]) % "x" == (
        "Nimm x. Zu 50 voll <unk>."
    )
    assert translate("<p>It is half full.</p>", model) == "<p>Zu 50 % voll.</p>"


@pytest.mark.parametrize(
    ("source", "output", "result"),
    [
        ("Go {x}", "Geh #{x}", "Geh {x}"),
        ("Go on", "Geh<b>.com", "Geh com"),
        ("No '--%s'", "Kein „--%s“", "Kein „--%s“"),
    ],
)
def test_mending_makes_no_new_match(source, output, result):
    assert translate(source, always(output), known=["{x}", "--%s"]) == result


def test_a_hypothesis_with_a_word_beats_one_of_placeholders_alone():
    assert translate("%d files", always(["%d", "%d Dateien"]), known=["%d"]) == "%d Dateien"


def test_a_hypothesis_that_was_passed_over_comes_last():
    assert translate("Go", always(["a %s", "b", "c"]), nbest=3) == ["b", "c", "a"]


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("Cannot reach %s", "%s에 연결할 수 없습니다"),
        ("Reply to {name}", "الرد ل{name}"),
        ("Add those older than <time>", "Ältere als <time> hinzufügen"),
        ("Use <override> to change it", "Nimm <override>, um es zu ändern"),
        ("Link %s to %s, at most 9", "Link %s -> %s, <= 9"),
        ("{n} percent done", "{n} % fertig"),
        ("Enter <your name>", "Gib <Name> ein"),
        ("The film Parasite", "영화 <기생충>"),
        ("Signal #%d", "%d. szignál"),
        ("It rose 1%", "%1 arttı"),
        ("It costs 1 dollar", "It is $1"),
    ],
)
def test_a_right_translation_stays_as_it_is(source, output):
    assert translate(source, always(output), known=[*source.split(), "%d"]) == output


def test_a_stand_in_may_have_a_korean_particle():
    assert translate("Ask {user}", always("Tom에게 물어봐"), known=["Tom"]) == "{user}에게 물어봐"


def test_a_tag_that_the_model_translated_is_replaced():
    source = "git add <file> <path>"
    assert translate(source, always("git add <ชื่อ> <path2>"), known=source.split()) == source


def test_an_ampersand_is_read_as_a_word_and_a_doubled_percent_sign_as_one():
    model = by_table({"Cats and dogs": "Katzen und Hunde", "23 % done": "Zu 23 % fertig"})
    assert translate("Cats &amp; dogs", model) == "Katzen &amp; Hunde"
    assert translate("%d%% done", model, known=["23", "%"]) == "Zu %d %% fertig"


@pytest.mark.parametrize(
    ("output", "result"), [("Die Hunde rennen", "Die 3 Hunde rennen"), ("Hunde da", "3 Hunde da")]
)
def test_a_number_at_the_start_follows_an_article(output, result):
    assert translate("3 dogs run", always(output), known=["die"]) == result


def test_the_number_of_a_lists_item_stays_in_front():
    model = by_table({"Open it.": "Öffne es.", "3. Mai": "May 3"})
    assert translate(["1. Open it.", "2.1) Open it."], model) == ["1. Öffne es.", "2.1) Öffne es."]
    assert translate("3. Mai", model, profile={"source_language": "de"}) == "May 3"


def test_a_placeholder_is_shown_as_a_name_or_a_number():
    model = by_table({"Tom has 23 dogs": "23 Hunde hat Tom"})
    result = translate("{user} has {count} dogs", model, known=["Tom", "23"])
    assert result == "{count} Hunde hat {user}"


@pytest.mark.parametrize(
    ("source", "output", "result"),
    [
        ("Put %s in %d", "In %d kommt %s", "In %s kommt %d"),
        ("Put %<PRIdMAX> in %s", "In %s kommt %<PRIdMAX>", "In %<PRIdMAX> kommt %s"),
        ("Put %1$s in %2$s", "In %2$s kommt %1$s", "In %2$s kommt %1$s"),
        ("<b> a </b> <i> c </i>", "<i> C </i> <b> A </b>", "<i> C </i> <b> A </b>"),
        ("x <b> a </b> y", "X </b> A <b> Y", "X <b> A </b> Y"),
    ],
)
def test_order_is_kept_where_a_program_depends_on_it(source, output, result):
    assert translate(source, always(output), known=source.split()) == result


def test_tags_go_around_the_rendering_of_their_words():
    model = by_table({"Save the file now": "Jetzt die Datei speichern", "Save": "Speichern."})
    result = translate("<b>Save</b> the file now", model, known=["Save"])
    assert result == "Jetzt die Datei <b>speichern</b>"


def test_tags_go_around_their_placeholder_wherever_it_is():
    result = translate("<b>{user}</b> sent this", always("Das kommt von Tom"), known=["Tom"])
    assert result == "Das kommt von <b>{user}</b>"


def test_the_branches_of_a_plural_are_translated_apart():
    model = by_table({"a file": "eine # Datei", "files": "Dateien [other]"})
    result = translate("{n, plural, one {a file} other {# files}}", model)
    assert result == "{n, plural, one {eine Datei} other {# Dateien other}}"


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("It costs 1,250.50 euros", "Es kostet 1.250,50 Euro"),
        ("About 10,000 men", "Etwa 10 000 Männer"),
        ("In 1987", "في ١٩٨٧"),
        ("At 3 pm", "Um 15 Uhr"),
        ("At 10:30 sharp", "Um 10.30 Uhr"),
        ("On 3/5/2020 only", "仅2020年03月5日"),
        ("In 1420-1506", "Von 1420 bis 1506"),
        ("10 million men", "1000万人"),
        ("5万人", "50,000 men"),
        ("1868年3月", "March 1868"),
        ("In March 1868", "1868年3月"),
        ("1990年（平成2年）に", "In 1990"),
        ("平成2年（1990年）に", "In 1990"),
        ("于 6 月份", "In June"),
        ("After November 6", "Sau ngày 6/11"),
        ("Около 40 тысяч", "About 40,000"),
        ("حوالي 40 ألف", "About 40,000"),
        ("5 million men", "50 लाख लोग"),
        ("Use sha1 on COVID-19", "Nimm SHA-1 für COVID19"),
        ("The Version1 key", "Der Schlüssel in Fassung 1"),
    ],
)
def test_a_number_may_be_written_in_the_targets_way(source, output):
    assert translate(source, always(output)) == output


@pytest.mark.parametrize(
    ("source", "output", "result"),
    [
        ("Born in 1987.", "Geboren im Jahr 19995.", "Geboren im Jahr 1987."),
        ("Born in 1987.", "Geboren 19 9 5.", "Geboren 1987."),
        ("In 1987 at 25", "Mit 26 im Jahr 1989", "Mit 25 im Jahr 1987"),
        ("Take 3.5 mg", "Nimm 35 mg", "Nimm 3.5 mg"),
        ("Take 25 pills", "Nimm 25000 Pillen", "Nimm 25 Pillen"),
        ("5 million men", "50 Millionen Mann", "5 Millionen Mann"),
        ("Take 3 pills", "Nimm 3-5 Pillen", "Nimm 3 Pillen"),
        ("At door 1987", "An der Tür1", "An der Tür 1987"),
        ("Agent 007 runs", "Agent 7 rennt", "Agent 007 rennt"),
        ("An MP3 player", "Ein 3 Spieler", "Ein MP3 Spieler"),
        ("ولد في ١٩٨٧", "Born in 1990", "Born in 1987"),
        ("約5万人", "About 9 men", "About 50000 men"),
        ("From 5 to 5 now", "Von 5 bis 6 jetzt", "Von 5 bis 5 jetzt"),
    ],
)
def test_a_number_keeps_its_digits(source, output, result):
    assert translate(source, always(output)) == result


def test_a_lost_number_is_tried_again_as_one_that_the_model_knows():
    model = by_table({"Built in 1987": "Gebaut im Jahr", "Built in 2000": "Im Jahr 2000 gebaut"})
    assert translate("Built in 1987", model, known=["23", "2000"]) == "Im Jahr 1987 gebaut"


def test_a_converted_measure_does_not_get_the_sources_digits():
    model = by_table(
        {"It is 2 inches long": "Es ist 5 cm lang", "It is inches long": "Es ist Zoll lang"}
    )
    assert translate("It is 2 inches long", model) == "Es ist 2 Zoll lang"


def test_a_guess_at_a_hidden_number_is_replaced():
    model = by_table({"Built in 1987": "Gebaut", "Built in": "Im Jahr 1993 gebaut"})
    assert translate("Built in 1987", model) == "Im Jahr 1987 gebaut"


def test_a_number_that_the_model_shortened_is_not_multiplied():
    model = by_table({"For 50,000 men": "Для 50 тысяч человек", "For men": "Для человек"})
    assert translate("For 50,000 men", model) == "Для 50,000 человек"


WORDS = ["a", "Bc", " ", " ", ". ", ",", "中", "ก", "7", "1987 ", "%", "{", "}", "$", "<", "<unk>"]
WORDS += [".com", "#", "\\"]
MATCHES = ["%s", "%1$d", "{x}", "{ $y }", "<b>", "</b>", "<x1/>", "😀", " www.a.org ", "<p>"]
texts = st.lists(st.sampled_from(WORDS + MATCHES), max_size=12).map("".join)
sources = st.lists(st.sampled_from(WORDS[:10] + MATCHES), max_size=12).map("".join)
vocabularies = st.sets(st.sampled_from(["Tom", "23", "47", *map(str.strip, MATCHES)]))


def matches_of(text):
    return Counter(match.text for match in Matcher().find(text) if match.text != "<unk>")


@given(sources, st.lists(texts, min_size=1, max_size=2), vocabularies)
def test_each_match_comes_out_as_often_as_it_went_in(source, beam, known):
    result = translate(source, always(beam), known=known)
    assert matches_of(result) == matches_of(source), result
    assert bool(result.strip()) == bool(source.strip())
    for run in re.findall(r"\d+", source):
        assert run in re.sub(r"(?<=\d)[., ](?=\d)", "", result)


elements = st.recursive(
    st.sampled_from(["a ", "Go. ", "中", "%s", "<x1/>"]),
    lambda inner: st.tuples(st.sampled_from(["g1", "g2", "b"]), st.lists(inner, max_size=3)).map(
        lambda element: f"<{element[0]}>{''.join(element[1])}</{element[0]}>"
    ),
    max_leaves=6,
)


@given(st.lists(elements, max_size=3).map("".join), st.randoms(), st.booleans())
def test_tags_stay_nested_however_the_model_shuffles_them(source, random, knows_tags):
    def shuffled(text):
        units = re.findall(r"<[^>]*>|%s|\w+", text)
        return " ".join(random.sample(units, random.randint(len(units) // 2, len(units))))

    known = re.findall("<[^>]*>", source) * knows_tags
    result = translate(source, shuffled, known=known)
    ElementTree.fromstring(f"<r>{result}</r>")
    assert matches_of(result) == matches_of(source)


def test_a_model_that_seldom_saw_digits_is_asked_all_ways_in_one_batch():
    batches = []

    def search(jobs):
        batches.append([job.text for job in jobs])
        return [[Draft("Zwei Männer" if "2" in job.text else "Männer", 0)] for job in jobs]

    profile = Profile(source_language="en", target_language="de", counts={"men": 100})
    translator = LineTranslator(profile, segment, Handling())
    assert translator.translate(["2 men"], search)[0][0].text == "2 Männer"
    assert batches == [["2 men", "men"]]
