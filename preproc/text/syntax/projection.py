"""Project a dependency tree to phrases, bracketed as the Penn Treebank would."""

from collections.abc import Sequence
from itertools import pairwise

from preproc.text.syntax.clauses import clause
from preproc.text.syntax.dependencies import (
    SUBJECTS,
    VERBS,
    Word,
    ancestors,
    attach,
    dependents,
    flatten_coordination,
    lift_crossing_arcs,
    loose_punctuation,
    phrase,
)
from preproc.text.syntax.phrases import verbless_phrase
from preproc.text.syntax.trees import ROOT, Tree, escape_brackets

_NOUN_MODIFIERS = frozenset({"amod", "compound", "nmod", "poss"})
_ARGUMENTS = frozenset({"pobj", "dobj", "nsubj", "nsubjpass", "attr", "acomp"})
# The relations of verbs that head no phrase.
_BARE = frozenset({"aux", "auxpass", "punct", "case"})
_CLOSING = {"(": ")", "[": "]", "„": "“", "‚": "‘", "«": "»", "»": "«", "“": "”", '"': '"'}


def project(words: Sequence[Word]) -> Tree:
    """The tree over `words`, of which exactly one has no head."""
    flatten_coordination(words)
    lift_crossing_arcs(words)
    _reattach_punctuation(words)
    top_down = [word for word in words if word.head is None]
    for word in words:
        if word.head is not None:
            (word.head.left if word.precedes_head else word.head.right).append(word)
    for word in top_down:
        top_down += word.left + word.right
    for word in reversed(top_down):
        word.trees = _phrase_of(word)
    trees = top_down[0].trees
    is_phrase = len(trees) == 1 and trees[0].children
    return Tree(ROOT, trees if is_phrase else [Tree("FRAG", trees)])


def _phrase_of(word: Word) -> list[Tree]:
    """The trees over a word's subtree, once its dependents have theirs."""
    opening, closing = [], []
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


def _reattach_punctuation(words: Sequence[Word]) -> None:
    """Hang each mark from the lowest word above both its neighbours. No other arcs may cross.

    Punctuation stands between phrases, but dependency treebanks hang it from the nearest word.
    """
    marks = loose_punctuation(words) | {word for word in words if _dangles(word, words)}
    others = [word for word in words if word not in marks]
    attach(marks, ancestors(others[0])[-1])
    for before, after in pairwise(others):
        if between := words[before.index + 1 : after.index]:
            above = set(ancestors(before))
            attach(between, next(word for word in ancestors(after) if word in above))

    unclosed: list[Word] = []
    for word in sorted(marks, key=lambda mark: mark.index):
        if unclosed and _CLOSING[unclosed[-1].text] == word.text:
            _enclose(unclosed.pop(), word, words, marks)
        elif word.text in _CLOSING:
            unclosed.append(word)


def _dangles(word: Word, words: Sequence[Word]) -> bool:
    """Whether the word is a conjunction whose second half the model put elsewhere."""
    if word.relation != "cc" or word.head is None or word.precedes_head:
        return False
    later = dependents(word.head, words[word.index :])
    return not dependents(word, words) and all(other.relation != "conj" for other in later)


def _enclose(opening: Word, closing: Word, words: Sequence[Word], marks: set[Word]) -> None:
    """Put a pair of quotes or brackets into the phrase that they enclose, if there is one."""
    inside = set(words[opening.index : closing.index + 1])
    tops = [word for word in inside - marks if word.head not in inside]
    if len(tops) != 1:
        return
    # In `"Yes," he said` the comma belongs to the outer clause, and keeps the quote there too.
    if opening.text != "(" and words[closing.index - 1] in marks:
        marks = {mark for mark in marks if mark.index < tops[0].index}
    attach([mark for mark in inside & marks if mark.head not in inside], tops[0])
