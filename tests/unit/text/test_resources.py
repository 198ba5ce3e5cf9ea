"""Codes, counts, dictionaries, vocabularies and language names."""

import json
import random
import unicodedata

import pytest
import yaml

from preproc.errors import LineError
from preproc.files.compression import plain_suffix
from preproc.text.bpe.codes import Codes, parse_codes
from preproc.text.languages import known_language
from preproc.text.moses.compose import compose_accents
from preproc.text.vocabulary.counts import count_words, new_counts, parse_counts
from preproc.text.vocabulary.dictionary import Dictionary
from preproc.text.vocabulary.formats import format_vocabulary
from tests.engines import both_engines


def vocabulary(text, format, **limits):
    counts = new_counts()
    count_words(counts, text.encode())
    return format_vocabulary(counts, format, **limits).decode()


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        (b"#version: 0.2\n", Codes(b"")),
        (b"#version: 0.2.0\n a b \n\nc d\n\n", Codes(b"a b\nc d\n")),
        (b"#version: 0.1\na b\n", Codes(b"a b\n", True)),
        (b"1 2 30\n3 4</w> 2\n", Codes(b"1 2\n3 4</w>\n")),
    ],
)
def test_codes(text, codes):
    assert parse_codes(text) == parse_codes(codes.to_bytes()) == codes


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parse_codes, b"#version: 0.2\na b c\n"),
        (parse_codes, b"#version: 0.2\na \n"),
        (parse_codes, b"a b 3\nc d\n"),
        (parse_codes, b"a b\nc  d\n"),
        (parse_counts, b"a 1\nb\n"),
        (parse_counts, b"a 1\nb -1\n"),
        (parse_counts, b"a 1\nb 99999999999999999999999\n"),
        (Dictionary.parse, b"a 1\na 2\n"),
        (Dictionary.parse, b"a 1\n</s> 2\n"),
        (Dictionary.parse, "a 1\nb ²\n".encode()),
    ],
)
def test_a_bad_line_is_named(parse, text):
    with pytest.raises(LineError, match="line 2"):
        parse(text)


def test_empty_codes_are_a_failed_export():
    with pytest.raises(LineError, match="empty"):
        parse_codes(b"\n")


@both_engines
def test_limits():
    text = "c b a b c d d d\n"
    assert vocabulary(text, "subword-nmt", min_count=2) == "d 3\nc 2\nb 2\n"
    assert vocabulary(text, "subword-nmt", size=2) == "d 3\nc 2\n"
    assert vocabulary(text, "opennmt", size=6) == "d\t3\nb\t2\n"
    assert vocabulary(text, "fairseq", size=7) == "d 3\nb 2\nc 2\nmadeupword0000 0\n"


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("a\tb a", ["a", "b"]),
        ("a\u3000b a", ["a", "a\u3000b"]),
        ("a\t@@ b", ["a\t@@", "b"]),
        ("▁a \t", ["\t", "▁a"]),
    ],
)
def test_only_a_tab_between_words_ends_a_token(text, tokens):
    assert [*json.loads(vocabulary(f"{text}\n", "sockeye"))][4:] == tokens


def test_awkward_tokens_keep_their_ids():
    tokens = sorted(["no", "null", "007", '"', "\\", "a:", "#", "\x7f", "\ufeff", "😀", "x" * 2000])
    text = f"{' '.join(tokens)} <unk> </s>\n"
    assert [*yaml.safe_load(vocabulary(text, "marian")).items()] == [
        (token, number) for number, token in enumerate(["</s>", "<unk>", *tokens])
    ]
    assert json.loads(vocabulary(text, "sockeye")) == {
        token: number for number, token in enumerate(["<pad>", "<unk>", "<s>", "</s>", *tokens])
    }


@both_engines
@pytest.mark.parametrize(("fillers", "width"), [(65_493, 2), (65_494, 4)])
def test_encoding(fillers, width):
    dictionary = Dictionary((("a", 1), *((f"w{n}", 1) for n in range(fillers)), ("é", 1)))
    ids, lengths, unknown = dictionary.encoder()(" a\u2003é\t</s>  <pad> x\n\n\x1c\n".encode())
    wanted = [4, fillers + 5, 3, 3, 3, 2, 2, 2]
    assert ids == b"".join(number.to_bytes(width, "little") for number in wanted)
    assert (memoryview(lengths).cast("i").tolist(), unknown) == ([6, 1, 1], 3)


def test_a_dictionary_with_overwritten_tokens_is_kept():
    text = b"a 2\n<unk> 1 #fairseq:overwrite\na 1 #fairseq:overwrite\n"
    assert Dictionary.parse(text).to_bytes() == text
    assert Dictionary.parse(text).encode_line("a <unk> b") == [6, 5, 3, 2]


def test_only_lines_with_a_combining_accent_are_composed():
    text = "e\u0301 \u2126\n\u2126 \u0374\n"
    assert compose_accents(text.encode()).decode() == "\xe9 \u03a9\n\u2126 \u0374\n"


def test_long_runs_of_marks_are_composed_as_python_does():
    line = "".join(
        random.Random(0).choices("\u0301\u0316\u0344\u0f73\u0345ᾂ", [9] * 5 + [0.1], k=3000)
    )
    assert compose_accents(f"a{line}\n".encode()).decode() == unicodedata.normalize(
        "NFC", f"a{line}\n"
    )


def test_language_names():
    assert {known_language(name) for name in ("DE", "deu", "de-AT", "deu_Latn", "German")} == {"de"}
    names = ("a/train.fr.gz", "x.zho", "train.de.txt", "de", "train.gz")
    assert [known_language(plain_suffix(name)) for name in names] == ["fr", "zh", None, None, None]
