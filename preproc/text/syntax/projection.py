"""Project a dependency tree to phrases, bracketed as the Penn Treebank would."""

from collections.abc import Sequence

from preproc.text.syntax.clauses import clause
from preproc.text.syntax.dependencies import (
    SUBJECTS,
    VERBS,
    Word,
    flatten_coordination,
    lift_crossing_arcs,
    phrase,
)
from preproc.text.syntax.phrases import verbless_phrase
from preproc.text.syntax.punctuation import reattach_punctuation
from preproc.text.syntax.trees import ROOT, Tree, escape_brackets

_NOUN_MODIFIERS = frozenset({"amod", "compound", "nmod", "poss"})
_ARGUMENTS = frozenset({"pobj", "dobj", "nsubj", "nsubjpass", "attr", "acomp"})
_BARE = frozenset({"aux", "auxpass", "punct", "case"})


def project(words: Sequence[Word]) -> Tree:
    """The tree over `words`, of which exactly one has no head."""
    flatten_coordination(words)
    lift_crossing_arcs(words)
    reattach_punctuation(words)
    top_down = [word for word in words if word.head is None]
    for word in words:
        if word.head is not None:
            (word.head.left if word.index < word.head.index else word.head.right).append(word)
    for word in top_down:
        top_down += word.left + word.right
    for word in reversed(top_down):
        word.trees = _phrase_of(word)
    trees = top_down[0].trees
    is_phrase = len(trees) == 1 and trees[0].children
    return Tree(ROOT, trees if is_phrase else [Tree("FRAG", trees)])


def _phrase_of(word: Word) -> list[Tree]:
    opening: list[Word] = []
    closing: list[Word] = []
    if word.left and word.right and (word.left[0].text, word.right[-1].text) == ("(", ")"):
        opening, closing = [word.left.pop(0)], [word.right.pop()]
    leaf = Tree(escape_brackets(word.tag), word=word.text)
    trees = [clause(word, leaf)] if _heads_clause(word) else verbless_phrase(word, leaf)
    return [phrase("PRN", opening, *trees, closing)] if opening else trees


def _heads_clause(word: Word) -> bool:
    if word.has(SUBJECTS | {"mark"}):
        return True
    if word.kind not in VERBS or word.relation in _NOUN_MODIFIERS | _BARE:
        return False
    if word.relation == "conj" and word.head is not None and word.head.relation == "amod":
        return False
    return word.relation not in ("prep", "agent") and not (
        word.relation in _ARGUMENTS and (word.has({"det", "poss"}) or word.kind != "VBG")
    )
