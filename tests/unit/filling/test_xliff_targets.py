import codecs
import gzip
import re
from dataclasses import astuple
from html import escape
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from preproc.errors import PreprocError
from preproc.files.reading import ReadOptions, source
from preproc.filling import xliff
from preproc.filling.choice import open_input
from preproc.filling.interface import FillJob, Original, OtherLanguages, TextTranslator

MT = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
MT_2 = 'state="translated" subState="preproc:mt"'
DRAFT = 'conf="Draft" origin="mt" origin-system="preproc"'
DEBRIS = [*"<&\0\x0b\ufffe\ud800\r", "]]>", "<g1>", "</g1>", "<x2/>", "<x", "2/>", "{x1}"]


def shout(texts):
    assert all(text == text.strip() and "\n" not in text for text in texts)
    return [re.sub("[a-fh-wyz]+", lambda word: word[0].upper(), text) for text in texts]


def version_1(units, file='target-language="de"', root=""):
    return (
        f'<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2"{root}>'
        f'<file source-language="en" {file}><body>{units}</body></file></xliff>'
    )


def version_2(content, root=' trgLang="de"'):
    return f'<xliff version="2.0" srcLang="en"{root}><file><unit>{content}</unit></file></xliff>'


def unit(source, rest="", attributes=""):
    return f'<trans-unit id="1"{attributes}><source>{source}</source>{rest}</trans-unit>'


def sentence(mid, text):
    return (
        f'<mrk mtype="seg" mid="{mid}">{text}</mrk>' if text else f'<mrk mtype="seg" mid="{mid}"/>'
    )


@pytest.fixture(scope="module")
def fill(tmp_path_factory):
    """Fill in a file's text or bytes. `fill.tally` has the last counts: filled, kept and left."""
    path = tmp_path_factory.mktemp("xliff") / "job.xlf"

    def fill(content, translate=shout, retranslate=False):
        def translator_for(source, target):
            if target not in ("", "de"):
                raise OtherLanguages(f"not into {target}")
            return TextTranslator(translate, "en", "de")

        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_input(path, "xliff", ReadOptions()) as opened:
            job = FillJob(Original(opened.source), translator_for, retranslate)
            result = b"".join(opened.fill(job))
        fill.tally = astuple(job.tally)
        return result.decode() if isinstance(content, str) else result

    return fill


def target_of(fill, source, translate=shout, attributes="", root=""):
    result = fill(version_1(unit(source, "", attributes), root=root), translate)
    return re.search(f"<target {MT}>(.*)</target>", result, re.DOTALL)[1]


QUIRKS = """<?xml version='1.0' encoding='{encoding}'?>
<!DOCTYPE xliff [<!ENTITY app "café">]>
<!-- <trans-unit><source>no unit</source></trans-unit> -->
<x:xliff xmlns:x='urn:oasis:names:tc:xliff:document:1.2'  version = '1.2'>
 <x:file target-language='de' original='a>b' source-language='en'><x:body>
  <x:trans-unit id='1'>
\t<x:source xml:space='preserve'>open &app;&#33;
 now </x:source>{target}
\t<x:note><![CDATA[<source>]]></x:note>
\t<x:alt-trans><x:source>open</x:source><x:target/></x:alt-trans>
  </x:trans-unit>
 </x:body></x:file>
</x:xliff>"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("declared", "codec", "mark"),
    [
        ("UTF-8", "utf-8", b""),
        ("UTF-8", "utf-8", codecs.BOM_UTF8),
        ("UTF-16", "utf-16-le", codecs.BOM_UTF16_LE),
        ("UTF-16", "utf-16-be", b""),
        ("ISO-8859-1", "latin-1", b""),
    ],
)
def test_only_the_target_is_new(fill, declared, codec, mark, line_end):
    def stored(target):
        text = QUIRKS.format(encoding=declared, target=target).replace("\n", line_end)
        return mark + text.encode(codec, "xmlcharrefreplace")

    new = f'\n\t<x:target xml:space="preserve" {MT}>OPEN CAFé!→\n NOW→ </x:target>'
    assert fill(stored(""), lambda texts: [f"{text}→" for text in shout(texts)]) == stored(new)


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ('<g id="1">a</g> <x id="2"/>', "<g1>a</g1> <x2/>"),
        ('<bx id="1" rid="r"/>a<ex id="2" rid="r"/>', "<g1>a</g1>"),
        ("<bpt id='1'>&lt;b></bpt>a<ept id='1' >&lt;/b></ept>", "<g1>a</g1>"),
        ('<it id="1" pos="open">{</it>a <ph id="2">img <sub>b</sub></ph>', "<x1/>a <x2/>"),
        ('<mrk mtype="term">a</mrk> <mrk mtype="protected">b</mrk>', "<g1>a</g1> {x1}"),
        ('<pc id="1">a<cp hex="0001"/></pc>', "<g1>a<x2/></g1>"),
        ('<sc id="2"/>b<ec startRef="2"/>', "<g1>b</g1>"),
        ('<sm id="1"/>a<em startRef="1"/><mrk translate="no">b</mrk>', "<g1>a</g1>{x1}"),
        ('a <sm id="1" translate="no"/>b<em startRef="1"/>', "a <g1><x2/></g1>"),
        ('<x id="START_TAG_B"/>a<x id="CLOSE_TAG_B"/><x id="INTERPOLATION"/>', "<g1>a</g1>{x1}"),
        ('<ph id="1">&lt;a href="/"&gt;</ph>a<ph id="2">&lt;/a&gt;</ph>', "<g1>a</g1>"),
        ('&lt;g1&gt;a <g id="1">b</g>', "<x1/>a <g2>b</g2>"),
        ("&lt;b&gt;a&lt;/b&gt; &amp;amp;", "<b>a</b> &amp;"),
        ("a\x0b&#1;b &#xD83D;&#xDE00;", "a<x1/>b <x2/>"),
        ("<![CDATA[<b>a</b> ]]]]><![CDATA[>]]>", "<b>a</b> ]]>"),
        ("{1}a", "{1}a"),
        ('<ph id="1">%s</ph> a<ph id="2">&lt;br/&gt;</ph>{x1}', "{x1} a<x1/><x2/>"),
        ('a <ph id="1" disp="{name}"/> <x id="2" equiv-text="%d"/>', "a {x1} {x2}"),
    ],
)
def test_codes_reach_the_model_as_tags_and_come_back_as_they_were(fill, markup, shown):
    seen = []
    assert target_of(fill, markup, lambda texts: seen.extend(texts) or texts) == markup
    assert seen == [shown]


def test_phrase_has_its_codes_in_the_text_and_its_state_in_the_unit(fill):
    root, text = ' xmlns:m="http://www.memsource.com/mxlf/2.0"', "{b&gt;a&lt;b} {2}"
    before = ' m:score="0.7" m:trans-origin="null" m:confirmed="0" m:locked="false"'
    after = before.replace("0.7", "0.0").replace("null", "mt")
    result = fill(
        version_1(unit(text, "<target/>", before), root=root),
        lambda texts: [{"<g1>a</g1> <x2/>": "<x2/> <g1>A</g1>"}[text] for text in texts],
    )
    assert result == version_1(unit(text, "<target>{2} {b&gt;A&lt;b}</target>", after), root=root)


@pytest.mark.parametrize(
    "wrong",
    [
        "<g1>A B <x3/>",
        "</g1>A<g1> <g2>B</g2> <x3/>",
        "<g1>A <g2></g1>B</g2> <x3/>",
        "<g1>A</g1> <g2>B</g2> <x3/><x3/>",
        "<g1>A</g1> <g2>B</g2> <x3/><x9/>",
    ],
)
def test_wrong_tags_give_way_to_the_sources(fill, wrong):
    def translate(texts):
        return [wrong if "<" in text else f"{text.upper()}<x7/>" for text in texts]

    markup = '<g id="1">{}</g> <g id="2">{}</g> <x id="3"/>'
    assert target_of(fill, markup.format("a", "b"), translate) == markup.format("A", "B")


def test_codes_that_may_not_be_reordered_are_not(fill):
    markup = '<ph id="1" canReorder="firstNo"/>{}<ph id="2" canReorder="no"/>'
    swap = {"<x1/>a<x2/>": "<x2/>A<x1/>", "a": "A"}
    assert target_of(fill, markup.format("a"), lambda texts: [*map(swap.get, texts)]) == (
        markup.format("A")
    )


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(DEBRIS)))
def test_no_output_of_a_model_breaks_the_file(fill, parts):
    content = version_1(unit('<g id="1">a</g><x id="2"/>') + unit("<![CDATA[a]]>"))
    root = ElementTree.fromstring(fill(content, lambda texts: ["".join(parts)] * len(texts)))
    targets = root.iterfind(".//{*}target")
    codes = [sorted(code.get("id") for code in target.iterfind(".//*")) for target in targets]
    assert codes == [["1", "2"], []]


def test_line_breaks_stay_but_a_wrapped_line_is_one(fill):
    text = "\n  a\n  b\nc&#13;\n\n  d\n"
    assert target_of(fill, text) == "\n  A B\nC&#13;\n\n  D\n"
    assert target_of(fill, "a  b.  c") == "A B.  C"
    assert target_of(fill, text, attributes=' xml:space="preserve"') == text.upper()


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("Sa&ve as", ["Save as"]),
        ("a\tb&nbsp;c", ["a", "b&nbsp;c"]),
        ('<a href="?a&amp;b" target="_blank">a</a>', ['<a href="?a&amp;b" target="_blank">a</a>']),
        ('a <img src="b"\n alt="c"> d', ["a", "d"]),
        ("{n, plural,\n  one {a file}\n  other {# files}\n}", ["a file", "{x1} files"]),
        ("{ $n ->\n  [one] a file\n *[other] files\n}", ["a file", "files"]),
    ],
)
def test_a_programs_layout_and_syntax_pass_the_model_by(fill, source, lines):
    seen, markup = [], escape(source, quote=False)
    keep = ' xml:space="preserve"'
    assert target_of(fill, markup, lambda texts: seen.extend(texts) or texts, keep) == markup
    assert seen == lines


@pytest.mark.parametrize(
    ("attributes", "target", "tally", "retranslated"),
    [
        ("", "<target/>", (1, 0, 0), True),
        ("", "<target> <x id='1'/></target>", (1, 0, 0), True),
        ("", '<target state="new">a</target>', (1, 0, 0), True),
        ("", '<target state="needs-translation">a</target>', (1, 0, 0), True),
        (' approved="yes"', "", (1, 0, 0), True),
        ("", "<target>a</target>", (0, 1, 0), True),
        ("", '<target state="needs-translation">b</target>', (0, 1, 0), True),
        ("", '<target state="final"/>', (0, 1, 0), True),
        (' approved="yes"', '<target state="new">a</target>', (0, 1, 0), True),
        (' translate="no"', "", (0, 0, 1), False),
        (' mq:locked="locked"', "<target/>", (0, 0, 1), False),
        (' restype="x-gettext-domain-header"', "", (0, 0, 0), False),
    ],
)
def test_what_is_filled_kept_and_left(fill, attributes, target, tally, retranslated):
    content = version_1(unit("a", target, attributes))
    filled = version_1(unit("a", f"<target {MT}>A</target>", attributes.replace("yes", "no")))
    assert fill(content) == (filled if tally[0] else content)
    assert fill.tally == tally
    assert fill(content, retranslate=True) == (filled if retranslated else content)


def test_translate_is_inherited(fill):
    units = unit("a") + unit("b", "", ' translate="yes"')
    result = fill(version_1(f'<group translate="no"><group>{units}</group></group>{unit("c")}'))
    assert re.findall(">(.)</target>", result) == ["B", "C"]


def test_memoq_keeps_the_state_in_the_unit(fill):
    before = unit("a", "<target>a</target>", ' mq:status="NotStarted" mq:percent="70"')
    after = unit("a", "<target>A</target>", ' mq:status="MachineTranslated"')
    assert fill(version_1(before)) == version_1(after)


def segmented(*texts):
    return f'<g id="1">{" ".join(sentence(*pair) for pair in enumerate(texts))}</g>'


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("", segmented("A", "B")),
        ("<target/>", segmented("A", "B")),
        ('<target state="new">a b</target>', segmented("A", "B")),
        (f"<target>{segmented('', 'kept')}</target>", segmented("A", "kept")),
        (f"<target>{sentence(1, 'kept')}</target>", segmented("A", "kept")),
        ("<target>kept whole</target>", None),
    ],
)
def test_marked_sentences_are_filled_one_by_one(fill, target, expected):
    marked = f"<seg-source>{segmented('a', 'b')}</seg-source>"
    new = f"<target {MT}>{expected}</target>" if expected else target
    assert fill(version_1(unit("a b", marked + target))) == version_1(unit("a b", marked + new))


def test_trados_has_a_state_and_a_lock_for_each_sentence(fill):
    def file(targets, *states):
        segments = "".join(f'<sdl:seg id="{n}" {state}/>' for n, state in enumerate(states))
        texts = (
            f"<seg-source>{segmented(*'abcde')}</seg-source><target>{segmented(*targets)}</target>"
        )
        return version_1(unit("a b c d e", f"{texts}<sdl:seg-defs>{segments}</sdl:seg-defs>"))

    stay = 'locked="true"', 'conf="Translated"', 'conf="Draft" percent="80"'
    before = file(["", "b", "", "", "old"], 'conf="Draft"', 'conf="Draft" origin="source"', *stay)
    assert fill(before) == file(["A", "B", "", "", "old"], DRAFT, DRAFT, *stay)
    assert fill.tally == (2, 2, 1)


@pytest.mark.parametrize("order", [1, -1])
def test_a_locked_part_gets_a_unit_of_its_own_in_trados(fill, order):
    locked = '<trans-unit id="lockTU_a" translate="no"><source>ACME</source></trans-unit>'
    result = fill(version_1("".join([locked, unit('a <x id="l" xid="lockTU_a"/>')][::order])))
    root = ElementTree.fromstring(result)
    texts = {unit.get("id"): unit[0].text for unit in root.iterfind(".//{*}trans-unit")}
    references = [code.get("xid") for code in root.iterfind(".//{*}x")]
    assert len({*references}) == 2 and [texts[id] for id in references] == ["ACME", "ACME"]
    assert fill(result, retranslate=True) == result


def test_version_2_gets_its_target_language_and_its_ignorables(fill):
    parts = (
        "<mtc:matches><mtc:match><source>a</source><target/></mtc:match></mtc:matches>"
        "<segment{}><source>a</source>{}</segment><ignorable><source> </source>{}</ignorable>"
        '<segment state="final"><source>b</source><target>kept</target></segment>'
    )
    after = parts.format(f" {MT_2}", "<target>A</target>", "<target> </target>")
    assert fill(version_2(parts.format(' state="initial"', "", ""), "")) == version_2(after)
    assert fill.tally == (1, 1, 0)


def test_a_protected_stretch_may_span_segments(fill):
    sources = 'a <sm id="1" translate="no"/>b', "c", 'd<em startRef="1"/> e'
    result = fill(version_2("".join(f"<segment><source>{s}</source></segment>" for s in sources)))
    assert re.sub("<.*?>", "", "".join(re.findall("<target>.*?</target>", result))) == "A bcd E"


def test_sentences_of_an_unspaced_source_get_a_space_between_them(fill):
    def targets(content):
        result = fill(content, lambda texts: ["Yes."] * len(texts))
        return re.sub("<.*?>", "", "".join(re.findall("<target.*?</target>", result)))

    assert targets(version_2("<segment><source>好。</source></segment>" * 2)) == "Yes. Yes."
    for space in "", " ":
        marked = space.join([sentence(1, "好。"), sentence(2, "好。")])
        assert targets(version_1(unit("", f"<seg-source>{marked}</seg-source>"))) == "Yes. Yes."


def test_a_target_names_its_language_if_the_file_does_not(fill):
    after = unit("a", f'<target {MT} xml:lang="de">A</target>')
    assert fill(version_1(unit("a"), file="")) == version_1(after, file="")


def test_files_in_other_languages_are_left_and_alone_refused(fill, capsys):
    french = f'<file source-language="en" target-language="fr"><body>{unit("b")}</body></file>'
    result = fill(version_1(unit("a")).replace("<file", f"{french}<file"))
    assert french in result and fill.tally == (1, 0, 1)
    assert "not into fr" in capsys.readouterr().err
    with pytest.raises(OtherLanguages, match="not into fr"):
        fill(version_1(unit("a"), file='target-language="fr"'))


def test_the_result_does_not_depend_on_pieces_and_batches(fill, monkeypatch):
    locked = '<trans-unit id="lockTU_{0}" translate="no"><source>é</source></trans-unit>'
    units = [unit(f'é&#1;a {n}<x xid="lockTU_{n}"/>') + locked.format(n) for n in range(30)]
    content = version_1("\r\n".join(units)).encode()
    whole = fill(content)
    monkeypatch.setattr(xliff, "UNITS_AT_A_TIME", 2)
    monkeypatch.setattr(source, "HEAD_BYTES", 1)
    for size in 1, 7:
        monkeypatch.setattr(source, "READ_BYTES", size)
        assert fill(content) == whole
    assert fill(gzip.compress(content)) == whole


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "is empty"),
        (version_1(unit("a"))[:-20].encode(), "cut short"),
        (version_1(unit("a & b")).encode(), "line 1: not well-formed"),
        (version_1(unit("\né")).encode("latin-1"), "line 2: not valid UTF-8"),
        (b"<tmx/>", "no xliff; only XLIFF"),
        (b'<!DOCTYPE x [<!ENTITY e "<g/>">]><xliff/>', "entity e is refused"),
    ],
)
def test_a_damaged_file_is_refused(fill, content, problem):
    with pytest.raises(PreprocError, match=problem):
        fill(content)
