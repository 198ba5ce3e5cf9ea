import gzip
import os

import pytest

from preproc.errors import ArgumentError, PreprocError
from preproc.files.reading import ReadOptions
from preproc.filling.choice import open_input

XLIFF = (
    '<?xml version="1.0"?>\n<!-- a -->\n<!DOCTYPE xliff [<!ENTITY a "b">]>\n<x:xliff xmlns:x="u">'
)
PO = '# A comment\n#, fuzzy\n\nmsgctxt "a"\nmsgid ""\n"b"\nmsgid_plural "c"\nmsgstr[0] ""\n'
SRT = "1\n00:00:01,000 --> 00:00:02,000\nHello\n"
VTT = "WEBVTT\n\nNOTE a\n\n00:01.000 --> 00:02.000\nHello\n"


@pytest.fixture
def format_of(tmp_path):
    def format_of(name, content, format=None):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        with open_input(tmp_path / name, format, ReadOptions()) as opened:
            return opened.format

    return format_of


@pytest.mark.parametrize(
    ("content", "format"), [(XLIFF, "xliff"), (PO, "po"), (SRT, "srt"), (VTT, "vtt")]
)
@pytest.mark.parametrize("name", ["a.txt", "a.xml", "a.srt"])
def test_the_content_beats_the_suffix(format_of, name, content, format):
    for stored in content, content.replace("\n", "\r\n").encode("utf-16"):
        assert format_of(name, stored) == format
    assert format_of(name, gzip.compress(content.encode())) == format
    assert format_of(name, content, "text") == "text"


@pytest.mark.parametrize(
    ("name", "format"), [("a.SDLXLIFF", "xliff"), ("a.pot.gz", "po"), ("a.vtt", "vtt")]
)
def test_the_suffix_decides_where_the_content_does_not(format_of, name, format):
    assert format_of(name, gzip.compress(b"?\n")) == format


@pytest.mark.parametrize(
    "line",
    [
        "<b>Bold</b> words",
        "<html><body>A label</body></html>",
        "<name>",
        "<!> Careful",
        "{name} has left",
        '{"} is a quote',
        "[1] A note",
        '["Hello"], she said',
        "# of files",
        "1",
        "12:30 is lunch",
        "msgid is a keyword",
        "WEBVTT is a format",
        "Title: a book",
        "<xliff> is the root",
        "<!DOCTYPE html> <html> starts a page",
        '{"name": "Bo"} is an object',
        '{"name": "Bo"}',
        '[\n"Hello," she said',
        '"Yes" = "Ja"; and so on',
        "%PDF-1.4 is a version",
        "",
    ],
)
def test_sentences_are_text(format_of, line):
    assert format_of("a.en", f"{line}\nA dog runs.\n") == "text"


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.tmx", "", "a translation memory"),
        ("a.tsv", "a\tb\n", "a table"),
        ("a.jsonl", "", "JSON"),
        ("a.docx", b"PK\3\4", "a document"),
        ("a.xlsx", b"PK\3\4", "a workbook"),
        ("a.md", "Words\n\n## More\n", "text with markup"),
        ("a.yml", "Title: a\n", "a program's strings"),
        ("a.ts", "<?xml?><TS>", "a Qt catalog, .* lconvert"),
        ("a.txt", '<tmx version="1.4">', "a translation memory"),
        ("a.txt", '{\n  "a": "b"\n}', "JSON"),
        ("a.txt", '["a", "b"]', "JSON"),
        ("a.txt", '/* a */\n"b" = "c";\n', "a program's strings"),
        ("a.txt", "<!DOCTYPE html>\n<html><p>a", "a document"),
        ("a.txt", '<srcset setid="a">\n<doc>', "SGML"),
        ("a.txt", "[Script Info]\nTitle: a\n", "a subtitle file"),
        ("a.xlf", '<?xml version="1.0"?><resources>', "XML"),
    ],
)
def test_other_structures_are_refused_by_name(format_of, name, content, kind):
    with pytest.raises(PreprocError, match=f"{name} is {kind}.*--format text"):
        format_of(name, content)


def test_a_suffix_may_be_a_language(format_of):
    assert format_of("test.ts", "Avuxeni.\n") == format_of("test.arb", "مرحبا\n") == "text"
    assert format_of("test.po", "- Tak.\n") == format_of("corpus.md", "- Da.\n\nNu.\n") == "text"
    assert format_of("empty.po", "") == "text"
    assert format_of("damaged.po", 'stray\nmsgid "a"\n') == "po"


def test_a_file_on_one_line_keeps_its_format_if_a_text_is_wrapped(format_of):
    assert format_of("a.txt", "<xliff><file><unit><source>A <ph/> dog\nruns") == "xliff"


def test_a_slow_pipe_is_answered_until_its_format_shows():
    with (
        open((pipe := os.pipe())[0]) as reader,
        open(pipe[1], "wb", buffering=0) as writer,
        open_input(f"/dev/fd/{reader.fileno()}", None, ReadOptions()) as opened,
    ):
        writer.write(b"1\n")
        blocks = opened.blocks(1000)
        assert opened.format == "text" and next(blocks) == b"1\n"
        writer.write(b"00:00:01,000 --> 00:00:02,000\n")
        with pytest.raises(PreprocError, match="pass --format srt"):
            next(blocks)


def test_an_unknown_format_is_refused(format_of):
    with pytest.raises(ArgumentError, match="one of xliff"):
        format_of("a.txt", "", "json")
