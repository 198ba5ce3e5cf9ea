import pytest

from preproc.portable.matching.matcher import Matcher
from preproc.portable.matching.patterns import expand_lists


@pytest.mark.parametrize("patterns", [(), (":web:", ":basic:", ":placeholders:", ":tags:")])
@pytest.mark.parametrize(
    ("line", "matches"),
    [
        ("https://example.com是我们的网站", ["https://example.com"]),
        ("见https://zh.wikipedia.org/wiki/猫科，谢谢", ["https://zh.wikipedia.org/wiki/猫科"]),
        ("https://a.jp/寺を見て、https://b.jp/にある", ["https://a.jp/寺", "https://b.jp/"]),
        ("www.пример.рф/страница.", ["www.пример.рф/страница"]),
        ("请联系info@example.com", ["info@example.com"]),
        ("ติดต่อinfo@example.com", ["info@example.com"]),
        ("josé.maría@example.com.", ["josé.maría@example.com"]),
        ("<p>今天天气很好。</p>", ["<p>", "</p>"]),
        ("(see http://a.org/x_(y)?z=1), or b.org/c!", ["http://a.org/x_(y)?z=1", "b.org/c"]),
        ("“https://a.org/{id}/b”, 'www.a.org'", ["https://a.org/{id}/b", "www.a.org"]),
        (
            '<a href="%s" download>Go</a><br/><0>',
            ['<a href="%s" download>', "</a>", "<br/>", "<0>"],
        ),
        ("a<b and c>d, <your name>, at home.the end", []),
        ("👨‍👩‍👧👍🏽🇩🇪 1️⃣ ❤️ ♪", ["👨‍👩‍👧", "👍🏽", "🇩🇪", "1️⃣", "❤️", "♪"]),
        ("&brand; don&apos;t caf&eacute; R&amp;D", ["&brand;", "&amp;"]),
        ("at 0x%08x, '--%s' or a-%s", ["0x%08x", "--%s", "%s"]),
        (r"Close $Brand.\n\nSee C:\new\a.txt, $5", ["$Brand", r"\n\n", r"C:\new\a.txt"]),
        ("<a %(link)s>Go</a> <i hidden>on</i>", ["<a %(link)s>", "</a>", "<i hidden>", "</i>"]),
        ("영화 <기생충>, <값>5</값>, <unknown type: %d>", ["<값>", "</값>", "%d"]),
        ("at bit.ly/3xY or a.es/b1, 5 km.h/s", ["bit.ly/3xY", "a.es/b1"]),
        ("$1 thanked $2 for $30", ["$1", "$2"]),
        (r"由$1关闭$Brand，见C:\a", ["$1", "$Brand", r"C:\a"]),
        (r"Done.\n$_CLICK, US$Price", [r"\n", "$_CLICK"]),
        ("at position %Zd", ["%Zd"]),
        ("$1 million, $1.50 or $2", []),
        (
            r"{% if a %}Hi #{name}\u00a0%pB{\an8}",
            ["{% if a %}", "#{name}", r"\u00a0", "%pB", r"{\an8}"],
        ),
        ("50% of %1$s, {name} and 20°C", ["%1$s", "{name}"]),
    ],
)
def test_what_must_survive_is_found_without_the_words_around_it(patterns, line, matches):
    assert [match.text for match in Matcher(expand_lists(patterns)).find(line)] == matches


def test_an_added_pattern_respects_case_if_it_has_a_capital():
    matcher = Matcher(["Acme"], added=[r"\b[A-Z]{2,}\b", r"sku-\S+"])
    found = matcher.find("the NASA pen of acme, Sku-7")
    assert [match.text for match in found] == ["NASA", "acme", "Sku-7"]
