import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacremoses import MosesTokenizer

from preproc.text.syntax.sentences import plain_word, words_of


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("a sl@@ ee@@ py  cat\t", ["a", "sleepy", "cat"]),
        ("&ap@@ os@@ ;s", ["&apos;s"]),
        ("@@@ -@@ @ x", ["@-@", "x"]),
        ("a @@ b", ["a", "@@", "b"]),
        ("cut sh@@ ort@@", ["cut", "short@@"]),
        ("▁a ▁sl ee py ▁ . ", ["a", "sleepy", "."]),
        ("▁caf <0xC3> <0xA9> ▁ <0x37> ▁a \ufdd0\ufdd1 b ▁x<0x41>", ["café", "7", "a▁b", "x<0x41>"]),
        ("a ▁ b", ["a", "▁", "b"]),
        ("▁", ["▁"]),
        (" \t", []),
    ],
)
def test_pieces_are_joined(line, words):
    assert words_of(line) == words


@given(st.lists(st.sampled_from([*"&'\"<>[]|a;", "&amp;", "lt;", "#91;"])).map("".join))
def test_unescape_inverts_moses(word):
    assert plain_word(MosesTokenizer.escape_xml(MosesTokenizer, word)) == word
