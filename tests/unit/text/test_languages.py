import subprocess
import sys

import pytest

from preproc.text.languages import known_language, script_of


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


def test_usual_names_import_no_tables():
    program = (
        "import sys; from preproc.text.languages import known_language as known; "
        "[*map(known, ['de', 'zho_Hans', 'pt-BR', 'txt', '', 'tokenized'])]; "
        "print('langcodes' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == b"False\n"
