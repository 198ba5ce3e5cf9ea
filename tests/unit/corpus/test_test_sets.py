"""The XML and SGML of WMT, IWSLT and NIST."""

import pytest
from sacrebleu.dataset.wmt_xml import WMTXMLDataset

from preproc.errors import PreprocError
from tests.corpus_files import read_corpus


def side(tag, language, *texts, translator=None):
    segments = "".join(f'<seg id="{at}">{text}</seg>' for at, text in enumerate(texts, 1))
    by = f' translator="{translator}"' if translator else ""
    return f'<{tag} lang="{language}"{by}><p>{segments}</p></{tag}>'


def dataset(*documents):
    """Each document is its attributes, then its sides."""
    texts = (f'<doc origlang="en" {first}>{"".join(rest)}</doc>' for first, *rest in documents)
    return f"<dataset><collection id='news'>{''.join(texts)}</collection></dataset>"


NEWS = dataset(
    (
        'id="rain"',
        side("src", "en", "Rain &amp; hail", "Sun"),
        *(side("ref", "de", f"Regen {by}", f"Sonne {by}", translator=by) for by in "CAB"),
    ),
    ('id="probe" testsuite="x"', side("src", "en", "Probe")),
    (
        'id="cats"',
        side("src", "en", "Cats"),
        *(side("ref", "de", f"Katzen {by}", translator=by) for by in "CB"),
    ),
)


@pytest.mark.parametrize(("keys", "translator"), [({}, "B"), ({"translator": "C"}, "C")])
def test_one_translator_throughout_as_sacrebleu_reads_them(read, tmp_path, keys, translator):
    found = read("a.xml", NEWS, **keys)
    with open(tmp_path / "a.xml") as file:
        fields = WMTXMLDataset._unwrap_wmt21_or_later(file)
    assert found.pairs == [*zip(fields["src"], fields[f"ref:{translator}"], strict=True)]
    assert "skipped 1 test-suite document" in found.notes[0] and not found.warnings


def test_a_translator_who_covers_only_part(read):
    found = read("a.xml", NEWS, translator="A")
    assert (len(found.pairs), found.rejected) == (2, [(3, "missing-language")])
    with pytest.raises(PreprocError, match="no translator 'a'; it has A, B, C"):
        read("a.xml", NEWS, translator="a")
    each_one = [
        (f'id="{by}"', side("src", "en", "x"), side("ref", "de", by, translator=by)) for by in "AB"
    ]
    found = read("a.xml", dataset(*each_one))
    assert found.pairs == [("x", "A"), ("x", "B")] and "none covers all" in found.warnings[0]


def test_segments_are_paired_by_id_and_an_empty_reference_is_none(read):
    crossed = '<ref lang="de"><seg id="2">zwei</seg><seg id="1">eins</seg></ref>'
    empty = "", side("src", "en", "three"), side("ref", "de", "")
    found = read("a.xml", dataset(("", side("src", "en", "one", "two"), crossed), empty))
    assert found.pairs == [("one", "eins"), ("two", "zwei")]
    assert (found.rejected, found.warnings) == ([(3, "missing-language")], [])


def test_varieties_are_told_apart(read):
    sides = side("src", "en", "bus"), side("ref", "pt-BR", "ônibus")
    assert read("a.xml", dataset(("", *sides)), ("en", "pt")).pairs == [("bus", "ônibus")]
    with pytest.raises(PreprocError, match="no text in pt-PT; it has en, pt-BR"):
        read("a.xml", dataset(("", *sides)), ("en", "pt-PT"))
    with pytest.raises(PreprocError, match="unclear which is pt"):
        read("a.xml", dataset(("", *sides, side("ref", "pt-PT", "autocarro"))), ("en", "pt"))


def test_nested_elements_and_entities_keep_their_text(read):
    sides = (
        side("src", "en", "a <seg>b</seg> <i>c</i><br/>d"),
        side("ref", "de", "Gr&uuml;&szlig;e"),
    )
    assert read("a.xml", dataset(("", *sides))).pairs == [("a b c d", "Grüße")]


@pytest.fixture(params=["sgm", "xml"])
def read_sides(request, tmp_path):
    """Each side is its documents: their attributes, then their segments."""

    def save_and_read(**sides):
        for language, documents in sides.items():
            body = "".join(
                f"<doc {first}>{''.join(f'<seg>{it}</seg>' for it in rest)}</doc>\n"
                for first, *rest in documents
            )
            (tmp_path / f"{language}.{request.param}").write_text(f"<set>{body}</set>")
        return read_corpus(tmp_path / f"{{lang}}.{request.param}")

    return save_and_read


def test_documents_are_paired_by_id(read_sides):
    a, b = 'docid="a"', 'docid="b"'
    found = read_sides(en=[(a, "1", "2"), (b, "3")], de=[(b, "drei"), (a, "eins", "zwei")])
    assert found.pairs == [("1", "eins"), ("2", "zwei"), ("3", "drei")]
    assert "paired by id" in found.warnings[0]
    with pytest.raises(
        PreprocError, match=r"2 segments in en but .* 1 segments in de, in document a"
    ):
        read_sides(en=[(a, "1", "2"), (b, "3")], de=[(a, "eins"), (b, "zwei", "drei")])
    with pytest.raises(PreprocError, match="in document a"):
        read_sides(en=[(a, "1", "2"), (b, "3")], de=[(a, "eins", "zwei", "drei")])
    assert "document 1 has the id 'a'" in read_sides(en=[(a, "1")], de=[(b, "1")]).warnings[0]


def test_nists_several_references_in_one_file(read_sides):
    references = [(f'docid="{id}" sysid="{by}"', f"{id} {by}") for by in "YX" for id in "ab"]
    found = read_sides(en=[('docid="a"', "1"), ('docid="b"', "2")], de=references)
    assert found.pairs == [("1", "a X"), ("2", "b X")]
