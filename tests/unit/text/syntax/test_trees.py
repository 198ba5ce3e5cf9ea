import pytest
from hypothesis import given
from hypothesis import strategies as st

from preproc.text.syntax.trees import (
    ROOT,
    MalformedTree,
    Tree,
    escape_word,
    flat_tree,
    read_tree,
    restore_word,
)

labels = st.sampled_from(["S", "NP", "NP-SBJ-1", "PRP$", ".", "-LRB-", "X1"])
words = st.text(st.characters(codec="utf-8", exclude_characters="() \t\n\r\f\v"), min_size=1)
trees = st.recursive(
    st.builds(Tree, labels, word=words),
    lambda below: st.builds(Tree, labels, st.lists(below, min_size=1, max_size=4)),
    max_leaves=12,
).map(lambda tree: Tree(ROOT, [tree]))


def shape(tree):
    return [(node.label, node.word, len(node.children)) for node in tree.nodes()]


@given(trees, st.sampled_from(["", " ", "\t  "]))
def test_a_written_tree_reads_back_however_it_is_spaced(tree, blank):
    line = str(tree).replace(" (", f"{blank}(").replace(")", f"{blank}){blank}")
    assert shape(read_tree(line)) == shape(tree)


@given(trees, st.data())
def test_losing_any_bracket_is_noticed(tree, data):
    line = str(tree)
    place = data.draw(st.sampled_from([at for at, mark in enumerate(line) if mark in "()"]))
    with pytest.raises(MalformedTree):
        read_tree(line[:place] + line[place + 1 :])


@given(st.lists(st.sampled_from(["(", ")", " ", "a", "ROOT", "(A b)"]), max_size=12).map("".join))
def test_any_text_is_refused_or_read_to_a_stable_tree(line):
    try:
        tree = read_tree(line)
    except MalformedTree:
        return
    assert line.count("(") == line.count(")")
    assert all(leaf.word and leaf.label for leaf in tree.leaves())
    assert shape(read_tree(str(tree))) == shape(tree)


def test_any_depth():
    line = "(ROOT " + "(S " * 50_000 + "(NN a" + ")" * 50_002
    tree = read_tree(line)
    assert str(tree) == line
    assert [leaf.word for leaf in tree.leaves()] == ["a"]


@pytest.mark.parametrize("top", ["(ROOT {})", "( {} )", "({})", "(TOP {})", "(S1 {})", "{}"])
def test_every_spelling_of_the_top_reads_as_root(top):
    assert str(read_tree(top.format("(NP (NN a))"))) == "(ROOT (NP (NN a)))"


def test_a_word_with_no_tag_gets_one():
    assert str(read_tree("(NP a (NN b) c)")) == "(ROOT (NP (XX a) (NN b) (XX c)))"
    assert str(read_tree("(ROOT a)")) == "(ROOT (XX a))"


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("(S (NP (DT a)", "column 4 is never closed"),
        ("(S (NN a)))", "column 11 stands after the tree's end"),
        ("(NN a) (NN b)", "column 8 stands after the tree's end"),
        ("plain text", "'plain' in column 1 stands before"),
        ("(())", "column 2 holds no word"),
        ("(S (NP) (NN a))", "column 4 holds no word"),
        ("(S ((NN a)))", "column 4 has no label"),
        (" ", "no tree"),
    ],
)
def test_says_what_is_wrong(line, problem):
    with pytest.raises(MalformedTree, match=problem):
        read_tree(line)


@given(st.text("()-a:\xa0\u202f\u3000"))
def test_brackets_and_spaces_survive_escaping(word):
    assert not set(escape_word(word)) & set("()\xa0\u202f\u3000")
    assert restore_word(escape_word(word)) == word


def test_a_flat_tree_tags_every_word():
    assert str(flat_tree(["a", ":-)"])) == "(ROOT (X (XX a) (XX :--RRB-)))"
