import subprocess
import sys

import pytest

from preproc.text.languages import closest_name, known_language, script_of


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("de", "DE deu ger de-AT deu_Latn German de_DE.UTF-8"),
        ("zh", "zh_CN zho_Hans cmn zho-TW chi"),
        ("yue", "yue yue_Hant Cantonese"),
        ("ja", "jpn_Jpan ja_XX"),
        ("ky", "kir kir_Cyrl"),
        ("pt", "pt-BR por_Latn"),
        ("nb", "nb nob nob_Latn"),
        ("ar", "arb ara arb_Arab"),
        ("fa", "fas pes prs"),
        ("sr", "sr-Latn srp_Cyrl sr@latin"),
        ("tl", "tgl fil"),
        ("bo", "bod tib"),
        ("he", "heb iw"),
        ("bem", "bem"),
        ("mey", "mey_Arab"),
        (None, "src tgt txt tok bpe raw dev xx und klingon 12 中文 en.txt"),
    ],
)
def test_every_way_to_name_a_language(code, names):
    assert {name: known_language(name) for name in names.split()} == dict.fromkeys(
        names.split(), code
    )


def test_scripts():
    names = "sr", "sr-Latn", "srp_cyrl", "zh-CN", "yue", "dzo", "pbt", "jpn", "tgt"
    expected = ["Cyrl", "Latn", "Cyrl", "Hans", "Hant", "Tibt", "Arab", "Jpan", None]
    assert [*map(script_of, names)] == expected
    locales = "be@latin", "uz_UZ@cyrillic", "ca@valencia"
    assert [*map(script_of, locales)] == ["Latn", "Cyrl", "Latn"]


@pytest.mark.parametrize(
    ("wanted", "names", "found"),
    [
        ("deu", "en de", "de"),
        ("pt-BR", "pt-PT por_BR", "por_BR"),
        ("pt-BR", "en pt", "pt"),
        ("pt-BR", "en pt-PT", None),
        ("pt", "pt-PT pt-BR", None),
        ("zh_CN", "zho_Hant zho_Hans", "zho_Hans"),
        ("zh_TW", "en zho_Hans", None),
        ("sr@latin", "srp_Cyrl srp_Latn", "srp_Latn"),
    ],
)
def test_the_closest_name(wanted, names, found):
    assert closest_name(wanted, names.split()) == found


@pytest.mark.parametrize(
    ("name", "tokens", "note"),
    [
        ("news.en.bak", b"don 't", b"assuming English"),
        ("news.bak", b"don ' t", b"assuming that .bak is the language"),
        ("news.en.deu", b"don ' t", b""),
    ],
)
def test_a_suffix_that_may_be_a_code_by_chance_gets_a_note(cli, tmp_path, name, tokens, note):
    (tmp_path / name).write_text("don't")
    done = cli("tokenize", name, "--no-escape")
    assert done.stdout.strip() == tokens
    assert note in done.stderr and bool(note) == bool(done.stderr)


def test_usual_names_import_no_tables():
    program = (
        "import sys; from preproc.text.languages import known_language as known; "
        "[*map(known, ['de', 'zho_Hans', 'pt-BR', 'txt', '', 'tokenized'])]; "
        "print('langcodes' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == b"False\n"
