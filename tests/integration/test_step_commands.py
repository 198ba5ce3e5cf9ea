import gzip

import pytest

TRAINING = "so tell us\nand join us\nin the US\nit is the end\n"


@pytest.mark.parametrize(
    ("command", "text", "result"),
    [
        ("lowercase", "ÄB\r\n\r\nΟΔΟΣ", "äb\n\nοδος\n"),
        ("lowercase -l tr", "Işık İzmir", "ışık izmir\n"),
        ("lowercase -l tr --dialect sacremoses", "Işık", "işık\n"),
        ("normalize -l en", "“a”, 1\xa02 ，\u200b", '"a", 1\xa02 ，\u200b\n'),
        ("normalize --dialect sacremoses", "“a”, 1\xa02 ，\u200b", '"a," 1.2 ，\u200b\n'),
        ("normalize -pcd --normalize-quote-commas", "“a”, 1\xa02 ，\u200b", '"a," 1.2 ,\n'),
        ("normalize --dialect sacremoses --no-normalize-quote-commas", "“a”, 1\xa02", '"a", 1.2\n'),
        ("detruecase -l nl", "ijs . eBay", "IJs . eBay\n"),
        ("detruecase -l nl --dialect sacremoses", "ijs . eBay", "Ijs . EBay\n"),
        ("detokenize -l fr", "l&apos; eau @-@ ci ?", "l'eau-ci ?\n"),
        ("detokenize --no-xml-unescape", "a &amp; b .", "a &amp; b.\n"),
        ("detruecase", "end of it . ( ja", "End of it . ( Ja\n"),
        ("detruecase -a", "end of it", "End of It\n"),
        ("split-sentences -l deu", " Am 3. Mai.  Ja\r\n \r\n\xa0", "Am 3. Mai.\nJa\n\n\xa0\n"),
        ("split-sentences -l zh --engine reference", "好。走吧！\n", "好。\n走吧！\n"),
    ],
)
def test_options_reach_their_steps(cli, command, text, result):
    assert cli(*command.split(), stdin=text).stdout.decode() == result


def test_sentences_depend_on_neither_chunks_nor_workers(cli, tmp_path):
    paragraph = "Er kam am 3. Mai (ja. Wirklich). Sie nicht!\n"
    (tmp_path / "a.de.gz").write_bytes(gzip.compress(paragraph.encode() * 500))
    cli("split-sentences", "a.de.gz", "-o", "out.gz", "-j", "2", "--chunk-size", "1K")
    sentences = gzip.decompress((tmp_path / "out.gz").read_bytes()).decode()
    assert sentences == "Er kam am 3. Mai (ja. Wirklich).\nSie nicht!\n" * 500


def test_a_missing_truecasing_model_is_refused(cli, tmp_path):
    done = cli("truecase", "-m", "modle", stdin=TRAINING, status=1)
    assert b"modle" in done.stderr and not done.stdout and not [*tmp_path.iterdir()]


def test_truecase_takes_the_language_from_the_suffix(cli, tmp_path):
    (tmp_path / "a.tr").write_text("Ilık su\nİyi ve ılık ve iyi\n")
    cli("train-truecase", "a.tr", "-m", "model")
    assert cli("truecase", "a.tr", "-m", "model").stdout.decode() == "ılık su\niyi ve ılık ve iyi\n"


def test_an_empty_model_is_pointed_out(cli, tmp_path):
    (tmp_path / "model").touch()
    assert b"model is empty" in cli("truecase", "-m", "model", stdin="A\n").stderr


@pytest.mark.parametrize(
    "command",
    [
        "train-truecase a.en -m ./a.en",
        "truecase -m a.en -o a.en",
        "clean a.en -o out --rejected a.en",
        "clean - -s en -o a --exclude a.en",
        "spans a.en --span 2 --vocab a.en",
        "spans --span 2 -c a.en -o a.en",
    ],
)
def test_a_file_is_replaced_only_by_its_own_result(cli, tmp_path, command):
    (tmp_path / "a.en").write_text(TRAINING)
    assert b"a.en would be written over" in cli(*command.split(), stdin="a\n", status=2).stderr
    assert (tmp_path / "a.en").read_text() == TRAINING


def test_clean_reports_and_lists(cli, tmp_path):
    (tmp_path / "a.en.gz").write_bytes(gzip.compress(b"a\nsame\nb\tc\ntest\na\n"))
    (tmp_path / "a.de").write_text("x\nsame\n\ny\nx\n")
    (tmp_path / "test.en").write_bytes(b"test\r\n")
    options = ["--dedup", "--exclude", "test.en", "--rejected", "-"]
    done = cli("clean", "a.en.gz", "a.de", "-o", "out.gz", *options)
    assert done.stdout.decode().splitlines() == [
        "2\tidentical\tsame\tsame",
        "3\tempty\tb\\tc\t",
        "4\toverlap\ttest\ty",
        "5\tduplicate\ta\tx",
    ]
    assert b"kept 1 of 5 pairs; dropped: empty 1, too-long 0, ratio 0, identical 1" in done.stderr
    assert gzip.decompress((tmp_path / "out.de.gz").read_bytes()) == b"x\n"

    cli("clean", "a.en.gz", "a.de", "-o", "out", "--keep-identical", "-s", "src")
    assert (tmp_path / "out.src").read_text() == "a\nsame\ntest\na\n"


def test_clean_filters_monolingual_text(cli):
    assert cli("clean", "-", "-o", "-", "--dedup", stdin="a\n\nb\na\n").stdout == b"a\nb\n"


@pytest.mark.parametrize("inputs", ["a.txt b.txt", "source target", "- - -s en -t de"])
def test_clean_needs_two_distinct_sides(cli, inputs):
    cli("clean", *inputs.split(), "-o", "out", status=2)
