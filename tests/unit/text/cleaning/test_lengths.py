"""Length in scripts without spaces."""

import random
import tomllib

import pytest

from preproc import Tokenizer
from preproc.native import classes
from preproc.scaffold.project import fill_template
from preproc.text.cleaning.registry import clean_judge
from preproc.text.lines import join_lines
from preproc.text.scripts import is_unspaced, length_of, plain_length
from tests.corpora import MORE_NEWS, NEWS, news
from tests.engines import both_engines, by_reference
from tests.strategies import FRAGMENTS, random_lines

UNSPACED = ["ja", "km", "th", "zh"]
CHINESE = "因为屋顶需要维修，镇图书馆下周将不开放。"


def verdicts(rules, *sides):
    judge = clean_judge(["en", "de"][: len(sides)], **rules)
    return judge.load()([*map(join_lines, sides)]).verdicts


def loss(rules, *sides):
    return 1 - verdicts(rules, *sides).count(0) / len(sides[0])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (CHINESE, 11),
        (" ".join(CHINESE), 13),  # as in English, split punctuation counts
        ("是。", 1),
        ("新しいiPhone 15を買った", 5),
        ("ห้องสมุดจะปิดสัปดาห์หน้า", 5),
        ("ห ้ องสมุดจะปิดสัปดาห ์ หน ้ า", 5),
        ("ខ្ញុំ \u200b ចូលចិត្ត \u200b អាន \u200b សៀវភៅ", 4),
        ("བོད་ཀྱི་སྐད་ཡིག་སློབ་སྦྱོང་བྱེད།", 5),
        ("የሰው፡ልጅ፡ሁሉ፡ሲወለድ", 4),
        ("የሰው ፡ ልጅ ፡ ሁሉ ፡ ሲወለድ", 4),
        ("도서관은 다음 주에 문을 닫습니다.", 5),
        ("a\u200bb \u200b c", 3),
    ],
)
def test_words_of_a_line(line, words):
    assert length_of(line).words == words
    assert verdicts({"min": words, "max": words}, [line]) == b"\0"


def test_the_kernel_finds_every_unspaced_character():
    table = classes.length_table()
    known = [each for each in classes.members(table, 255) if classes.class_of(table, each) > 2]
    assert len(known) > 90_000
    rules = {"min": 2}
    assert verdicts(rules, [f"a{each}b" for each in known]) == bytes(len(known))


def test_both_engines_measure_alike():
    fragments = [
        *FRAGMENTS,
        "中文",
        "ーカ",
        "\u200b",
        "፡",
        "ཀ་",
        "ꀀ",
        "⺀",
        "word " * 9,
        "ᄀ",
        "ẫ",
    ]
    source = random.Random(1)
    sides = [random_lines(source, 1500, fragments, 25) for _ in range(2)]
    for words in range(1, 7):
        for rules in (
            {"max": words * 2},
            {"ratio": 1 + words / 3},
            {"max_word_length": words},
        ):
            assert verdicts(rules, *sides) == by_reference(verdicts)(rules, *sides)


@both_engines
def test_an_option_keeps_the_plain_count():
    sides = ["The town library will stay closed next week because of the roof ."], [CHINESE]
    assert verdicts({"max_word_length": 10}, *sides) == b"\0"
    for rules in {"plain_count": True}, {"plain_count": True, "ratio": 0, "max_word_length": 10}:
        assert verdicts(rules, *sides) != b"\0"


@both_engines
def test_no_limit_drops_an_empty_side():
    sides = ["a", "", "", " "], ["", "b", "", " "]
    assert verdicts({"min": 0, "ratio": float("inf")}, *sides) == bytes(4)


def test_a_text_is_unspaced_by_most_of_its_words():
    texts = CHINESE, "他买了 iPhone 手机", "He lives in 北京 now", "안녕하세요", ""
    assert [*map(is_unspaced, texts)] == [True, True, False, False, False]


@pytest.mark.parametrize("language", NEWS + MORE_NEWS)
def test_good_news_is_kept(data, language):
    recipe = tomllib.loads(fill_template("recipe.toml").decode())
    (limits,) = [step for step in recipe["steps"] if step["do"] == "clean"]
    strict = {"max": limits["max"], "ratio": limits["ratio"]}
    sides = news(data, "en"), news(data, language)
    assert loss({}, *sides) < 0.02 and loss(strict, *sides) < 0.02
    for dialect in "sacremoses", "unicode":
        tokenized = map(Tokenizer(language, dialect=dialect).lines, sides)
        assert loss({"max": 100, "ratio": 3}, *tokenized) < 0.02


@pytest.mark.parametrize("language", ["ar", "hi", "ka", "vi"])
def test_spaced_text_has_its_plain_length(data, language):
    lines = news(data, language)[:300]
    assert [*map(length_of, lines)] == [*map(plain_length, lines)]


@pytest.mark.parametrize("language", UNSPACED)
def test_a_truncated_side_is_caught(data, language):
    english, other = news(data, "en"), news(data, language)

    def cut(lines):
        return [line[: max(1, len(line) // 20)] for line in lines]

    # Of a sentence of nine words, even one word is within the default ratio.
    assert loss({}, english, cut(other)) > 0.75
    assert loss({}, cut(english), other) > 0.7
