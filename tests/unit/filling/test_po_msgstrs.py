"""Filling in a gettext catalog, with a translator that writes in capitals."""

import gettext
import io
import re

import polib
import pytest
from babel.messages.pofile import read_po

from preproc.errors import PreprocError
from tests.filling import fill, shout

RUSSIAN = "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 ? 1 : 2;"


def header(plurals="nplurals=2; plural=n != 1;", charset="UTF-8"):
    return (
        f'msgid ""\nmsgstr ""\n"Content-Type: text/plain; charset={charset}\\n"\n'
        f'"Plural-Forms: {plurals}\\n"\n\n'
    )


def plural(one="%d file", many="%d files", forms=("", "")):
    msgstrs = "".join(f'msgstr[{at}] "{text}"\n' for at, text in enumerate(forms))
    return f'msgid "{one}"\nmsgid_plural "{many}"\n{msgstrs}'


@pytest.fixture
def filled(tmp_path):
    def filled(text, encoding="utf-8", **options):
        (path := tmp_path / "app.po").write_bytes(text.encode(encoding))
        return fill(path, **options)

    return filled


@pytest.fixture
def msgstr(filled):
    """The translation of one msgid, and what the model was given."""

    def msgstr(msgid, translate=shout, flags=(), others=""):
        entry = polib.POEntry(msgid=msgid, flags=[*flags])
        result = filled(f"{header()}{entry}\n{others}", translate=translate)
        return polib.pofile(result.text)[0].msgstr, result.sources

    return msgstr


BEFORE = r"""# A note,   oddly spaced
#: b.c:2 a.c:1
#,c-format
msgctxt "menu"
msgid "Open "
  "%s"
msgstr ""

#. For translators
#| msgid "Shut"
msgid "Say \"hi\" \\ bye"
msgstr ""
""
msgid "Done"
msgstr "Fer"
"tig"

#, fuzzy
msgid "Guess"
msgstr "Rate"

msgid "translator-credits"
msgstr ""

msgid "default:LTR"
msgstr ""

#~ msgid "Old"
#~ msgstr ""
#~ ""

msgid "Café"
msgstr ""
# The end"""
AFTER = (
    BEFORE.replace("#,c-format", "#, fuzzy, c-format")
    .replace('"%s"\nmsgstr ""', '"%s"\nmsgstr "OPEN %s"')
    .replace("#| msgid", "#, fuzzy\n#| msgid")
    .replace('msgstr ""\n""', r'msgstr "SAY \"HI\" \\ BYE"')
    .replace('msgid "Café"\nmsgstr ""', '#, fuzzy\nmsgid "Café"\nmsgstr "CAFÉ"')
)


@pytest.mark.parametrize(
    ("mark", "encoding", "charset", "newline"),
    [
        ("", "utf-8", "UTF-8", "\n"),
        ("\ufeff", "utf-8", "utf-8", "\r\n"),
        ("", "latin-1", "ISO-8859-1", "\r"),
        ("\ufeff", "utf-16-be", "UTF-8", "\r\n"),
    ],
)
def test_only_msgstrs_and_flags_change(filled, mark, encoding, charset, newline):
    before, after = (
        (mark + header(charset=charset) + text).replace("\n", newline) for text in (BEFORE, AFTER)
    )
    result = filled(before, encoding)
    assert result.output == after.encode(encoding)
    assert (result.tally.filled, result.tally.kept, result.tally.left) == (3, 2, 2)


def test_a_long_catalog_with_no_last_newline(filled):
    entries = [f'#: a.c:{n}\nmsgid "Row {n}"\nmsgstr ""' for n in range(2100)]
    result = filled(header() + "\n\n".join(entries))
    expected = [
        re.sub(r'(msgid "Row (\d+)"\nmsgstr )""', r'#, fuzzy\n\1"ROW \2"', it) for it in entries
    ]
    assert result.text == header() + "\n\n".join(expected)


def test_retranslating_replaces_all_but_the_credits(filled):
    credits = 'msgid "translator-credits"\nmsgstr "The team"\n'
    text = f'{header()}msgid "a b"\nmsgstr "c"\n\n#, fuzzy\nmsgid "d"\nmsgstr "e"\n\n{credits}'
    catalog = polib.pofile(filled(text, retranslate=True).text)
    found = [(entry.msgstr, entry.flags) for entry in catalog]
    assert found == [("A B", ["fuzzy"]), ("D", ["fuzzy"]), ("The team", [])]


@pytest.mark.parametrize(
    ("rule", "entry", "forms"),
    [
        ("nplurals=2; plural=n != 1;", plural("a file"), "A FILE|%d FILES"),
        ("nplurals=1; plural=0;", plural(), "%d FILES"),
        (RUSSIAN, plural(), "%d FILE|%d FILES|%d FILES"),
        (RUSSIAN, plural("a file"), "%d FILES|%d FILES|%d FILES"),
        ("nplurals=2; plural=n > 1;", plural("a file"), "%d FILES|%d FILES"),
        ("nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;", plural(), "%d FILES|%d FILE|%d FILES"),
        ("nplurals=1; plural=0;", plural(forms=["", "old"]), "%d FILES|old"),
        (RUSSIAN, plural(forms=["%d файл", ""]), "%d файл|%d FILES|%d FILES"),
    ],
)
def test_each_plural_form_has_the_right_source(filled, rule, entry, forms):
    text = filled(header(rule) + entry).text
    assert text.startswith(header(rule))
    (entry,) = polib.pofile(text)
    assert [*entry.msgstr_plural.values()] == forms.split("|") and entry.fuzzy


@pytest.mark.parametrize(
    "start",
    [
        header("nplurals=INTEGER; plural=EXPRESSION;", "CHARSET"),
        header('nplurals=2; "\n"plural=n +;', "ASCII"),
    ],
)
@pytest.mark.parametrize(("target", "count"), [("ru", 3), ("fr", 2), ("ja", 1), ("tgt", 2)])
def test_a_template_becomes_a_catalog_that_works(filled, start, target, count, tmp_path):
    result = filled(start + plural(), translate=lambda text: f"{text} ж", target=target)
    assert read_po(io.BytesIO(result.output)).num_plurals == count
    catalog = polib.pofile(result.text)
    catalog[0].flags = []
    loaded = gettext.GNUTranslations(io.BytesIO(catalog.to_binary()))
    assert loaded.ngettext("%d file", "%d files", 5) == "%d files ж"


def test_only_an_untranslated_catalog_in_english_is_a_template(filled, capsys):
    start = header().replace('"Plural', '"Language: en\\n"\n"Plural')
    catalog = polib.pofile(filled(start + plural(), target="ru").text)
    assert catalog.metadata["Language"] == "en" and catalog[0].msgstr_plural[1] == "%d FILES"
    assert "set its translation's Language to ru" in capsys.readouterr().err
    for text in start + plural(forms="ab"), start.replace(": en", ": fr") + plural():
        with pytest.raises(PreprocError, match="not into"):
            filled(text)


@pytest.mark.parametrize("start", ['msgid ""\nmsgstr "Project-Id-Version: 1"\n\n', ""])
def test_no_field_is_added_to_the_header(filled, start, capsys):
    result = filled(start + plural(forms=[""] * 3), translate=lambda text: "%d ж", target="ru")
    assert result.text == f"{start}#, fuzzy\n{plural(forms=['%d ж'] * 3)}"
    assert "names no charset" in capsys.readouterr().err


def test_a_header_that_is_valid_stays(filled):
    start = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=ASCII\\n"\n\n'
    assert filled(f'{start}msgid "a"\nmsgstr ""\n').text.startswith(start)


def test_a_charset_that_cannot_hold_the_translation_becomes_utf8(filled, capsys):
    text = header(charset="ISO-8859-1") + '# é\nmsgid "a"\nmsgstr ""\n'
    result = filled(text, "latin-1", translate=lambda text: "ж")
    assert result.text == header() + '# é\n#, fuzzy\nmsgid "a"\nmsgstr "ж"\n'
    assert "which has no 'ж', so its translation is in UTF-8" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("msgid", "sources"),
    [
        ("\n  Name:\t%s \n\n", ["Name:"]),
        ("The disk is\nfull.  Free some\nspace.\n", ["The disk is full.", "Free some space."]),
        ("Red\nGreen\nblue", ["Red", "Green", "blue"]),
        ("error: it is gone\nhint: look again", ["error: it is gone", "hint: look again"]),
        ("Do one of these\n- stop\n- go on", ["Do one of these", "- stop", "- go on"]),
        ("  go     start it now\n  stop   end it", ["go", "start it now", "stop", "end it"]),
        ("Ring\a\fnow\r\n", ["Ring", "now"]),
    ],
)
def test_the_layout_stays_and_a_wrapped_sentence_is_one(msgstr, msgid, sources):
    assert msgstr(msgid) == (shout(msgid), sources)


def test_a_help_text_keeps_its_options_and_columns(msgstr):
    msgid = "  -a, --all=WHEN   list even hidden\n     files like pg_dump\n"
    assert msgstr(msgid) == (
        "  -a, --all=WHEN   LIST EVEN HIDDEN\n     FILES LIKE pg_dump\n",
        ["list even hidden files like {x3}"],
    )


@pytest.mark.parametrize("msgid", [r"Open C:\new\x now", "See https://a.org/?q=(--all)&$b"])
def test_a_path_or_an_address_is_not_taken_apart(msgstr, msgid):
    assert msgstr(msgid, str) == (msgid, [msgid])


def test_javas_apostrophes_are_doubled(msgstr):
    french = {"It's '{0}' or {x1}": "C'est '{0}' {x1}"}
    assert (
        msgstr("It''s ''{0}'' or '{x}'", french.get, ["java-format"])[0] == "C''est ''{0}'' '{x}'"
    )


def test_a_numbered_argument_is_known_in_a_line_of_its_own(msgstr):
    assert msgstr("From: %1\nTo: %2.") == ("FROM: %1\nTO: %2.", ["From: %1", "To: {x1}."])


def test_a_rare_accelerator_is_known_by_its_label(msgstr):
    others = "".join(f'msgid "Row {n}"\nmsgstr "x"\n' for n in range(200))
    assert msgstr("_Open", others=others) == ("_OPEN", ["Open"])


def test_a_short_translation_leaves_no_empty_line(msgstr):
    assert msgstr("It is all\ndone now.\n", lambda text: "Fertig.")[0] == "Fertig.\n"


@pytest.mark.parametrize(
    ("msgid", "source", "target", "expected"),
    [
        ("&File", "File", "Datei", "&Datei"),
        ("_Open", "Open", "Jetzt oben", "Jetzt _oben"),
        ("Sa_ve", "Save", "Archivieren", "Archi_vieren"),
        ("E&xit", "Exit", "Выход", "&Выход"),
        ("Save &As...", "Save As...", "另存为...", "另存为(&A)..."),
        ("_Send %s", "Send %s", "%s los", "%s lo_s"),
        ("Do not call _exit at all", "Do not call {x1} at all", "Nie {x1}", "Nie _exit"),
        ("R&D & more", "R&D & more", "F&E & mehr", "F&E & mehr"),
        ("Run pg_dump", "Run {x1}", "{x1} starten", "pg_dump starten"),
        ("Tom &amp; Jo", "Tom &amp; Jo", "Tom &amp; Jo", "Tom &amp; Jo"),
    ],
)
def test_an_accelerator_does_not_wreck_its_word(msgstr, msgid, source, target, expected):
    assert msgstr(msgid, {source: target}.get) == (expected, [source])


def test_other_labels_show_that_an_underscore_in_a_word_is_an_accelerator(msgstr):
    assert msgstr("Zoom i_n", others='msgid "_Open"\nmsgstr "x"\n')[0] == "ZOOM I_N"
    long = "No such file is in pixmap_path"
    assert msgstr(long, others='msgid "_Open"\nmsgstr "x"\n')[1] == ["No such file is in {x1}"]


@pytest.mark.parametrize(
    ("msgid", "flag"), [("% d left", "c-format"), ("a {x:{width}} b", "python-brace-format")]
)
def test_an_unusual_directive_is_copied(msgstr, msgid, flag):
    expected = re.sub(r"left|\b[ab]\b", lambda word: word[0].upper(), msgid)
    assert msgstr(msgid, flags=[flag])[0] == expected


@pytest.mark.parametrize("target", ["%d von %s", "%s zu 5 % von %d"])
def test_a_translation_that_would_crash_the_program_is_not_written(msgstr, target, capsys):
    assert msgstr("%s of %d", lambda text: target, ["c-format"])[0] == ""
    assert "1 message got no translation" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("".join(f'msgid "menu.{n}"\nmsgstr ""\n' for n in "abc"), "keys for msgids, such as"),
        ('msgid "a"\nmsgstr "', "line 2: a string lacks a quote"),
        ('msgid "a"\n', "no msgstr; is the file cut short"),
        (header() + header(RUSSIAN), "line 6: a header that is not at the file's start"),
    ],
)
def test_refusals(filled, text, problem):
    with pytest.raises(PreprocError, match=problem):
        filled(text)


@pytest.mark.parametrize("text", ["# nothing\n", header(charset="CHARSET")])
def test_a_catalog_with_nothing_to_fill_is_copied(filled, text):
    assert filled(text).text == text
