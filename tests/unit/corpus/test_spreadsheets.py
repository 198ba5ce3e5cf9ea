"""Wherever a spreadsheet splits what preproc wrote, it finds every row and no formula."""

import csv
import io

from hypothesis import example, given, settings
from hypothesis import strategies as st

from preproc.text.spreadsheets import escape_listing
from tests.corpus_files import read_corpus, write_corpus

texts = st.text(""";,"' \t=-＠a""", max_size=6)
tables = st.integers(1, 3).flatmap(lambda width: st.lists(st.tuples(*[texts] * width), min_size=1))


def assert_harmless(text, rows):
    for delimiter in ",;\t":
        for trims in False, True:
            found = [*csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=trims)]
            cells = [cell for row in found for cell in row]
            assert len(found) == rows and not any("\n" in cell for cell in cells)
            assert not [cell for cell in cells if cell.lstrip(" ").startswith(tuple("=-＠"))]


@settings(max_examples=150)
@given(rows=tables)
@example(rows=[("a", "Summe;=1+1"), ("Τι;", "Ναι, τι;"), ("b;'", 'c;"=1'), ("d", "e\t-1")])
def test_csv_is_harmless_and_reads_back(tmp_path, rows):
    languages, extra = ("en", "de")[: len(rows[0])], ("note",)[: len(rows[0]) // 3]
    path = write_corpus(tmp_path / "a.csv", rows, languages, extra)
    assert_harmless(path.read_text("utf-8-sig"), len(rows) + 1)
    assert read_corpus(path, languages, extra_columns=extra).pairs == rows


@given(rows=tables)
def test_a_listing_is_harmless_and_only_gains_backslashes(rows):
    listing = "".join("\t".join(row) + "\n" for row in rows)
    escaped = escape_listing(listing.encode()).decode()
    assert_harmless(escaped, len(rows))
    assert escaped.replace("\\", "") == listing


def test_harmless_semicolons_get_no_guard(tmp_path):
    pairs = [("How are you?", "Τι κάνεις;"), ('One; "two"', "Ένα; δύο")]
    path = write_corpus(tmp_path / "a.csv", pairs, ("en", "el"))
    assert [*map(tuple, csv.reader(io.StringIO(path.read_text())))][1:] == pairs


def test_an_earlier_releases_csv_keeps_its_apostrophes(tmp_path):
    (tmp_path / "a.csv").write_bytes("""\ufeff"en","de"\r\n"'=1;'=2","'nein;'"\r\n""".encode())
    assert read_corpus(tmp_path / "a.csv").pairs == [("=1;'=2", "'nein;'")]
