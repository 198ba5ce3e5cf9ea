"""What is written reads back the same, in preproc and in other libraries. No unit is lost."""

import csv
import io
import json
import random
from xml.etree import ElementTree

import pyarrow.parquet
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.corpus_files import read_corpus, tmx, write_corpus
from tests.strategies import FRAGMENTS

NAMES = ["a.tsv", "a.csv", "a.jsonl", "a.parquet", "a.tmx", "a.{lang}", "a.tmx.gz", "a.parquet.xz"]
TRAPS = [
    *["007", "NA", "null", "1e5", "true", "en", "de", "sep=;", "=1+1", "'=1", "-", "@a", "+1"],
    *[
        '"',
        '""',
        '"a"',
        '"a,b"',
        "\\",
        "\\n",
        ";",
        "]]>",
        "&amp;",
        "<ph/>",
        "{}",
        "\ufdd0",
        "\uffff",
    ],
]
# A CR is a line break, which a reader makes a space.
pieces = st.sampled_from([each for each in (*FRAGMENTS, *TRAPS * 2) if each != "\r"])
characters = st.characters(codec="utf-8", exclude_characters="\r\n")
texts = st.one_of(st.lists(pieces, max_size=4).map("".join), st.text(characters, max_size=6))


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=60)
@given(pairs=st.lists(st.tuples(texts, texts), max_size=8))
@example(pairs=[(trap, trap) for trap in TRAPS])
@example(pairs=[("", ""), (" ", " "), ("", "a"), ("", "")])
def test_any_pairs_read_back_the_same(tmp_path, name, pairs):
    if "{lang}" in name:  # in plain text, the first characters tell the encoding
        pairs = [("plain text", "plain text"), *pairs]
    found = read_corpus(write_corpus(tmp_path / name, pairs))
    assert (found.pairs, found.rejected, found.warnings) == (pairs, [], [])


@pytest.mark.parametrize("name", NAMES[:5])
@settings(max_examples=20)
@given(rows=st.lists(st.tuples(texts, texts, texts), min_size=1, max_size=5))
def test_further_columns_and_one_language_read_back(tmp_path, name, rows):
    path = write_corpus(tmp_path / name, rows, ("zh-Hant", "no"), ("score",))
    assert read_corpus(path, ("zh-Hant", "no"), extra_columns=("score",)).pairs == rows
    lines = [row[:1] for row in rows]
    assert read_corpus(write_corpus(path, lines, ("th",)), ("th",)).pairs == lines


def test_other_libraries_find_the_same_strings(tmp_path):
    pairs = [("007", "NA"), ('a "b", c', "中\t文"), ("<&>", "\u2028 ١٢")]
    wanted = [{"translation": {"en": en, "de": de}} for en, de in pairs]
    paths = {name: write_corpus(tmp_path / name, pairs) for name in NAMES[:5]}
    assert pyarrow.parquet.read_table(paths["a.parquet"]).to_pylist() == wanted
    assert [*map(json.loads, paths["a.jsonl"].read_text().splitlines())] == wanted
    for name, delimiter in ("a.csv", ","), ("a.tsv", "\t"):
        with open(paths[name], encoding="utf-8-sig", newline="") as file:
            assert [*map(tuple, csv.reader(file, delimiter=delimiter))] == [("en", "de"), *pairs]
    units = ElementTree.parse(paths["a.tmx"]).iter("tu")
    assert [tuple(seg.text for seg in unit.iter("seg")) for unit in units] == pairs


def test_no_csv_cell_starts_a_formula(tmp_path):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "＝1"]
    path = write_corpus(tmp_path / "a.csv", [(each, "'tis") for each in formulas])
    _, *rows = csv.reader(io.StringIO(path.read_text()))
    assert rows == [["'" + each.replace("\t", "\t'"), "'tis"] for each in formulas]


def test_a_tsv_has_quotes_only_if_it_needs_them(tmp_path):
    path = write_corpus(tmp_path / "a.tsv", [('"Yes", he said', '5" lang')])
    assert path.read_text() == 'en\tde\n"Yes", he said\t5" lang\n'


def parquet_of(units):
    table = pyarrow.table({key: [unit.get(key) for unit in units] for key in ("de", "en")})
    pyarrow.parquet.write_table(table, file := io.BytesIO(), row_group_size=7)
    return file.getvalue()


def xliff_of(units):
    tags = {"en": "source", "de": "target"}
    texts = ("".join(f"<{tags[k]}>{it[k]}</{tags[k]}>" for k in it) for it in units)
    body = "".join(f"<trans-unit>{text}</trans-unit>" for text in texts)
    return f'<xliff><file source-language="en" target-language="de">{body}</file></xliff>'


def wmt_of(units):
    tags = {"en": "src", "de": "ref"}
    texts = (
        "".join(f'<{tags[k]} lang="{k}"><seg>{it[k]}</seg></{tags[k]}>' for k in it) for it in units
    )
    return f"<dataset>{''.join(f'<doc>{text}</doc>' for text in texts)}</dataset>"


def table_of(delimiter):
    return lambda units: "".join(f"{delimiter.join(unit.values())}\n" for unit in units)


WRITERS = {
    "a.tmx": lambda units: tmx(*units),
    "a.xlf": xliff_of,
    "a.xml": wmt_of,
    "a.parquet": parquet_of,
    "a.jsonl": lambda units: "".join(f"{json.dumps(unit)}\n" for unit in units),
    "a.tsv": table_of("\t"),
    "a.csv": table_of(";"),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("seed", range(4))
def test_each_unit_is_kept_or_rejected_under_its_own_row(read, name, seed):
    draw = random.Random(seed).choice
    sides = [["en", "de"]] + [draw([["en", "de"]] * 6 + [["en"], ["de"]]) for _ in range(60)]
    units = [{key: f"{key} text {row}" for key in own} for row, own in enumerate(sides, 1)]
    found = read(name, WRITERS[name](units), bad_rows="reject", chunk_size=200)
    assert found.pairs == [(f"en text {row}", f"de text {row}") for row in found.rows]
    assert found.rows == [row for row, own in enumerate(sides, 1) if len(own) == 2]
    assert sorted(found.rows + [row for row, _ in found.rejected]) == [*range(1, len(units) + 1)]
