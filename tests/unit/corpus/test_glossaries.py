import pytest

from preproc.corpus.glossaries import GlossaryFile
from preproc.errors import PreprocError

TBX = """<martif type="TBX"><text><body><termEntry>
<langSet xml:lang="ru"><tig><term>пёс</term></tig></langSet>
<langSet xml:lang="en"><tig><term>dog</term></tig></langSet></termEntry></body></text></martif>"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.tsv", "dog\tпёс\n"),
        ("terms.txt", "\ufeffdog\tпёс\r\n"),
        ("terms.csv", "ru;note;en\nпёс;noun;dog"),
        ("terms.csv", "Term,Translation\ndog,пёс\n"),
        ("terms.jsonl", '{"ru": "пёс", "en": "dog"}\n'),
        ("terms.po", 'msgid ""\nmsgstr "Language: ru\\n"\n\nmsgid "dog"\nmsgstr "пёс"\n'),
        ("terms.tbx", TBX),
    ],
)
def test_terms_come_from_any_format(tmp_path, name, content):
    (tmp_path / name).write_text(content, newline="")
    assert GlossaryFile(tmp_path / name).pairs("en", "ru") == [("dog", "пёс")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "no pair of terms"), ("dog\tпёс\tnoun\n", "--columns .* in `preproc convert`")],
)
def test_an_unusable_glossary_is_refused(tmp_path, content, cause):
    (tmp_path / "terms.tsv").write_text(content)
    with pytest.raises(PreprocError, match=cause):
        GlossaryFile(tmp_path / "terms.tsv").pairs("en", "ru")
