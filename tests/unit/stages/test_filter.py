import pickle
import random
import struct
import subprocess
import sys
from collections import Counter, namedtuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.errors import PreprocError
from preproc.stages.filter import FilterStage
from preproc.steps.filters.drop import PatternFilter
from preproc.text.cleaning.duplicates import (
    FINGERPRINT_BYTES,
    fingerprints_of,
    new_seen,
)
from preproc.text.cleaning.judge import Judge
from preproc.text.cleaning.registry import clean_judge
from preproc.text.cleaning.rejections import unescape
from preproc.text.lines import join_lines, split_lines
from tests.engines import both_engines, by_reference

Rejected = namedtuple("Rejected", "line reason texts")


def parse_rejected(listing):
    rows = (line.split("\t") for line in split_lines(listing))
    return [Rejected(int(line), why, tuple(map(unescape, texts))) for line, why, *texts in rows]


def clean(folder, rows, rules, **options):
    """`rules` are the arguments of `clean_judge`, and `patterns` for a filter before the rest."""
    sides, languages = range(len(rows[0])), ["en", "de"][: len(rows[0])]
    judge = clean_judge(languages, **rules)
    if patterns := rules.get("patterns"):
        filters = [PatternFilter(languages, patterns=patterns), *judge.filters]
        judge = Judge("clean", filters, judge.dedup)
    for side in sides:
        (folder / f"in{side}").write_bytes(join_lines(row[side] for row in rows))
    outputs = [folder / f"out{side}" for side in sides]
    total = run(
        FilterStage(judge, rejected=True),
        [folder / f"in{side}" for side in sides],
        [*outputs, folder / "rejected"],
        RunOptions(**{"jobs": 1} | options),
    ).total
    kept = [*zip(*(split_lines(path.read_bytes()) for path in outputs), strict=True)]
    return kept, parse_rejected((folder / "rejected").read_bytes()), total


@both_engines
def test_each_filter_at_its_limit(tmp_path):
    verdicts = {
        ("a b", "<doc> x"): "pattern",
        ("a b", " \xa0\t"): "empty",
        ("a b", "x"): "too-short",
        ("a b c d e", "w x y z"): "too-long",
        ("a b c d", "w x y z"): None,
        ("a\u3000b c d", "x y"): "ratio",
        ("a b c", "x y"): None,
        ("a b", "x üüüü"): "long-word",
        ("a b", "x üüü"): None,
        ("a b", "a b"): "identical",
        ("a b", "a\tb"): None,
        ("c d", "t u"): "overlap",
        ("t u", "c d"): "overlap",
    }
    rows = [*verdicts, ("a b c", "x y"), ("a b", "a b")]
    reasons = [*verdicts.values(), "duplicate", "identical"]
    limits = {"min": 2, "max": 4, "ratio": 1.5, "max_word_length": 3}
    rules = limits | {"patterns": ["^<doc"], "excluded": [b"t u\n\n"], "dedup": True}
    kept, rejected, total = clean(tmp_path, rows, rules)
    assert kept == [row for row, reason in verdicts.items() if reason is None]
    assert rejected == [(at + 1, why, rows[at]) for at, why in enumerate(reasons) if why]
    assert list(total.counts) == [
        "pattern",
        "empty",
        "too-short",
        "too-long",
        "ratio",
        "long-word",
        "identical",
        "overlap",
        "duplicate",
    ]


pieces = st.sampled_from(
    ["a", "é", "中文", " ", " ", "\t", "\xa0", "\\", "\rx", "\\t", "word " * 13]
)
lines = st.lists(pieces, max_size=5).map("".join)
corpora = st.integers(1, 2).flatmap(
    lambda sides: st.lists(st.tuples(*[lines] * sides), min_size=1, max_size=20)
)
all_rules = st.builds(
    dict,
    patterns=st.sampled_from([(), ("^é", "a$")]),
    min=st.integers(0, 2),
    max=st.sampled_from([0, 2, 14]),
    ratio=st.sampled_from([0, 1, 1.5, float("inf")]),
    max_word_length=st.sampled_from([0, 1, 2, 4]),
    keep_identical=st.booleans(),
    dedup=st.booleans(),
)


@settings(max_examples=120)
@given(corpora, all_rules, st.sampled_from([[], [b"a\n\n", b"\n\\\n"]]), st.integers(1, 300))
def test_every_line_is_accounted_for_alike(tmp_path_factory, rows, rules, excluded, chunk_size):
    folder, rows = tmp_path_factory.mktemp("clean"), rows * 2

    def cleaned(**options):
        return clean(folder, rows, rules | {"excluded": excluded}, **options)

    kept, rejected, total = cleaned(chunk_size=chunk_size)
    assert (kept, rejected, total) == by_reference(cleaned)()
    overlap = [each.texts for each in rejected if each.reason == "overlap"]

    def is_excluded(texts):
        return any(text.strip(" \t\xa0") in ("a", "\\") for text in texts)

    assert all(map(is_excluded, overlap))
    assert not excluded or not any(map(is_excluded, kept))
    dropped = {each.line: each.texts for each in rejected}
    remaining = iter(kept)
    assert [dropped.get(line) or next(remaining) for line in range(1, len(rows) + 1)] == rows
    assert (total.kept, total.lines) == (len(kept), len(rows))
    assert +Counter(total.counts) == Counter(each.reason for each in rejected)
    assert not rules["dedup"] or len(set(kept)) == len(kept)


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize("dedup", [True, False])
def test_a_pool_gives_the_same(tmp_path, sides, dedup):
    choose = random.Random(1).choices
    rows = [tuple("".join(choose("ab  ", k=5)) * 9 for _ in range(sides)) for _ in range(5000)]
    rules = {"ratio": 1.5, "dedup": dedup}
    inline = clean(tmp_path, rows, rules)
    assert clean(tmp_path, rows, rules, jobs=2, chunk_size=9000) == inline
    assert not dedup or inline[0] == [*dict.fromkeys(clean(tmp_path, rows, {"ratio": 1.5})[0])]


def test_language_id(tmp_path):
    english, german = "The children are playing outside.", "Die Kinder spielen heute draußen."
    rows = [(english, german), (german, english), (english, f"{english} Yes.")]
    kept, _, total = clean(tmp_path, rows, {"lang_id": True})
    assert (kept, total.counts["language"]) == (rows[:1], 2)


@pytest.mark.parametrize(
    "wrong",
    [{"min": 251}, {"ratio": float("nan")}, {"ratio": 0.5}, {"lang_id": True}],
)
def test_impossible_rules_are_refused(wrong):
    with pytest.raises(PreprocError):
        clean_judge(["xx", "de"], **wrong)


def test_fingerprints_tell_near_twins_apart():
    base = "\0" * 40
    rows = {(base[:at] + chr(c) + base[at:], "") for at in range(40) for c in range(11, 128)}
    rows |= {(base[:at], base[:other]) for at in range(40) for other in range(40)}
    packed = fingerprints_of([join_lines(side) for side in zip(*rows, strict=True)])
    shards, keys = zip(*struct.iter_unpack("=HQ", packed), strict=True)
    assert len(set(keys)) == len(rows)
    assert len(set(shards)) > 3100  # by chance, they would fill 3,212 of the 4,096


@both_engines
@pytest.mark.parametrize("protocol", [4, 5])
def test_a_checkpoint_remembers_what_was_seen(protocol):
    count, seen = 40_000, new_seen()
    fingerprints = random.Random(1).randbytes(2 * FINGERPRINT_BYTES * count)
    seen.mark(fingerprints[: FINGERPRINT_BYTES * count], bytearray(count), 1, True)
    verdicts = bytearray(2 * count)
    pickle.loads(pickle.dumps(seen, protocol)).mark(fingerprints, verdicts, 1, True)
    assert verdicts == b"\1" * count + b"\0" * count


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_duplicates_cost_under_16_bytes_a_pair_at_the_peak():
    program = """if True:
        import os, pickle, random
        from preproc.text.cleaning.duplicates import new_seen
        peak = lambda: 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        seen, before, source = new_seen(), peak(), random.Random(1)
        for batch in range(1, 301):
            seen.mark(source.randbytes(100_000), bytearray(10_000), 1, True)
            if batch > 150 and batch % 10 == 0:
                pickle.dump(seen, open(os.devnull, "wb"), 5)
                print((peak() - before) / batch / 10_000)
    """
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert 8 < max(map(float, printed.stdout.split())) < 16
