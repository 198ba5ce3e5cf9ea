import pickle

import pytest

from preproc.errors import PreprocError
from preproc.stages.casing import Detruecase, Lowercase, Truecase, read_truecaser
from preproc.stages.detokenize import Detokenize
from preproc.stages.normalize import Normalize, RemoveNonPrinting, Replace
from preproc.stages.shielded import Shielded
from preproc.stages.tokenize import read_patterns
from preproc.text.shield import PLACEHOLDER

pytestmark = pytest.mark.parametrize("native", [True, False])
MODEL = b"the (3/4) The (1)\nus (2/3) US (1)\n"


def apply(step, text, native):
    step = pickle.loads(pickle.dumps(step))
    return step.load(native)(f"{text}\n".encode(), 0).decode().removesuffix("\n")


@pytest.mark.parametrize(
    ("step", "text", "result"),
    [
        (Normalize("fr"), "cafe\u0301", "café"),
        (Normalize("fr", compose=False), "cafe\u0301", "cafe\u0301"),
        (Normalize("de"), "Er sagt „ja.“\n„Ja.“ <b>", 'Er sagt "ja".\n"Ja". <b>'),
        (RemoveNonPrinting(), "a\tb\u200bc\0\n\n\xad", "a b c \n\n "),
        (Replace(r"^(\w+) (\w+)$", r"\2 \1"), "a b\n\nc d", "b a\n\nd c"),
        (Replace(r"\s+", "_"), "a b \nc", "a_b_\nc"),
        (Replace("x", r"\\n"), "x", r"\n"),
        (Truecase(MODEL), "The US is THE <i>end", "the US is the <i> end"),
        (Truecase(MODEL, asr=True), "The US IS", "the us is"),
        (Truecase(b"Word (0.1/0.3) WORD (0.2)\n"), "word", "WORD"),
        (Truecase(b""), "Word", "Word"),
    ],
)
def test_steps(step, text, result, native):
    assert apply(step, text, native) == result


@pytest.mark.parametrize(
    ("step", "text", "result"),
    [
        (Lowercase(), "See HTTP://A.org/X Now\nNO Link", "see HTTP://A.org/X now\nno link"),
        (Lowercase(), "The iPhone, IPHONE", "the iPhone, iphone"),
        (Lowercase(), f"A{PLACEHOLDER}iPhone{PLACEHOLDER}", f"a{PLACEHOLDER}iPhone{PLACEHOLDER}"),
        (Normalize("en"), "«x» www.a.org/(«b») «y»", '"x" www.a.org/(«b») "y"'),
        (RemoveNonPrinting(), "a\tb www.a\u200bb", "a b www.a\u200bb"),
        (Truecase(b"IPHONE (1/1)\n" + MODEL), "iPhone THE iphone", "iPhone the IPHONE"),
        (Detruecase(), "iPhone sales . iPhone", "iPhone sales . iPhone"),
        (Replace("^.|e", "_"), "we iPhone be", "__ iPhone b_"),
        (Replace("[^a-z ]", ""), "My iPhone 7 #No1!", "y iPhone  #No1"),
        (Lowercase(), "A@B.ORG B", "A@B.ORG b"),  # two patterns overlap here
    ],
)
def test_shielded_matches_survive(step, text, result, native):
    shielded = Shielded(step, read_patterns(":web:"), ("iPhone", "z*"))
    assert apply(shielded, text, native) == result
    assert pickle.loads(pickle.dumps(shielded)).name == step.name


def test_a_shield_sees_through_entities(native):
    shielded = Shielded(Lowercase(), ("<[a-z]+>",), ("R&D",), escaped=True)
    text = "&quot; A &lt;B&gt; &amp;lt;C&gt; R&amp;D E"
    assert apply(shielded, text, native) == "&quot; a &lt;B&gt; &amp;lt;c&gt; R&amp;D e"


@pytest.mark.parametrize(
    ("step", "unit", "result"),
    [
        (Normalize("de"), ".", "."),
        (Normalize("en"), "(", "("),
        (Lowercase(), "İ", "i̇"),
        (Truecase(MODEL), "<a>", "<a> "),
        (Truecase(MODEL), "THE ", "the "),
        (Detokenize("en"), ", ", ","),
    ],
)
def test_lines_that_would_take_hours_in_quadratic_time(step, unit, result, native):
    times = 200_000
    assert apply(step, unit * times, native) == (result * times).strip()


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
def test_a_bad_replacement_is_refused_at_once(pattern, replacement, message, native):
    with pytest.raises(PreprocError, match=message):
        Replace(pattern, replacement).load(native)


@pytest.mark.parametrize("line", ["us", "us (x)", "us (1/2) US", "us 2", "us (1)US (1)", "us\n(1)"])
def test_a_damaged_model_names_its_line(tmp_path, line, native):
    (tmp_path / "model").write_text(f"the (1/1)\n\n{line}\n")
    with pytest.raises(PreprocError, match="model, line 3: expected words and counts"):
        Truecase(read_truecaser(tmp_path / "model")).load(native)
