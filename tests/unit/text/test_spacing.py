"""The detokenizer for the `unicode` dialect."""

import random

import pytest

from preproc import Tokenizer
from preproc.text.lines import join_lines, split_lines
from preproc.text.moses.detokenizer import DetokenizerSpec
from tests.corpora import news
from tests.engines import both_engines, by_reference
from tests.strategies import FRAGMENTS, random_lines


def detokenized(language, lines):
    transform = DetokenizerSpec(language, dialect="unicode").load()
    return split_lines(transform(join_lines(lines), 0))


@both_engines
@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("en", "She said “later” and “never”."),
        ("en", "It’s O’Brien’s ‘well-known’ dog, isn't it? The Joneses' (new) one..."),
        ("en", 'We are ready," she said. "Go on."'),
        ("en", "At 10:30, R&D got $5 and/or 20% - see a@b.org, #news & [x] at 20°C today."),
        ("de", "„Ja“, sagte er. »Wir zahlen 5 € für ‚Kunst‘ – oder 3 %.«"),
        ("fr", "L’eau d'ici : « est-elle bonne ? »"),
        ("fi", "EU:n mukaan se on ”sopimaton” hanke."),
        ("es", "¿Vienes? ¡Sí!"),
        ("ca", "La col·lecció d'art."),
        ("tr", "Türkiye'nin %50’si 2018'de geldi."),
        ("uk", "М'яч «команди «Динамо» зник»."),
        ("he", "צה״ל וג'ון (בית־ספר)."),
        ("ar", "قال: «هل تأتي، أم لا؟» ثم ذهب؛ بنسبة ٥٪."),
        ("hi", "उसने कहा, “हम तैयार हैं।” ठीक है॥"),
        ("hy", "Նա եկավ՝ ուշ։"),
        ("am", "የሰው፡ልጅ፡ሁሉ።"),
        ("zh", "他问：“你来，还是不来？”唐纳德·特朗普（Trump）有 3 个《计划》、VIP。"),
        ("ja", "彼は「ケーキ」を3個(大)食べた！ＡとＢ、Cは…"),
        ("ko", "안녕하세요, 반갑습니다."),
        ("th", "เขาพูดว่า “สวัสดี” (เบาๆ) แล้วไป"),
        ("km", "ខ្ញុំ\u200bអាន «សៀវភៅ»។"),
        ("bo", "བོད་ཀྱི་སྐད། ཡིག་སློབ།"),
        ("my", "မြန်မာစာ၊ ကောင်းသည်။"),
        ("mt", "Il-Gvern ta' Malta jista' jibni f'Għawdex ma’ oħrajn."),
        ("nl", "Zo'n man zet 's avonds m'n auto's in 't huis."),
        ("af", "Dit is 'n huis met 'n tuin en foto's."),
        ("it", "Un po’ di pane e un po' d'acqua."),
        ("el", "Ήρθε απ' το σπίτι γι’ αυτό."),
        ("he", 'דובר צה"ל אמר "שלום" כי ארה"ב תסכים.'),
        ("hy", "Ինչպե՞ս ես, ինչու՞ եկար։"),
        ("hy", "Ինչո՞ւ ես այստեղ, ո՞ւր ես։"),
        ("uz", "O‘zbekiston va Qozog‘iston."),
        ("zh", "他来了——终于。"),
        ("am", "ሰዎች መጡ፡፡ ነገ ይሄዳሉ፡፡"),
        ("ko", '서울(한국)은 "안녕"이라고 말했다.'),
        ("en", ""),
    ],
)
def test_a_line_comes_back(language, line):
    tokenizer = Tokenizer(language, dialect="unicode", aggressive_dash_splits=True)
    assert detokenized(language, [tokenizer(line)]) == [line]


@both_engines
def test_entities_are_undone_once_and_on_request():
    lines = ["a &amp;lt; &lt; b", "&&gt;&#91;&#93;&#124;&apos;&quot;x&am", "&"]
    assert detokenized("en", lines) == ["a &lt; < b", "&>[]|'\"x&am", "&"]
    assert DetokenizerSpec("en", False, "unicode").load()(b"&lt; b .\n", 0) == b"&lt; b.\n"


@pytest.mark.parametrize("language", ["en", "fi", "fr", "tr", "nl", "he", "ko"])
def test_both_engines_join_alike(language):
    marks = [
        *"\"'“”„‘’‚«»‹›，。「:&@°%$(.፡՞",
        "zo",
        "avonds",
        "은",
        "라고",
        "s",
        "ll",
        "a.b",
        "&amp;",
        "&quot;",
        "@-@",
        "ת",
        "Ⅷ",
        "ª",
    ]
    source = random.Random(1)
    spaced = [f"{each} " for each in (*FRAGMENTS, *marks * 3)]
    lines = random_lines(source, 3000, spaced) + random_lines(source, 1000, FRAGMENTS + marks)
    joined = detokenized(language, lines)
    assert joined == by_reference(detokenized)(language, lines)
    for line, result in zip(lines, joined, strict=True):
        assert "@-@" in line or "&" in line or "".join(line.split()) == result.replace(" ", "")


def test_most_news_comes_back(data):
    same = []
    for language in "zh", "ja", "ar", "hi":
        lines = news(data, language)
        tokenized = Tokenizer(language, dialect="unicode").lines(lines)
        same += map(str.__eq__, lines, detokenized(language, tokenized))
    assert sum(same) / len(same) >= 0.9
