"""What users are told of dropped lines, and the listing that they open in a spreadsheet."""

import csv
import io

import pytest

GOOD = [(f"good {number}", f"gut {number}") for number in range(8)]
RISKY = ["=1+1", "+49 30", "- Ja", "@SUM(A1)", '"offen', "  =A1", "＝A1"]
SAFE = ["a=b", 'sagte "ja"', "a, b; c", "\\=", "中文"]
CODES = {"\x1b[2J": "\\x1b[2J", "a\x00\x1a\x85\u2028b": "a\\x00\\x1a\\x85\\u2028b"}
CELLS = {text: f"\\{text}" for text in RISKY} | {text: text for text in SAFE} | CODES
CELLS |= {"\\=": "\\\\=", "a;=1": "a;\\=1", 'sagte, "ja': 'sagte, \\"ja'}


def opened(path):
    return [*csv.reader(io.StringIO(path.read_bytes().decode(), newline=""), delimiter="\t")]


def warnings_of(text):
    return [line.partition("warning: ")[2] for line in text.splitlines() if "warning: " in line]


def test_a_filter_that_drops_over_a_quarter_of_one_corpus_is_warned_of(project, capsys):
    project.pairs("clean", GOOD * 9 + [("same", "same")] * 24)
    project.pairs("web", [*GOOD[:5], ("a", ""), ("b\x1b[2J", "x " * 50), ("c", "y " * 50)])
    project.recipe("clean", splits={"train": ["clean.{lang}", "web.{lang}"]})
    expected = (
        "train: clean dropped 3 of the 8 lines of web.{lang} (38%), 2 for the reason ratio, "
        f'such as line 7: "b\\x1b[2J" | "{"x " * 40}…"'
    )
    for _ in "done", "up to date":
        project.run()
        assert warnings_of(capsys.readouterr().err) == [expected]


@pytest.mark.parametrize("options", [[], ["--dedup"], ["-j2", "--chunk-size", "40"]])
def test_the_command_warns_too(project, cli, options):
    project.pairs("a", [*GOOD, ("x", "x"), ("一", ""), ("b", "")])
    done = cli("clean", "a.en", "a.de", "-o", "out", "-q", *options)
    assert warnings_of(done.stderr.decode()) == [
        "clean dropped 3 of the 11 lines of a.en and a.de (27%), 2 for the reason empty, "
        'such as line 10: "一" | ""'
    ]


def test_a_recipe_gives_a_spreadsheet_only_text(project, capsys):
    project.pairs("=corpus", [(text, "weg") for text in CELLS] + GOOD * 9)
    project.recipe({"do": "drop", "patterns": ["weg"]}, splits={"train": "=corpus.{lang}"})
    project.run()
    assert not warnings_of(capsys.readouterr().err)
    _, *rows = opened(project.work / "rejected.tsv")
    assert [(row[1], row[5]) for row in rows] == [
        ("\\=corpus.{lang}", cell) for cell in CELLS.values()
    ]
    assert project.report["filters"][0]["examples"][0]["texts"]["en"] == "=1+1"


def test_the_command_does_too(project, cli):
    project.pairs("a", [(text, "") for text in CELLS] + GOOD * 9)
    assert not cli("clean", "a.en", "a.de", "-o", "out", "--rejected", "list.tsv", "-q").stderr
    assert [row[2] for row in opened(project.folder / "list.tsv")] == [*CELLS.values()]
