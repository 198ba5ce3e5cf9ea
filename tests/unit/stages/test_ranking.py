"""Scores, best copies and what the report gets of a limit, beside the same in plain Python."""

import math
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from preproc.engine.options import RunOptions
from preproc.stages.filter import FilterStage
from preproc.stages.ranking import run_filter
from preproc.text.cleaning.checks.distribution import Distribution
from preproc.text.cleaning.registry import clean_judge
from preproc.text.corpus_ranges import CorpusRanges
from preproc.text.lines import join_lines
from tests.recipes import lines_of

SCORES = ["", "0", "-0.0", "0.25", "0,5", "0.5", "0.75", "1", "-3", "1e30", "inf", "-inf", "x"]
rows = st.lists(
    st.tuples(
        st.sampled_from(["a", "A!", "b", "a b c d", ""]),
        st.sampled_from(["x", "y", "X"]),
        st.sampled_from(SCORES) | st.floats(-2, 2, width=16).map(str),
    ),
    min_size=2,
    max_size=30,
)
score_rules = st.builds(
    dict,
    min_score=st.sampled_from([None, 0.25, -1.0]),
    keep_best=st.sampled_from([None, 0.01, 0.3, 0.5, 1.0]),
    dedup_keep=st.sampled_from([None, "best"]),
).filter(lambda rules: any(rules.values()))


def expected(rows, rules, chosen):
    """The reason of each dropped line."""
    reasons, scores = {}, {}
    for at in chosen:
        source, _, cell = rows[at]
        if cell not in ("", "x"):
            scores[at] = float(cell.replace(",", "."))
        if not source or len(source.split()) > 3:
            reasons[at] = "too-long" if source else "empty"
        elif cell == "x":
            reasons[at] = "no-number"
        elif rules.min_score is not None and scores.get(at, 9) < rules.min_score:
            reasons[at] = "score"
    by_score = sorted(chosen, key=lambda at: (at in scores, -scores.get(at, 0)))
    seen = set()
    for at in by_score if rules.dedup_keep else chosen if rules.dedup_by else ():
        key = {"source": rows[at][:1], "target": rows[at][1:2]}.get(rules.dedup_by, rows[at][:2])
        key = tuple(side.lower().strip("!") for side in key) if rules.loose_match else key
        if at not in reasons:
            reasons |= {at: "duplicate"} if key in seen else {}
            seen.add(key)
    if rules.keep_best:
        left = [at for at in by_score if at in scores and at not in reasons]
        most = math.floor(rules.keep_best * len(scores) + 0.5)
        reasons |= dict.fromkeys(left[most:], "outranked")
    return reasons


def filtered(folder, rows, rules, corpora, chunk_size=None):
    inputs, outputs = ([folder / f"{name}{at}" for at in range(3)] for name in ("in", "out"))
    for path, lines in zip(inputs, zip(*rows, strict=True), strict=True):
        path.write_bytes(join_lines(lines))
    stage = FilterStage(
        clean_judge(["en", "de"], **vars(rules)), rejected=True, corpora=corpora, reviews=True
    )
    options = RunOptions(jobs=1, chunk_size=chunk_size)
    total = run_filter(stage, inputs, [*outputs, folder / "list"], options, scratch=folder)
    listed = {
        int(row[0]) - 1: row[1] for row in (it.split("\t") for it in lines_of(folder / "list"))
    }
    return [*zip(*map(lines_of, outputs), strict=True)], listed, total


@settings(max_examples=150)
@given(
    rows, score_rules, st.sampled_from([None, "both", "source", "target"]), st.booleans(), st.data()
)
def test_verdicts_and_reviews(tmp_path_factory, rows, scores, by, loose, data):
    rules = SimpleNamespace(max=3, dedup_by=by, loose_match=loose, **scores)
    first, takes_first = data.draw(st.integers(0, len(rows) - 1)), data.draw(st.booleans())
    corpora = CorpusRanges((first, len(rows) - first), (takes_first, True))
    chosen, folder = range(0 if takes_first else first, len(rows)), tmp_path_factory.mktemp("rank")

    kept, listed, total = filtered(folder, rows, rules, corpora)

    assert listed == expected(rows, rules, chosen)
    assert kept == [row for at, row in enumerate(rows) if at not in listed]
    reviews = total.review.by_limit()
    *in_chunks, again = filtered(folder, rows, rules, corpora, chunk_size=20)
    assert (in_chunks, again.review.by_limit()) == ([kept, listed], reviews)
    for review in reviews:
        distribution = Distribution(review.limit, review.histograms)
        assert sum(distribution.histogram(distribution.edges())) == sum(distribution.lines())
        assert review.limit.value in distribution.alternatives()
        for _, example in review.examples:
            assert example.texts == [*rows[example.line][:2]] and example.line in chosen
            assert ["kept", *total.counts][example.verdict] == listed.get(example.line, "kept")
        for value in range(5) if review.limit.key == "max" else ():
            longer = [at for at in chosen if max(len(rows[at][0].split()), 1) > value]
            assert sum(distribution.beyond(value)) == len(longer)
