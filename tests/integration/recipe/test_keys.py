"""Each key reaches its step."""

import pytest

from tests.recipes import lines_of

SENTENCES = "The weather is very nice today, and we are going out.", "Das Wetter ist heute schön."


@pytest.mark.parametrize(
    ("step", "line", "usual", "changed"),
    [
        ({"do": "normalize", "normalize_quote_commas": True}, '"a", b', '"a", b', '"a," b'),
        ({"do": "normalize", "normalize_numbers": True}, "1\xa00", "1\xa00", "1.0"),
        ({"do": "normalize", "dialect": "sacremoses"}, "1\xa00(s)", "1\xa00(s)", "1.0 (s)"),
        ({"do": "remove-non-printing", "dialect": "sacremoses"}, "a\xadb", "ab", "a b"),
        ({"do": "normalize", "replace_unicode_puncts": True}, "a？", "a？", "a?"),
        ({"do": "normalize", "remove_control_chars": True}, "a\x01b", "a\x01b", "ab"),
        ({"do": "normalize", "compose": False}, "e\u0301", "é", "e\u0301"),
        ({"do": "tokenize", "compose": False}, "e\u0301", "é", "e\u0301"),
        ({"do": "tokenize", "escape": False}, "a&b", "a &amp; b", "a & b"),
        ({"do": "tokenize", "dialect": "perl"}, "ask Prof.", "ask Prof.", "ask Prof ."),
        ({"do": "tokenize", "prefixes": "prefixes"}, "Abc. D", "Abc . D", "Abc. D"),
        ({"do": "truecase", "model": "casing"}, "Us", "Us", "US"),
        ({"do": "bpe", "codes": "codes"}, "abc", "a@@ b@@ c", "ab@@ c"),
        ({"do": "bpe", "min_frequency": 1}, "abc", "a@@ b@@ c", "abc"),
        ({"do": "bpe", "joint": False}, "xy", "xy", "x@@ y"),
        ({"do": "bpe", "vocabulary_threshold": 2}, "a a xy", "a a xy", "a a x@@ y"),
    ],
)
def test_a_line_steps_key(project, step, line, usual, changed):
    project.pairs("a", [(line, "xy")])
    project.write("prefixes", ["# a comment", "Abc"])
    project.write("casing", ["US (2/3) us (1)"])
    project.write("codes", ["#version: 0.2", "a b"])
    for settings, expected in (step["do"], usual), (step, changed):
        prepared = project.recipe(settings, splits={"train": "a.{lang}"}).run()
        assert lines_of(prepared.text("train", "en")) == [expected]


def test_the_keys_of_clean(project):
    english, german = SENTENCES
    pairs = [SENTENCES, (german, english), ("Donaudampfschiff fahren", german), ("one", german)]
    project.pairs("a", pairs)
    clean = {"do": "clean", "lang_id": True, "max_word_length": 12, "min": 2}
    project.recipe(clean, splits={"train": "a.{lang}"}).run()
    assert [row["reason"] for row in project.rejected()] == ["language", "long-word", "too-short"]


@pytest.mark.parametrize(
    ("binarize", "english", "german"),
    [
        ({}, "a b", "x"),
        ({"joined_dictionary": True}, "x a b", "x a b"),
        ({"threshold": 2}, "a", "x"),
        ({"size": 5, "joined_dictionary": True}, "x", "x"),
        ({"dictionaries": {"de": "given"}}, "a b", "z"),
        ({"dictionaries": {"de": "given"}, "joined_dictionary": True}, "z", "z"),
    ],
)
def test_the_keys_of_binarize(project, binarize, english, german):
    project.pairs("a", [("a a b", "x x x")])
    project.write("given", ["z 1"])
    prepared = project.recipe(splits={"train": "a.{lang}"}, binarize=binarize).run()
    for language, expected in ("en", english), ("de", german):
        entries = (line.split() for line in lines_of(prepared.dictionary(language)))
        assert [token for token, count in entries if count != "0"] == expected.split()


def test_protected_text_comes_from_files_too(project):
    project.pairs("a", [("Big ID-7 Apple BIG", "x")])
    project.write("patterns", [r"id-\d", ""])
    project.write("terms", ["Big", ""])
    protect = {"patterns_file": "patterns", "terms_file": "terms"}
    prepared = project.recipe("lowercase", splits={"train": "a.{lang}"}, protect=protect).run()
    assert lines_of(prepared.text("train", "en")) == ["Big ID-7 apple big"]
