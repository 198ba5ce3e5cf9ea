import gzip
import sys

import pytest

from preproc.errors import PreprocError
from preproc.nmt.evaluation.text_metrics import (
    TextMetrics,
    default_tokenizer,
    make_bleu,
    tokens_are_words,
)

CHINESE = "他们今天在北京参观了 Google 的新办公室。"
UNSPACED = {
    "th": "วันนี้อากาศดีมากเราจึงไปเดินเล่น",
    "lo": "ມື້ນີ້ອາກາດດີຫຼາຍ",
    "km": "ថ្ងៃនេះអាកាសធាតុល្អណាស់",
    "my": "ဒီနေ့ရာသီဥတုကောင်းတယ်",
    "bo": "དེ་རིང་གནམ་གཤིས་ཡག་པོ་འདུག",
    "dz": "ད་རིས་གནམ་གཤིས་ལེགས་ཤོམ་འདུག",
    "ja": "今日は天気がとても良いです。",
}


@pytest.mark.parametrize(
    ("names", "text", "tokenizer"),
    [
        ("zh zho cmn zh_CN zh-TW zho_Hans yue yue_Hant ZH chinese tgt", CHINESE, "zh"),
        ("ja jpn jpn_Jpan", "東京都知事選挙", "char"),
        ("ko kor kor_Hang ko_KR tgt", "오늘 날씨가 좋다", "char"),
        ("de en_simple vi tgt zh_Latn th-Latn", "wo men qu 北京 kan peng you", "13a"),
        ("zh_spans de_spans", "<NP2> <VP3>", "none"),
    ],
)
def test_every_name_of_a_language_gets_its_tokenizer(names, text, tokenizer):
    assert {default_tokenizer(name, [text]) for name in names.split()} == {tokenizer}


@pytest.mark.parametrize(("language", "line"), UNSPACED.items())
def test_unspaced_scripts_get_meaningful_scores(language, line):
    for name in (language, "tgt"):
        bleu = make_bleu(default_tokenizer(name, [line]))
        assert bleu.corpus_score([line], [[line]]).score == pytest.approx(100)
        assert 50 < bleu.corpus_score([f"{line[:4]}x{line[5:]}"], [[line]]).score < 95
    assert not tokens_are_words([line])


@pytest.mark.parametrize("name", ["raw/news.zh", "raw/news.th", "more/news.ja", "more/news.km"])
def test_tokens_are_words_only_once_segmented(data, name):
    lines = gzip.decompress((data / f"ntrex/{name}.gz").read_bytes()).decode().splitlines()[:200]
    assert not tokens_are_words(lines)
    segmented = [" ".join(line[at : at + 4] for at in range(0, len(line), 4)) for line in lines]
    assert tokens_are_words(segmented)


def test_a_tokenizer_that_cannot_be_had_is_explained(monkeypatch, tmp_path):
    from sacrebleu.tokenizers import tokenizer_ja_mecab, tokenizer_spm

    monkeypatch.setattr(tokenizer_ja_mecab, "MeCab", None)
    monkeypatch.setattr(tokenizer_spm, "SACREBLEU_DIR", str(tmp_path))
    monkeypatch.setitem(tokenizer_spm.SPM_MODELS["flores200"], "url", (tmp_path / "gone").as_uri())
    for name, problem in {
        "int": "did you mean 'intl'",
        "ja-mecab": r"pip install 'sacrebleu\[ja\]'",
        "flores200": "could not download",
    }.items():
        with pytest.raises(PreprocError, match=problem):
            make_bleu(name)
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    with pytest.raises(PreprocError, match="pip install sentencepiece"):
        make_bleu("flores200")


def test_a_tie_is_not_significant_though_the_outputs_differ():
    references = ["der Hund läuft über die Wiese"] * 8
    metrics = TextMetrics({"bleu": make_bleu("13a")}, [references])
    first, tied, better = metrics.paired_bootstrap([["a"] * 8, ["b"] * 8, references])
    assert (first["bleu_p_value"], tied["bleu_p_value"]) == (None, 1)
    assert better["bleu_p_value"] < 0.01
