"""A line is split into what the model can translate, and put together again."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.portable.models import always, by_table, translate


def shown_for(line, **options):
    seen = []
    translate(line, lambda text: seen.append(text) or text, **options)
    return seen


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        ("Geh.", "Lauf!", "Geh. Lauf!"),
        ("走吧。", "跑！", "走吧。跑！"),
        ("“走吧。”", "NASA跑", "“走吧。”NASA跑"),
        ("ไปเถอะ", "วิ่ง", "ไปเถอะ วิ่ง"),
        ("가자.", "뛰어!", "가자. 뛰어!"),
        ("「가자」", "뛰어!", "「가자」 뛰어!"),
        ("行くの?", "「走れ!」", "行くの?「走れ!」"),
        ("走 吧 。", "跑 ！", "走 吧 。 跑 ！"),
        ("اذهب.", "اركض!", "اذهب. اركض!"),
    ],
)
@pytest.mark.parametrize("sentences", [("Go.", "  ", "Run!"), ("行く。", "", "走れ！")])
def test_sentences_are_joined_as_the_target_writes_them(sentences, first, second, joined):
    model = by_table({sentences[0]: first, sentences[2]: second})
    assert translate("".join(sentences), model) == joined


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("de", "„Geh jetzt.“ Er ging."),
        ("el", "Πού πας; Πάω σπίτι."),
        ("en", "A title\n\nSome text."),
        ("th", "วันนี้อากาศดีมากและฉันจะไปเดินเล่นที่สวนสาธารณะครับ พรุ่งนี้ฉันจะไปทำงานที่โรงเรียนแต่เช้าครับ"),
    ],
)
def test_a_sentence_keeps_its_stop_however_its_source_ends(language, line):
    result = translate(line, always("Yes."), profile={"source_language": language})
    assert result.split() == ["Yes.", "Yes."]


def test_a_line_break_between_sentences_stays():
    assert translate("Go.\n\nRun\nfast.", lambda text: " ".join(text.split()).upper()) == (
        "GO.\n\nRUN FAST."
    )


@pytest.mark.parametrize(
    "line",
    [
        'Go. <b>Run</b> to <a title="No. Stop">it</a>. <i>Now. Fast.</i> 😀 Yes.',
        "<p>Go.</p><p>Run, <b>now</b></p>",
    ],
)
def test_markup_stays_with_its_sentence(line):
    assert translate(line, str) == line
    assert all("<" not in text and text.count(".") <= 1 for text in shown_for(line))


@pytest.mark.parametrize("options", [{"split": False}, {"profile": {"reads_paragraphs": True}}])
def test_a_paragraph_can_stay_whole(options):
    assert shown_for("Go. Run!", **options) == ["Go. Run!"]


def test_a_long_paragraph_is_cut_between_sentences():
    facts = {"reads_paragraphs": True, "longest": 7}
    assert shown_for("Go on. Run now. Stop it, and sit down.", profile=facts) == [
        "Go on. Run now.",
        "Stop it, and sit down.",
    ]


def test_a_long_sentence_is_cut_at_a_clause_and_gets_no_stop_there():
    model = by_table({"When it is late,": "Wenn es spät ist.", "we all go back to bed.": "ab."})
    line = "When it is late, we all go back to bed."
    assert translate(line, model, profile={"longest": 8}) == "Wenn es spät ist, ab."


def test_the_clauses_of_a_long_sentence_are_as_short_as_in_training():
    facts = {"longest": 8, "practised": 3}
    assert shown_for("a b c, d e f g h; i j k", profile=facts) == ["a b c,", "d e f g h;", "i j k"]
    assert shown_for("a b c, d e f", profile=facts) == ["a b c, d e f"]


def test_a_sentence_is_cut_sooner_at_a_clause_than_between_words():
    facts, clause = {"longest": 80, "practised": 30}, "a " * 24 + "b,"
    assert shown_for(f"{clause} {clause}", profile=facts) == [clause, clause]
    assert len(shown_for("a " * 70, profile=facts)) == 1


def test_without_splitting_only_a_huge_line_is_cut():
    options = {"profile": {"longest": 80, "practised": 30}, "split": False}
    assert [len(shown_for("Go on. " * count, **options)) for count in (100, 200)] == [1, 2]


def test_thai_that_is_long_for_the_model_is_cut_at_its_spaces():
    model = by_table({"สุนัขนอนหลับ": "It sleeps.", "แมวกินข้าว และวิ่ง": "It eats and runs."})
    facts = {"source_language": "th", "practised": 4}
    line = "สุนัขนอนหลับ แมวกินข้าว และวิ่ง"
    assert translate(line, model, profile=facts) == "It sleeps. It eats and runs."
    assert shown_for(line, profile=facts, split=False) == [line]


def test_what_does_not_fit_in_memory_is_cut_further():
    line = "a b c, d e f; g h i, j k l."
    assert translate(line, lambda text: text.upper() if len(text) < 8 else []) == line.upper()


def test_each_sentence_gets_the_steering_tags():
    facts = {"steering_tags": ["<formal>", "[bt]"]}
    assert shown_for("<formal> Go. Run! [bt]", profile=facts) == [
        "<formal> Go. [bt]",
        "<formal> Run! [bt]",
    ]


def test_a_sentence_with_its_own_steering_tag_gets_no_other():
    facts = {"steering_tags": ["<formal>", "<casual>"]}
    assert shown_for("<formal> Go. <casual> Run!", profile=facts) == [
        "<formal> Go.",
        "<casual> Run!",
    ]


def test_subwords_are_cut_between_words():
    facts = {"reads_raw_text": False, "longest": 5}
    assert shown_for("a b c@@ d@@ e f g", profile=facts) == ["a b", "c@@ d@@ e f g"]


parts = st.sampled_from(["a", "Bc ", " ", ". ", ", ", "中", "。", "\n", "%s ", "<b>", "😀", "12"])


@given(st.lists(parts, max_size=40).map("".join), st.integers(2, 20))
def test_a_model_that_copies_loses_no_character(line, longest):
    result = translate(line, str, profile={"longest": longest})
    assert sorted("".join(result.split())) == sorted("".join(line.split()))
