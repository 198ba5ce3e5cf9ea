"""A new filter is one file and one line in the registry. docs/extending.md has the simplest."""

import os
import shutil

import pytest

from preproc.errors import LineError, PreprocError
from preproc.text.cleaning.filter import Filter, SideFilter
from preproc.text.cleaning.judge import Judge
from preproc.text.cleaning.options import NUMBER, at_least, at_most
from tests.processes import ROOT
from tests.recipes import Project, lines_of

FILTERS = """
import re

from preproc.text.cleaning.filter import PairFilter, SideFilter
from preproc.text.cleaning.options import COUNT, SHARE, Option, at_least, at_most, drop_if

class Characters(SideFilter):
    options = (
        at_least("fewest", COUNT, reason="characters", unit="characters in the shorter side"),
        at_most("longest", COUNT, reason="characters", unit="characters in the longer side"),
    )

    def measure_side(self, line):
        return len(line)

class Balance(PairFilter):
    options = (at_least("balance", SHARE, reason="uneven", unit="target over source"),)

    def measure_pair(self, source, target):
        return len(target) / len(source)

class Slots(PairFilter):
    options = (
        drop_if("match_slots", reason="slots", help="Drop a pair whose slots differ."),
        Option("slot", str, "What a slot looks like.", "%s"),
    )

    def measure_pair(self, source, target):
        return source.count(self.settings.slot) != target.count(self.settings.slot)
"""
# The target is half as long as the source, but for the last pair.
PAIRS = [*(("ж" * 2 * size, "x" * size) for size in range(21)), ("a {} b", "x y"), ("ж" * 9, "xxx")]
REASONS = dict.fromkeys([2, 3, 17, 18, 19, 20, 21], "characters") | {22: "slots", 23: "uneven"}
REASONS[1] = "empty"  # no filter of ours is asked to measure it


@pytest.fixture
def extended(tmp_path, monkeypatch):
    """A project whose `preproc` has the three filters, ahead of the built-in ones."""
    copy = shutil.copytree(ROOT / "preproc", tmp_path / "package/preproc", copy_function=os.symlink)
    (copy / "text/cleaning/filters/mine.py").write_text(FILTERS)
    registry = copy / "text/cleaning/registry.py"
    entries = 'FILTERS = ["mine.Characters", "mine.Balance", "mine.Slots",'
    text = registry.read_text().replace("FILTERS = [", entries)
    registry.unlink()
    registry.write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    (project := Project(tmp_path)).pairs("a", PAIRS)
    return project


def test_the_command_has_its_flags(extended, cli):
    def dropped(*arguments):
        cli("clean", *arguments, "-o", "b", "--rejected", "list", "--fewest", 3, "--longest", 30)
        rows = (line.split("\t") for line in lines_of(extended.folder / "list"))
        return {int(line): reason for line, reason, *_ in rows}

    assert b"Lower limit on the target over source" in cli("clean", "--help").stdout
    flags = "--balance", 0.5, "--match-slots", "--slot", "{}", "-j", 2, "--chunk-size", 100
    assert dropped("a.en", "a.de", *flags) == REASONS
    assert dropped("a.de") == {1: "empty", 2: "characters", 3: "characters"}
    refusal = cli("clean", "a.de", "-o", "b", "--match-slots", status=2).stderr
    assert b"--match-slots compares two sides" in refusal


def test_a_recipe_has_its_keys_and_the_report_its_charts(extended, cli):
    keys = {"fewest": 3, "longest": 30, "balance": 0.5, "match_slots": True, "slot": "{}"}
    splits = {"train": "a.{lang}", "mono": {"files": {"de": "a.de"}}}
    extended.recipe({"do": "clean", **keys}, splits=splits)
    cli("run", "recipe.toml")
    rows = [row for row in extended.rejected() if row["split"] == "train"]
    assert {int(row["line"]): row["reason"] for row in rows} == REASONS

    charts = {(limit["split"], limit["key"]): limit for limit in extended.report["limits"]}
    assert ("mono", "fewest") in charts and ("mono", "balance") not in charts
    assert ("train", "match_slots") not in charts
    page = (extended.work / "report.html").read_text("utf-8")
    for key, is_upper, measured, beyond, nearest in (
        ("fewest", False, 22, 2, 2),
        ("longest", True, 22, 5, 32),
        ("balance", False, 22, 1, 1 / 3),
    ):
        chart = charts["train", key]
        assert (chart["is_upper"], sum(chart["histogram"])) == (is_upper, measured)
        assert {"value": keys[key], "drops": [beyond]} in chart["alternatives"]
        assert nearest in [one["value"] for one in chart["examples"] if one["is_beyond"]]
        assert f'<svg viewBox="0 0 320 130" role="img" aria-label="{chart["unit"]}">' in page
    refusal = cli("run", "recipe.toml", "--set", "steps.clean.balance=2", status=1).stderr
    assert b"balance: expected `float` <= 1.0" in refusal


def test_a_flag_of_zero_turns_a_length_limit_off(tmp_path, cli):
    Project(tmp_path).pairs("a", [("да " * 300, "x"), ("", "y")])
    zeros = "--min", 0, "--max", 0, "--ratio", 0, "--max-word-length", 0
    assert b"kept 2 of 2" in cli("clean", "a.en", "a.de", "-o", "b", *zeros).stderr
    refusal = cli("clean", "a.en", "a.de", "-o", "b", "--ratio", 0.5, status=1).stderr
    assert b"give 1 or more, or 0 for no limit" in refusal


class Forgetful(SideFilter):
    options = (
        at_least("low", NUMBER, reason="low", unit="things"),
        at_most("high", NUMBER, reason="high", unit="things"),
    )

    def measure_side(self, line):
        len(line)


class OneNumber(Filter):
    options = Forgetful.options

    def measure(self, pairs):
        return 5


@pytest.mark.parametrize(
    ("filter", "error", "message"),
    [
        (Forgetful(["en"], low=1), LineError, "line 2: Forgetful.measure_side failed: .*NoneType"),
        (OneNumber(["en"], high=1), ValueError, "one value for each pair"),
        (Forgetful(["en"], low=2, high=1), PreprocError, "between `low` and `high`"),
        (Forgetful(["en"], high=float("nan")), PreprocError, "`high` must be a number"),
    ],
)
def test_a_mistake_never_passes_in_silence(filter, error, message):
    with pytest.raises(error, match=message):
        Judge("test", [filter]).load()([b" \nb\n"])
