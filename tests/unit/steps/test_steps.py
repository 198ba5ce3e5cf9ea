import pickle

import pytest

from preproc.errors import PreprocError
from preproc.files.reading.reader import parse_file
from preproc.portable.matching.patterns import BUILT_IN
from preproc.steps.context import StepContext
from preproc.steps.interfaces.line import LineStep
from preproc.steps.lines.replace import Replace
from preproc.steps.protected import Protected
from preproc.text.casing.detruecaser import DetruecaserSpec
from preproc.text.casing.lowercaser import LowercaserSpec
from preproc.text.casing.truecase_model import checked_model
from preproc.text.casing.truecaser import TruecaserSpec
from preproc.text.moses.detokenizer import DetokenizerSpec
from preproc.text.moses.non_printing import NonPrintingSpec
from preproc.text.moses.normalizer import NormalizerSpec
from preproc.text.protection.patterns import PLACEHOLDER
from preproc.text.protection.shield import Shield
from tests.engines import both_engines

pytestmark = both_engines
MODEL = b"the (3/4) The (1)\nus (2/3) US (1)\n"


def apply(step, text, *protected):
    step = pickle.loads(pickle.dumps(step))
    if isinstance(step, LineStep):
        transform = step.transform(StepContext(languages=("en",), protected=Protected()))
    else:
        transform = step.load()
    transform = Shield(transform, *protected) if protected else transform
    return transform(f"{text}\n".encode(), 0).decode().removesuffix("\n")


def replace(pattern, replacement):
    return Replace(pattern=pattern, replacement=replacement)


@pytest.mark.parametrize(
    ("step", "text", "result"),
    [
        (NormalizerSpec("fr"), "cafe\u0301", "café"),
        (NormalizerSpec("fr", compose=False), "cafe\u0301", "cafe\u0301"),
        (
            NormalizerSpec("de", dialect="sacremoses"),
            "Er sagt „ja.“\n„Ja.“ <b>",
            'Er sagt "ja".\n"Ja". <b>',
        ),
        (NormalizerSpec("de"), "Er sagt : „Ja.“ ( so ) .", 'Er sagt: "Ja." (so).'),
        (NormalizerSpec("fr"), "dit\xa0«\xa0non\xa0» à l’« eau »", 'dit\xa0"non" à l\'"eau"'),
        (NormalizerSpec("en"), "``It`s so''—a\rb… 1–2", '"It\'s so" - a b... 1-2'),
        (NormalizerSpec("it"), "dell’‘amore’ ‘‘sì’’", "dell''amore' \"sì\""),
        (NormalizerSpec("ja", unicode_punctuation=True), "３．５、６。", "3.5, 6."),
        (NormalizerSpec("fa", remove_controls=True), "می\u200cرو\0م\tبه", "می\u200cروم به"),
        (NonPrintingSpec("sacremoses"), "a\tb\u200bc\0\n\n\xad", "a b c \n\n "),
        (NonPrintingSpec(), "\ufeffSil\xadbe\ta\u200bb\0c\u200e\nש\u200f", "Silbe ab c\nש\u200f"),
        (LowercaserSpec(dotless_i=True), "IŞIK İzmir I\u0307yi", "ışık izmir iyi"),
        (
            TruecaserSpec("ılık (1/1)\niyi (1/1)\n".encode(), False, True),
            "Ilık . İyi",
            "ılık . iyi",
        ),
        (replace(r"^(\w+) (\w+)$", r"\2 \1"), "a b\n\nc d", "b a\n\nd c"),
        (replace(r"\s+", "_"), "a b \nc", "a_b_\nc"),
        (replace("x", r"\\n"), "x", r"\n"),
        (TruecaserSpec(MODEL), "The US is THE <i>end", "the US is the <i> end"),
        (TruecaserSpec(MODEL, asr=True), "The US IS", "the us is"),
        (TruecaserSpec(b"Word (0.1/0.3) WORD (0.2)\n"), "word", "WORD"),
        (TruecaserSpec(b""), "Word", "Word"),
    ],
)
def test_steps(step, text, result):
    assert apply(step, text) == result


@pytest.mark.parametrize(
    ("step", "text"),
    [
        (NormalizerSpec("fr"), "12\xa0500 t, 3\u202f000\xa0€ : 5\xa0% ; quoi\xa0?"),
        (NormalizerSpec("en"), "10\xa0000 student(s), f(x) of \".com\", 5 %s :) x = '' `ls`"),
        (NormalizerSpec("de"), 'Die (Ex-)Frau sagt: "Am 3." Es steht 3 : 1 bei 5 %.'),
        (NormalizerSpec("nap"), "d''o mare"),
        (NormalizerSpec("ko"), "서울(Seoul)은"),
        (NormalizerSpec("zh"), "你——好……"),
        (NonPrintingSpec(), "می\u200cروم ශ්\u200dරී ខ្ញុំ\u200bទៅ ᠬᠠᠷ\u180eᠠ \u0600١٢"),
        (NonPrintingSpec(), "👩\u200d👧 🏴\U000e0067\U000e0062\U000e007f"),
    ],
)
def test_good_text_stays(step, text):
    assert apply(step, text) == text


@pytest.mark.parametrize(
    ("step", "text", "result"),
    [
        (LowercaserSpec(), "See HTTP://A.org/X Now\nNO Link", "see HTTP://A.org/X now\nno link"),
        (LowercaserSpec(), "The iPhone, IPHONE", "the iPhone, iphone"),
        (
            LowercaserSpec(),
            f"A{PLACEHOLDER}iPhone{PLACEHOLDER}",
            f"a{PLACEHOLDER}iPhone{PLACEHOLDER}",
        ),
        (NormalizerSpec("en"), "«x» www.a.org/(«b») «y»", '"x" www.a.org/(«b») "y"'),
        (NonPrintingSpec(), "a\tb www.a\u200bb", "a b www.a\u200bb"),
        (TruecaserSpec(b"IPHONE (1/1)\n" + MODEL), "iPhone THE iphone", "iPhone the IPHONE"),
        (DetruecaserSpec(), "iPhone sales . iPhone", "iPhone sales . iPhone"),
        (replace("^.|e", "_"), "we iPhone be", "__ iPhone b_"),
        (replace("[^a-z ]", ""), "My iPhone 7 #No1!", "y iPhone  #No1"),
        (LowercaserSpec(), "A@B.ORG B", "A@B.ORG b"),  # two patterns overlap here
    ],
)
def test_shielded_matches_survive(step, text, result):
    assert apply(step, text, BUILT_IN[":web:"], ("iPhone", "z*")) == result


def test_a_shield_sees_through_entities():
    protected = ("<[a-z]+>",), ("R&D",), True
    text = "&quot; A &lt;B&gt; &amp;lt;C&gt; R&amp;D E"
    assert apply(LowercaserSpec(), text, *protected) == "&quot; a &lt;B&gt; &amp;lt;c&gt; R&amp;D e"


@pytest.mark.parametrize(
    ("step", "unit", "result"),
    [
        (NormalizerSpec("de", dialect="sacremoses"), ".", "."),
        (NormalizerSpec("en", dialect="sacremoses"), "(", "("),
        (NormalizerSpec("fr"), "»x\xa0\xa0x", '"x\xa0\xa0x'),
        (NonPrintingSpec(), "a\u200f", "a"),
        (LowercaserSpec(), "İ", "i̇"),
        (TruecaserSpec(MODEL), "<a>", "<a> "),
        (TruecaserSpec(MODEL), "THE ", "the "),
        (DetokenizerSpec("en"), ", ", ","),
    ],
)
def test_lines_that_would_take_hours_in_quadratic_time(step, unit, result):
    times = 200_000
    assert apply(step, unit * times) == (result * times).strip()


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        ("(", "", "no regular expression"),
        ("a", r"\1", "bad replacement"),
        ("a", r"\g<name>", "bad replacement"),
        ("a", r"\n", "would split lines"),
        ("a", "\n", "would split lines"),
        ("a", r"\012", "would split lines"),
    ],
)
def test_a_bad_replacement_is_refused_at_once(pattern, replacement, message):
    with pytest.raises(PreprocError, match=message):
        replace(pattern, replacement)


@pytest.mark.parametrize("line", ["us", "us (x)", "us (1/2) US", "us 2", "us (1)US (1)", "us\n(1)"])
def test_a_damaged_model_names_its_line(tmp_path, line):
    (tmp_path / "model").write_text(f"the (1/1)\n\n{line}\n")
    with pytest.raises(PreprocError, match="model, line 3: expected words and counts"):
        TruecaserSpec(parse_file(tmp_path / "model", checked_model)).load()
