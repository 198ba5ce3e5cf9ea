"""The kernel keeps the rules' answers, so it must never reuse one where they would differ."""

import random

import pytest

from preproc.portable.sentences.stops import SPACES
from preproc.text.sentences import sentence_splitter
from tests.corpora import MIXED_NEWS, MORE_NEWS, NEWS, news
from tests.engines import by_reference
from tests.unit.portable.test_sentences import CASES

WORDS = """
house House HOUSE The the I i a A ii IV Mr mr MR Prof No may U.S e.g 3 30 2018 3:1 1.2345 iPhone BBC
ဟု " Er Mio г Дом дом Νίκος καλά ես Ես წვიმს 家 と で 고 이 ครับ ฝน ຝົນ ល មក རེད ንነ है د 😀 <b> </b> [1]
Ben's ایس 的 Hauptstr 125 x_y ² said aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaB
"""
MARKS = [*'....!?…。！।។།؟۔．_։;:|፡,-—""\'“”„«»()（）「」<>[]¿\xa0\u200b\t\u3000', *" " * 12]


def random_line(draws):
    def word_and_marks():
        usual = draws.choice([" ", " ", ". ", "? ", '." ', "。"])
        marks = draws.choices(MARKS, k=draws.randint(0, 4))
        return draws.choice(WORDS.split()) + draws.choice([usual, "".join(marks)])

    return "".join(word_and_marks() for _ in range(draws.randint(0, 8)))[draws.randint(0, 3) :]


def assert_same(language, lines):
    kernel, reference = sentence_splitter(language), by_reference(sentence_splitter)(language)
    no_spaces = dict.fromkeys(map(ord, SPACES))
    for line in lines:
        sentences = kernel(line)
        assert sentences == reference(line)
        assert "".join(sentences).translate(no_spaces) == line.translate(no_spaces)
        assert all(sentence and sentence == sentence.strip(SPACES) for sentence in sentences)


@pytest.mark.parametrize("language", ["en", "de", "ru"])
def test_random_lines_split_alike_and_lose_nothing(language):
    draws = random.Random(language)
    written = [case.replace("¦", "") for cases in CASES.values() for case in cases]
    assert_same(language, written + [random_line(draws) for _ in range(3000)])


@pytest.mark.parametrize("language", NEWS + MORE_NEWS + MIXED_NEWS)
def test_news_splits_alike_and_loses_nothing(data, language):
    lines = news(data, language)[:500]
    assert_same(language, [" ".join(lines[at : at + 10]) for at in range(0, len(lines), 10)])
