import pytest
from hypothesis import given
from hypothesis import strategies as st

from preproc.steps.protected import Protected, ProtectSettings
from preproc.text.protection.copying import (
    Matcher,
    edited,
    find_substitutes,
    is_between_words,
)

PROTECTED = Protected.read(
    ProtectSettings(patterns=(":web:", "</?[a-z]+>"), terms=("AT&T", "iPhone X"))
)
MATCHER = Matcher(PROTECTED.patterns, PROTECTED.glossaries)


@pytest.mark.parametrize(
    ("line", "rest"),
    [
        ("Ask AT&T, then go.", "Ask, then go."),
        ("A <b>dog</b> runs", "A dog runs"),
        ("one<br>two", "one two"),
        ("我用iPhone X拍照", "我用拍照"),
        ("www.a.org is down @me", "is down"),
    ],
)
def test_a_sentence_closes_up_without_its_matches(line, rest):
    assert edited(line, [(match, "") for match in MATCHER.find(line)]) == rest


@pytest.mark.parametrize(
    ("source", "marked", "result"),
    [
        ("A <b>dog</b> runs", "Ein| Hund| rennt", "Ein <b>Hund</b> rennt"),
        ("A <b>dog</b>.", "Ein| Hund|.", "Ein <b>Hund</b>."),
        ("<b><i>Go</i></b>", "||Geh||", "<b><i>Geh</i></b>"),
        ("Ask AT&T now.", "Frag jetzt|.", "Frag jetzt AT&T."),
        ("我用iPhone X拍照", "I shoot with| today", "I shoot with iPhone X today"),
        ("我用iPhone X拍照", "|shoots", "iPhone X shoots"),
        ("See www.a.org now", "请看|吧", "请看 www.a.org 吧"),
        ("AT&T बेचता है", "|बिक्री", "AT&T बिक्री"),
    ],
)
def test_a_match_is_inserted_with_the_spaces_that_it_needs(source, marked, result):
    parts = marked.split("|")
    places = [len("".join(parts[:at])) for at in range(1, len(parts))]
    assert (
        edited("".join(parts), [], zip(places, MATCHER.find(source), strict=True), source) == result
    )


@pytest.mark.parametrize(
    ("source", "output", "result", "missing"),
    [
        ("See www.new.org", "Siehe www.old.org.", "Siehe www.new.org.", 0),
        ("See www.new.org", "Siehe www.new.org.", "Siehe www.new.org.", 0),
        ("See www.new.org", "Siehe <unk> hier", "Siehe www.new.org hier", 0),
        ("See www.new.org", "www.standin.org und www.standin.org", "www.new.org und", 0),
        ("See www.new.org", "Siehe AT&T @you", "Siehe AT&T @you", 1),
        ("AT&T and AT&T", "AT&T", "AT&T", 1),
        ("See www.a.org/1", "Siehe www.a.org/12", "Siehe www.a.org/1", 0),
        ("See www.new.org", "www.standin.org www.standin.org2", "www.new.org www.standin.org2", 0),
        ("AT&T", "AT&Ts Netz", "AT&Ts Netz", 0),
        ("AT&T", "AT&TV", "AT&TV", 1),
    ],
)
def test_what_the_model_wrote_in_a_matchs_place_is_replaced(source, output, result, missing):
    changes, left = find_substitutes(output, MATCHER.find(source), {"www.standin.org": 0}, MATCHER)
    assert (edited(output, changes, [], source), len(left)) == (result, missing)


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("https://example.com是我们的网站", ["https://example.com"]),
        ("见https://zh.wikipedia.org/wiki/猫科，谢谢", ["https://zh.wikipedia.org/wiki/猫科"]),
        ("www.пример.рф/страница", ["www.пример.рф/страница"]),
        ("请联系info@example.com", ["info@example.com"]),
        ("ติดต่อinfo@example.com", ["info@example.com"]),
        ("josé.maría@example.com", ["josé.maría@example.com"]),
        ("<p>今天天气很好。</p>", ["<p>", "</p>"]),
    ],
)
def test_a_built_in_pattern_gives_back_the_words_that_it_took(line, parts):
    matcher = Matcher(Protected.read(ProtectSettings(patterns=(":web:", ":basic:"))).patterns, ())
    found = [part for match in matcher.find(line) for part in matcher.narrowed(match)]
    assert [line[part.start : part.end] for part in found] == parts


def test_no_word_or_syllable_is_cut():
    text = "ab, हिन्दी 中文 น้ำเขา"
    inner = [at for at in range(len(text)) if is_between_words(text, at) and text[at] != " "]
    assert [text[at] for at in inner if text[at - 1] != " "] == ["a", ",", "文", "เ"]


words = st.lists(
    st.sampled_from(["a", " ", ".", "中", "<b>", "AT&T", " www.a.org ", "<unk>", " @x"])
)


@given(words.map("".join), words.map("".join), st.randoms())
def test_every_match_ends_up_in_the_translation(source, output, random):
    wanted = MATCHER.find(source)
    changes, missing = find_substitutes(output, wanted, {}, MATCHER)
    places = sorted(random.choice([0, len(output)]) for _ in missing)
    result = edited(output, changes, zip(places, missing, strict=True), source)
    for match in wanted:
        assert result.count(match.text) >= sum(it.text == match.text for it in wanted)
