from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preproc.text.syntax.spans import MeasuredTree, Span, format_vocabulary
from preproc.text.syntax.trees import ROOT, Tree, read_tree

CAT = (
    "(ROOT (S (NP (DT The) (JJ sleepy) (NN cat))"
    " (VP (VBD closed) (NP (PRP$ its) (NNS eyes))) (. .)))"
)

labels = st.sampled_from(["S", "NP", "A", "A1"])
trees = st.recursive(
    st.builds(Tree, labels, word=st.text("a", min_size=1, max_size=7)),
    lambda below: st.builds(Tree, labels, st.lists(below, min_size=1, max_size=4)),
    max_leaves=12,
).map(lambda tree: Tree(ROOT, [tree]))
limits = st.integers(1, 12)


def cut(line, limit, word_size=lambda word: 1):
    return " ".join(map(str, MeasuredTree(read_tree(line), word_size).cut(limit)))


@pytest.mark.parametrize(
    ("line", "limit", "expected"),
    [
        (CAT, 2, "<DT1> <JJ1> <NN1> <VBD1> <NP2> <.1>"),
        (CAT, 3, "<NP3> <VP3> <.1>"),
        (CAT, 100, "<S7>"),
        ("( (S (NP (DT a) (NN dog)) (VP (VBZ runs))))", 2, "<NP2> <VP1>"),
        ("( (ROOT (NN a) (NN b)))", 5, "<NN1> <NN1>"),
        ("(S (NP (-NONE- *)) (VP (VB go) (RP on)))", 1, "<VB1> <RP1>"),
    ],
)
def test_cuts(line, limit, expected):
    assert cut(line, limit) == expected


def test_a_long_word_keeps_its_highest_label_and_goes_on():
    assert cut("(S (NP (PRP I)) (VP (VBD slept)))", 2, len) == "<NP1> <VP2> <CONT2> <CONT1>"


def test_any_depth():
    assert cut("(S (A a) " * 20_000 + ")" * 20_000, 2) == "<A1> " * 19_998 + "<S2>"


@given(trees, limits)
def test_sizes_stay_within_the_limit_and_sum_to_the_length(tree, limit):
    spans = list(MeasuredTree(tree, len).cut(limit))
    assert all(1 <= span.size <= limit and span.label != ROOT for span in spans)
    assert sum(span.size for span in spans) == sum(len(leaf.word) for leaf in tree.leaves())


@given(trees, limits)
def test_counts_are_those_of_the_cuts_at_every_limit(tree, limit):
    measured, counts = MeasuredTree(tree, len), Counter()
    measured.count(limit, counts)
    assert counts == Counter(span for k in range(1, limit + 1) for span in measured.cut(k))


def test_the_vocabulary_orders_by_count_then_label_then_size():
    counts = {Span("VP", 1): 2, Span("NP", 10): 2, Span("NP", 2): 2, Span("X", 1): 3}
    assert format_vocabulary(counts) == "<X1> 3\n<NP2> 2\n<NP10> 2\n<VP1> 2\n"


def test_spans_that_are_written_alike_are_listed_once(capsys):
    assert format_vocabulary({Span("A1", 1): 2, Span("A", 11): 3}) == "<A11> 5\n"
    assert "both A of size 11 and A1 of size 1" in capsys.readouterr().err
