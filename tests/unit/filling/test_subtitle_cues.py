"""Translating SRT and WebVTT, with a translator that writes in capitals."""

import random

import pysubs2
import pytest

from preproc.corpus.formats.reading.cues import read_cues
from preproc.errors import PreprocError
from preproc.filling.wrapping import share_out
from tests.filling import fill, shout


def subrip(*texts, pause=0):
    times = [f"00:00:{2 * n:02},{pause:03} --> 00:00:{2 * n + 1:02},900" for n in range(len(texts))]
    return "".join(f"{n + 1}\n{times[n]}\n{text}\n\n" for n, text in enumerate(texts))


def webvtt(*texts):
    return "WEBVTT\n\n" + subrip(*texts).replace(",000", ".000").replace(",900", ".900")


@pytest.fixture
def filled(tmp_path):
    def filled(text, stored_as="utf-8", **options):
        path = tmp_path / ("film.vtt" if "WEBVTT" in text else "film.srt")
        path.write_bytes(text.encode(stored_as))
        return fill(path, **options)

    return filled


# The cues' words are between bars.
SUBRIP = """
1
00:00:01,000 --> 00:00:02,000 X1:10 X2:20 Y1:30 Y2:40
{\\an8}<font color="red">|Café.|</font>\x20

00:00:03.000-->00:00:04.5
|No number.|
3
00:00:05,000 --> 00:00:06,000

4
0:00:07,000 --> 0:00:08,000

|Late.|

|Later.|


5

00:00:09,000 --> 00:00:10,000
1987

6
00:00:11,000 --> 00:00:12,000
|Open.|
10:00 -> 11:00"""
WEBVTT = """WEBVTT - a title
Language: en

STYLE
::cue { color: red }

REGION
id:low

NOTE a comment
in two lines

the intro
00:01.000 --> 00:02.000 line:0 region:low
<v Anna Lee><c.loud>|Café.|</c>
\x20
NOTE between

00:03.000 --> 00:04.000

00:04.000 --> 00:05.000
|Wait.|
\x20
data
00:05.000 --> 00:06.000
{"title": "a word"}

00:07.000 --> 00:08.000
thumbs.jpg#xywh=0,0,9,9

01:00:07.000 --> 01:00:08.000
\x20
&gt;&gt; |Bye.|&nbsp;

NOTE the end
"""


@pytest.mark.parametrize("text", [SUBRIP, WEBVTT], ids=["srt", "vtt"])
@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [
        ("", "utf-8", "\n"),
        ("\ufeff", "utf-8", "\r"),
        ("\ufeff", "utf-16-le", "\r\n"),
        ("", "cp1252", "\r\r\n"),
    ],
)
def test_only_the_words_change(filled, text, mark, encoding, newline):
    parts = (mark + text).replace("\n", newline).split("|")
    result = filled("".join(parts), encoding, encoding=None if mark else encoding)
    assert result.sources == parts[1::2]
    parts[1::2] = map(str.upper, parts[1::2])
    assert result.output == "".join(parts).encode(encoding)


def test_the_times_are_those_that_pysubs2_reads():
    text = subrip("a", "b\nc", pause=250) + "3\n01:02:03,004 --> 10:00:00,000\nd\n"
    *cues, _ = read_cues(text.splitlines(keepends=True), "film", is_webvtt=False)
    expected = [(it.start, it.end, it.plaintext) for it in pysubs2.SSAFile.from_string(text)]
    assert [(cue.start, cue.end, "".join(cue.lines).strip()) for cue in cues] == expected


@pytest.mark.parametrize(
    ("cues", "sources"),
    [
        ("The dog runs\nin the park.", "The dog runs in the park."),
        ("<i>The dog runs</i>\n<i>in the park.</i>", "The dog runs in the park."),
        ("Ask old Mr.\nLee first.", "Ask old Mr. Lee first."),
        ("No.\nThat is not what I said.", "No.|That is not what I said."),
        ("- Who is it\n-<i>Me</i>", "Who is it|Me"),
        ("- Hi. - Hello - you.", "Hi.|Hello - you."),
        ("<v A>Hi\n<v B>hello", "Hi|hello"),
        ("♪ La la ♪\n♪ le lu ♪", "La la|le lu"),
        ("# La la #", "La la"),
        ("[door\nslams] Who?\n(sighs) Oh (no).", "door slams|Who?|sighs|Oh (no)."),
        ("ANNA: Look: a dog.", "Look: a dog."),
        ("DR. LEE: Go\nMAN #2: ONE THING: NO.", "Go|ONE THING: NO."),
        ("<b><i>Hamlet</i> is long.</b>", "<g1>Hamlet</g1> is long."),
        ("I like <c.x>it</c>", "I like <g1>it</g1>"),
        ("Tom &amp; Jo &lt;3", "Tom <x1/> Jo <x2/>3"),
        ("<ruby>漢字<rt>かんじ</rt></ruby>です。", "<g1>漢字</g1>です。"),
        ("one<00:00:00.500><c> two</c><00:00:00.900><c> six</c>", "one two six"),
        ("今日は天気が、\nとてもいい。", "今日は天気が、とてもいい。"),
        # Over several cues
        ("When the dog came,|we all\nran off.|Yes.", "When the dog came, we all ran off.|Yes."),
        ("<i>We went,</i>|<i>Tom and I.</i>", "We went, Tom and I."),
        ("A dog runs|Two men sit.|So do I.", "A dog runs|Two men sit.|So do I."),
        ("你好吗？|我很好|我们走吧|好！", "你好吗？|我很好|我们走吧|好！"),
        ("WE ALL WENT|TO THE PARK.", "WE ALL WENT TO THE PARK."),
        ("ذهبنا جميعا|إلى الحديقة.", "ذهبنا جميعا إلى الحديقة."),
        ("Chapter One|It was night.", "Chapter One|It was night."),
        ("你好|我们走吧", "你好|我们走吧"),
        ("I was...|...not there.", "I was...|not there."),
        ("I saw|- a dog.", "I saw|a dog."),
        ("I saw|<i>a dog.</i>", "I saw|a dog."),
        ("I <b>saw</b> it|and ran.", "I <g1>saw</g1> it|and ran."),
        ("Aa|bb|cc|dd|ee|ff", "Aa bb cc dd ee|ff"),
        ("red hat|blue cup", "red hat|blue cup"),
        ("So we|So we\nall go|all go\nto bed", "So we all go to bed"),
    ],
)
def test_the_model_gets_sentences(filled, cues, sources):
    result = filled(webvtt(*cues.split("|")))
    assert result.sources == sources.split("|")
    assert result.text == webvtt(*map(shout, cues.split("|")))


def test_a_pause_ends_a_sentence(filled):
    assert filled(subrip("I saw", "a dog.", pause=950)).sources == ["I saw", "a dog."]


@pytest.mark.parametrize(
    ("cues", "translation", "expected"),
    [
        ("a\nb c d e f.", "Eins zwei drei vier.", "Eins zwei\ndrei vier."),
        ("aa bb|cc dd.", "Ja gut, wir gehen jetzt.", "Ja gut,|wir gehen jetzt."),
        ("<i>of</i>\n<i>course.</i>", "Klar.", "<i>Klar.</i><i></i>"),
        ("of|course.", "Klar.", "Klar.|Klar."),
        ("Hi.", "", "Hi."),
        ("[a dog barks]", "Es bellt.", "[Es bellt]"),
        ("Hi.", "a --> b & <c", "a --&gt; b &amp; &lt;c"),
        ("It&#39;s <b>so</b> big.", "<g1>So</g1> groß.", "<b>So</b> groß."),
        ("a<00:01.000> b<00:01.500> c", "Ja", "Ja<00:01.000><00:01.500>"),
    ],
)
def test_a_translation_is_shared_out(filled, cues, translation, expected):
    result = filled(webvtt(*cues.split("|")), translate=lambda text: translation)
    assert result.text == webvtt(*expected.split("|"))


def test_subrip_gets_no_arrow_and_no_entity(filled):
    assert filled(subrip("Hi."), translate=lambda text: "a --> b & c").text == subrip("a -> b & c")


@pytest.mark.parametrize(
    "lines",
    [
        "我们明天去北京，|然后再去上海看朋友。",
        "我们明天去北京，|Tom也去上海看朋友。",
        "私は新しい|コンピューターを買った。",
        "วันนี้อากาศดีมาก|เราไปทะเลกัน",
        "Tu es là ? |« Oui oui »",
        "Open |{ $the-long-name }",
    ],
)
def test_a_line_ends_where_its_script_allows(lines):
    assert share_out(lines.replace("|", ""), [1, 1], 0.2) == [*map(str.strip, lines.split("|"))]


def test_no_translation_damages_a_cue(filled):
    choose = random.Random(0).choice
    pieces = [*["word", "Big", " ", " ", "\n"] * 3, ".", "- ", "♪", "<i>", "</i>", "[", "]", "字"]
    cues = ["".join(choose(pieces) for _ in range(9)) for _ in range(29 * 20)]
    cues = ["\n".join(filter(str.strip, f"{cue}x".split("\n"))) for cue in cues]

    def translate(text):
        tags = "".join(f"<{part.partition('>')[0]}>" for part in text.split("<")[1:])
        return choose(["Ja", "Ja so", "Ja, so ist es wohl", "是这样的"]) + tags

    for start in range(0, len(cues), 29):
        before = cues[start : start + 29]
        blocks = filled(subrip(*before), translate=translate).text.split("\n\n")[:-1]
        for cue, block in zip(before, blocks, strict=True):
            text = block.split("\n", 2)[2]
            assert all(map(str.strip, text.split("\n"))) and "word" not in text
            assert all(text.count(it) == cue.count(it) for it in ("<i>", "</i>", "♪", "["))


def test_an_encoding_that_cannot_hold_the_translation_becomes_utf8(filled):
    result = filled(subrip("Café."), "cp1252", encoding="cp1252", translate=lambda text: "Кафе.")
    assert result.text == subrip("Кафе.")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("Just a line.\n", "has no line with a cue's times.*--format text"),
        (subrip("a") + "2\n00:00:03,000 --> 00:", "line 6: these are no times of a cue"),
        (subrip("a", "b").replace("02,000", "O2,000"), "line 6: these are no times of a cue"),
        (subrip("é"), "line 3: not valid UTF-8; name the file's encoding"),
    ],
)
def test_refusals(filled, text, problem):
    with pytest.raises(PreprocError, match=problem):
        filled(text, "cp1252")


@pytest.mark.parametrize("text", ["", "WEBVTT\n\nNOTE no cues\n"])
def test_a_file_without_cues_is_copied(filled, text):
    assert filled(text).text == text
