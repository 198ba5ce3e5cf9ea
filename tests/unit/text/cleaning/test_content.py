import pytest

from preproc.errors import PreprocError
from preproc.text.cleaning.duplicates import loosened
from preproc.text.cleaning.registry import clean_judge
from preproc.text.lines import join_lines
from tests.corpora import MORE_NEWS, NEWS, news


def reasons(rows, languages=("en", "de"), **settings):
    judge = clean_judge(languages, min=0, ratio=0, keep_identical=True, **settings)
    names, sides = ["", *judge.reasons], [*map(join_lines, zip(*rows, strict=True))]
    return [names[verdict] for verdict in judge.load()(sides).verdicts]


CASES = [
    (
        "script",
        {"min_script": 0.5, "languages": ("en", "ja")},
        [
            ("Buy an iPhone Pro Max", "iPhone Pro Maxを買う"),
            ("12:30", "12:30"),
            ("The fund", "Scottish Investment Trustの基金"),
            ("Tea", "コーヒー"),
        ],
        [("Buy it", "Buy it"), ("Yes", "Да, конечно"), ("猫です", "猫です")],
    ),
    (
        "script",
        {"min_script": 1, "languages": ("en", "sr")},
        [("a", "da"), ("a", "да")],
        [("a", "ναι")],
    ),
    ("script", {"min_script": 1, "languages": ("en", "sr-Latn")}, [("a", "da")], [("a", "да")]),
    (
        "letters",
        {"min_letters": 0.5},
        [("ab 12", "ที่นี่ 12"), ("No.", "नहीं।"), ("Go!!", "走!!!")],
        [("ab 123", "gut"), ("good", "*** 1 ***")],
    ),
    (
        "markup",
        {"drop_markup": True},
        [("a < b > c", "<Enter>"), ("it &apos;s &lt; b &gt;", "R&D;")],
        [("a<br>b", "x"), ("x", "caf&eacute;")],
    ),
    (
        "repetition",
        {"max_repeats": 3},
        [("no, no, no", "哈哈哈哈哈哈"), ("0-0, 0-0, 0-0", "x"), ("1 10 100 1000", "!!!!!!")],
        [("No no, no NO", "x"), ("x", "buy it now " * 4), ("x", "ซื้อเลยวันนี้" * 4)],
    ),
    (
        "near-copy",
        {"max_copied": 0.8},
        [("Angela Merkel said so", "Angela Merkel sagte das"), ("12", "12")],
        [("Click here, please!", "click HERE please"), ("这是一个句子", "这是一个句子。")],
    ),
    (
        "numbers",
        {"match_numbers": True},
        [
            ("1,500.50 on 06/15/2013", "am 15.6.2013: 1 500,50"),
            ("five cats, 7 dogs", "5 Katzen, 7 Hunde"),
            ("5 million in 2019", "２０１９年有500万"),
            ("2 million, 5.00", "2 000 000, 5"),
            ("3.26 million, 20.4 million", "326 万，2040 万"),
            ("1.5 million at 2.50", "1.500.000 zu 2,5"),
            ("page 42", "صفحة ٤٢"),
            ("0.5 mg or .25 mg", "٠٫٥ مغ أو 0,25"),
            ("25,000 yen, 35 million", "2万5千円、3千5百万"),
            ("150,000 or 5 million", "१,५०,००० या 50 लाख"),
            ("at 10:30 on March 12 then", "um 10.30 am 12.03. dann"),
            ("3½ hours from 8.30 p.m.", "3,5 Stunden ab 20:30"),
            ("9" * 5000 + "1万" * 100, "9" * 5000),
        ],
        [
            ("12 cats", "21 Katzen"),
            ("100 euros", "1000 Euro"),
            ("page 42", "หน้า ๔๓"),
            *((f"Take {dose} mg", "Nimm 5 mg") for dose in ("0.5", "0.005", "2.5", "0", "5,000")),
            ("0.05 mg", "0,5 mg"),
            ("2.5 mg", "25 mg"),
            ("2.5 mg", "5,2 mg"),
            ("5 mg", "50毫克"),
            ("5 mg", "०.५ मिलीग्राम"),
            ("5 million", "50 Millionen"),
            ("5 mg", "5000 мг"),
            ("0.5 mg for 5 days", "5 mg für 5 Tage"),
        ],
    ),
    (
        "urls",
        {"match_urls": True},
        [
            ("See http://www.A.org/x.", "见https://a.org/x。"),
            ("(WWW.a.org)", "www.a.org/"),
            ("awww.", "b"),
            ("www.a.org", "www.a.org-sivustoa"),
            ("www.a.org", "A.org"),
        ],
        [("http://a.org/x", "http://a.org/y"), ("see www.a.org", "siehe dort")],
    ),
]


@pytest.mark.parametrize(("reason", "settings", "good", "bad"), CASES)
def test_each_rule(reason, settings, good, bad):
    assert reasons(good + bad, **settings) == [""] * len(good) + [reason] * len(bad)


def test_text_in_one_language_has_the_rules_that_need_no_pair():
    settings = {"max_copied": 0, "match_numbers": True, "max_repeats": 1, "min_script": 0.5}
    rows = [("да 1",), ("yes",), ("да да",)]
    assert reasons(rows, languages=("ru",), **settings) == ["", "script", "repetition"]


def test_a_language_whose_script_is_unknown_is_refused():
    with pytest.raises(PreprocError, match="the script of 'src' is not known"):
        clean_judge(["src", "de"], min_script=0.5)


@pytest.mark.parametrize("language", NEWS + MORE_NEWS)
def test_the_web_recipes_rules_spare_news(data, language):
    rows = [*zip(news(data, "en"), news(data, language), strict=True)]
    limits = {"min_script": 0.5, "min_letters": 0.3, "max_repeats": 5, "max_copied": 0.9}
    found = reasons(rows, languages=("en", language), match_urls=True, **limits)
    assert sum(map(bool, found)) <= 0.01 * len(rows)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Hello, World!", "hello   world", True),
        ("It's «ΟΔΟΣ»", "it &apos;s οδος", True),
        ("你好，世界。", "你好 世界", True),
        ("3.5 kg", "35 kg", False),
        ("３．５倍", "３５倍", False),
        ("٣٫٥", "3.5", True),
        ("It is -5", "It is 5", False),
        ("pre-2000", "pre 2000", True),
        ("C#", "C", False),
        ("5%", "5", False),
        ("5 $", "5 €", False),
        ("schon", "schön", False),
        ("ma", "ma\u0301", False),
        ("ป่า", "ป้า", False),
        ("...", "!!!", False),
    ],
)
def test_loose_matching(one, other, same):
    first, second = loosened(join_lines([one, other])).split(b"\n")[:-1]
    assert (first == second) == same
