"""Which units of a translator's file are no pairs, and the message for a file without any."""

import pytest

from preproc.errors import PreprocError
from tests.corpus_files import read_corpus, tmx, xliff

PHRASE = 'xmlns:m="http://www.memsource.com/mxlf/2.0"'
MACHINE, REJECTED = "machine-translated", "rejected-target"


def unit(attributes="", target="", text="Speichern"):
    texts = f"<source>Save</source><target {target}>{text}</target>"
    return f"<trans-unit {attributes}>{texts}</trans-unit>"


def reasons(found):
    """Each unit's reason, or None for a pair."""
    by_row = dict.fromkeys(found.rows) | dict(found.rejected)
    return [by_row[row] for row in range(1, len(by_row) + 1)]


@pytest.mark.parametrize(
    ("attributes", "target", "reason"),
    [
        ('approved="no"', 'state="needs-review-translation"', "fuzzy"),
        ("", 'state="needs-review-l10n"', "fuzzy"),
        ('approved="no"', 'state="translated"', None),
        ('restype="x-gettext-domain-header"', 'state="translated"', "not-translatable"),
        ("", 'state="new"', None),
        ("", 'state="needs-review-translation" state-qualifier="exact-match"', None),
        ("", 'state="needs-review-translation" state-qualifier="fuzzy-match"', "fuzzy"),
        ("", 'state="translated" state-qualifier="fuzzy-match"', None),
        ('approved="yes"', 'state-qualifier="fuzzy-match"', None),
        ("", 'state="needs-translation"', "fuzzy"),
        ("", 'state="x-fuzzy"', "fuzzy"),
        ("", 'state-qualifier="mt-suggestion"', MACHINE),
        ("", 'state="translated" state-qualifier="rejected-grammar"', REJECTED),
        ('subState="tool:Fuzzy"', 'state="initial"', "fuzzy"),
        ('subState="tool:rejected"', "", REJECTED),
        ('state="translated" subState="preproc:mt"', "", "machine-translated"),
        ('translate="no"', 'state="final"', "not-translatable"),
        ('mq:status="PreTranslated" mq:percent="85"', "", "fuzzy"),
        ('mq:status="PreTranslated" mq:percent="101"', "", None),
        ('mq:status="PartiallyEdited" mq:percent="85"', "", None),
        ('mq:status="ManuallyConfirmed" mq:percent="85"', "", None),
        ('mq:status="AssembledFromFragments"', "", "fuzzy"),
        ('mq:status="MachineTranslated"', "", MACHINE),
        ('mq:status="Rejected"', "", REJECTED),
        ('m:confirmed="0" m:trans-origin="tm" m:score="0.87"', "", "fuzzy"),
        ('m:confirmed="0" m:trans-origin="tm" m:score="0.87" m:level-edited="true"', "", None),
        ('m:confirmed="2" m:trans-origin="tm" m:score="0.87"', "", None),
        ('m:confirmed="0" m:trans-origin="tm" m:score="1.01"', "", None),
        ('m:confirmed="0" m:trans-origin="null" m:score="0.6"', "", None),
        ('m:confirmed="0" m:trans-origin="mt" m:score="0.0"', "", MACHINE),
    ],
)
def test_a_state_decides_whether_a_target_is_a_translation(read, attributes, target, reason):
    found = read("a.xlf", xliff(unit(attributes, target), unit(), root=PHRASE))
    assert reasons(found) == [reason, None]
    assert found.rejected_texts == [["Save", "Speichern"]] * bool(reason)


def test_trados_has_a_state_for_each_sentence(read):
    states = {
        'conf="Draft" origin="tm" percent="78"': "fuzzy",
        'conf="Translated" origin="tm" percent="78"': None,
        'conf="Draft" origin="interactive" percent="78"': None,
        'conf="Draft" origin="tm" percent="100"': None,
        'conf="Draft" origin="nmt"': MACHINE,
        'conf="Draft" origin="automatic-translation"': MACHINE,
        'conf="RejectedSignOff"': REJECTED,
        'conf="ApprovedSignOff" origin="mt" locked="true"': None,
    }
    marks = "".join(f'<mrk mtype="seg" mid="{at}_x0020_a">TEXT</mrk>' for at in range(len(states)))
    definitions = "".join(
        f'<sdl:seg id="{at} a" {state}><sdl:prev-origin origin="mt"/></sdl:seg>'
        for at, state in enumerate(states)
    )
    content = xliff(
        f"<trans-unit><seg-source>{marks}</seg-source><target>{marks.replace('TEXT', 'b')}</target>"
        f"<sdl:seg-defs>{definitions}</sdl:seg-defs></trans-unit>"
    )
    assert reasons(read("a.sdlxliff", content)) == [*states.values()]
    copies = read("a.sdlxliff", content.replace(">b<", ">TEXT<"))
    assert copies.rows == [2, 8]


def test_a_unit_that_trados_rejected_is_rejected_in_its_tmx(read):
    levels = "Translated", "Draft", "RejectedTranslation", "ApprovedSignOff", "RejectedSignOff"
    content = tmx(*[{"en": "a", "de": "b"}] * len(levels))
    for level in levels:
        prop = f'<prop type="x-ConfirmationLevel">{level}</prop>'
        content = content.replace("<tu><tuv", f"<tu>{prop}<tuv", 1)
    assert reasons(read("a.tmx", content)) == [None, None, REJECTED, None, REJECTED]


def test_translate_is_inherited(read):
    allowed = unit('translate="yes"')
    group = f'<group translate="no"><group>{unit()}</group>{allowed}{unit()}</group>'
    no = "not-translatable"
    assert reasons(read("a.xlf", xliff(group, unit()))) == [no, None, no, None]
    segment = "<segment><source>a</source><target>b</target></segment>"
    units = f'<unit>{segment * 2}</unit><unit translate="yes">{segment}</unit>'
    content = f'<file translate="no">{units}</file><file>{units}</file>'
    found = read("a.xlf", f'<xliff srcLang="en" trgLang="de">{content}</xliff>')
    assert reasons(found) == [no, no, *[None] * 4]


def test_a_targets_state_does_not_matter_for_the_source_alone(read):
    content = xliff(unit("", 'state="x-fuzzy"'), unit('translate="no"'), unit())
    assert reasons(read("a.xlf", content, ("en",))) == [None, "not-translatable", None]
    assert reasons(read("a.xlf", content, ("de",))) == ["fuzzy", "not-translatable", None]


@pytest.mark.parametrize("languages", [("en", "de"), ("de", "en"), ("en", "fr")])
@pytest.mark.parametrize("target_language", [' target-language="de"', ""])
def test_an_untranslated_file_is_called_so(read, languages, target_language):
    units = unit(text=""), unit("", 'state="new"', "Save"), unit('translate="no"', "", "Save")
    content = xliff(*units).replace(' target-language="de"', target_language)
    with pytest.raises(PreprocError, match=r"is untranslated.*2 missing-language") as error:
        read("a.xlf", content, languages)
    assert "columns =" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xlf", xliff(unit("", 'state="x-fuzzy"'))),
        ("a.tmx", tmx({"en": "a"}, {"de": "b"}, {"fr": "c"})),
        ("a.tmx", tmx({"en": "a"})),
        ("a.jsonl", '{"en": "a", "de": null, "label": "b"}'),
        ("a.jsonl", '{"source": "a", "target": null}'),
    ],
)
def test_columns_are_not_advised_where_they_cannot_help(read, name, content):
    with pytest.raises(PreprocError, match="has no text in en with de") as error:
        read(name, content)
    assert "columns =" not in str(error.value)


def test_the_advice_on_columns_works(tmp_path):
    (path := tmp_path / "a.xlf").write_text(xliff(unit()).replace('"de"', '"x-customer"'))
    with pytest.raises(PreprocError, match=r'it has en, x-customer; .* columns = { de = "NAME" }'):
        read_corpus(path)
    assert read_corpus(path, columns={"de": "x-customer"}).pairs == [("Save", "Speichern")]
