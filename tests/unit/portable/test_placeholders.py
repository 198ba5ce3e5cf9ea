"""What counts as a placeholder, and the list :placeholders: in the tokenizer."""

import pickle

import pytest

import preproc
from preproc.portable.matching.patterns import BUILT_IN
from preproc.portable.matching.placeholders import find_placeholders
from preproc.text.protection.prefilter import required_literals
from tests.corpora import MORE_NEWS, NEWS, news

PLACEHOLDERS = [
    *("%s", "%d", "%1$s", "%.2f", "%lld", "%@", "%S", "%1$S", "%2$@", "%02d", "%-10s", "%.*s"),
    *(
        "%zu",
        "%#x",
        "%m",
        "%(name)s",
        "%(n)05d",
        "%%",
        "%,d",
        "%Id",
        "%I.1f",
        "%#@files@",
        "%<PRIu64>",
    ),
    *("%1", "%L1", "%{name}", "%<n>d", "%count%", "{name}", "{0}", "{}", "{0:N2}", "{0,-8}"),
    *("{:>4}", "{name!r}", "{a.b[0]}"),
    *("{{name}}", "{{{name}}}", "${name}", "$NAME$", "$user_1$"),
    "{{ user.name | upper }}",
    "{0:yyyy-MM-dd HH:mm}",
    "{n, number}",
    "{d, date, short}",
    "{ $name }",
    "{ -brand-name }",
    '{ -brand(case: "gen") }',
    "{ NUMBER($n) }",
    "{ message.attr }",
    '{ "" }',
    '{ "}" }',
]
PROSE = [
    *("50% of", "100%ig", "5 %ige", "5%-os", "5 %-os", "%50", "%50'si", "%5", "%1,5", "20%de"),
    *("20 %de", "20%d'eux"),
    *("%20d", "%C3%A9", "%d0%b0", "%e2%80%99s", "a.org/my%20file%2Fa%3db", "$5"),
    "US$5 or 6$",
    *("7.5%(651)", "{see above}", "{note: see above}", "{a, b}", "a } and { b c }}"),
    "[one] # *[other]",
]


def found(line):
    return [match[0] for match in find_placeholders(line)]


@pytest.mark.parametrize("text", PLACEHOLDERS)
def test_a_placeholder_is_found_in_any_script(text):
    for frame in "@", "a @ b", '"@".', "打开@文件", "เปิด@ไฟล์", "و@ملف", "(@)":
        assert found(frame.replace("@", text)) == [text]


@pytest.mark.parametrize("text", PROSE)
def test_prose_has_none(text):
    assert found(text) == found(f"So {text} it is") == []


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("%dx%dpx, %SMB, %d%%, 0%d, %%s", "%d|%d|%S|%d|%%|%d|%%"),
        ("%2 of %1%3", "%2|%1|%3"),
        ("https://%s/a%20b?q=%s", "%s|%s"),
        (
            "{n, plural, offset:1 =0 {none} one {# file} other {{n} files}} #",
            "{n, plural, offset:1 =0 {|} one {|#|} other {|{n}|}}",
        ),
        (
            "{g, select, male {his #} other {{n, plural, other {their #} } } } }",
            "{g, select, male {|} other {|{n, plural, other {|#|} }|} }",
        ),
        (
            "{ $n -> [one] a file *[other] { $n } files } [sic]",
            "{ $n -> [one]|*[other]|{ $n }|}",
        ),
    ],
)
def test_lines_of_several(line, parts):
    assert found(line) == parts.split("|")


def test_news_has_none(data):
    for language in *NEWS, *MORE_NEWS:
        assert found(" ".join(news(data, language))) == []


@pytest.mark.parametrize(
    "run", ["%a", "%(a", "{a", "{ ", '{ "', "{a:", "{{a|", "$a", "{a(", "{a,select,b{", "{$a->[b"]
)
def test_a_huge_line_of_unfinished_placeholders_is_searched(run):
    """A quadratic search of either line would take hours."""
    for line in run * 20_000, run + run[-1] * 500_000:
        assert found(f"{line} %s")[-1] == "%s"


def test_lines_without_a_sign_are_skipped():
    literals = required_literals(BUILT_IN[":placeholders:"])
    assert literals and {literal[:1] for literal in literals} == {b"%", b"{", b"$"}


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_the_tokenizer_keeps_them_whole(engine):
    tokenize = preproc.Tokenizer(
        "en", escape=False, protected_patterns=[":placeholders:"], engine=engine
    )
    for tokenizer in tokenize, pickle.loads(pickle.dumps(tokenize)):
        lines = tokenizer.lines(f"Is ({text}) 50%?" for text in PLACEHOLDERS)
        assert lines == [f"Is ( {text} ) 50 % ?" for text in PLACEHOLDERS]
